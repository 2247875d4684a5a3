//! What an instruction does, as far as the checks care.

use cleat_llvm::Opcode::{self, *};
use cleat_llvm::{Layout, Value};

use crate::program::source_name;

/// Bytes that an instruction reads, writes, or both.
#[derive(Clone, Copy)]
pub struct Span {
    pub pointer: Value,
    pub len: Len,
    pub alignment: u64,
    pub writes: bool,
}

#[derive(Clone, Copy)]
pub enum Len {
    Fixed(u64),
    Variable(Value),
}

/// A copy's destination comes before its source.
pub fn spans(layout: Layout<'_>, instruction: Value) -> Vec<Span> {
    let single = |operand, value: Value, writes| {
        let len = Len::Fixed(layout.store_size(value.ty()));
        let (pointer, alignment) = (instruction.operand(operand), instruction.alignment());
        vec![Span { pointer, len, alignment, writes }]
    };
    let bulk = |count| {
        let len = instruction.operand(2);
        let len = len.as_int().map_or(Len::Variable(len), |bytes| Len::Fixed(bytes as u64));
        let span = |at: usize| Span {
            pointer: instruction.operand(at),
            len,
            alignment: instruction.argument_alignment(at as u32),
            writes: at == 0,
        };
        (0..count).map(span).collect()
    };
    match (instruction.opcode(), instruction.intrinsic().as_deref()) {
        (Some(LLVMLoad), _) => single(0, instruction, false),
        (Some(LLVMStore), _) => single(1, instruction.operand(0), true),
        (Some(LLVMAtomicRMW | LLVMAtomicCmpXchg), _) => single(0, instruction.operand(1), true),
        (_, Some("llvm.memcpy" | "llvm.memmove")) => bulk(2),
        (_, Some("llvm.memset")) => bulk(1),
        _ => Vec::new(),
    }
}

/// The opcode of an instruction or a constant expression.
pub fn opcode(value: Value) -> Option<Opcode> {
    if value.is_constant_expression() { Some(value.constant_opcode()) } else { value.opcode() }
}

pub fn is_plain_access(instruction: Value) -> bool {
    instruction.is_a(LLVMLoad) || instruction.is_a(LLVMStore)
}

pub fn is_update(instruction: Value) -> bool {
    instruction.is_a(LLVMAtomicRMW) || instruction.is_a(LLVMAtomicCmpXchg)
}

pub fn is_atomic(instruction: Value) -> bool {
    is_update(instruction) || (is_plain_access(instruction) && instruction.is_atomic())
}

pub fn starts_lifetime(instruction: Value) -> bool {
    instruction.intrinsic().as_deref() == Some("llvm.lifetime.start")
}

pub fn is_lifetime_mark(instruction: Value) -> bool {
    instruction.intrinsic().is_some_and(|name| name.starts_with("llvm.lifetime."))
}

/// The name that the source has for the function that is called.
pub fn called(instruction: Value) -> Option<String> {
    Some(source_name(&instruction.callee()?.name()).to_owned())
}

pub const LOCAL_FENCE: i64 = 1;
pub const GLOBAL_FENCE: i64 = 2;

/// The fence flags, if this is a barrier for the whole group.
pub fn barrier_flags(instruction: Value) -> Option<Value> {
    instruction.callee().filter(|callee| callee.is_declaration())?;
    matches!(called(instruction)?.as_str(), "barrier" | "work_group_barrier")
        .then(|| instruction.operand(0))
}

pub fn is_sub_group_barrier(instruction: Value) -> bool {
    called(instruction).as_deref() == Some("sub_group_barrier")
}

/// Whether a load only gets the other elements of a vector, so that some can be stored with them.
pub fn is_merged(load: Value) -> bool {
    let is_stored = |merged: &Value| {
        let is_back = |user: &Value| user.is_a(LLVMStore) && user.operand(1) == load.operand(0);
        merged.users().iter().any(is_back)
    };
    matches!(&load.users()[..], [user] if (user.is_a(LLVMInsertElement) || user.is_a(LLVMShuffleVector)) && is_stored(user))
}

/// The operands that are values: no callee, and no blocks.
pub fn inputs(instruction: Value) -> Vec<Value> {
    if instruction.is_a(LLVMCall) { instruction.arguments() } else { instruction.operands() }
}
