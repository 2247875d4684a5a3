//! What the shadow of a variable is before anything is written to it.
//!
//! Programs rightly copy whole structs whose padding, or whose union's or string's tail, was never
//! written. So padding starts as written, and such a tail is *excused*: it may be copied to global
//! memory with its struct, though it may not be used.

use std::hash::{DefaultHasher, Hash, Hasher};

use cleat_abi::check::{EXCUSED, UNSET};
use cleat_llvm::{Layout, Module, Type, TypeKind, Value};

use super::CONSTANT;

/// A larger variable that is not all alike is excused as a whole.
const MOST_BYTES: u64 = 64 << 10;

const PREFIX: &str = "cleat.unset.";

pub enum Pattern {
    All(u8),
    Bytes(Vec<u8>),
}

impl Pattern {
    pub fn of(layout: Layout<'_>, ty: Type) -> Pattern {
        let mut element = ty;
        while let TypeKind::Array(inner, _) = element.kind() {
            element = inner;
        }
        if layout.size(element) > MOST_BYTES {
            return Pattern::All(EXCUSED);
        }
        let mut bytes = vec![0; layout.size(element) as usize];
        paint(layout, element, &mut bytes, false);
        match bytes.first() {
            None => Pattern::All(UNSET),
            Some(&first) if bytes.iter().all(|&byte| byte == first) => Pattern::All(first),
            _ if layout.size(ty) > MOST_BYTES => Pattern::All(EXCUSED),
            _ => Pattern::Bytes(bytes.repeat(layout.size(ty) as usize / bytes.len())),
        }
    }

    /// For memory that is known only by the name of its elements' type, such as `float4*`.
    pub fn of_name(type_name: &str) -> Pattern {
        const SCALARS: [&str; 7] = ["char", "short", "int", "long", "half", "float", "double"];
        let name = type_name.trim_end_matches('*');
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_dense = SCALARS.contains(&scalar.trim_start_matches('u')) && !name.ends_with('3');
        Pattern::All(if is_dense { UNSET } else { EXCUSED })
    }

    /// A variable that holds the pattern. What is read from it is zero, with this as its shadow.
    /// Reports call it `owner`.
    pub fn variable(&self, module: &Module<'_>, size: u64, owner: &str) -> Value {
        let bytes = match self {
            Pattern::All(byte) => vec![*byte; size as usize],
            Pattern::Bytes(bytes) => bytes.clone(),
        };
        let mut hasher = DefaultHasher::new();
        bytes.hash(&mut hasher);
        let name = format!("{PREFIX}{:x}.{owner}", hasher.finish());
        module.variable(&name).unwrap_or_else(|| {
            let made = module.define_variable(&name, CONSTANT, module.context().byte_array(&bytes));
            made.set_alignment(128);
            made
        })
    }
}

pub fn is_pattern(value: Value) -> bool {
    value.is_global_variable() && value.name().starts_with(PREFIX)
}

fn paint(layout: Layout<'_>, ty: Type, bytes: &mut [u8], in_struct: bool) {
    let size = layout.size(ty) as usize;
    match ty.kind() {
        TypeKind::Struct if ty.struct_name().is_some_and(|name| name.starts_with("union.")) => {
            bytes[..size].fill(EXCUSED);
        }
        TypeKind::Struct => {
            for (index, member) in (0..).zip(ty.members()) {
                paint(layout, member, &mut bytes[layout.member_offset(ty, index) as usize..], true);
            }
        }
        // Clang spells the padding of an over-aligned struct this way too.
        TypeKind::Array(element, _) if in_struct && element.int_bits() == Some(8) => {
            bytes[..size].fill(EXCUSED);
        }
        TypeKind::Array(element, _) => {
            for chunk in bytes[..size].chunks_mut(layout.size(element).max(1) as usize) {
                paint(layout, element, chunk, in_struct);
            }
        }
        _ => bytes[..layout.store_size(ty) as usize].fill(UNSET),
    }
}
