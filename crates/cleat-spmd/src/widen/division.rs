//! Integer division, for which processors have no vector instruction.
//!
//! The quotient of two integers of up to 32 bits, rounded to a double, truncates to the exact
//! result. That also cannot trap in an inactive lane.

use cleat_llvm::Opcode::*;
use cleat_llvm::Value;

use super::{Pieces, Widener};

impl Widener<'_, '_> {
    pub(super) fn divide(&mut self, division: Value) -> Pieces {
        let divisor = division.operand(1);
        if divisor.as_int().is_some_and(|divisor| divisor != 0 && divisor != -1) {
            return self.part_by_part(division);
        }
        let is_signed = matches!(division.opcode(), Some(LLVMSDiv | LLVMSRem));
        let is_uniform = self.shapes.is_uniform(divisor);
        let pairs = self.parts(division.operand(0)).into_iter().zip(self.parts(divisor));
        let part = |(dividend, divisor): (Value, Value)| {
            let b = self.b;
            // Inactive lanes divide by 1.
            let divisor = match self.mask {
                Some(mask) if !is_uniform => b.select(mask, divisor, divisor.ty().constant(1)),
                _ => divisor,
            };
            let bits = dividend.ty().element().int_bits().expect("an integer");
            let quotient = if bits <= 32 {
                self.quotient(dividend, divisor, is_signed, is_uniform)
            } else {
                self.long_quotient(dividend, divisor, is_signed, is_uniform)
            };
            match division.opcode() {
                Some(LLVMURem | LLVMSRem) => b.sub(dividend, b.mul(quotient, divisor)),
                _ => quotient,
            }
        };
        pairs.map(part).collect()
    }

    fn quotient(
        &self,
        dividend: Value,
        divisor: Value,
        is_signed: bool,
        is_uniform: bool,
    ) -> Value {
        let (b, ty) = (self.b, dividend.ty());
        let is_short = ty.element().int_bits() <= Some(16);
        let real = if is_short { b.context.float() } else { b.context.double() }.vector(self.width);
        let [to_real, to_int] =
            if is_signed { [LLVMSIToFP, LLVMFPToSI] } else { [LLVMUIToFP, LLVMFPToUI] };
        let (x, y) = (b.cast(to_real, dividend, real), b.cast(to_real, divisor, real));
        if !is_uniform {
            return b.cast(to_int, b.binary(LLVMFDiv, x, y), ty);
        }
        // Half a unit outweighs the rounding of the reciprocal, and never reaches the next integer.
        let [one, two] = [1, 2].map(|n| b.cast(LLVMSIToFP, self.splat(b.i32(n)), real));
        let half = b.intrinsic("llvm.copysign", &[b.binary(LLVMFDiv, one, two), x]);
        let product = b.binary(LLVMFMul, b.binary(LLVMFAdd, x, half), b.binary(LLVMFDiv, one, y));
        b.cast(to_int, product, ty)
    }

    /// Most 64-bit divisions are of IDs and sizes, which fit in 31 bits.
    fn long_quotient(
        &mut self,
        dividend: Value,
        divisor: Value,
        is_signed: bool,
        is_uniform: bool,
    ) -> Value {
        let (b, ty) = (self.b, dividend.ty());
        let dividend = self.mask.map_or(dividend, |mask| b.select(mask, dividend, ty.zero()));
        let high_bits = b.lshr(b.freeze(b.or(dividend, divisor)), ty.constant(31));
        let short = |this: &mut Self| {
            let [x, y] = [dividend, divisor].map(|value| b.resize(value, 32, false));
            vec![b.cast(LLVMZExt, this.quotient(x, y, true, is_uniform), ty)]
        };
        let long = |this: &mut Self| {
            let opcode = if is_signed { LLVMSDiv } else { LLVMUDiv };
            this.map_active_lanes(&[dividend, divisor], &[ty.element()], |operands| {
                vec![b.binary(opcode, operands[0], operands[1])]
            })
        };
        self.either(self.all(b.eq(high_bits, ty.zero())), short, long)[0]
    }
}
