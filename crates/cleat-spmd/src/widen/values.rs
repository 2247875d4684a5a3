//! Converting between the forms that a widened value takes.

use cleat_llvm::{Opcode, Type, Value};

use super::{Pieces, Widener};
use crate::analysis::shape::Shape;

/// The scalars that make up a type, in order.
pub fn leaves(ty: Type) -> Vec<Type> {
    if ty.is_scalar() { vec![ty] } else { ty.members().into_iter().flat_map(leaves).collect() }
}

impl Widener<'_, '_> {
    pub(super) fn pieces(&self, value: Value) -> Pieces {
        if value.is_constant() {
            vec![value]
        } else {
            self.values.get(&value).cloned().unwrap_or_else(|| vec![outside(value)])
        }
    }

    /// A uniform value, or lane 0 of a linear one.
    pub(super) fn first(&self, value: Value) -> Value {
        self.pieces(value)[0]
    }

    /// One vector for each scalar in the value.
    pub(super) fn parts(&self, value: Value) -> Pieces {
        let (pieces, shape) = (self.pieces(value), self.shapes.of(value));
        match shape {
            Shape::Uniform => {
                self.take_apart(pieces[0]).into_iter().map(|v| self.splat(v)).collect()
            }
            Shape::Linear { stride, .. } if shape.is_exact(value) => {
                vec![self.ramp(pieces[0], stride)]
            }
            Shape::Linear { .. } => vec![pieces[1]],
            Shape::Likely(_) | Shape::Varying => self.unpack(value.ty(), pieces),
        }
    }

    /// All lanes of a scalar.
    pub(super) fn vector(&self, value: Value) -> Value {
        self.parts(value)[0]
    }

    /// The pieces of `value` as `like` has them, whose shape must be at least as general.
    pub(super) fn pieces_like(&self, value: Value, like: Value) -> Pieces {
        match self.shapes.of(like) {
            _ if value.is_undefined() => {
                self.piece_types(like).into_iter().map(Type::zero).collect()
            }
            Shape::Likely(_) | Shape::Varying => match self.packed_len(like.ty()) {
                Some(_) => vec![self.packed(value)],
                None => self.parts(value),
            },
            shape if shape == Shape::Uniform || shape.is_exact(like) => vec![self.first(value)],
            _ => vec![self.first(value), self.vector(value)],
        }
    }

    pub(super) fn piece_types(&self, value: Value) -> Vec<Type> {
        let ty = value.ty();
        match self.shapes.of(value) {
            Shape::Likely(_) | Shape::Varying => match self.packed_len(ty) {
                Some(len) => vec![ty.element().vector(self.width * len)],
                None => self.part_types(ty),
            },
            shape if shape == Shape::Uniform || shape.is_exact(value) => vec![ty],
            _ => vec![ty, ty.vector(self.width)],
        }
    }

    pub(super) fn part_types(&self, ty: Type) -> Vec<Type> {
        leaves(ty).into_iter().map(|leaf| leaf.vector(self.width)).collect()
    }

    /// Gives a scalar's vector the pieces that its shape asks for.
    pub(super) fn marked(&self, mark: Value) -> Pieces {
        let inner = mark.operand(0);
        let pieces = [self.b.member(self.vector(inner), 0), self.vector(inner)];
        let wanted = self.piece_types(mark);
        pieces.into_iter().filter(|piece| wanted.contains(&piece.ty())).collect()
    }

    pub(super) fn splat(&self, scalar: Value) -> Value {
        self.b.splat(scalar, self.width)
    }

    /// `first + stride * lane` in each row, for an integer or a pointer.
    pub(super) fn ramp(&self, first: Value, stride: i64) -> Value {
        let b = self.b;
        let is_pointer = first.ty().address_space().is_some();
        let ty = if is_pointer { b.context.int(64) } else { first.ty() };
        let step = |lane: u32| {
            ty.constant(stride.wrapping_mul((lane % (self.width / self.row_count())).into()))
        };
        let steps = Value::vector(&(0..self.width).map(step).collect::<Vec<_>>());
        if is_pointer { b.offset(first, steps) } else { b.add(self.splat(first), steps) }
    }

    /// The scalars in one work-item's value.
    pub(super) fn take_apart(&self, whole: Value) -> Vec<Value> {
        if whole.ty().is_scalar() {
            return vec![whole];
        }
        let members = 0..whole.ty().members().len() as u32;
        members.flat_map(|index| self.take_apart(self.b.member(whole, index))).collect()
    }

    pub(super) fn put_together(&self, ty: Type, scalars: &mut dyn Iterator<Item = Value>) -> Value {
        if ty.is_scalar() {
            return scalars.next().expect("there is a scalar for each leaf");
        }
        let members: Vec<_> =
            ty.members().into_iter().map(|m| self.put_together(m, scalars)).collect();
        self.b.compose(ty, members)
    }

    /// Joins vectors of one type end to end.
    pub(super) fn concatenate(&self, vectors: &[Value]) -> Value {
        let len = |vector: Value| vector.ty().vector_len().expect("a vector");
        if let [only] = vectors {
            return *only;
        }
        let (front, back) = vectors.split_at(vectors.len().next_power_of_two() / 2);
        let (front, back) = (self.concatenate(front), self.concatenate(back));
        let padded = self.b.permute(back, (0..len(front)).map(|index| index.min(len(back))));
        self.b.shuffle(front, padded, 0..len(front) + len(back))
    }

    /// Reads the bits of `parts` as `count` scalars of type `to`, as a little-endian store would.
    pub(super) fn reinterpret(&self, parts: &[Value], to: Type, count: usize) -> Pieces {
        let b = self.b;
        let (from_bits, to_bits) =
            (self.layout.bits(parts[0].ty().element()), self.layout.bits(to));
        let as_int = |part| b.bitcast(part, b.context.int(from_bits as u32).vector(self.width));
        let shift = |value: Value, opcode, amount: u64| {
            b.binary(opcode, value, value.ty().constant(amount as i64))
        };
        let make = |index: u64| {
            let (low, high) = (index * to_bits, (index + 1) * to_bits);
            let sources = low / from_bits..high.div_ceil(from_bits);
            let joined = sources.clone().count() > 1;
            let bits = sources.map(|source| {
                let (part, at) = (as_int(parts[source as usize]), source * from_bits);
                // One undefined byte, such as padding, must not spoil its neighbours.
                let part = if joined { b.freeze(part) } else { part };
                let part = shift(part, Opcode::LLVMLShr, low.saturating_sub(at));
                shift(
                    b.resize(part, to_bits as u32, false),
                    Opcode::LLVMShl,
                    at.saturating_sub(low),
                )
            });
            b.bitcast(bits.reduce(|a, c| b.or(a, c)).expect("a source"), to.vector(self.width))
        };
        (0..count as u64).map(make).collect()
    }
}

/// Lets through an operand that no function defines, such as inline assembly or metadata.
fn outside(value: Value) -> Value {
    assert!(value.opcode().is_none(), "`{value:?}` is used before its definition");
    value
}
