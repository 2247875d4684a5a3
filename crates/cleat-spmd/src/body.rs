//! The contract for the function that the vectorizer takes: the work of one item.
//!
//! A body returns nothing. Its parameters are those of [`Param`], then any number of values that
//! the whole tile shares. It waits for its group by calling [`barrier`].

use cleat_llvm::{Context, Function, Module, Place, Type, Value};

/// The address space of memory that only the running thread can see: local memory, and whatever
/// the vectorizer keeps for work-items. Vector code may read and rewrite the bytes around an access.
pub const OWNED: u32 = 3;

/// The address space of buffers.
pub const GLOBAL: u32 = 1;

/// The address space of pointers that may lead into any other.
pub const GENERIC: u32 = 4;

const BARRIER: &str = "cleat.barrier";

#[derive(Clone, Copy)]
pub enum Param {
    GlobalId(usize),
    /// The position in the tile.
    LocalId(usize),
    GroupId(usize),
    /// The item's index in arrays that have an element for each item of the tile.
    Item,
    /// The length of those arrays.
    Pitch,
    /// The item's index in its vector.
    Lane,
    Width,
    /// The quotient and the remainder of `Item` by [`crate::Options::sub_group`].
    SubGroupId,
    SubGroupLane,
    /// Memory for the items of one vector.
    PerLane,
    /// Memory for all items of the tile.
    PerItem,
    /// Where a region leaves what its whole group shares.
    State,
}

impl Param {
    pub const COUNT: usize = 18;

    pub fn index(self) -> usize {
        match self {
            Param::GlobalId(dimension) => dimension,
            Param::LocalId(dimension) => 3 + dimension,
            Param::GroupId(dimension) => 6 + dimension,
            Param::Item => 9,
            Param::Pitch => 10,
            Param::Lane => 11,
            Param::Width => 12,
            Param::SubGroupId => 13,
            Param::SubGroupLane => 14,
            Param::PerLane => 15,
            Param::PerItem => 16,
            Param::State => 17,
        }
    }

    pub fn of(self, body: Function) -> Value {
        body.params()[self.index()]
    }

    pub fn types(context: &Context) -> Vec<Type> {
        let mut types = vec![context.int(64); Param::PerLane.index()];
        types.extend([context.pointer(OWNED), context.pointer(OWNED), context.pointer(0)]);
        types
    }
}

/// Declares the barrier. Pass it every `noalias` pointer through which items communicate, or LLVM
/// will assume that the barrier leaves that memory alone.
pub fn barrier(module: &Module<'_>) -> Function {
    let function = module.declare(BARRIER, module.context().void().function(&[], true));
    for attribute in ["convergent", "noduplicate", "nounwind", "willreturn"] {
        function.add_attribute(Place::Function, attribute, 0);
    }
    function
}

pub fn is_barrier(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| callee.name() == BARRIER)
}

const PROBE: &str = "cleat.probe";

/// Declares `i1 probe(i64 offset, i64 limit)`, which is true if `offset >= limit`, unsigned, for
/// this work-item, and may be true otherwise. A vector gets one answer, so a branch on it needs no mask.
pub fn probe(module: &Module<'_>) -> Function {
    let context = module.context();
    let function = module.declare(PROBE, context.int(1).function(&[context.int(64); 2], false));
    keep_in_place(function);
    function
}

/// Tells LLVM that a function has effects, but none on memory that the caller can see.
pub fn keep_in_place(function: Function) {
    const INACCESSIBLE_MEMORY_ONLY: u64 = 0b1100;
    function.add_attribute(Place::Function, "memory", INACCESSIBLE_MEMORY_ONLY);
    function.add_attribute(Place::Function, "nounwind", 0);
    function.add_attribute(Place::Function, "willreturn", 0);
}

pub fn is_probe(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| callee.name() == PROBE)
}
