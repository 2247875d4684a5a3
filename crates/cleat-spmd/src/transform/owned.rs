//! Simplifies accesses to memory that only one thread sees: nothing there is volatile or atomic.

use cleat_llvm::AtomicOp::*;
use cleat_llvm::Opcode::*;
use cleat_llvm::{Builder, Function, Module, Value};

use crate::analysis::operation::access;
use crate::body::OWNED;

pub fn drop_volatile(function: Function) {
    for instruction in function.instructions() {
        if access(instruction).is_some_and(|(p, _)| p.ty().address_space() == Some(OWNED)) {
            instruction.set_volatile(false);
        }
    }
}

/// Takes the lock off atomics. Only for widened code, in which the lanes already take turns.
pub fn unlock_atomics(module: &Module<'_>, function: Function) {
    let b = Builder::new(module);
    for atomic in function.instructions() {
        let is_atomic = matches!(atomic.opcode(), Some(LLVMAtomicRMW | LLVMAtomicCmpXchg));
        if !is_atomic || atomic.operand(0).ty().address_space() != Some(OWNED) {
            continue;
        }
        let (address, operand) = (atomic.operand(0), atomic.operand(1));
        b.before(atomic);
        let old = b.load(operand.ty(), address, atomic.alignment());
        let (new, result) = if atomic.is_a(LLVMAtomicCmpXchg) {
            let equal = b.eq(old, operand);
            (Some(b.select(equal, atomic.operand(2), old)), b.compose(atomic.ty(), [old, equal]))
        } else {
            (apply(&b, atomic, old, operand), old)
        };
        if let Some(new) = new {
            b.store(new, address, atomic.alignment());
            atomic.replace_and_erase(result);
        }
    }
}

fn apply(b: &Builder<'_>, atomic: Value, old: Value, operand: Value) -> Option<Value> {
    Some(match atomic.atomic_op() {
        LLVMAtomicRMWBinOpXchg => operand,
        LLVMAtomicRMWBinOpAdd => b.add(old, operand),
        LLVMAtomicRMWBinOpSub => b.sub(old, operand),
        LLVMAtomicRMWBinOpAnd => b.and(old, operand),
        LLVMAtomicRMWBinOpOr => b.or(old, operand),
        LLVMAtomicRMWBinOpXor => b.xor(old, operand),
        LLVMAtomicRMWBinOpMax => b.intrinsic("llvm.smax", &[old, operand]),
        LLVMAtomicRMWBinOpMin => b.intrinsic("llvm.smin", &[old, operand]),
        LLVMAtomicRMWBinOpUMax => b.intrinsic("llvm.umax", &[old, operand]),
        LLVMAtomicRMWBinOpUMin => b.intrinsic("llvm.umin", &[old, operand]),
        LLVMAtomicRMWBinOpFAdd => b.binary(LLVMFAdd, old, operand),
        LLVMAtomicRMWBinOpFSub => b.binary(LLVMFSub, old, operand),
        LLVMAtomicRMWBinOpFMax => b.intrinsic("llvm.maxnum", &[old, operand]),
        LLVMAtomicRMWBinOpFMin => b.intrinsic("llvm.minnum", &[old, operand]),
        _ => return None,
    })
}
