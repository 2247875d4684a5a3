//! Debug information beyond line tables: variables, inlined calls and embedded source.

use llvm_sys::LLVMDbgRecordKind::LLVMDbgRecordDeclare;
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use super::{Location, Module, Value, list, text};

/// Says that a variable of the source lives at `address`.
#[derive(Clone, Copy)]
pub struct Declaration {
    pub address: Value,
    variable: LLVMMetadataRef,
    location: LLVMMetadataRef,
}

/// A file that debug information names. The text is empty unless it was embedded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourceFile(LLVMMetadataRef);

impl SourceFile {
    fn of(scope: LLVMMetadataRef) -> Option<Self> {
        let file = ffi!(LLVMDIScopeGetFile(scope));
        (!file.is_null()).then_some(Self(file))
    }

    pub fn name(self) -> String {
        let mut len = 0;
        text(ffi!(LLVMDIFileGetFilename(self.0, &mut len)), len as usize)
    }

    pub fn text(self) -> String {
        let mut len = 0;
        text(ffi!(LLVMDIFileGetSource(self.0, &mut len)), len as usize)
    }
}

impl Location {
    pub fn source_file(self) -> Option<SourceFile> {
        SourceFile::of(ffi!(LLVMDILocationGetScope(self.0)))
    }

    /// The call whose inlining brought this place here.
    pub fn call_site(self) -> Option<Location> {
        let raw = ffi!(LLVMDILocationGetInlinedAt(self.0));
        (!raw.is_null()).then_some(Location(raw))
    }
}

impl Value {
    /// Moves a store of an `int` to a lexical block of its own. LLVM drops a block that has no
    /// variable, so the store's address becomes one, called `name`.
    pub fn isolate_scope(self, module: &Module<'_>, name: &str) {
        const SIGNED: u32 = 5;
        let Some(old) = self.location() else { return };
        let builder = ffi!(LLVMCreateDIBuilder(module.raw));
        let (outer, line, column) = (ffi!(LLVMDILocationGetScope(old.0)), old.line(), old.column());
        let (file, call_site) =
            (ffi!(LLVMDIScopeGetFile(outer)), ffi!(LLVMDILocationGetInlinedAt(old.0)));
        let scope = ffi!(LLVMDIBuilderCreateLexicalBlock(builder, outer, file, line, column));
        let context = module.context.raw;
        let new = ffi!(LLVMDIBuilderCreateDebugLocation(context, line, column, scope, call_site));
        let (text, len) = (name.as_ptr().cast(), name.len());
        let int = ffi!(LLVMDIBuilderCreateBasicType(builder, c"int".as_ptr(), 3, 32, SIGNED, 0));
        let variable = ffi!(LLVMDIBuilderCreateAutoVariable(
            builder, scope, text, len, file, line, int, 0, 0, 0
        ));
        let path = ffi!(LLVMDIBuilderCreateExpression(builder, std::ptr::null_mut(), 0));
        let address = self.operand(1).0;
        ffi!(LLVMDIBuilderInsertDeclareRecordBefore(builder, address, variable, path, new, self.0));
        ffi!(LLVMInstructionSetDebugLoc(self.0, new));
        ffi!(LLVMDisposeDIBuilder(builder));
    }

    /// The declarations that stand before this instruction.
    pub fn declarations(self) -> Vec<Declaration> {
        let describe = |record| {
            let declares = matches!(ffi!(LLVMDbgRecordGetKind(record)), LLVMDbgRecordDeclare);
            let address = declares.then(|| ffi!(LLVMDbgVariableRecordGetValue(record, 0)));
            Some(Declaration {
                address: Value::optional(address?)?,
                variable: ffi!(LLVMDbgVariableRecordGetVariable(record)),
                location: ffi!(LLVMDbgRecordGetDebugLoc(record)),
            })
        };
        let records = list(ffi!(LLVMGetFirstDbgRecord(self.0)), LLVMGetNextDbgRecord);
        records.into_iter().filter_map(describe).collect()
    }
}

impl Declaration {
    pub fn name(self) -> Option<String> {
        let context = ffi!(LLVMGetValueContext(self.address.0));
        let node = Value(ffi!(LLVMMetadataAsValue(context, self.variable)));
        // A variable's operands are its scope, then its name.
        Value::optional(node.metadata_operands()[1].0)?.metadata_string()
    }

    /// Declares the variable anew: from now on, its address is what `slot` holds.
    pub fn repeat_through(self, module: &Module<'_>, slot: Value, before: Value) {
        const DEREFERENCE: u64 = 6;
        let builder = ffi!(LLVMCreateDIBuilder(module.raw));
        let path = ffi!(LLVMDIBuilderCreateExpression(builder, &mut { DEREFERENCE }, 1));
        let Self { variable, location, .. } = self;
        ffi!(LLVMDIBuilderInsertDeclareRecordBefore(
            builder, slot.0, variable, path, location, before.0
        ));
        ffi!(LLVMDisposeDIBuilder(builder));
    }
}

impl Module<'_> {
    /// The main file of each unit that was linked.
    pub fn main_files(&self) -> Vec<SourceFile> {
        let name = c"llvm.dbg.cu".as_ptr();
        let count = ffi!(LLVMGetNamedMetadataNumOperands(self.raw, name));
        let mut units = vec![std::ptr::null_mut(); count as usize];
        ffi!(LLVMGetNamedMetadataOperands(self.raw, name, units.as_mut_ptr()));
        units
            .into_iter()
            .filter_map(|unit| SourceFile::of(ffi!(LLVMValueAsMetadata(unit))))
            .collect()
    }
}

impl Module<'_> {
    /// Describes `slot` as a reference to the global `variable`, under its name, from `before` on.
    pub fn declare_reference(&self, variable: Value, slot: Value, before: Value) {
        const REFERENCE_TYPE: u32 = 0x10;
        let (context, mut count) = (self.context.raw, 0);
        let entries = ffi!(LLVMGlobalCopyAllMetadata(variable.0, &mut count));
        // Only debug information is attached to a variable.
        let attached = (count > 0).then(|| ffi!(LLVMValueMetadataEntriesGetMetadata(entries, 0)));
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        let Some((attached, location)) = attached.zip(before.location()) else { return };
        let global = ffi!(LLVMDIGlobalVariableExpressionGetVariable(attached));
        // A variable's operands are its scope, name, file and type.
        let operands = Value(ffi!(LLVMMetadataAsValue(context, global))).metadata_operands();
        let name = operands[1].metadata_string().unwrap_or_default();
        let builder = ffi!(LLVMCreateDIBuilder(self.raw));
        let ty = ffi!(LLVMValueAsMetadata(operands[3].0));
        let own = ffi!(LLVMDIBuilderCreateAutoVariable(
            builder,
            LLVMDILocationGetScope(location.0),
            name.as_ptr().cast(),
            name.len(),
            LLVMDIVariableGetFile(global),
            LLVMDIVariableGetLine(global),
            LLVMDIBuilderCreateReferenceType(builder, REFERENCE_TYPE, ty),
            0,
            0,
            0
        ));
        let path = ffi!(LLVMDIBuilderCreateExpression(builder, std::ptr::null_mut(), 0));
        ffi!(LLVMDIBuilderInsertDeclareRecordBefore(
            builder, slot.0, own, path, location.0, before.0
        ));
        ffi!(LLVMDisposeDIBuilder(builder));
    }
}
