//! What a pass needs to add code and data of its own to a program.

use llvm_sys::LLVMAtomicOrdering::*;
use llvm_sys::core::*;

use super::{Block, Context, Module, Opcode, Type, Value, c_string, take_message};

impl Context {
    /// A constant array of bytes.
    pub fn byte_array(&self, bytes: &[u8]) -> Value {
        Value(ffi!(LLVMConstStringInContext2(self.raw, bytes.as_ptr().cast(), bytes.len(), 1)))
    }
}

impl Module<'_> {
    /// Adds an internal variable, with a suffix to its name if that is taken.
    pub fn define_variable(&self, name: &str, space: u32, initial: Value) -> Value {
        let name = c_string(name);
        let raw = ffi!(LLVMAddGlobalInAddressSpace(self.raw, initial.ty().0, name.as_ptr(), space));
        ffi!(LLVMSetInitializer(raw, initial.0));
        Value(raw).internalize();
        Value(raw)
    }
}

impl Block {
    pub fn move_ahead_of(self, other: Block) {
        ffi!(LLVMMoveBasicBlockBefore(self.0, other.0));
    }
}

impl Type {
    /// The name of a struct that has one.
    pub fn struct_name(self) -> Option<String> {
        let name = ffi!(LLVMGetStructName(self.0));
        (!name.is_null()).then(|| take_message(ffi!(LLVMCreateMessage(name))))
    }
}

impl Value {
    pub fn make_read_only(self, read_only: bool) {
        ffi!(LLVMSetGlobalConstant(self.0, read_only.into()));
    }

    /// Attaches `text` to an instruction. Copies that inlining makes have it too.
    pub fn set_label(self, kind: &str, text: &str) {
        let context = ffi!(LLVMGetValueContext(self.0));
        let mut text = ffi!(LLVMMDStringInContext2(context, text.as_ptr().cast(), text.len()));
        let node = ffi!(LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &mut text, 1)));
        ffi!(LLVMSetMetadata(self.0, self.metadata_kind(kind), node));
    }

    pub fn label(self, kind: &str) -> Option<String> {
        let node = Value::optional(ffi!(LLVMGetMetadata(self.0, self.metadata_kind(kind))))?;
        node.metadata_operands()[0].metadata_string()
    }

    /// Whether an access acquires, and whether it releases.
    pub fn synchronizes(self) -> [bool; 2] {
        let ordering = match self.is_a(Opcode::LLVMAtomicCmpXchg) {
            true => ffi!(LLVMGetCmpXchgSuccessOrdering(self.0)),
            false => ffi!(LLVMGetOrdering(self.0)),
        };
        match ordering {
            LLVMAtomicOrderingAcquire => [true, false],
            LLVMAtomicOrderingRelease => [false, true],
            LLVMAtomicOrderingAcquireRelease | LLVMAtomicOrderingSequentiallyConsistent => {
                [true; 2]
            }
            _ => [false; 2],
        }
    }
}
