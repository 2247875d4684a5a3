//! Tests, before a vector starts, what the optimistic shapes take for granted.
//!
//! A linear value that does not wrap is monotonic across the lanes, so its first and last lanes
//! speak for all. That turns `if (id < n)` into a scalar branch, and `clamp(x, 0, n)` into `x`.

use cleat_llvm::IntPredicate::*;
use cleat_llvm::{Opcode, Value};

use super::Widener;
use crate::analysis::operation::{inputs, intrinsic};

impl Widener<'_, '_> {
    /// Whether all assumptions hold for a full vector. [`Widener::run`] must only run where they do.
    pub fn check_assumptions(&mut self) -> Value {
        let b = self.b;
        let mut all_hold = b.bool(true);
        for &assumed in &self.shapes.assumptions {
            inputs(assumed).into_iter().for_each(|input| self.emit_early(input));
            self.locate(assumed);
            // The operands may be poison if the function would not have come this far.
            all_hold = b.and(all_hold, b.freeze(self.check(assumed)));
        }
        all_hold
    }

    fn emit_early(&mut self, value: Value) {
        if value.opcode().is_some() && !self.values.contains_key(&value) {
            inputs(value).into_iter().for_each(|input| self.emit_early(input));
            self.emit(value);
        }
    }

    /// Gives the instruction its assumed value, and tests the assumption.
    fn check(&mut self, assumed: Value) -> Value {
        let b = self.b;
        let side = usize::from(self.shapes.is_uniform(assumed.operand(0)));
        let (linear, bound) = (assumed.operand(side), self.first(assumed.operand(1 - side)));
        let stride = self.shapes.of(linear).stride().expect("the operand is linear");
        let span = stride * i64::from(self.width - 1);
        let first = self.first(linear);
        let last = b.add(first, first.ty().constant(span));
        let (low, high) = if stride < 0 { (last, first) } else { (first, last) };
        let at = |lane: Value| {
            let operands = if side == 0 { [lane, bound] } else { [bound, lane] };
            self.rebuild(assumed, &operands, assumed.ty())
        };
        let in_order = |signed| b.icmp(if signed { LLVMIntSLE } else { LLVMIntULE }, low, high);

        let (value, holds) = if !assumed.is_a(Opcode::LLVMICmp) {
            let signed = intrinsic(assumed).is_some_and(|name| name.starts_with('s'));
            let unchanged = b.and(b.eq(at(first), first), b.eq(at(last), last));
            (first, b.and(in_order(signed), unchanged))
        } else if let equality @ (LLVMIntEQ | LLVMIntNE) = assumed.int_predicate() {
            let outside = b.icmp(LLVMIntUGT, b.sub(bound, low), low.ty().constant(span.abs()));
            (b.bool(equality == LLVMIntNE), outside)
        } else {
            let signed = matches!(
                assumed.int_predicate(),
                LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE
            );
            (at(first), b.and(in_order(signed), b.eq(at(first), at(last))))
        };
        self.values.insert(assumed, vec![value]);
        holds
    }
}
