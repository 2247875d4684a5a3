//! What only code for GPUs needs.

use llvm_sys::LLVMAtomicOrdering as Ordering;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMModuleRef;

use super::function::attribute_kind;
use super::{Builder, Function, Module, Opcode, Type, UNNAMED, Value, c_string};

unsafe extern "C" {
    fn cleat_renumber_spaces(module: LLVMModuleRef, to: *const u32, homes: *const u32, n: usize);
}

impl Module<'_> {
    /// Makes pointers into space `i` point into `pointers[i]`, and puts that space's variables in
    /// `variables[i]`. Every [`Function`] and variable is replaced by one with its name.
    pub fn renumber_spaces<const N: usize>(&self, pointers: [u32; N], variables: [u32; N]) {
        ffi!(cleat_renumber_spaces(self.raw, pointers.as_ptr(), variables.as_ptr(), N));
    }

    pub fn set_layout(&self, layout: &str) {
        ffi!(LLVMSetDataLayout(self.raw, c_string(layout).as_ptr()));
    }

    /// Adds a variable that starts with no defined contents.
    pub fn add_variable(&self, ty: Type, space: u32) -> Value {
        let variable = self.declare_variable("variable", ty, space);
        ffi!(LLVMSetInitializer(variable.0, LLVMGetUndef(ty.0)));
        variable.internalize();
        variable
    }

    /// Declares a variable that is defined elsewhere.
    pub fn declare_variable(&self, name: &str, ty: Type, space: u32) -> Value {
        Value(ffi!(LLVMAddGlobalInAddressSpace(self.raw, ty.0, c_string(name).as_ptr(), space)))
    }
}

impl Function {
    /// Adds an attribute that names a type, such as `byval`, to a parameter.
    pub fn add_typed_attribute(self, param: usize, name: &str, ty: Type) {
        let context = ffi!(LLVMGetValueContext(self.0));
        let made = ffi!(LLVMCreateTypeAttribute(context, attribute_kind(name), ty.0));
        ffi!(LLVMAddAttributeAtIndex(self.0, param as u32 + 1, made));
    }
}

impl Value {
    fn ordering(self) -> Ordering {
        match self.opcode() {
            Some(Opcode::LLVMAtomicCmpXchg) => ffi!(LLVMGetCmpXchgSuccessOrdering(self.0)),
            Some(
                Opcode::LLVMLoad | Opcode::LLVMStore | Opcode::LLVMAtomicRMW | Opcode::LLVMFence,
            ) => {
                ffi!(LLVMGetOrdering(self.0))
            }
            _ => Ordering::LLVMAtomicOrderingNotAtomic,
        }
    }

    /// Whether this is a fence or an atomic access of any kind.
    pub fn has_scope(self) -> bool {
        self.ordering() != Ordering::LLVMAtomicOrderingNotAtomic
    }

    /// Limits an instruction that [has a scope](Self::has_scope) to one that the target names.
    pub fn set_scope(self, name: &str) {
        let context = ffi!(LLVMGetValueContext(self.0));
        let id = ffi!(LLVMGetSyncScopeID(context, name.as_ptr().cast(), name.len()));
        ffi!(LLVMSetAtomicSyncScopeID(self.0, id));
    }

    /// Lets a floating-point operation be wrong by this many units in the last place.
    pub fn allow_error(self, ulps: f64) {
        let context = ffi!(LLVMGetValueContext(self.0));
        let mut bound =
            ffi!(LLVMValueAsMetadata(LLVMConstReal(LLVMFloatTypeInContext(context), ulps)));
        let node = ffi!(LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &mut bound, 1)));
        ffi!(LLVMSetMetadata(self.0, self.error_kind(), node));
    }

    pub fn allows_error(self) -> bool {
        !ffi!(LLVMGetMetadata(self.0, self.error_kind())).is_null()
    }

    fn error_kind(self) -> u32 {
        ffi!(LLVMGetMDKindIDInContext(LLVMGetValueContext(self.0), c"fpmath".as_ptr(), 6))
    }
}

impl Builder<'_> {
    /// Expresses the ordering of an `atomicrmw` by fences on its sides, and leaves it relaxed.
    pub fn order_by_fences(&self, access: Value) {
        use Ordering::{
            LLVMAtomicOrderingAcquire as Acquire, LLVMAtomicOrderingAcquireRelease as Both,
            LLVMAtomicOrderingRelease as Release,
            LLVMAtomicOrderingSequentiallyConsistent as Total,
        };
        let (before, after) = match access.ordering() {
            Acquire => (None, Some(Acquire)),
            Release => (Some(Release), None),
            Both => (Some(Release), Some(Acquire)),
            Total => (Some(Total), Some(Acquire)),
            _ => return,
        };
        let next = access.next_instruction().expect("a terminator follows");
        for (ordering, place) in [(before, access), (after, next)] {
            let Some(ordering) = ordering else { continue };
            self.before(place);
            let fence = ffi!(LLVMBuildFence(self.raw, ordering, 0, UNNAMED));
            ffi!(LLVMSetAtomicSyncScopeID(fence, LLVMGetAtomicSyncScopeID(access.0)));
        }
        ffi!(LLVMSetOrdering(access.0, Ordering::LLVMAtomicOrderingMonotonic));
    }

    /// A fence that acquires and releases within the target's `scope`.
    pub fn fence(&self, scope: &str) {
        let ordering = Ordering::LLVMAtomicOrderingAcquireRelease;
        Value(ffi!(LLVMBuildFence(self.raw, ordering, 0, UNNAMED))).set_scope(scope);
    }
}
