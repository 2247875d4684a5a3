//! Pins down what arithmetic means, before LLVM can choose differently in different places.

use cleat_llvm::Opcode::{
    LLVMFAdd, LLVMFMul, LLVMFPExt, LLVMFPTrunc, LLVMSDiv, LLVMSRem, LLVMUDiv, LLVMURem,
};
use cleat_llvm::{Builder, Function, IntPredicate, Module, TypeKind, Value};

/// For processors that compute halves as floats. Their product is exact there, so the result is the
/// same with and without FMA, and is rounded to half once.
pub fn contract_halves_as_floats(module: &Module<'_>) {
    let b = Builder::new(module);
    let is_half = |call: &Value| call.ty().element().kind() == TypeKind::Float(16);
    for call in contractions(module).into_iter().filter(is_half) {
        b.before(call);
        let wide = call.ty().with_element(b.context.float());
        let operands = [0, 1, 2].map(|index| b.cast(LLVMFPExt, call.operand(index), wide));
        let result = b.intrinsic("llvm.fmuladd", &operands).with_fast_math_of(call);
        call.replace_and_erase(b.cast(LLVMFPTrunc, result, call.ty()));
    }
}

fn contractions(module: &Module<'_>) -> Vec<Value> {
    let is_optional = |function: &Function| function.intrinsic().as_deref() == Some("llvm.fmuladd");
    module.functions().into_iter().filter(is_optional).flat_map(|f| f.value().users()).collect()
}

/// Fuses every `fmuladd` or none, so that constant folding rounds as the processor would.
pub fn fix_contraction(module: &Module<'_>, has_fma: bool) {
    let b = Builder::new(module);
    for call in contractions(module) {
        b.before(call);
        let result = if has_fma {
            b.intrinsic("llvm.fma", &call.arguments())
        } else {
            let product = b.binary(LLVMFMul, call.operand(0), call.operand(1));
            b.binary(LLVMFAdd, product.with_fast_math_of(call), call.operand(2))
        };
        call.replace_and_erase(result.with_fast_math_of(call));
    }
}

/// OpenCL leaves the result of dividing an integer by zero, or of overflow, unspecified, but allows
/// no trap. LLVM would take either for undefined behavior.
pub fn guard_division(module: &Module<'_>) {
    let b = Builder::new(module);
    for division in module.instructions() {
        let Some(opcode @ (LLVMUDiv | LLVMURem | LLVMSDiv | LLVMSRem)) = division.opcode() else {
            continue;
        };
        if division.operand(1).as_int().is_some_and(|divisor| divisor != 0 && divisor != -1) {
            continue;
        }
        b.before(division);
        let divisor = b.freeze(division.operand(1));
        let [minus_one, one, two] = [-1, 1, 2].map(|value| divisor.ty().constant(value));
        if matches!(opcode, LLVMUDiv | LLVMURem) {
            division.set_operand(1, b.intrinsic("llvm.umax", &[divisor, one]));
            continue;
        }
        // The guard looks at the divisor alone, so a uniform one stays uniform.
        let is_risky = b.icmp(IntPredicate::LLVMIntULT, b.add(divisor, one), two);
        let mut result = b.binary(opcode, division.operand(0), b.select(is_risky, one, divisor));
        if opcode == LLVMSDiv {
            result = b.mul(result, b.select(b.eq(divisor, minus_one), minus_one, one));
        }
        division.replace_and_erase(result);
    }
}
