//! Computes the integers and addresses that branches depend on, from what is known of a launch.
//!
//! LLVM's constant folder does the arithmetic. Data in buffers and real numbers are never known.

use std::cell::Cell;

use cleat_llvm::{Block, Function, Module, Opcode, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

/// What a value follows from, besides constants and what the user gave.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Origin {
    /// An argument or size that the user did not give.
    pub assumed: bool,
    /// The place and size of the sample of work-items.
    pub sample: bool,
}

impl Origin {
    fn and(self, other: Self) -> Self {
        Self { assumed: self.assumed | other.assumed, sample: self.sample | other.sample }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Known {
    pub value: Value,
    pub origin: Origin,
}

/// What a function is given.
#[derive(Default)]
pub struct Inputs {
    pub params: Vec<Option<(u64, Origin)>>,
    /// The results of functions that take no arguments, by name.
    pub queries: Vec<(String, u64, Origin)>,
    memory: FxHashMap<u64, (u8, Origin)>,
}

impl Inputs {
    /// Puts the low `bytes` of `bits` in memory.
    pub fn store(&mut self, address: u64, bytes: usize, bits: u64, origin: Origin) {
        let bytes = bits.to_le_bytes().into_iter().take(bytes);
        self.memory.extend((address..).zip(bytes.map(|byte| (byte, origin))));
    }
}

/// The number of a value.
pub type Slot = usize;

struct Operation {
    instruction: Value,
    opcode: Opcode,
    result: Slot,
    operands: Vec<Slot>,
}

struct Phi {
    result: Slot,
    /// By the number of the block.
    incoming: Vec<(usize, Slot)>,
    /// What it is taken for when it is not known.
    default: Option<Known>,
}

pub struct Values<'a> {
    module: &'a Module<'a>,
    inputs: &'a Inputs,
    factor: u64,
    has_assumed: Cell<bool>,
    slots: FxHashMap<Value, Slot>,
    pub known: Vec<Option<Known>>,
    phis: Vec<Vec<Phi>>,
    operations: Vec<Vec<Operation>>,
    comparisons: Vec<Vec<[Slot; 2]>>,
}

impl<'a> Values<'a> {
    /// `numbers` has the function's blocks, counted in order. Assumed inputs are multiplied by `factor`.
    pub fn new(
        module: &'a Module<'a>,
        function: Function,
        numbers: &FxHashMap<Block, usize>,
        inputs: &'a Inputs,
        factor: u64,
    ) -> Self {
        let (has_assumed, slots, known, phis, operations, comparisons) = Default::default();
        let mut this = Self {
            module,
            inputs,
            factor,
            has_assumed,
            slots,
            known,
            phis,
            operations,
            comparisons,
        };
        let blocks = function.blocks();
        let mut work: Vec<_> = blocks.iter().filter_map(|b| decider(b.terminator())).collect();
        while let Some(value) = work.pop() {
            if !this.slots.contains_key(&value) {
                this.slots.insert(value, this.known.len());
                let origin = Origin::default();
                this.known.push(value.is_constant().then_some(Known { value, origin }));
                work.extend(if is_followed(value) { value.operands() } else { Vec::new() });
            }
        }
        for (param, given) in function.params().into_iter().zip(&inputs.params) {
            if let (Some(slot), Some((bits, origin))) = (this.slot(param), *given) {
                this.known[slot] = this.input(param.ty(), bits, origin);
            }
        }
        for block in blocks {
            let (mut phis, mut operations) = (Vec::new(), Vec::new());
            for instruction in block.instructions() {
                let Some(result) = this.slot(instruction).filter(|_| is_followed(instruction))
                else {
                    continue;
                };
                let opcode = instruction.opcode().expect("it is an instruction");
                if opcode == Opcode::LLVMPHI {
                    let edge = |(value, from)| (numbers[&from], this.slots[&value]);
                    let incoming = instruction.incoming().into_iter().map(edge).collect();
                    let default = lanes_left(instruction).and_then(|lanes| {
                        this.constant(instruction.ty(), u64::MAX >> (64 - lanes), Origin::default())
                    });
                    phis.push(Phi { result, incoming, default });
                } else {
                    let operands = instruction.operands().iter().map(|v| this.slots[v]).collect();
                    operations.push(Operation { instruction, opcode, result, operands });
                }
            }
            let compared = operations.iter().filter(|it| it.opcode == Opcode::LLVMICmp);
            this.comparisons.push(compared.map(|it| [it.operands[0], it.operands[1]]).collect());
            this.phis.push(phis);
            this.operations.push(operations);
        }
        this
    }

    pub fn slot(&self, value: Value) -> Option<Slot> {
        self.slots.get(&value).copied()
    }

    /// For each comparison in the blocks, the difference of its operands.
    pub fn distances(&self, blocks: &[usize]) -> Vec<Option<i64>> {
        let number = |slot: Slot| self.known[slot]?.value.as_number();
        let distance = |&[a, b]: &[Slot; 2]| Some(number(a)?.wrapping_sub(number(b)?));
        blocks.iter().flat_map(|&block| &self.comparisons[block]).map(distance).collect()
    }

    pub fn phis_of(&self, block: usize) -> Vec<Slot> {
        self.phis[block].iter().map(|phi| phi.result).collect()
    }

