//! What kind of thing an instruction does.

use cleat_llvm::IntPredicate::{self, *};
use cleat_llvm::Opcode::*;
use cleat_llvm::{Function, Type, Value};

use super::shape;

/// Intrinsics that apply to each element of a vector and are overloaded on that type alone.
const ELEMENTWISE: &[&str] = &[
    "abs",
    "bitreverse",
    "bswap",
    "canonicalize",
    "ceil",
    "copysign",
    "ctlz",
    "ctpop",
    "cttz",
    "fabs",
    "floor",
    "fma",
    "fmuladd",
    "fshl",
    "fshr",
    "is.fpclass",
    "maximum",
    "maximumnum",
    "maxnum",
    "minimum",
    "minimumnum",
    "minnum",
    "nearbyint",
    "rint",
    "round",
    "roundeven",
    "sadd.sat",
    "sadd.with.overflow",
    "smax",
    "smin",
    "smul.with.overflow",
    "sqrt",
    "ssub.sat",
    "ssub.with.overflow",
    "trunc",
    "uadd.sat",
    "uadd.with.overflow",
    "umax",
    "umin",
    "umul.with.overflow",
    "usub.sat",
    "usub.with.overflow",
];

/// Elementwise intrinsics that are overloaded on their result, then on their argument.
const CONVERTING: &[&str] = &["fptosi.sat", "fptoui.sat", "scmp", "ucmp"];

/// Intrinsics that only inform the optimizer.
const HINTS: &[&str] = &[
    "assume",
    "donothing",
    "experimental.noalias.scope.decl",
    "lifetime.end",
    "lifetime.start",
    "sideeffect",
];

/// The intrinsic that an instruction calls, without `llvm.`.
pub fn intrinsic(instruction: Value) -> Option<String> {
    Some(instruction.intrinsic()?["llvm.".len()..].to_owned())
}

pub fn is_converting(intrinsic: &str) -> bool {
    CONVERTING.contains(&intrinsic)
}

pub fn is_elementwise(intrinsic: &str) -> bool {
    ELEMENTWISE.contains(&intrinsic) || is_converting(intrinsic)
}

/// Whether an argument of an elementwise intrinsic is a flag, which stays scalar.
pub fn is_flag(intrinsic: &str, argument: usize) -> bool {
    argument == 1 && matches!(intrinsic, "abs" | "ctlz" | "cttz" | "is.fpclass")
}

pub fn is_hint(instruction: Value) -> bool {
    intrinsic(instruction).is_some_and(|name| HINTS.contains(&name.as_str()))
}

pub fn is_prefetch(instruction: Value) -> bool {
    intrinsic(instruction).as_deref() == Some("prefetch")
}

pub fn is_bulk_memory(instruction: Value) -> bool {
    matches!(intrinsic(instruction).as_deref(), Some("memcpy" | "memmove" | "memset"))
}

pub fn is_division(instruction: Value) -> bool {
    matches!(instruction.opcode(), Some(LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem))
}

pub fn is_signed(predicate: IntPredicate) -> bool {
    matches!(predicate, LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE)
}

pub fn signed_form(predicate: IntPredicate) -> IntPredicate {
    match predicate {
        LLVMIntULT => LLVMIntSLT,
        LLVMIntULE => LLVMIntSLE,
        LLVMIntUGT => LLVMIntSGT,
        LLVMIntUGE => LLVMIntSGE,
        other => other,
    }
}

/// The operands that are values: no callee, and no blocks.
pub fn inputs(instruction: Value) -> Vec<Value> {
    match instruction.opcode() {
        Some(LLVMCall) => instruction.arguments(),
        Some(LLVMBr) => instruction.condition().into_iter().collect(),
        _ => instruction.operands(),
    }
}

/// The address and the value of a load or store.
pub fn access(instruction: Value) -> Option<(Value, Value)> {
    match instruction.opcode()? {
        LLVMLoad => Some((instruction.operand(0), instruction)),
        LLVMStore => Some((instruction.operand(1), instruction.operand(0))),
        _ => None,
    }
}

/// Whether a load or store must happen exactly as written, once for each work-item.
pub fn is_ordered(access: Value) -> bool {
    access.is_volatile() || access.is_atomic()
}

/// Whether the result follows from the operands, and computing it can do no harm.
pub fn is_speculatable(instruction: Value) -> bool {
    match instruction.opcode() {
        _ if is_division(instruction) => {
            instruction.operand(1).as_int().is_some_and(|divisor| divisor != 0 && divisor != -1)
        }
        Some(
            LLVMFNeg | LLVMICmp | LLVMFCmp | LLVMSelect | LLVMFreeze | LLVMGetElementPtr
            | LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector | LLVMExtractValue
            | LLVMInsertValue,
        ) => true,
        Some(LLVMCall) => match intrinsic(instruction) {
            Some(name) => is_elementwise(&name) || name.starts_with("vector.reduce."),
            None => shape::marked(instruction).is_some(),
        },
        Some(_) => instruction.is_binary() || instruction.is_cast(),
        None => false,
    }
}

/// Whether running an instruction once serves all work-items that have the same operands.
pub fn is_repeatable(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(LLVMLoad | LLVMStore) => !is_ordered(instruction),
        Some(LLVMFence | LLVMPHI | LLVMBr | LLVMSwitch | LLVMRet | LLVMUnreachable) => true,
        Some(LLVMCall) => match instruction.callee() {
            Some(callee) if !callee.is_declaration() => is_repeatable_function(callee),
            _ => {
                is_speculatable(instruction)
                    || is_hint(instruction)
                    || is_prefetch(instruction)
                    || is_bulk_memory(instruction)
            }
        },
        _ => is_speculatable(instruction) || is_division(instruction),
    }
}

/// Private pointers differ between work-items, so stores with the same operands go to shared memory,
/// where two work-items that disagreed would race.
fn is_repeatable_function(function: Function) -> bool {
    let calls_further = |inst: Value| inst.callee().is_some_and(|callee| !callee.is_declaration());
    let repeatable = |inst: Value| inst.is_a(LLVMAlloca) || is_repeatable(inst);
    function.instructions().into_iter().all(|inst| !calls_further(inst) && repeatable(inst))
}

/// Whether work-items' values of this type fit a vector end to end, without gaps.
pub fn is_packable(ty: Type) -> bool {
    ty.vector_len().is_some_and(|len| len > 1 && len.is_power_of_two())
        && ty.element().address_space().is_none()
}

/// Whether an instruction on vector types needs no vector for each element of its own.
pub fn is_packed_operation(instruction: Value) -> bool {
    if let Some((_, value)) = access(instruction) {
        return is_packable(value.ty());
    }
    let packs = |index| is_packable(instruction.operand(index).ty());
    is_packable(instruction.ty())
        && is_speculatable(instruction)
        && match instruction.opcode() {
            Some(LLVMSelect) => true,
            Some(LLVMInsertElement) => instruction.operand(2).as_int().is_some(),
            Some(LLVMExtractValue) => false,
            _ => packs(0),
        }
}
