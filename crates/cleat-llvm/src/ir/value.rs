//! What all values have in common, constants and global variables.

use std::fmt;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMLinkage, LLVMVisibility};

use super::{Function, Type, list, take_message, text};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(crate) LLVMValueRef);

impl Value {
    pub(crate) fn optional(raw: LLVMValueRef) -> Option<Value> {
        (!raw.is_null()).then_some(Value(raw))
    }

    pub(crate) fn is(self, test: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        !ffi!(test(self.0)).is_null()
    }

    /// A vector of constants.
    pub fn vector(elements: &[Value]) -> Value {
        Value(ffi!(LLVMConstVector(elements.as_ptr().cast_mut().cast(), elements.len() as u32)))
    }

    pub fn ty(self) -> Type {
        Type(ffi!(LLVMTypeOf(self.0)))
    }

    pub fn name(self) -> String {
        let mut len = 0;
        text(ffi!(LLVMGetValueName2(self.0, &mut len)), len)
    }

    pub fn set_name(self, name: &str) {
        ffi!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    pub fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    pub fn is_constant_expression(self) -> bool {
        self.is(LLVMIsAConstantExpr)
    }

    /// Whether this is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        self.is(LLVMIsAUndefValue)
    }

    pub fn is_zero(self) -> bool {
        ffi!(LLVMIsNull(self.0)) != 0
    }

    pub fn is_global_variable(self) -> bool {
        self.is(LLVMIsAGlobalVariable)
    }

    pub fn as_function(self) -> Option<Function> {
        self.is(LLVMIsAFunction).then_some(Function(self.0))
    }

    /// The sign-extended value of an integer constant of up to 64 bits.
    pub fn as_int(self) -> Option<i64> {
        let fits = self.is(LLVMIsAConstantInt) && self.ty().int_bits().is_some_and(|b| b <= 64);
        fits.then(|| ffi!(LLVMConstIntGetSExtValue(self.0)))
    }

    /// A member of a constant struct, array or vector.
    pub fn constant_member(self, index: u32) -> Option<Value> {
        self.is_constant().then(|| Value::optional(ffi!(LLVMGetAggregateElement(self.0, index))))?
    }

    /// The operands of an instruction or constant. Those of a call end with the callee.
    pub fn operands(self) -> Vec<Value> {
        (0..ffi!(LLVMGetNumOperands(self.0))).map(|index| self.operand(index as usize)).collect()
    }

    pub fn operand(self, index: usize) -> Value {
        Value(ffi!(LLVMGetOperand(self.0, index as u32)))
    }

    pub fn set_operand(self, index: usize, value: Value) {
        ffi!(LLVMSetOperand(self.0, index as u32, value.0));
    }

    /// One entry for each use.
    pub fn users(self) -> Vec<Value> {
        let uses = list(ffi!(LLVMGetFirstUse(self.0)), LLVMGetNextUse);
        uses.into_iter().map(|one| Value(ffi!(LLVMGetUser(one)))).collect()
    }

    pub fn is_used(self) -> bool {
        !ffi!(LLVMGetFirstUse(self.0)).is_null()
    }

    pub fn replace_uses(self, with: Value) {
        ffi!(LLVMReplaceAllUsesWith(self.0, with.0));
    }

    /// The alignment of a global, alloca or memory access. A global's may be 0, for unspecified.
    pub fn alignment(self) -> u64 {
        ffi!(LLVMGetAlignment(self.0)).into()
    }

    pub fn set_alignment(self, bytes: u64) {
        ffi!(LLVMSetAlignment(self.0, bytes as u32));
    }

    /// The type of what a global holds.
    pub fn value_type(self) -> Type {
        Type(ffi!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn initializer(self) -> Option<Value> {
        Value::optional(ffi!(LLVMGetInitializer(self.0)))
    }

    pub fn is_declaration(self) -> bool {
        ffi!(LLVMIsDeclaration(self.0)) != 0
    }

    /// Deletes a variable that nothing uses.
    pub fn erase_variable(self) {
        ffi!(LLVMDeleteGlobal(self.0));
    }

    /// Makes a defined global private to its module.
    pub fn internalize(self) {
        ffi!(llvm_sys::comdat::LLVMSetComdat(self.0, std::ptr::null_mut()));
        ffi!(LLVMSetLinkage(self.0, LLVMLinkage::LLVMInternalLinkage));
    }

    /// Makes a defined global known to the linker, and to the loader too if `exported`.
    pub fn externalize(self, exported: bool) {
        use LLVMVisibility::*;
        ffi!(LLVMSetLinkage(self.0, LLVMLinkage::LLVMExternalLinkage));
        let visibility = if exported { LLVMDefaultVisibility } else { LLVMHiddenVisibility };
        ffi!(LLVMSetVisibility(self.0, visibility));
    }

    /// The operands of a metadata node.
    pub fn metadata_operands(self) -> Vec<Value> {
        let count = ffi!(LLVMGetMDNodeNumOperands(self.0)) as usize;
        let mut operands = vec![Value(std::ptr::null_mut()); count];
        ffi!(LLVMGetMDNodeOperands(self.0, operands.as_mut_ptr().cast()));
        operands
    }

    pub fn metadata_string(self) -> Option<String> {
        let mut len = 0;
        let bytes = ffi!(LLVMGetMDString(self.0, &mut len));
        (!bytes.is_null()).then(|| text(bytes, len as usize))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(take_message(ffi!(LLVMPrintValueToString(self.0))).trim())
    }
}
