//! Sub-groups, and the other primitives that the built-in library rests on.
//!
//! A sub-group is a warp, or an aligned part of one if the kernel requires a smaller size.
//! On AMD's GPUs with waves of 64, it is half of one.

use cleat_abi::gpu::SUB_GROUP;
use cleat_llvm::{Builder, Module, Opcode, Value};

use super::processor::{Processor, SHARED, Scope};
use crate::lowering::primitive::Primitive;
use crate::program::source_name;

/// The functions that all of a sub-group must reach, by the start of their names.
const UNIFORM: [&str; 9] = [
    "sub_group_all",
    "sub_group_any",
    "sub_group_reduce_",
    "sub_group_scan_",
    "work_group_all",
    "work_group_any",
    "work_group_reduce_",
    "work_group_scan_",
    "work_group_broadcast",
];

/// NVIDIA's threads need not meet again after a branch, and the library takes those that arrive
/// together for the active ones. So where all must take part, they wait for each other first.
pub fn gather_lanes(module: &Module<'_>) {
    let b = Builder::new(module);
    for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
        let symbol = function.name();
        let name = source_name(&symbol);
        if name == "sub_group_broadcast" || UNIFORM.iter().any(|start| name.starts_with(start)) {
            let ty = b.context.void().function(&[], false);
            let barrier = module.declare(Primitive::SubGroupBarrier.symbol(), ty);
            barrier.add_attribute(cleat_llvm::Place::Function, "convergent", 0);
            for call in function.value().users() {
                b.before(call);
                b.call(barrier, &[]);
            }
        }
    }
}

/// The value of a call of a sub-group's primitive. `position` gives the linear local ID in 32 bits.
pub fn answer(
    b: &Builder<'_>,
    processor: &Processor,
    call: Value,
    size: u32,
    position: impl Fn() -> Value,
) -> Option<Value> {
    let named = |name: &str, types: &[_], arguments: &[Value]| {
        b.call(b.module.intrinsic(name, types), arguments)
    };
    let (width, last) = (b.i32(size.into()), b.i32(i64::from(size) - 1));
    let (all_lanes, spare_lanes) = (b.i32((1 << size) - 1), i64::from(SUB_GROUP - size));
    let first_in_warp = || b.and(position(), b.i32(spare_lanes));
    let active = || named("llvm.nvvm.activemask", &[], &[]);
    // The first lane of this sub-group within its wave.
    let first_in_wave = || {
        let below = named("llvm.amdgcn.mbcnt.lo", &[], &[b.i32(-1), b.i32(0)]);
        b.and(named("llvm.amdgcn.mbcnt.hi", &[], &[b.i32(-1), below]), width)
    };
    Some(match (Primitive::called_by(call)?, processor.is_nvidia()) {
        (Primitive::SubGroupWidth, _) => width,
        (Primitive::SubGroupLane, _) => b.and(position(), last),
        (Primitive::SubGroupId, _) => b.binary(Opcode::LLVMUDiv, position(), width),
        (Primitive::SubGroupShuffle, true) => named(
            "llvm.nvvm.shfl.sync.idx.i32",
            &[],
            &[active(), call.operand(0), call.operand(1), b.i32(spare_lanes << 8 | 31)],
        ),
        (Primitive::SubGroupShuffle, false) => {
            let lane = b.add(first_in_wave(), b.and(call.operand(1), last));
            named("llvm.amdgcn.ds.bpermute", &[], &[b.mul(lane, b.i32(4)), call.operand(0)])
        }
        (Primitive::SubGroupBallot, true) => {
            let warp = named("llvm.nvvm.vote.ballot.sync", &[], &[active(), call.operand(0)]);
            b.resize(b.and(b.binary(Opcode::LLVMLShr, warp, first_in_warp()), all_lanes), 64, false)
        }
        (Primitive::SubGroupBallot, false) => {
            let wave = named("llvm.amdgcn.ballot", &[call.ty()], &[call.operand(0)]);
            let own = b.binary(Opcode::LLVMLShr, wave, b.resize(first_in_wave(), 64, false));
            b.and(own, b.i64(u32::MAX.into()))
        }
        (Primitive::SubGroupBarrier, true) => named(
            "llvm.nvvm.bar.warp.sync",
            &[],
            &[b.binary(Opcode::LLVMShl, all_lanes, first_in_warp())],
        ),
        (Primitive::SubGroupBarrier, false) => {
            b.fence(processor.scope(Scope::Group));
            named("llvm.amdgcn.wave.barrier", &[], &[])
        }
        (Primitive::AddressSpace | Primitive::Variables, _) => return None,
    })
}

/// Requires: generic pointers are in the target's own space for them.
pub fn answer_address_spaces(module: &Module<'_>, processor: &Processor) {
    let b = Builder::new(module);
    let [shared, private] = match processor.is_nvidia() {
        true => ["llvm.nvvm.isspacep.shared", "llvm.nvvm.isspacep.local"],
        false => ["llvm.amdgcn.is.shared", "llvm.amdgcn.is.private"],
    };
    let function = module.function(Primitive::AddressSpace.symbol());
    for call in function.iter().flat_map(|function| function.value().users()) {
        b.before(call);
        let is_in = |name| b.call(module.intrinsic(name, &[]), &[call.operand(0)]);
        let other = b.select(is_in(private), b.i32(0), b.i32(1));
        call.replace_and_erase(b.select(is_in(shared), b.i32(SHARED.into()), other));
    }
}
