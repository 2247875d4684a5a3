//! Tests of masks, and the last resort: running an instruction for one lane after another.

use cleat_llvm::{Opcode, Type, Value};

use super::values::leaves;
use super::{Mask, Pieces, Widener};
use crate::analysis::operation::inputs;

impl Widener<'_, '_> {
    /// A mask as an integer, with lane 0 in the lowest bit.
    pub(super) fn bits(&self, mask: Value) -> Value {
        self.b.bitcast(mask, self.b.context.int(self.width))
    }

    pub(super) fn any(&self, mask: Value) -> Value {
        let bits = self.fold(mask, Opcode::LLVMOr);
        self.b.ne(bits, bits.ty().zero())
    }

    pub(super) fn all(&self, mask: Value) -> Value {
        let bits = self.fold(mask, Opcode::LLVMAnd);
        self.b.eq(bits, bits.ty().constant(-1))
    }

    /// Combines the registers of a wide mask into the bits of one, which is cheaper than packing.
    fn fold(&self, mask: Value, opcode: Opcode) -> Value {
        let (b, lanes) = (self.b, self.width.min(self.shared.options.target.lanes()));
        let registers =
            (0..self.width).step_by(lanes as usize).map(|at| b.permute(mask, at..at + lanes));
        let folded = registers.reduce(|x, y| b.binary(opcode, x, y)).expect("a mask has lanes");
        b.bitcast(folded, b.context.int(lanes))
    }

    pub(super) fn mask_type(&self) -> Type {
        self.b.context.int(1).vector(self.width)
    }

    pub(super) fn mask_vector(&self) -> Value {
        self.mask.unwrap_or_else(|| self.mask_type().constant(1))
    }

    /// The active lanes in which `condition` holds.
    pub(super) fn restrict(&self, condition: Value) -> Value {
        self.mask.map_or(condition, |mask| self.b.select(mask, condition, mask.ty().zero()))
    }

    pub(super) fn with_mask<T>(&mut self, mask: Mask, emit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.mask, mask);
        let result = emit(self);
        self.mask = outer;
        result
    }

    /// Emits both alternatives, and joins their results.
    pub(super) fn either(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Pieces,
        otherwise: impl FnOnce(&mut Self) -> Pieces,
    ) -> Pieces {
        let b = self.b;
        let (yes, no, after) = (b.new_block(), b.new_block(), b.new_block());
        b.branch(condition, yes, no);
        b.at_end(yes);
        let (first, yes) = (then(self), b.block());
        b.jump(after);
        b.at_end(no);
        let (second, no) = (otherwise(self), b.block());
        b.jump(after);
        b.at_end(after);
        first.into_iter().zip(second).map(|(x, y)| b.phi(x.ty(), &[(x, yes), (y, no)])).collect()
    }

    /// Emits `emit` without a mask, and again with one if lanes may be inactive.
    pub(super) fn unmasked_if_possible(&mut self, emit: impl Fn(&mut Self) -> Pieces) -> Pieces {
        match self.mask {
            Some(mask) => self.either(self.all(mask), |this| this.with_mask(None, &emit), &emit),
            None => emit(self),
        }
    }

    /// Emits a loop over the active lanes, in order, of which there must be one.
    pub(super) fn each_active_lane(&self, emit: impl FnOnce(Value)) {
        let b = self.b;
        let (all, before) = (self.bits(self.mask_vector()), b.block());
        let (all, body, after) = (b.resize(all, 64, false), b.new_block(), b.new_block());
        b.jump(body);
        b.at_end(body);
        let left = b.phi(all.ty(), &[(all, before)]);
        emit(b.intrinsic("llvm.cttz", &[left, b.bool(true)]));
        let rest = b.and(left, b.sub(left, b.i64(1)));
        left.add_incoming(rest, b.block());
        b.branch(b.eq(rest, b.i64(0)), after, body);
        b.at_end(after);
    }

    /// Applies scalar code to each active lane of `vectors`, giving a vector for each of `results`.
    pub(super) fn map_active_lanes(
        &self,
        vectors: &[Value],
        results: &[Type],
        emit: impl FnOnce(Vec<Value>) -> Vec<Value>,
    ) -> Pieces {
        let b = self.b;
        let operands: Vec<_> = vectors.iter().map(|&vector| self.spill(vector)).collect();
        let results: Vec<_> = results.iter().map(|&ty| self.lane_array(ty)).collect();
        self.each_active_lane(|lane| {
            let scalars = emit(operands.iter().map(|array| array.get(self, lane)).collect());
            results.iter().zip(scalars).for_each(|(array, scalar)| array.set(self, lane, scalar));
        });
        let reload = |array: &LaneArray| {
            let stored = b.load(array.stored.vector(self.width), array.memory, 1);
            b.cast(Opcode::LLVMTrunc, stored, array.ty.vector(self.width))
        };
        results.iter().map(reload).collect()
    }

    pub(super) fn one_lane_at_a_time(&mut self, instruction: Value) -> Pieces {
        self.remark(instruction, "runs for one work-item at a time");
        let mut operands = instruction.operands();
        let count = inputs(instruction).len();
        let varying = operands[..count].iter().filter(|&&operand| !self.shapes.is_uniform(operand));
        let vectors: Vec<_> = varying.flat_map(|&operand| self.parts(operand)).collect();
        self.map_active_lanes(&vectors, &leaves(instruction.ty()), |scalars| {
            let mut scalars = scalars.into_iter();
            for operand in &mut operands {
                *operand = match self.shapes.is_uniform(*operand) {
                    true => self.first(*operand),
                    false => self.put_together(operand.ty(), &mut scalars),
                };
            }
            self.take_apart(self.b.copy(instruction, &operands))
        })
    }

    fn lane_array(&self, ty: Type) -> LaneArray {
        let context = self.b.context;
        // A vector of other integers is packed in memory.
        let stored = ty.int_bits().map_or(ty, |bits| context.int(bits.next_power_of_two().max(8)));
        LaneArray { memory: self.b.alloca(stored.array(self.width.into()), 64), ty, stored }
    }

    fn spill(&self, vector: Value) -> LaneArray {
        let array = self.lane_array(vector.ty().element());
        let stored = self.b.cast(Opcode::LLVMZExt, vector, array.stored.vector(self.width));
        self.b.store(stored, array.memory, 1);
        array
    }
}

/// A vector on the stack, whose lanes can be reached by a variable index.
struct LaneArray {
    memory: Value,
    ty: Type,
    stored: Type,
}

impl LaneArray {
    fn get(&self, widener: &Widener<'_, '_>, lane: Value) -> Value {
        let b = widener.b;
        let stored = b.load(self.stored, b.gep(self.stored, self.memory, &[lane]), 1);
        b.cast(Opcode::LLVMTrunc, stored, self.ty)
    }

    fn set(&self, widener: &Widener<'_, '_>, lane: Value, scalar: Value) {
        let b = widener.b;
        let stored = b.cast(Opcode::LLVMZExt, scalar, self.stored);
        b.store(stored, b.gep(self.stored, self.memory, &[lane]), 1);
    }
}
