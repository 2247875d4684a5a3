//! What instructions allow an optimizer, and ask of it.

use llvm_sys::core::*;
use llvm_sys::{
    LLVMFastMathAll, LLVMFastMathAllowReciprocal, LLVMFastMathNoInfs, LLVMFastMathNoNaNs,
    LLVMFastMathNoSignedZeros,
};

use super::Value;

pub struct FastMath {
    pub no_nans: bool,
    pub no_infinities: bool,
    pub no_signed_zeros: bool,
    pub allows_reciprocal: bool,
    pub allows_all: bool,
}

impl Value {
    /// The `nsw` and the `nuw` of an `add`, `sub`, `mul` or `shl`.
    pub fn never_wraps(self) -> [bool; 2] {
        ffi!([LLVMGetNSW(self.0), LLVMGetNUW(self.0)]).map(|flag| flag != 0)
    }

    pub fn fast_math(self) -> FastMath {
        let flags = ffi!(LLVMGetFastMathFlags(self.0));
        let has = |wanted| flags & wanted == wanted;
        FastMath {
            no_nans: has(LLVMFastMathNoNaNs),
            no_infinities: has(LLVMFastMathNoInfs),
            no_signed_zeros: has(LLVMFastMathNoSignedZeros),
            allows_reciprocal: has(LLVMFastMathAllowReciprocal),
            allows_all: has(LLVMFastMathAll),
        }
    }

    /// The names and the numbers in a latch's `llvm.loop`, in a module without debug information.
    pub fn loop_hints(self) -> Vec<(String, Option<i64>)> {
        let node = Value::optional(ffi!(LLVMGetMetadata(self.0, self.metadata_kind("llvm.loop"))));
        let hint = |hint: Value| {
            let operands = hint.metadata_operands();
            Some((operands.first()?.metadata_string()?, operands.get(1).and_then(|n| n.as_int())))
        };
        node.into_iter()
            .flat_map(|node| node.metadata_operands().split_off(1))
            .filter_map(hint)
            .collect()
    }
}
