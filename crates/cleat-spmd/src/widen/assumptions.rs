//! Finds how far along a row the optimistic shapes hold.
//!
//! Until it wraps, a linear value is monotonic, so a comparison with a uniform bound keeps its
//! outcome for a run of work-items whose length is known in advance. Within that run, `if (id < n)`
//! is a scalar branch that does not change, and `clamp(x, 0, n)` is `x`.

use cleat_llvm::IntPredicate::*;
use cleat_llvm::{Opcode, Value};

use super::{Pieces, Widener};
use crate::analysis::operation::{inputs, intrinsic, is_signed};

use crate::analysis::shape::Shape;

/// The work-items, from the current one on, for which all assumptions hold.
pub struct Run {
    /// The distance to the last of them.
    pub reach: Value,
    outcomes: Vec<(Value, Value)>,
}

impl Widener<'_, '_> {
    /// Measures the run that starts at lane 0, up to a distance of `limit`. Emits nothing else.
    pub fn measure_run(mut self, limit: Value) -> Run {
        let b = self.b;
        let mut run = Run { reach: limit, outcomes: Vec::new() };
        for &assumed in &self.shapes.assumptions {
            inputs(assumed).into_iter().for_each(|input| self.emit_early(input));
            self.locate(assumed);
            // The operands may be poison if the function would not have come this far.
            let (reach, outcome) = match self.shapes.of(assumed.operand(self.linear_side(assumed)))
            {
                Shape::Linear { .. } => (self.reach(assumed), self.outcome(assumed, 0)),
                _ => self.compare_rows(assumed),
            };
            let reach = b.freeze(b.resize(reach, 64, false));
            run.reach = b.intrinsic("llvm.umin", &[run.reach, reach]);
            if assumed.is_a(Opcode::LLVMICmp) {
                self.values.insert(assumed, vec![outcome]);
                run.outcomes.push((assumed, outcome));
            }
        }
        run
    }

    /// Emits the function for a full vector that lies within `run`.
    pub fn run_within(mut self, run: &Run) {
        self.values.extend(run.outcomes.iter().map(|&(assumed, outcome)| (assumed, vec![outcome])));
        self.run(None);
    }

    /// The value of a minimum or maximum that is assumed to change nothing.
    pub(super) fn assumed(&self, instruction: Value) -> Option<Pieces> {
        let is_assumed = self.shapes.assumptions.contains(&instruction);
        is_assumed.then(|| self.pieces(instruction.operand(self.linear_side(instruction))))
    }

    fn outcome(&self, assumed: Value, row: u32) -> Value {
        let operand = |index| self.row_value(assumed.operand(index), row, &mut Default::default());
        self.rebuild(
            assumed,
            &[0, 1].map(|index| operand(index).expect("no lane is masked")),
            assumed.ty(),
        )
    }

    /// A comparison that is constant along rows reaches everywhere if the rows agree on it.
    fn compare_rows(&self, assumed: Value) -> (Value, Value) {
        let (b, outcome) = (self.b, self.outcome(assumed, 0));
        let agree = |all, row| b.and(all, b.eq(outcome, self.outcome(assumed, row)));
        (b.resize((1..self.row_count()).fold(b.bool(true), agree), 64, true), outcome)
    }

    fn linear_side(&self, assumed: Value) -> usize {
        usize::from(self.shapes.is_uniform(assumed.operand(0)))
    }

    fn emit_early(&mut self, value: Value) {
        if value.opcode().is_some() && !self.values.contains_key(&value) {
            inputs(value).into_iter().for_each(|input| self.emit_early(input));
            self.emit(value);
        }
    }

    /// The distance to the last work-item for which the assumption still holds. It is 0, and so too
    /// short for a vector, if it does not even hold for the first.
    fn reach(&self, assumed: Value) -> Value {
        let (b, side) = (self.b, self.linear_side(assumed));
        let (linear, ty) = (assumed.operand(side), assumed.operand(0).ty());
        let stride = self.shapes.of(linear).stride().expect("the operand is linear");
        if stride == 0 {
            let is_comparison = assumed.is_a(Opcode::LLVMICmp);
            return ty.constant(if is_comparison { -1 } else { 0 });
        }
        let (signed, relation) = Relation::of(assumed, side);
        let relation = if stride < 0 { relation.mirrored() } else { relation };

        // Flipping bits maps every case to unsigned numbers that rise.
        let sign = if signed { i64::MIN >> (64 - ty.int_bits().expect("an integer")) } else { 0 };
        let flip = ty.constant(if stride < 0 { !sign } else { sign });
        let [value, bound] =
            [linear, assumed.operand(1 - side)].map(|v| b.xor(self.first(v), flip));
        let when =
            |predicate, then, otherwise| b.select(b.icmp(predicate, value, bound), then, otherwise);
        let (before_bound, end) = (b.sub(bound, ty.constant(1)), ty.constant(-1));
        let last = match relation {
            Relation::SplitBelow => when(LLVMIntULT, before_bound, end),
            Relation::SplitAbove => when(LLVMIntULE, bound, end),
            Relation::Unequal => when(LLVMIntULT, before_bound, when(LLVMIntEQ, value, end)),
            Relation::AtMost => when(LLVMIntULE, bound, value),
            Relation::AtLeast => when(LLVMIntUGE, end, value),
        };
        b.binary(Opcode::LLVMUDiv, b.sub(last, value), ty.constant(stride.abs()))
    }
}

/// What must stay true of a linear value and its bound.
#[derive(Clone, Copy)]
enum Relation {
    /// It stays on its side of a line just below the bound.
    SplitBelow,
    SplitAbove,
    Unequal,
    AtMost,
    AtLeast,
}

impl Relation {
    /// With whether the order is the signed one. `side` is the linear operand's.
    fn of(assumed: Value, side: usize) -> (bool, Relation) {
        if let Some(name) = intrinsic(assumed) {
            let relation = if name.ends_with("min") { Relation::AtMost } else { Relation::AtLeast };
            return (name.starts_with('s'), relation);
        }
        let predicate = assumed.int_predicate();
        let relation = match predicate {
            LLVMIntEQ | LLVMIntNE => Relation::Unequal,
            LLVMIntULT | LLVMIntSLT | LLVMIntUGE | LLVMIntSGE => Relation::SplitBelow,
            LLVMIntULE | LLVMIntSLE | LLVMIntUGT | LLVMIntSGT => Relation::SplitAbove,
        };
        (is_signed(predicate), if side == 0 { relation } else { relation.mirrored() })
    }

    fn mirrored(self) -> Relation {
        match self {
            Relation::SplitBelow => Relation::SplitAbove,
            Relation::SplitAbove => Relation::SplitBelow,
            Relation::Unequal => Relation::Unequal,
            Relation::AtMost => Relation::AtLeast,
            Relation::AtLeast => Relation::AtMost,
        }
    }
}
