//! Widens the operations of a sub-group, which is the whole vector.
//!
//! Folds combine lanes in a fixed order, so floating-point results are the same on all processors.

use cleat_llvm::IntPredicate::{LLVMIntUGE, LLVMIntULT};
use cleat_llvm::Opcode::{LLVMFAdd, LLVMFMul};
use cleat_llvm::Value;

use super::{Pieces, Widener};
use crate::collective::{Collective, Form, Operation, is_total, operation_and_form};

impl Widener<'_, '_> {
    pub(super) fn collective(&mut self, collective: Collective, call: Value) -> Pieces {
        let b = self.b;
        let given = || b.freeze(self.vector(call.operand(0)));
        let result = match collective {
            Collective::Barrier => return Vec::new(),
            Collective::Ballot => b.resize(self.bits(self.restrict(given())), 64, false),
            Collective::Fold => self.fold_lanes(call, given()),
            Collective::Shuffle if self.shapes.is_uniform(call.operand(0)) => {
                self.first(call.operand(0))
            }
            Collective::Shuffle if self.shapes.is_uniform(call.operand(1)) => {
                b.extract_element(given(), self.lane_numbers(self.first(call.operand(1))))
            }
            Collective::Shuffle => {
                self.shuffle_lanes(given(), self.lane_numbers(self.vector(call.operand(1))))
            }
        };
        vec![result]
    }

    fn lane_numbers(&self, numbers: Value) -> Value {
        let numbers = if numbers.is_constant() { numbers } else { self.b.freeze(numbers) };
        self.b.and(numbers, numbers.ty().constant((self.width - 1).into()))
    }

    /// Gives each lane the value of the lane that it names.
    fn shuffle_lanes(&self, values: Value, sources: Value) -> Value {
        let (b, lanes) = (self.b, 0..self.width);
        if sources.is_constant() {
            let source = |lane| b.member(sources, lane).as_int().unwrap_or(0) as u32;
            return b.permute(values, lanes.map(source).collect::<Vec<_>>());
        }
        let Some((name, len)) = self.shared.options.target.permute else {
            let picked = lanes.map(|lane| b.extract_element(values, b.member(sources, lane)));
            return b.compose(values.ty(), picked.collect::<Vec<_>>());
        };
        // The instruction works within one register, and ignores the higher bits of a source.
        let permute = b.module.intrinsic(name, &[]);
        let starts = || (0..self.width).step_by(len as usize);
        let register = |vector, at| b.permute(vector, (at..at + len).map(|lane| lane % self.width));
        let result = |at| {
            let sources = register(sources, at);
            let from = |start| b.call(permute, &[register(values, start), sources]);
            starts().skip(1).fold(from(0), |earlier, start| {
                let is_earlier = b.icmp(LLVMIntULT, sources, sources.ty().constant(start.into()));
                b.select(is_earlier, earlier, from(start))
            })
        };
        b.permute(self.concatenate(&starts().map(result).collect::<Vec<_>>()), lanes)
    }

    fn fold_lanes(&self, fold: Value, values: Value) -> Value {
        let (b, (operation, form)) = (self.b, operation_and_form(fold));
        let [identity, cluster] = [1, 4].map(|index| self.vector(fold.operand(index)));
        let values = self.mask.map_or(values, |mask| b.select(mask, values, identity));
        let steps = (0..self.width.ilog2()).map(|log| 1u32 << log);
        let number = |step: u32| cluster.ty().constant(step.into());
        if is_total(fold) {
            let halve = |values, len| {
                let [low, high] = [0, len].map(|at| b.permute(values, at..at + len));
                self.combine(operation, low, high)
            };
            return b.member(steps.rev().fold(values, halve), 0);
        }
        if form == Form::Reduce {
            return steps.fold(values, |values, step| {
                let partners = b.permute(values, (0..self.width).map(|lane| lane ^ step));
                let both = self.combine(operation, values, partners);
                b.select(b.icmp(LLVMIntULT, number(step), cluster), both, values)
            });
        }
        let position = b.and(self.ramp(b.i32(0), 1), b.sub(cluster, number(1)));
        let earlier = |values, step: u32| {
            let moved = b.permute(values, (0..self.width).map(|lane| lane.saturating_sub(step)));
            b.select(b.icmp(LLVMIntUGE, position, number(step)), moved, identity)
        };
        let scan = |values, step| self.combine(operation, earlier(values, step), values);
        let inclusive = steps.fold(values, scan);
        if form == Form::Inclusive { inclusive } else { earlier(inclusive, 1) }
    }

    fn combine(&self, operation: Operation, x: Value, y: Value) -> Value {
        let (b, is_float) = (self.b, x.ty().element().int_bits().is_none());
        let call = |name| b.intrinsic(name, &[x, y]);
        match operation {
            Operation::Add if is_float => b.binary(LLVMFAdd, x, y),
            Operation::Mul if is_float => b.binary(LLVMFMul, x, y),
            Operation::Min if is_float => call("llvm.minnum"),
            Operation::Max if is_float => call("llvm.maxnum"),
            Operation::Add => b.add(x, y),
            Operation::Mul => b.mul(x, y),
            Operation::Min => call("llvm.smin"),
            Operation::Max => call("llvm.smax"),
            Operation::UnsignedMin => call("llvm.umin"),
            Operation::UnsignedMax => call("llvm.umax"),
            Operation::And => b.and(x, y),
            Operation::Or => b.or(x, y),
            Operation::Xor => b.xor(x, y),
        }
    }
}
