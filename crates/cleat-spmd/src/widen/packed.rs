//! Keeps values of vector type packed: the elements of one work-item, then those of the next.
//!
//! That is the order in memory, so code that treats all elements alike needs no transposes, and
//! fills a register with fewer work-items. Any other use unpacks the value, and packs the result.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Type, Value};

use super::places::Places;
use super::{Pieces, Widener};
use crate::analysis::operation::{self, inputs, is_packable, is_packed_operation};

impl Widener<'_, '_> {
    /// The elements that a work-item has in a packed value of this type.
    pub(super) fn packed_len(&self, ty: Type) -> Option<u32> {
        ty.vector_len().filter(|_| self.shared.packs && is_packable(ty))
    }

    /// The pieces of a varying value of type `ty`, from a vector for each of its scalars.
    pub(super) fn pack(&self, ty: Type, parts: Pieces) -> Pieces {
        let Some(len) = self.packed_len(ty) else { return parts };
        let order = (0..self.width * len).map(|at| at % len * self.width + at / len);
        vec![self.b.permute(self.concatenate(&parts), order)]
    }

    pub(super) fn unpack(&self, ty: Type, pieces: Pieces) -> Pieces {
        let Some(len) = self.packed_len(ty) else { return pieces };
        (0..len)
            .map(|at| self.b.permute(pieces[0], (0..self.width).map(|lane| lane * len + at)))
            .collect()
    }

    pub(super) fn packed(&self, value: Value) -> Value {
        let len = value.ty().vector_len().expect("a vector");
        match self.shapes.is_uniform(value) {
            true => self.b.permute(self.first(value), (0..self.width * len).map(|at| at % len)),
            false => self.first(value),
        }
    }

    /// Repeats each lane of a vector as often as it takes to match `like`.
    pub(super) fn stretch(&self, vector: Value, like: Type) -> Value {
        match like.vector_len().map(|len| len / self.width) {
            Some(times @ 2..) if vector.ty().vector_len().is_some() => {
                self.b.permute(vector, (0..self.width * times).map(|at| at / times))
            }
            _ => vector,
        }
    }

    /// Widens an instruction without unpacking anything, if that is possible.
    pub(super) fn emit_packed(&mut self, instruction: Value) -> Option<Pieces> {
        if !self.shared.packs || !is_packed_operation(instruction) {
            return None;
        }
        if let Some((pointer, value)) = operation::access(instruction) {
            return self
                .is_regular(instruction, value.ty())
                .then(|| self.access_packed(instruction, pointer, value));
        }
        let (b, width) = (self.b, self.width);
        let len = instruction.ty().vector_len()?;
        let ty = instruction.ty().element().vector(width * len);
        let operand = |index| instruction.operand(index);
        Some(vec![match instruction.opcode()? {
            LLVMShuffleVector => {
                let (mask, from) = (instruction.shuffle_mask(), operand(0).ty().vector_len()?);
                let source = |at: u32| {
                    let element = mask[(at % len) as usize].unwrap_or(0);
                    element / from * from * width + at / len * from + element % from
                };
                b.shuffle(
                    self.packed(operand(0)),
                    self.packed(operand(1)),
                    (0..width * len).map(source),
                )
            }
            LLVMInsertElement => {
                let (index, new) =
                    (operand(2).as_int()?, self.stretch(self.vector(operand(1)), ty));
                let source =
                    |at: u32| if i64::from(at % len) == index { width * len + at } else { at };
                b.shuffle(self.packed(operand(0)), new, (0..width * len).map(source))
            }
            _ => {
                let widen = |input: Value| match input.ty().is_scalar() {
                    true if self.shapes.is_uniform(input) => self.first(input),
                    true => self.stretch(self.vector(input), ty),
                    false => self.packed(input),
                };
                self.rebuild(
                    instruction,
                    &inputs(instruction).into_iter().map(widen).collect::<Vec<_>>(),
                    ty,
                )
            }
        }])
    }

    fn access_packed(&mut self, access: Value, pointer: Value, value: Value) -> Pieces {
        let (b, ty, size) = (self.b, value.ty(), self.layout.store_size(value.ty()));
        let len = ty.vector_len().expect("a vector");
        let stored = (value != access).then(|| self.packed(value));
        self.describe(access, self.shapes.of(pointer), size);
        self.streams = stored.is_some() && self.shared.options.streams && self.is_output(access);
        let emit = |this: &mut Self, places: Places| match (places, this.mask, stored) {
            (Places::Strided { first, stride }, None, None) if stride == size as i64 => {
                vec![b.load(ty.element().vector(this.width * len), first, 1)]
            }
            (Places::Strided { first, stride }, None, Some(all)) if stride == size as i64 => {
                this.store_whole(all, first);
                Vec::new()
            }
            (.., None) => {
                let records = this.lane_pointers(places).into_iter().map(|at| b.load(ty, at, 1));
                vec![this.concatenate(&records.collect::<Vec<_>>())]
            }
            (.., Some(all)) => {
                for (lane, at) in (0..).zip(this.lane_pointers(places)) {
                    b.store(b.permute(all, lane * len..(lane + 1) * len), at, 1);
                }
                Vec::new()
            }
        };
        self.access(pointer, size, |this, places| match places {
            _ if places.is_padded() && stored.is_none() => {
                this.with_mask(None, |this| emit(this, places))
            }
            Places::Strided { .. } => this.unmasked_if_possible(|this| emit(this, places)),
            _ => emit(this, places),
        })
    }
}
