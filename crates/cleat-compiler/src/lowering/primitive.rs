//! What the built-in library needs from a back end for the optional parts of the language.
//! `docs/builtins.md` describes each.

use cleat_llvm::{Module, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Primitive {
    SubGroupWidth,
    SubGroupLane,
    SubGroupId,
    SubGroupShuffle,
    SubGroupBallot,
    SubGroupBarrier,
    AddressSpace,
    Variables,
}

const SYMBOLS: [(Primitive, &str); 8] = [
    (Primitive::SubGroupWidth, "__cleat_sub_group_width"),
    (Primitive::SubGroupLane, "__cleat_sub_group_lane"),
    (Primitive::SubGroupId, "__cleat_sub_group_id"),
    (Primitive::SubGroupShuffle, "__cleat_sub_group_shuffle"),
    (Primitive::SubGroupBallot, "__cleat_sub_group_ballot"),
    (Primitive::SubGroupBarrier, "__cleat_sub_group_barrier"),
    (Primitive::AddressSpace, "__cleat_address_space"),
    (Primitive::Variables, "__cleat_variables"),
];

impl Primitive {
    pub fn symbol(self) -> &'static str {
        SYMBOLS[self as usize].1
    }

    /// The primitive that an instruction calls.
    pub fn called_by(instruction: Value) -> Option<Primitive> {
        let name = instruction.callee()?.name();
        SYMBOLS.iter().find(|known| known.1 == name).map(|known| known.0)
    }

    pub fn is_called_in(self, module: &Module<'_>) -> bool {
        module.function(self.symbol()).is_some_and(|function| function.value().is_used())
    }
}
