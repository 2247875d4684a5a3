//! Types, and the constants that are made from them.

use std::fmt;

use llvm_sys::LLVMTypeKind as Raw;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Value, take_message};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(crate) LLVMTypeRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Int(u32),
    Float(u32),
    /// A pointer into the given address space.
    Pointer(u32),
    Vector(Type, u32),
    Array(Type, u64),
    Struct,
    Other,
}

impl Type {
    pub fn kind(self) -> TypeKind {
        let element = || Type(ffi!(LLVMGetElementType(self.0)));
        match ffi!(LLVMGetTypeKind(self.0)) {
            Raw::LLVMVoidTypeKind => TypeKind::Void,
            Raw::LLVMIntegerTypeKind => TypeKind::Int(ffi!(LLVMGetIntTypeWidth(self.0))),
            Raw::LLVMHalfTypeKind => TypeKind::Float(16),
            Raw::LLVMFloatTypeKind => TypeKind::Float(32),
            Raw::LLVMDoubleTypeKind => TypeKind::Float(64),
            Raw::LLVMPointerTypeKind => TypeKind::Pointer(ffi!(LLVMGetPointerAddressSpace(self.0))),
            Raw::LLVMVectorTypeKind => TypeKind::Vector(element(), ffi!(LLVMGetVectorSize(self.0))),
            Raw::LLVMArrayTypeKind => TypeKind::Array(element(), ffi!(LLVMGetArrayLength2(self.0))),
            Raw::LLVMStructTypeKind => TypeKind::Struct,
            _ => TypeKind::Other,
        }
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::Void
    }

    /// Whether this is one integer, floating-point number or pointer.
    pub fn is_scalar(self) -> bool {
        matches!(self.kind(), TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Pointer(_))
    }

    pub fn int_bits(self) -> Option<u32> {
        if let TypeKind::Int(bits) = self.kind() { Some(bits) } else { None }
    }

    pub fn address_space(self) -> Option<u32> {
        if let TypeKind::Pointer(space) = self.kind() { Some(space) } else { None }
    }

    pub fn vector_len(self) -> Option<u32> {
        if let TypeKind::Vector(_, len) = self.kind() { Some(len) } else { None }
    }

    /// A vector's element type, or the type itself.
    pub fn element(self) -> Type {
        if let TypeKind::Vector(element, _) = self.kind() { element } else { self }
    }

    /// A vector of `element` as long as this one, or `element` itself if this is no vector.
    pub fn with_element(self, element: Type) -> Type {
        self.vector_len().map_or(element, |len| element.vector(len))
    }

    /// The members of a struct, array or vector, in order.
    pub fn members(self) -> Vec<Type> {
        match self.kind() {
            TypeKind::Vector(element, len) => vec![element; len as usize],
            TypeKind::Array(element, len) => vec![element; len as usize],
            TypeKind::Struct => (0..ffi!(LLVMCountStructElementTypes(self.0)))
                .map(|index| Type(ffi!(LLVMStructGetTypeAtIndex(self.0, index))))
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn vector(self, len: u32) -> Type {
        Type(ffi!(LLVMVectorType(self.0, len)))
    }

    pub fn array(self, len: u64) -> Type {
        Type(ffi!(LLVMArrayType2(self.0, len)))
    }

    /// The type of a function that returns `self`.
    pub fn function(self, params: &[Type], variadic: bool) -> Type {
        let list = params.as_ptr().cast_mut().cast();
        Type(ffi!(LLVMFunctionType(self.0, list, params.len() as u32, variadic.into())))
    }

    pub fn return_type(self) -> Type {
        Type(ffi!(LLVMGetReturnType(self.0)))
    }

    /// An integer constant, repeated if this is a vector type.
    pub fn constant(self, value: i64) -> Value {
        match self.kind() {
            TypeKind::Vector(element, len) => {
                Value::vector(&vec![element.constant(value); len as usize])
            }
            TypeKind::Int(bits) if bits < 64 => {
                Value(ffi!(LLVMConstInt(self.0, value as u64 & ((1 << bits) - 1), 0)))
            }
            _ => Value(ffi!(LLVMConstInt(self.0, value as u64, 1))),
        }
    }

    pub fn zero(self) -> Value {
        Value(ffi!(LLVMConstNull(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(ffi!(LLVMGetPoison(self.0)))
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&take_message(ffi!(LLVMPrintTypeToString(self.0))))
    }
}