    /// Sets a block's phis to what the blocks that lead to it agree on.
    pub fn enter(&mut self, block: usize, arrivals: &[(usize, f64)]) {
        let merge = |phi: &Phi| {
            let has_arrived = |edge: &&(usize, Slot)| arrivals.iter().any(|a| a.0 == edge.0);
            let offers = phi.incoming.iter().filter(has_arrived).map(|edge| self.known[edge.1]);
            let agreed = offers.reduce(|a, b| a.filter(|_| a == b)).flatten();
            let is_given = agreed.is_some_and(|it| !it.origin.assumed);
            (phi.result, if is_given { agreed } else { phi.default.or(agreed) })
        };
        let merged: Vec<_> = self.phis[block].iter().map(merge).collect();
        merged.into_iter().for_each(|(slot, known)| self.known[slot] = known);
    }

    /// Computes what else the block defines, and returns how many values that was.
    pub fn compute(&mut self, block: usize) -> usize {
        for operation in &self.operations[block] {
            self.known[operation.result] = self.result(operation);
        }
        self.operations[block].len()
    }

    fn result(&self, operation: &Operation) -> Option<Known> {
        let operand = |index: usize| self.known[operation.operands[index]];
        let passed = |by: Known, index| {
            operand(index).map(|known| Known { origin: known.origin.and(by.origin), ..known })
        };
        let ty = operation.instruction.ty();
        match (operation.opcode, operand(0)) {
            (Opcode::LLVMSelect, Some(test)) if test.value.is_zero() => return passed(test, 2),
            (Opcode::LLVMSelect, Some(test)) if test.value.as_int().is_some() => {
                return passed(test, 1);
            }
            (Opcode::LLVMAnd, _) => {
                if let Some(zero) = (0..2).filter_map(operand).find(|it| it.value.is_zero()) {
                    return Some(zero);
                }
            }
            (Opcode::LLVMAddrSpaceCast, pointer) => {
                return self.constant(ty, pointer?.value.as_number()? as u64, pointer?.origin);
            }
            (Opcode::LLVMLoad, Some(pointer)) if pointer.value.as_number().is_some() => {
                return self.load(ty, pointer.value.as_number()? as u64);
            }
            (Opcode::LLVMCall, callee) if operation.operands.len() == 1 => {
                let name = callee?.value.name();
                let (_, bits, origin) = self.inputs.queries.iter().find(|query| query.0 == name)?;
                return self.constant(ty, *bits, *origin);
            }
            _ => {}
        }
        let (mut operands, mut origin) = (Vec::new(), Origin::default());
        for &slot in &operation.operands {
            let known = self.known[slot]?;
            operands.push(known.value);
            origin = origin.and(known.origin);
        }
        Some(Known { value: operation.instruction.evaluate(&operands)?, origin })
    }

    fn load(&self, ty: Type, address: u64) -> Option<Known> {
        let (element, mut origin) = (ty.element(), Origin::default());
        let size = self.module.layout().store_size(element);
        let mut members = Vec::new();
        for index in 0..u64::from(ty.vector_len().unwrap_or(1)) {
            let (mut bits, mut own) = (0, Origin::default());
            for offset in (index * size..(index + 1) * size).rev() {
                let (byte, from) = self.inputs.memory.get(&address.wrapping_add(offset))?;
                (bits, own) = (bits << 8 | u64::from(*byte), own.and(*from));
            }
            members.push(self.input(element, bits, own)?.value);
            origin = origin.and(own);
        }
        let value = if ty == element { members[0] } else { Value::vector(&members) };
        Some(Known { value, origin })
    }

    fn input(&self, ty: Type, bits: u64, origin: Origin) -> Option<Known> {
        self.has_assumed.set(self.has_assumed() || origin.assumed);
        self.constant(ty, bits.wrapping_mul(if origin.assumed { self.factor } else { 1 }), origin)
    }

    /// Whether an assumed input has been read.
    pub fn has_assumed(&self) -> bool {
        self.has_assumed.get()
    }

    pub fn constant(&self, ty: Type, bits: u64, origin: Origin) -> Option<Known> {
        let value = match ty.kind() {
            TypeKind::Int(..=64) => ty.constant(bits as i64),
            TypeKind::Pointer(_) => ty.address(self.module.context().int(64).constant(bits as i64)),
            _ => return None,
        };
        Some(Known { value, origin })
    }
}

/// The value that chooses among a terminator's targets.
pub fn decider(terminator: Value) -> Option<Value> {
    let is_switch = terminator.is_a(Opcode::LLVMSwitch);
    terminator.condition().or_else(|| is_switch.then(|| terminator.operand(0)))
}

/// The width of the vector, if `phi` holds the lanes that a loop over the active ones has yet to run.
pub fn lanes_left(phi: Value) -> Option<u32> {
    let finds_lane = |user: &Value| user.intrinsic().is_some_and(|name| name == "llvm.cttz");
    let source = |it: &Value| it.is_cast().then(|| it.operand(0));
    let width = |first| {
        let origin = std::iter::successors(Some(first), source).last()?;
        let count = origin.ty().vector_len().filter(|&count| count <= 64);
        count.or(origin.as_int().map(i64::count_ones).filter(|&count| count > 0 && phi.line() == 0))
    };
    phi.users().iter().any(finds_lane).then(|| phi.operands().into_iter().find_map(width))?
}

fn is_followed(value: Value) -> bool {
    let is_real = matches!(value.ty().element().kind(), TypeKind::Float(_));
    !is_real && value.opcode().is_some_and(|opcode| opcode != Opcode::LLVMAlloca)
}
