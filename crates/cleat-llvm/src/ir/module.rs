//! Contexts, modules and data layouts.

use std::cell::RefCell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::{fmt, ptr};

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;

use super::listing::KEEPS_NAMES;
use super::{Function, Type, Value, c_string, list, take_message};

pub struct Context {
    pub(crate) raw: LLVMContextRef,
    /// Errors that LLVM reported. Without a handler, it would end the process.
    errors: Box<RefCell<Vec<String>>>,
}

extern "C" fn keep_error(info: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    if ffi!(LLVMGetDiagInfoSeverity(info)) == llvm_sys::LLVMDiagnosticSeverity::LLVMDSError {
        // SAFETY: the context registered its own box, which lives as long as it does.
        let errors = unsafe { &*errors.cast::<RefCell<Vec<String>>>() };
        errors.borrow_mut().push(take_message(ffi!(LLVMGetDiagInfoDescription(info))));
    }
}

impl Default for Context {
    fn default() -> Context {
        let context = Context { raw: ffi!(LLVMContextCreate()), errors: Box::default() };
        let errors = ptr::from_ref(&*context.errors).cast_mut().cast();
        ffi!(LLVMContextSetDiagnosticHandler(context.raw, Some(keep_error), errors));
        ffi!(LLVMContextSetDiscardValueNames(context.raw, (!KEEPS_NAMES.get()).into()));
        context
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        ffi!(LLVMContextDispose(self.raw));
    }
}

impl Context {
    /// Fails with the errors reported since the last call, if there are any or `failed` is set.
    pub(crate) fn check(&self, failed: bool) -> Result<(), String> {
        let errors = self.errors.take();
        if failed || !errors.is_empty() { Err(errors.join("\n")) } else { Ok(()) }
    }

    pub fn read_bitcode(&self, bitcode: &[u8]) -> Result<Module<'_>, String> {
        let (buffer, mut raw) = (memory_buffer(bitcode), ptr::null_mut());
        let failed =
            ffi!(llvm_sys::bit_reader::LLVMParseBitcodeInContext2(self.raw, buffer, &mut raw));
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        self.check(failed != 0)?;
        Ok(Module { raw, context: self })
    }

    /// Reads function bodies only when they are needed. The module is only fit for linking from.
    pub fn read_bitcode_lazily(&self, bitcode: &[u8]) -> Result<Module<'_>, String> {
        let (buffer, mut raw) = (memory_buffer(bitcode), ptr::null_mut());
        let failed =
            ffi!(llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2(self.raw, buffer, &mut raw));
        self.check(failed != 0)?;
        Ok(Module { raw, context: self })
    }

    pub fn read_text(&self, text: &str) -> Result<Module<'_>, String> {
        let buffer = memory_buffer(text.as_bytes());
        let (mut raw, mut message) = (ptr::null_mut(), ptr::null_mut());
        // The parser resolves references by name.
        ffi!(LLVMContextSetDiscardValueNames(self.raw, 0));
        let failed = ffi!(llvm_sys::ir_reader::LLVMParseIRInContext2(
            self.raw,
            buffer,
            &mut raw,
            &mut message
        ));
        ffi!(LLVMContextSetDiscardValueNames(self.raw, (!KEEPS_NAMES.get()).into()));
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        if failed != 0 { Err(take_message(message)) } else { Ok(Module { raw, context: self }) }
    }

    pub fn void(&self) -> Type {
        Type(ffi!(LLVMVoidTypeInContext(self.raw)))
    }

    pub fn int(&self, bits: u32) -> Type {
        Type(ffi!(LLVMIntTypeInContext(self.raw, bits)))
    }

    pub fn half(&self) -> Type {
        Type(ffi!(LLVMHalfTypeInContext(self.raw)))
    }

    /// `target("name")`.
    pub fn target_type(&self, name: &str) -> Type {
        let (name, types, numbers) = (c_string(name), ptr::null_mut(), ptr::null_mut());
        Type(ffi!(LLVMTargetExtTypeInContext(self.raw, name.as_ptr(), types, 0, numbers, 0)))
    }

    pub fn float(&self) -> Type {
        Type(ffi!(LLVMFloatTypeInContext(self.raw)))
    }

    pub fn double(&self) -> Type {
        Type(ffi!(LLVMDoubleTypeInContext(self.raw)))
    }

    pub fn pointer(&self, address_space: u32) -> Type {
        Type(ffi!(LLVMPointerTypeInContext(self.raw, address_space)))
    }

    pub fn structure(&self, members: &[Type]) -> Type {
        let list = members.as_ptr().cast_mut().cast();
        Type(ffi!(LLVMStructTypeInContext(self.raw, list, members.len() as u32, 0)))
    }
}

fn memory_buffer(bytes: &[u8]) -> LLVMMemoryBufferRef {
    let start = bytes.as_ptr().cast();
    ffi!(LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bytes.len(), super::UNNAMED))
}

