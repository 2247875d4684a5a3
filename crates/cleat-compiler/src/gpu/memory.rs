//! Tells LLVM what a kernel's accesses to memory may assume.

use cleat_abi::kernel::ArgKind;
use cleat_llvm::{Function, Module, Opcode, Place, Value};

use super::entry;
use super::processor::{Processor, SHARED, Scope};
use crate::lowering::Job;

/// Left alone, an atomic access would be ordered with the host's and with other GPUs'.
pub fn narrow_scopes(module: &Module<'_>, processor: &Processor) {
    let instructions = module.defined_functions().into_iter().flat_map(|f| f.instructions());
    for instruction in instructions.filter(|instruction| instruction.has_scope()) {
        let pointer = instruction.operands().into_iter().find_map(|v| v.ty().address_space());
        let scope = if pointer == Some(SHARED) { Scope::Group } else { Scope::Device };
        instruction.set_scope(processor.scope(scope));
    }
}

/// Marks the buffers that only their own pointer reaches. Loads from one that is never written can
/// then take the read-only path.
///
/// Requires: `readonly` has been inferred for the kernel's parameters.
pub fn mark_unaliased(module: &Module<'_>, kernel: Function, job: Job<'_>, are_disjoint: bool) {
    // To LLVM, `noalias` also says that no other work-item writes there.
    let mut instructions = module.defined_functions().into_iter().flat_map(|f| f.instructions());
    let is_alone = !instructions.any(synchronizes);
    for (index, arg) in entry::parameters(job).filter(|(_, arg)| arg.kind == ArgKind::Global) {
        let place = Place::Param(index);
        if (arg.is_restrict || are_disjoint)
            && (is_alone || kernel.has_attribute(place, "readonly"))
        {
            kernel.add_attribute(place, "noalias", 0);
        }
    }
}

/// Whether an instruction may let a work-item see what another wrote.
fn synchronizes(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMCall) => instruction.callee().is_none_or(|callee| {
            callee.is_declaration() && callee.has_attribute(Place::Function, "convergent")
        }),
        Some(Opcode::LLVMLoad | Opcode::LLVMStore) if instruction.is_volatile() => true,
        _ => instruction.has_scope(),
    }
}
