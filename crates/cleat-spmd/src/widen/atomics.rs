//! Widens atomics. Lanes that share an address combine their operands into one operation.

use cleat_llvm::AtomicOp::*;
use cleat_llvm::{Opcode, Value};

use super::{Pieces, Widener};

impl Widener<'_, '_> {
    pub(super) fn atomic(&mut self, atomic: Value) -> Pieces {
        if atomic.is_a(Opcode::LLVMAtomicCmpXchg) {
            return self.one_lane_at_a_time(atomic);
        }
        if let Some(old) = self.combined(atomic).or_else(|| self.summed(atomic)) {
            self.remark(atomic, "one atomic operation serves the vector");
            return vec![old];
        }
        let (b, places) = (self.b, self.places(atomic.operand(0)));
        let (operands, ty) = (self.vector(atomic.operand(1)), atomic.ty());
        self.remark(atomic, "runs for one work-item at a time");
        self.unmasked_if_possible(|this| {
            if this.mask.is_some() {
                let vectors = [this.pointers(places), operands];
                return this.map_active_lanes(&vectors, &[ty], |lane| vec![b.copy(atomic, &lane)]);
            }
            let lanes = (0..).zip(this.lane_pointers(places));
            let old =
                lanes.map(|(lane, pointer)| b.copy(atomic, &[pointer, b.member(operands, lane)]));
            vec![b.compose(operands.ty(), old.collect::<Vec<_>>())]
        })
    }

    /// Adds floating-point numbers in the order of the lanes, so that the sum rounds as it would
    /// have one atomic at a time, and exchanges once. The result must not be needed.
    fn summed(&self, atomic: Value) -> Option<Value> {
        let (b, ty, bits) = (self.b, atomic.ty(), self.layout.bits(atomic.ty()) as u32);
        if atomic.is_used() || bits < 32 || !self.shapes.is_uniform(atomic.operand(0)) {
            return None;
        }
        let terms = match atomic.atomic_op() {
            LLVMAtomicRMWBinOpFAdd => self.vector(atomic.operand(1)),
            LLVMAtomicRMWBinOpFSub => b.fneg(self.vector(atomic.operand(1))),
            _ => return None,
        };
        let terms = b.select(self.mask_vector(), terms, b.fneg(terms.ty().zero()));
        let (pointer, word) = (self.first(atomic.operand(0)), b.context.int(bits));
        let guess = b.load(word, pointer, atomic.alignment());
        guess.set_volatile(true);
        let (before, attempt, after) = (b.block(), b.new_block(), b.new_block());
        b.jump(attempt);
        b.at_end(attempt);
        let old = b.phi(word, &[(guess, before)]);
        let reduce = b.module.intrinsic("llvm.vector.reduce.fadd", &[terms.ty()]);
        let sum = b.call(reduce, &[b.bitcast(old, ty), terms]);
        let outcome = b.compare_exchange(pointer, old, b.bitcast(sum, word));
        old.add_incoming(b.member(outcome, 0), attempt);
        b.branch(b.member(outcome, 1), after, attempt);
        b.at_end(after);
        Some(terms.ty().poison())
    }

    fn combined(&self, atomic: Value) -> Option<Value> {
        let (b, pointer) = (self.b, atomic.operand(0));
        let bits = atomic.ty().int_bits().filter(|_| self.shapes.is_uniform(pointer))?;
        let least = i64::MIN >> (64 - bits);
        let (reduction, identity) = match atomic.atomic_op() {
            LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpSub => ("add", 0),
            _ if atomic.is_used() => return None,
            LLVMAtomicRMWBinOpAnd => ("and", -1),
            LLVMAtomicRMWBinOpOr => ("or", 0),
            LLVMAtomicRMWBinOpXor => ("xor", 0),
            LLVMAtomicRMWBinOpMax => ("smax", least),
            LLVMAtomicRMWBinOpMin => ("smin", !least),
            LLVMAtomicRMWBinOpUMax => ("umax", 0),
            LLVMAtomicRMWBinOpUMin => ("umin", -1),
            _ => return None,
        };
        let operands = self.vector(atomic.operand(1));
        let operands = b.select(self.mask_vector(), operands, operands.ty().constant(identity));
        let total = b.intrinsic(&format!("llvm.vector.reduce.{reduction}"), &[operands]);
        let old = self.splat(b.copy(atomic, &[self.first(pointer), total]));

        // Each lane sees what it would have, had the lanes before it gone first.
        let mut sums = operands;
        for distance in (0..self.width.ilog2()).map(|step| 1 << step) {
            let earlier =
                (0..self.width).map(|lane| lane.checked_sub(distance).unwrap_or(self.width));
            sums = b.add(sums, b.shuffle(sums, sums.ty().zero(), earlier));
        }
        let before = b.sub(sums, operands);
        let subtracts = atomic.atomic_op() == LLVMAtomicRMWBinOpSub;
        Some(if subtracts { b.sub(old, before) } else { b.add(old, before) })
    }
}