pub(crate) fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    let (start, len) = ffi!((LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)));
    let bytes = ffi!(std::slice::from_raw_parts(start.cast(), len)).to_vec();
    ffi!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

pub struct Module<'c> {
    pub(crate) raw: LLVMModuleRef,
    pub(crate) context: &'c Context,
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        ffi!(LLVMDisposeModule(self.raw));
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&take_message(ffi!(LLVMPrintModuleToString(self.raw))))
    }
}

impl<'c> Module<'c> {
    pub fn context(&self) -> &'c Context {
        self.context
    }

    pub fn layout(&self) -> Layout<'_> {
        Layout(ffi!(LLVMGetModuleDataLayout(self.raw)), PhantomData)
    }

    pub fn bitcode(&self) -> Vec<u8> {
        take_buffer(ffi!(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.raw)))
    }

    pub fn verify(&self) -> Result<(), String> {
        let (action, mut message) =
            (LLVMVerifierFailureAction::LLVMReturnStatusAction, ptr::null_mut());
        let failed = ffi!(LLVMVerifyModule(self.raw, action, &mut message));
        let message = take_message(message);
        if failed != 0 { Err(message) } else { Ok(()) }
    }

    /// Takes in `other`. Its `linkonce` and internal definitions come only if they are needed.
    pub fn link(&self, other: Module<'c>) -> Result<(), String> {
        let other = std::mem::ManuallyDrop::new(other);
        self.context.check(ffi!(llvm_sys::linker::LLVMLinkModules2(self.raw, other.raw)) != 0)
    }

    pub fn functions(&self) -> Vec<Function> {
        let first = ffi!(LLVMGetFirstFunction(self.raw));
        list(first, LLVMGetNextFunction).into_iter().map(Function).collect()
    }

    pub fn defined_functions(&self) -> Vec<Function> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value> + use<> {
        self.defined_functions().into_iter().flat_map(Function::instructions)
    }

    pub fn variables(&self) -> Vec<Value> {
        let first = ffi!(LLVMGetFirstGlobal(self.raw));
        list(first, LLVMGetNextGlobal).into_iter().map(Value).collect()
    }

    pub fn function(&self, name: &str) -> Option<Function> {
        let found =
            ffi!(LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len()));
        (!found.is_null()).then_some(Function(found))
    }

    pub fn variable(&self, name: &str) -> Option<Value> {
        Value::optional(ffi!(LLVMGetNamedGlobal(self.raw, c_string(name).as_ptr())))
    }

    /// Adds a read-only variable without a name, and gives its address.
    pub fn add_constant(&self, value: Value, space: u32) -> Value {
        let variable = self.declare_variable("", value.ty(), space);
        ffi!(LLVMSetInitializer(variable.0, value.0));
        ffi!(LLVMSetGlobalConstant(variable.0, 1));
        variable.internalize();
        variable
    }

    /// Adds a function, with a suffix to its name if that is taken.
    pub fn add_function(&self, name: &str, ty: Type) -> Function {
        Function(ffi!(LLVMAddFunction(self.raw, c_string(name).as_ptr(), ty.0)))
    }

    /// Finds the function `name`, or adds it.
    pub fn declare(&self, name: &str, ty: Type) -> Function {
        self.function(name).unwrap_or_else(|| self.add_function(name, ty))
    }

    /// Declares the intrinsic `name` for the given overloaded types.
    pub fn intrinsic(&self, name: &str, overloads: &[Type]) -> Function {
        let id = ffi!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert!(id != 0, "LLVM has no intrinsic `{name}`");
        let list = overloads.as_ptr().cast_mut().cast();
        Function(ffi!(LLVMGetIntrinsicDeclaration(self.raw, id, list, overloads.len())))
    }

    pub fn has_flag(&self, name: &str) -> bool {
        !ffi!(LLVMGetModuleFlag(self.raw, name.as_ptr().cast(), name.len())).is_null()
    }

    pub fn strip_debug_info(&self) {
        ffi!(llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.raw));
    }
}

/// The sizes and offsets of a module's types.
#[derive(Clone, Copy)]
pub struct Layout<'m>(LLVMTargetDataRef, PhantomData<&'m ()>);

impl Layout<'_> {
    /// The distance between array elements of this type.
    pub fn size(self, ty: Type) -> u64 {
        ffi!(LLVMABISizeOfType(self.0, ty.0))
    }

    /// The bytes that a store of this type writes.
    pub fn store_size(self, ty: Type) -> u64 {
        ffi!(LLVMStoreSizeOfType(self.0, ty.0))
    }

    pub fn bits(self, ty: Type) -> u64 {
        ffi!(LLVMSizeOfTypeInBits(self.0, ty.0))
    }

    pub fn alignment(self, ty: Type) -> u64 {
        ffi!(LLVMABIAlignmentOfType(self.0, ty.0)).into()
    }

    pub fn member_offset(self, structure: Type, index: u32) -> u64 {
        ffi!(LLVMOffsetOfElement(self.0, structure.0, index))
    }
}
