//! Guards loads of local variables that another compiler has moved ahead of their conditions.
//!
//! Optimized SPIR-V may have every work-item load what only one of them uses, while that one goes on
//! to overwrite it. The vectorizer would take all to agree, and keep the last one's value across the
//! next barrier. A volatile load gives each its own.
//!
//! Requires: calls are inlined, and local variables are still globals, which alone LLVM loads early.

use cleat_llvm::Opcode::{LLVMGetElementPtr, LLVMLoad};
use cleat_llvm::{Function, Value};
use cleat_spmd::body::{OWNED, is_barrier};
use rustc_hash::FxHashSet;

pub fn guard(body: Function) {
    for load in body.instructions().into_iter().filter(|one| one.is_a(LLVMLoad)) {
        let address = load.operand(0);
        let Some(variable) = variable_of(address).filter(|_| address.is_constant()) else {
            continue;
        };
        let region = reach(vec![load], is_barrier);
        if !region.iter().any(|&later| may_write(later, variable)) {
            continue;
        }
        let barriers = region.into_iter().filter(|&one| is_barrier(one)).collect();
        let beyond = reach(barriers, |one| one == load);
        if closure(vec![load], Value::users)
            .iter()
            .any(|&user| user != load && beyond.contains(&user))
        {
            load.set_volatile(true);
        }
    }
}

/// The local variable that an address is known to lie in.
fn variable_of(mut address: Value) -> Option<Value> {
    while address.is_a(LLVMGetElementPtr) || address.is_constant_expression() {
        address = address.operand(0);
    }
    (address.is_global_variable() && address.ty().address_space() == Some(OWNED)).then_some(address)
}

/// Whatever is neither a load nor an address, and is given a pointer that may lead to `variable`.
fn may_write(instruction: Value, variable: Value) -> bool {
    let may_lead = |operand: Value| {
        matches!(operand.ty().address_space(), Some(OWNED | cleat_spmd::body::GENERIC))
            && variable_of(operand).is_none_or(|own| own == variable)
    };
    !(instruction.is_a(LLVMLoad)
        || is_barrier(instruction)
        || instruction.ty().address_space().is_some())
        && instruction.operands().into_iter().any(may_lead)
}

/// The instructions that can run after one of `starts`, up to those that `stop`.
fn reach(starts: Vec<Value>, stop: impl Fn(Value) -> bool) -> FxHashSet<Value> {
    let following = |one: Value| match one.next_instruction() {
        Some(next) => vec![next],
        None => {
            one.successors().into_iter().filter_map(|block| block.first_instruction()).collect()
        }
    };
    let first = starts.into_iter().flat_map(following).collect();
    closure(first, |one| if stop(one) { Vec::new() } else { following(one) })
}

fn closure(mut waiting: Vec<Value>, next: impl Fn(Value) -> Vec<Value>) -> FxHashSet<Value> {
    let mut seen = FxHashSet::default();
    while let Some(one) = waiting.pop() {
        if seen.insert(one) {
            waiting.extend(next(one));
        }
    }
    seen
}
