//! The operations that the lanes of a sub-group do together.
//!
//! A body that has any runs with one sub-group in each vector, so the active lanes of a call are
//! those of the vector's mask. They must all be in the body itself.

use cleat_llvm::{Function, Module, Place, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    /// `i32 (i32 value, i32 lane)`.
    Shuffle,
    /// `i64 (i1 holds)`.
    Ballot,
    /// `T (T value, T identity, i32 operation, i32 form, i32 cluster)`. The [`Operation`] and the
    /// [`Form`] are constants.
    Fold,
    /// `void (...)`, with the arguments of [`crate::body::barrier`].
    Barrier,
}

/// The numbers are those of the built-in library's `sub_group.h`.
#[derive(Clone, Copy)]
pub enum Operation {
    Add,
    Mul,
    Min,
    Max,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Reduce,
    Inclusive,
    Exclusive,
}

const PREFIX: &str = "cleat.lanes.";

/// LLVM's encoding of `memory(inaccessiblemem: readwrite)`. The result depends on which lanes are
/// active, so two calls with the same operands must not be taken for one.
const HIDDEN_STATE: u64 = 0b1100;

impl Collective {
    const ALL: [Self; 4] = [Self::Shuffle, Self::Ballot, Self::Fold, Self::Barrier];

    fn name(self) -> &'static str {
        ["shuffle", "ballot", "fold", "barrier"][self as usize]
    }

    /// `ty` is the function's type.
    pub fn declare(self, module: &Module<'_>, ty: Type) -> Function {
        let function =
            module.declare(&format!("{PREFIX}{}.{:?}", self.name(), ty.return_type()), ty);
        for attribute in ["convergent", "nomerge", "nounwind", "willreturn"] {
            function.add_attribute(Place::Function, attribute, 0);
        }
        if self != Self::Barrier {
            function.add_attribute(Place::Function, "memory", HIDDEN_STATE);
        }
        function
    }

    /// The operation that an instruction is.
    pub fn of(instruction: Value) -> Option<Self> {
        let name = instruction.callee()?.name();
        let name = name.strip_prefix(PREFIX)?;
        Self::ALL.into_iter().find(|collective| name.starts_with(collective.name()))
    }
}

pub(crate) fn operation_and_form(fold: Value) -> (Operation, Form) {
    use Operation::*;
    let number = |index| fold.operand(index).as_int().expect("a constant") as usize;
    (
        [Add, Mul, Min, Max, UnsignedMin, UnsignedMax, And, Or, Xor][number(2)],
        [Form::Reduce, Form::Inclusive, Form::Exclusive][number(3)],
    )
}

/// Whether a fold gives one result for a whole sub-group, of any size.
pub(crate) fn is_total(fold: Value) -> bool {
    operation_and_form(fold).1 == Form::Reduce
        && fold.operand(4).as_int() >= Some(cleat_abi::code::MAX_WIDTH.into())
}
