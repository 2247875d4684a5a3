//! Finds pointers that the host passed inside other data.
//!
//! With system shared virtual memory, such a pointer may lead to any amount of the host's memory, of
//! which the driver has not been told. Its offsets cannot be kept in 32 bits.

use cleat_abi::kernel::{ArgKind, KernelInfo};
use cleat_llvm::Opcode::{LLVMAddrSpaceCast, LLVMGetElementPtr, LLVMIntToPtr, LLVMLoad, LLVMPHI};
use cleat_llvm::Value;
use cleat_spmd::body::{GENERIC, GLOBAL};
use rustc_hash::FxHashSet;

use super::body::Body;

/// Whether the kernel makes a pointer of a number, or loads one from an argument's memory.
pub fn has_pointers(body: &Body, kernel: &KernelInfo) -> bool {
    let is_pointer = |value: Value| matches!(value.ty().address_space(), Some(GLOBAL | GENERIC));
    let is_made = |value: Value| value.is_a(LLVMIntToPtr) && is_pointer(value);
    if body.function.instructions().into_iter().any(is_made) {
        return true;
    }
    let holds_data = |kind| matches!(kind, ArgKind::Global | ArgKind::Constant | ArgKind::Value);
    let arguments = kernel.args.iter().zip(body.given()).filter(|(arg, _)| holds_data(arg.kind));
    let mut addresses: Vec<_> = arguments.map(|(_, value)| value).collect();
    addresses.retain(|value| value.ty().address_space().is_some());
    let mut seen = FxHashSet::default();
    while let Some(address) = addresses.pop() {
        for user in address.users() {
            match user.opcode() {
                Some(LLVMLoad) if is_pointer(user) => return true,
                Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI) if seen.insert(user) => {
                    addresses.push(user);
                }
                _ => {}
            }
        }
    }
    false
}
