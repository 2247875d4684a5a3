//! How neighbouring work-items go through memory and through loops, line by line.

use std::collections::BTreeSet;

use cleat_llvm::{Function, Module, Opcode, Value};

use super::graph::Graph;
use super::motion::{Motion, Motions, UNIFORM};
use super::statements::line_of;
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
    /// Outer ones come first.
    pub loops: Vec<Loop>,
}

pub struct Loop {
    pub line: u32,
    /// The lines of its branches. The vectorizer names it by one of them.
    pub branches: BTreeSet<u32>,
    /// Of the least regular test that ends it.
    pub exit: Motion,
}

impl Loop {
    /// Whether neighbours may leave it at quite different times. They do not if its bound only
    /// follows the ID, as in `for (i = id; i < n; i += size)`.
    pub fn is_uneven(&self) -> bool {
        self.exit > Motion::Scaled
    }
}

impl Habits {
    /// `own` names the program's variables, as opposed to those of built-ins.
    pub fn new(
        module: &Module<'_>,
        function: Function,
        ids: &[Value],
        own: &BTreeSet<String>,
    ) -> Self {
        let (blocks, graph) = (function.blocks(), Graph::of(function));
        let (motions, mut this) = (Motions::new(module, function, &graph, ids), Self::default());
        for instruction in function.instructions() {
            let is_store = instruction.is_a(Opcode::LLVMStore);
            // Accesses that were merged have a line that is neither's, and no column.
            let has_place = || instruction.location().is_some_and(|it| it.column() != 0);
            if (is_store || instruction.is_a(Opcode::LLVMLoad)) && has_place() {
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
        for (id, found) in graph.loops.iter().enumerate() {
            let end = |block: usize| blocks[block].terminator();
            let tests = graph.exits(id).into_iter().filter_map(|(from, _)| decider(end(from)));
            this.loops.push(Loop {
                line: line_of(&blocks, &graph, id),
                branches: found.blocks.iter().map(|&block| end(block).outer_line()).collect(),
                exit: tests.map(|test| motions.of(test)).max().unwrap_or(UNIFORM),
            });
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
