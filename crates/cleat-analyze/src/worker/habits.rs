//! How neighbouring work-items go through memory and through loops, line by line.

use std::collections::BTreeSet;

use cleat_llvm::{Function, Module, Opcode, Value};

use super::graph::Graph;
use super::motion::{Motion, Motions};
use super::profile::line_of;
use super::values::decider;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Memory {
    Buffer,
    Local,
    Private,
    /// A built-in function's constants.
    Table,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub line: u32,
    pub is_store: bool,
    /// Of the address, in bytes.
    pub motion: Motion,
    pub bytes: u64,
    pub memory: Memory,
}

#[derive(Default)]
pub struct Habits {
    pub accesses: BTreeSet<Access>,
    /// The lines of loops that neighbours may leave at quite different times. A bound that only
    /// follows the ID, as in `for (i = id; i < n; i += size)`, is not such a one.
    pub uneven_loops: BTreeSet<u32>,
    /// The lines of the first branches in the other loops.
    pub even_loops: BTreeSet<u32>,
}

impl Habits {
    /// `own` names the program's variables, as opposed to those of built-ins.
    pub fn new(
        module: &Module<'_>,
        function: Function,
        ids: &[Value],
        own: &BTreeSet<String>,
    ) -> Self {
        let (motions, mut this) = (Motions::new(module, function, ids), Self::default());
        for instruction in function.instructions() {
            let is_store = instruction.is_a(Opcode::LLVMStore);
            if is_store || instruction.is_a(Opcode::LLVMLoad) {
                let address = instruction.operand(is_store.into());
                let value = if is_store { instruction.operand(0) } else { instruction };
                this.accesses.insert(Access {
                    line: instruction.outer_line(),
                    is_store,
                    motion: motions.of(address),
                    bytes: module.layout().size(value.ty()),
                    memory: memory_at(address, own),
                });
            }
        }
        let (blocks, graph) = (function.blocks(), Graph::of(function));
        for (id, found) in graph.loops.iter().enumerate() {
            let mut tests = graph.exits(id).into_iter().map(|(from, _)| blocks[from].terminator());
            let is_uneven = |test: Value| motions.of(test) > Motion::Scaled;
            if tests.any(|test| decider(test).is_some_and(is_uneven)) {
                this.uneven_loops.insert(line_of(&blocks, &graph, id));
            } else {
                this.even_loops.insert(blocks[found.blocks[0]].terminator().outer_line());
            }
        }
        this
    }
}

fn memory_at(address: Value, own: &BTreeSet<String>) -> Memory {
    const LOCAL: u32 = 3;
    const PRIVATE_ON_AMD: u32 = 5;
    let inner = |it: &Value| {
        let is_derived = it.is_a(Opcode::LLVMGetElementPtr) || it.is_a(Opcode::LLVMAddrSpaceCast);
        (is_derived || it.is_constant_expression()).then(|| it.operand(0))
    };
    let base = std::iter::successors(Some(address), inner).last().unwrap_or(address);
    match base.ty().address_space() {
        Some(LOCAL) => Memory::Local,
        Some(PRIVATE_ON_AMD) => Memory::Private,
        _ if base.is_a(Opcode::LLVMAlloca) => Memory::Private,
        _ if base.is_global_variable() && !own.contains(&base.name()) => Memory::Table,
        _ => Memory::Buffer,
    }
}
