//! Questions about IR that a front end's checks ask.

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::LLVMMetadataRef;
use llvm_sys::{LLVMLinkage, LLVMTypeKind};

use super::function::attribute_kind;
use super::text;
use crate::{Function, Type, TypeKind, Value};

/// A line and column in a named file. The column is 0 where it is not known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

fn file_name(scope: LLVMMetadataRef) -> String {
    let file = ffi!(LLVMDIScopeGetFile(scope));
    if file.is_null() {
        return String::new();
    }
    let mut len = 0;
    text(ffi!(LLVMDIFileGetFilename(file, &mut len)), len as usize)
}

impl Function {
    pub fn position(self) -> Option<Position> {
        let scope = ffi!(LLVMGetSubprogram(self.0));
        (!scope.is_null()).then(|| Position {
            file: file_name(scope),
            line: ffi!(LLVMDISubprogramGetLine(scope)),
            column: 0,
        })
    }
}

impl Value {
    /// Where an instruction comes from or, failing that, where its function does.
    pub fn position(self) -> Option<Position> {
        match self.location().filter(|location| location.line() != 0) {
            Some(location) => Some(Position {
                file: file_name(ffi!(LLVMDILocationGetScope(location.0))),
                line: location.line(),
                column: location.column(),
            }),
            None => self.block().function().position(),
        }
    }

    /// Whether a global's definition is only a copy of one that is promised elsewhere.
    pub fn is_available_externally(self) -> bool {
        ffi!(LLVMGetLinkage(self.0)) == LLVMLinkage::LLVMAvailableExternallyLinkage
    }

    /// Whether two definitions of this global would clash in a link.
    pub fn is_exported_definition(self) -> bool {
        !self.is_declaration() && ffi!(LLVMGetLinkage(self.0)) == LLVMLinkage::LLVMExternalLinkage
    }

    pub fn is_read_only_variable(self) -> bool {
        ffi!(LLVMIsGlobalConstant(self.0)) != 0
    }

    /// Whether this is an alias or an indirect function.
    pub fn is_alias(self) -> bool {
        self.is(LLVMIsAGlobalAlias) || self.is(LLVMIsAGlobalIFunc)
    }

    /// Whether this constant is made of others.
    pub fn is_compound_constant(self) -> bool {
        [LLVMIsAConstantExpr, LLVMIsAConstantArray, LLVMIsAConstantStruct, LLVMIsAConstantVector]
            .into_iter()
            .any(|test| self.is(test))
    }

    /// The text of inline assembly.
    pub fn assembly(self) -> Option<String> {
        let mut len = 0;
        self.is(LLVMIsAInlineAsm)
            .then(|| text(ffi!(LLVMGetInlineAsmAsmString(self.0, &mut len)), len))
    }

    /// The type of function that a call expects.
    pub fn called_type(self) -> Type {
        Type(ffi!(LLVMGetCalledFunctionType(self.0)))
    }

    /// The type that a call passes by value, through its pointer argument `index`.
    pub fn by_value_argument(self, index: u32) -> Option<Type> {
        let kind = attribute_kind("byval");
        let found = ffi!(LLVMGetCallSiteEnumAttribute(self.0, index + 1, kind));
        (!found.is_null()).then(|| Type(ffi!(LLVMGetTypeAttributeValue(found))))
    }
}

impl Function {
    /// The alignment that a pointer parameter promises.
    pub fn param_alignment(self, index: u32) -> u64 {
        let kind = attribute_kind("align");
        let found = ffi!(LLVMGetEnumAttributeAtIndex(self.0, index + 1, kind));
        if found.is_null() { 1 } else { ffi!(LLVMGetEnumAttributeValue(found)) }
    }
}

impl Type {
    /// Whether this is a `target("…")` type, or an array of them.
    pub fn is_target_specific(self) -> bool {
        match self.kind() {
            TypeKind::Array(element, _) => element.is_target_specific(),
            _ => ffi!(LLVMGetTypeKind(self.0)) == LLVMTypeKind::LLVMTargetExtTypeKind,
        }
    }
}

impl crate::Module<'_> {
    pub fn has_file_scope_assembly(&self) -> bool {
        let mut len = 0;
        ffi!(LLVMGetModuleInlineAsm(self.raw, &mut len));
        len != 0
    }

    /// Deletes the internal functions and variables that nothing uses.
    pub fn remove_unused(&self) {
        use llvm_sys::transforms::pass_builder::*;
        let options = ffi!(LLVMCreatePassBuilderOptions());
        ffi!(LLVMRunPasses(self.raw, c"globaldce".as_ptr(), std::ptr::null_mut(), options));
        ffi!(LLVMDisposePassBuilderOptions(options));
    }
}
