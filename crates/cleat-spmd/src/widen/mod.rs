//! Emits a scalar function's code for a whole vector of work-items.
//!
//! Each scalar value becomes a list of *pieces*, which its shape gives meaning to:
//!
//! | Shape | Pieces |
//! |---|---|
//! | uniform | the value |
//! | linear, exact | lane 0's value |
//! | linear, inexact | lane 0's value, and the vector |
//! | likely, varying | one vector for each scalar in the type, or one packed vector |
//!
//! Inactive lanes may hold poison. So masks are only combined by `select`, and no instruction keeps
//! flags such as `nsw`, which an inactive lane 0 could break for the others.

mod arithmetic;
mod assumptions;
mod atomics;
mod calls;
mod collectives;
mod control;
mod division;
mod lanes;
mod memory;
mod packed;
mod places;
mod probes;
mod records;
mod rows;
mod serial;
mod values;

use std::collections::BTreeMap;

use cleat_llvm::Opcode::*;
use cleat_llvm::{Builder, Function, Layout, Module, Value};
use rustc_hash::FxHashMap;

use crate::Remarks;
use crate::analysis::flow::{BlockId, Flow};
use crate::analysis::operation::{is_division, is_hint, is_prefetch, is_speculatable};
use crate::analysis::shapes::{Premises, Shapes};
use crate::collective::Collective;
use crate::options::Options;

pub use rows::Rows;

pub type Pieces = Vec<Value>;

/// The active lanes. `None` stands for all.
pub type Mask = Option<Value>;

/// A function in normal form, with what is known about it.
pub struct Analyzed {
    pub function: Function,
    pub flow: Flow,
    pub shapes: Shapes,
}

impl Analyzed {
    pub fn new(module: &Module<'_>, function: Function, premises: &Premises) -> Analyzed {
        let flow = Flow::new(function);
        Analyzed { function, shapes: Shapes::new(module.layout(), function, &flow, premises), flow }
    }
}

/// What lasts from one widened function to the next.
pub struct Shared<'a> {
    pub options: &'a Options,
    /// Whether values of vector type stay packed. See [`packed`].
    pub packs: bool,
    pub remarks: &'a mut Remarks,
    /// Whether any store went past the caches, and so needs a fence.
    pub has_streamed: bool,
    pub has_serial_loops: bool,
    callees: FxHashMap<calls::Signature, Function>,
}

impl<'a> Shared<'a> {
    pub fn new(options: &'a Options, packs: bool, remarks: &'a mut Remarks) -> Shared<'a> {
        Shared {
            options,
            packs,
            remarks,
            has_streamed: false,
            has_serial_loops: false,
            callees: FxHashMap::default(),
        }
    }
}

pub struct Widener<'a, 's> {
    b: &'a Builder<'a>,
    layout: Layout<'a>,
    shared: &'a mut Shared<'s>,
    flow: &'a Flow,
    shapes: &'a Shapes,
    width: u32,
    rows: Option<&'a Rows>,
    /// Each row's first value of the parameters that differ between rows.
    row_params: FxHashMap<Value, Vec<Value>>,
    mask: Mask,
    values: FxHashMap<Value, Pieces>,
    /// The edges taken so far to blocks that are yet to be emitted.
    arrivals: BTreeMap<BlockId, control::Arrival>,
    /// Whether the code being emitted belongs to the scalar function's debug information.
    located: bool,
    sink: Option<Value>,
    /// Whether the store being emitted may go past the caches.
    streams: bool,
}

impl<'a, 's> Widener<'a, 's> {
    /// Each argument is one piece.
    pub fn new(
        b: &'a Builder<'a>,
        shared: &'a mut Shared<'s>,
        scalar: &'a Analyzed,
        width: u32,
        arguments: &[Value],
    ) -> Widener<'a, 's> {
        let pieces = arguments.iter().map(|&argument| vec![argument]);
        Widener {
            b,
            layout: b.module.layout(),
            shared,
            flow: &scalar.flow,
            shapes: &scalar.shapes,
            width,
            rows: None,
            row_params: FxHashMap::default(),
            mask: None,
            values: scalar.function.params().into_iter().zip(pieces).collect(),
            arrivals: BTreeMap::new(),
            located: true,
            sink: None,
            streams: false,
        }
    }

    /// Emits an instruction other than a phi or terminator, unless that was done early.
    fn emit(&mut self, instruction: Value) {
        if self.values.contains_key(&instruction) || is_hint(instruction) {
            return;
        }
        self.locate(instruction);
        self.streams = false;
        let pieces = if crate::analysis::shape::marked(instruction).is_some() {
            self.marked(instruction)
        } else if let Some(collective) = Collective::of(instruction) {
            self.collective(collective, instruction)
        } else if crate::body::is_probe(instruction) {
            vec![self.probe(instruction)]
        } else if self.shapes.is_uniform(instruction) {
            vec![self.uniform(instruction)]
        } else if let Some(pieces) = self
            .assumed(instruction)
            .or_else(|| self.emit_packed(instruction))
            .or_else(|| self.emit_by_rows(instruction))
        {
            pieces
        } else {
            let parts = self.emit_parts(instruction);
            self.pack(instruction.ty(), parts)
        };
        self.values.insert(instruction, pieces);
    }

    fn emit_parts(&mut self, instruction: Value) -> Pieces {
        match instruction.opcode() {
            _ if is_prefetch(instruction) => self.prefetch(instruction),
            Some(LLVMLoad) => self.load(instruction),
            Some(LLVMStore) => self.store(instruction),
            Some(LLVMAlloca) => self.alloca(instruction),
            Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) => self.atomic(instruction),
            _ if is_division(instruction) => self.divide(instruction),
            _ if is_speculatable(instruction) => self.compute(instruction),
            Some(LLVMCall) => self.call(instruction),
            _ => self.one_lane_at_a_time(instruction),
        }
    }

    fn locate(&self, instruction: Value) {
        self.b.locate(instruction.location().filter(|_| self.located));
    }

    fn uniform(&mut self, instruction: Value) -> Value {
        if instruction.is_a(LLVMLoad) && self.is_only_taken_apart(instruction) {
            return self.load_by_element(instruction);
        }
        let operands: Vec<_> = instruction.operands().into_iter().map(|v| self.first(v)).collect();
        self.b.copy(instruction, &operands)
    }

    fn alloca(&self, alloca: Value) -> Pieces {
        let size = self.layout.size(alloca.allocated_type()).next_multiple_of(alloca.alignment());
        let bytes = self.b.context.int(8).array(size * u64::from(self.width));
        vec![self.b.alloca(bytes, alloca.alignment())]
    }

    fn remark(&mut self, instruction: Value, text: &str) {
        self.shared.remarks.add(instruction, text);
    }
}
