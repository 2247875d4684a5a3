//! What ties a listing to its IR and its source.

use std::cell::Cell;

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::target_machine::*;

use super::{Location, Machine, Type, Value, take_message};
use crate::mca::Subtarget;

thread_local! {
    pub(super) static KEEPS_NAMES: Cell<bool> = const { Cell::new(false) };
}

/// Contexts that `work` makes keep the names of blocks and values. That cannot be turned on later,
/// since only a function that was made so has a table of them.
pub fn keeping_names<T>(work: impl FnOnce() -> T) -> T {
    let before = KEEPS_NAMES.replace(true);
    let result = work();
    KEEPS_NAMES.set(before);
    result
}

impl Machine {
    /// From now on, comments in assembly name blocks, source lines and spills.
    pub fn comment_assembly(&self) {
        ffi!(LLVMSetTargetMachineAsmVerbosity(self.0, 1));
    }

    pub fn subtarget(&self) -> Subtarget {
        Subtarget {
            triple: take_message(ffi!(LLVMGetTargetMachineTriple(self.0))),
            processor: take_message(ffi!(LLVMGetTargetMachineCPU(self.0))),
            features: take_message(ffi!(LLVMGetTargetMachineFeatureString(self.0))),
        }
    }
}

impl Location {
    fn outer_line(self) -> u32 {
        let caller = |at: &Location| {
            let raw = ffi!(LLVMDILocationGetInlinedAt(at.0));
            (!raw.is_null()).then_some(Location(raw))
        };
        let file = |at: &Location| ffi!(LLVMDIScopeGetFile(LLVMDILocationGetScope(at.0)));
        let chain = || std::iter::successors(Some(self), caller);
        let outermost = chain().last().map(|at| file(&at));
        chain().find(|at| Some(file(at)) == outermost).map_or(0, Location::line)
    }
}

impl Value {
    /// As [`Self::line`], but code that was inlined from another file has the line of its call.
    pub fn outer_line(self) -> u32 {
        self.location().map_or(0, Location::outer_line)
    }

    /// The outer line of the statement whose loop this branch repeats, if it still says so.
    pub fn loop_line(self) -> Option<u32> {
        let node = Value::optional(ffi!(LLVMGetMetadata(self.0, self.metadata_kind("llvm.loop"))))?;
        let operands = node.metadata_operands().into_iter().filter(|it| !it.0.is_null());
        let is_location = |&raw: &_| {
            matches!(ffi!(LLVMGetMetadataKind(raw)), LLVMMetadataKind::LLVMDILocationMetadataKind)
        };
        let start = operands.map(|it| ffi!(LLVMValueAsMetadata(it.0))).find(is_location)?;
        Some(Location(start).outer_line())
    }

    /// The values for which a `switch` takes its second target, its third, and so on.
    pub fn switch_cases(self) -> Vec<Value> {
        let count = ffi!(LLVMGetNumSuccessors(self.0));
        (1..count).map(|index| Value(ffi!(LLVMGetSwitchCaseValue(self.0, index)))).collect()
    }

    /// The number that a constant integer is, or that a constant pointer was made from.
    pub fn as_number(self) -> Option<i64> {
        let is_address =
            self.is_constant_expression() && self.constant_opcode() == super::Opcode::LLVMIntToPtr;
        if is_address { self.operand(0).as_int() } else { self.as_int() }
    }
}

impl Type {
    /// The pointer of this type that holds the constant integer `number`.
    pub fn address(self, number: Value) -> Value {
        Value(ffi!(LLVMConstIntToPtr(number.0, self.0)))
    }
}
