//! Keeps a null pointer null when it is cast between address spaces.
//!
//! Every null pointer is address 0. The hardware turns a `local` pointer into a generic one by
//! adding a base, and back by taking that off, whatever the pointer is.

use cleat_llvm::{Builder, Module, Opcode, Value};
use cleat_spmd::body::GENERIC;

use super::processor::SHARED;

/// Returns whether the program asks if a pointer that may be `local` is null.
///
/// Requires: the spaces are still `spir64`'s.
pub fn preserve(module: &Module<'_>) -> bool {
    let b = Builder::new(module);
    let null = |space| b.context.pointer(space).zero();
    // Clang writes a named space's null as a cast of the generic one, which may be cast back.
    let named = 0..GENERIC;
    for (from, to) in named.clone().map(|it| (GENERIC, it)).chain(named.map(|it| (it, GENERIC))) {
        let cast = b.cast(Opcode::LLVMAddrSpaceCast, null(from), null(to).ty());
        if cast != null(to) {
            cast.replace_uses(null(to));
        }
    }

    let asks = |instruction: Value| {
        instruction.is_a(Opcode::LLVMICmp)
            && instruction.operands().iter().any(|&it| it == null(SHARED) || it == null(GENERIC))
    };
    if !module.instructions().any(asks) {
        return false;
    }
    for cast in module.instructions().filter(|it| it.is_a(Opcode::LLVMAddrSpaceCast)) {
        let (from, to) = (cast.operand(0), cast.ty());
        if [from.ty(), to].iter().any(|ty| ty.address_space() == Some(SHARED)) {
            b.before(cast);
            let moved = b.cast(Opcode::LLVMAddrSpaceCast, from, to);
            cast.replace_and_erase(b.select(b.eq(from, from.ty().zero()), to.zero(), moved));
        }
    }
    true
}
