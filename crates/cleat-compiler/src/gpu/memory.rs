//! Tells LLVM what a kernel's accesses to memory may assume.

use cleat_abi::kernel::ArgKind;
use cleat_llvm::{Builder, Function, Module, Opcode, Place, Value};
use cleat_spmd::copies;

use super::entry;
use super::processor::{Processor, SHARED, Scope};
use crate::lowering::Job;

const WIDEST_ACCESS: u64 = 16;
const LEAST_BYTEWISE_COPY: i64 = 128;

/// Left alone, an atomic access would be ordered with the host's and with other GPUs'.
pub fn narrow_scopes(module: &Module<'_>, processor: &Processor) {
    let b = Builder::new(module);
    for instruction in module.instructions().filter(|instruction| instruction.has_scope()) {
        let pointer = instruction.operands().into_iter().find_map(|v| v.ty().address_space());
        let scope = if pointer == Some(SHARED) { Scope::Group } else { Scope::Device };
        instruction.set_scope(processor.scope(scope));
        // NVPTX keeps the order of loads, stores and comparing exchanges, but drops this one's.
        if processor.is_nvidia() && instruction.is_a(Opcode::LLVMAtomicRMW) {
            b.order_by_fences(instruction);
        }
    }
}

/// Lets neighbouring accesses to a private array become one.
pub fn align_private_arrays(module: &Module<'_>) {
    for slot in module.instructions().filter(|instruction| instruction.is_a(Opcode::LLVMAlloca)) {
        if module.layout().size(slot.allocated_type()) >= WIDEST_ACCESS {
            slot.set_alignment(slot.alignment().max(WIDEST_ACCESS));
        }
    }
}

/// NVPTX would copy and fill long runs, and those of unknown length, a byte at a time.
pub fn expand_long_copies(module: &Module<'_>, processor: &Processor) {
    let is_long = |call: &Value| {
        copies::can_expand(*call)
            && call.operand(2).as_int().is_none_or(|len| len >= LEAST_BYTEWISE_COPY)
    };
    let calls: Vec<_> = module.instructions().filter(is_long).collect();
    if !calls.is_empty() {
        copies::expand(module, &processor.machine, &calls);
        processor.machine.run(module, "globaldce,function(instsimplify,infer-alignment)");
    }
}

/// Marks the buffers that only their own pointer reaches. Loads from one that is never written can
/// then take the read-only path.
///
/// Requires: `readonly` has been inferred for the kernel's parameters.
pub fn mark_unaliased(module: &Module<'_>, kernel: Function, job: Job<'_>, are_disjoint: bool) {
    // To LLVM, `noalias` also says that no other work-item writes there.
    let is_alone = !module.instructions().any(synchronizes);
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
