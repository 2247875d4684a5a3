//! Makes integer division safe. OpenCL leaves the result of dividing by zero, or of overflow,
//! unspecified, but allows no trap. It must run before LLVM can take either for undefined behavior.

use cleat_llvm::Opcode::{LLVMSDiv, LLVMSRem, LLVMUDiv, LLVMURem};
use cleat_llvm::{Builder, IntPredicate, Module};

pub fn guard(module: &Module<'_>) {
    let b = Builder::new(module);
    for division in module.defined_functions().into_iter().flat_map(|f| f.instructions()) {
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
