//! Where the lanes of an access lie in memory.

use cleat_llvm::{Opcode, Type, Value};

use super::{Pieces, Widener};
use crate::analysis::address::{Offset, base_object};
use crate::analysis::shape::Shape;
use crate::body::OWNED;

/// The most bytes that one lane accesses at once.
pub const MAX_RECORD: u64 = 128;

/// Offsets below this can be added to an address without taking a 32-bit offset out of range.
pub const SMALL: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub enum Places {
    /// From lane 0's address, which need not be valid if that lane is inactive.
    Strided {
        first: Value,
        stride: i64,
    },
    /// At 32-bit `indices`, in units of `unit` bytes.
    Indexed {
        root: Value,
        indices: Value,
        unit: u64,
    },
    Anywhere {
        pointers: Value,
    },
}

impl Places {
    fn pointer_type(self) -> Type {
        let (Places::Strided { first: pointer, .. }
        | Places::Indexed { root: pointer, .. }
        | Places::Anywhere { pointers: pointer }) = self;
        pointer.ty().element()
    }

    /// Whether the bytes of inactive lanes may be read and written back.
    pub fn is_padded(self) -> bool {
        matches!(self, Places::Strided { stride, .. } if stride.unsigned_abs() <= MAX_RECORD)
            && self.pointer_type().address_space() == Some(OWNED)
    }
}

impl Widener<'_, '_> {
    pub(super) fn places(&self, pointer: Value) -> Places {
        let (b, shape) = (self.b, self.shapes.of(pointer));
        let stride = match shape {
            Shape::Uniform => return Places::Strided { first: self.first(pointer), stride: 0 },
            // Such an access is not regular even within a row.
            _ if self.rows.is_some() => None,
            Shape::Linear { stride, .. } if shape.is_exact(pointer) => {
                return Places::Strided { first: self.first(pointer), stride };
            }
            Shape::Linear { stride, .. } => Some(stride).filter(|s| s.unsigned_abs() < SMALL),
            Shape::Likely(_) | Shape::Varying => None,
        };
        if let (Some(stride), None) = (stride, self.mask) {
            return Places::Strided { first: self.first(pointer), stride };
        }
        let Some((root, offset, derived)) = self.decompose(pointer) else {
            return Places::Anywhere { pointers: self.vector(pointer) };
        };
        let scales = offset.terms.iter().map(|term| term.1).chain(derived.map(|_| 1));
        let is_near = offset.constant.unsigned_abs() < SMALL;
        let (near, far) = if is_near { (offset.constant, 0) } else { (0, offset.constant) };
        let unit = 1 << scales.fold(8 | far, |all, scale| all | scale).trailing_zeros();

        // Scalars and vectors are summed apart. A linear address needs only the former.
        let root_pointer = self.first(root);
        let narrow = |value: Value| match value.ty().element().address_space() {
            Some(_) => {
                b.cast(Opcode::LLVMPtrToInt, value, value.ty().with_element(b.context.int(32)))
            }
            None => b.resize(value, 32, true),
        };
        let relative = derived.into_iter().flat_map(|derived| [(derived, 1), (root, -1)]);
        let (mut scalar, mut steps) = (b.i32(far / unit), 0i64);
        let mut vector = b.context.int(32).vector(self.width).zero();
        for (value, scale) in offset.terms.into_iter().chain(relative) {
            let factor = scale / unit;
            match self.shapes.of(value) {
                Shape::Likely(_) | Shape::Varying => {
                    vector = b.add(
                        vector,
                        b.mul(narrow(self.vector(value)), vector.ty().constant(factor)),
                    );
                }
                known => {
                    scalar = b.add(scalar, b.mul(narrow(self.first(value)), b.i32(factor)));
                    steps = steps.wrapping_add(known.stride().unwrap_or(0).wrapping_mul(factor));
                }
            }
        }
        let (root, unit) = (b.offset_by(root_pointer, near), unit as u64);
        match stride {
            Some(stride) => Places::Strided { first: self.index(root, scalar, unit), stride },
            None => {
                Places::Indexed { root, indices: b.add(vector, self.ramp(scalar, steps)), unit }
            }
        }
    }

    /// Splits an address into a uniform pointer into the same object and an offset from it. If the
    /// chain ends at a phi or select, that pointer's own distance from the root counts too.
    fn decompose(&self, mut pointer: Value) -> Option<(Value, Offset, Option<Value>)> {
        if self.shared.options.large {
            return None;
        }
        let mut offset = Offset::default();
        while pointer.is_a(Opcode::LLVMGetElementPtr)
            && !(self.shapes.is_uniform(pointer) && pointer.is_in_bounds())
        {
            offset.add_gep(self.layout, pointer);
            pointer = pointer.operand(0);
        }
        if self.shapes.is_uniform(pointer) {
            return Some((pointer, offset, None));
        }
        let root = base_object(pointer).filter(|&root| self.shapes.is_uniform(root))?;
        Some((root, offset, Some(pointer)))
    }

    /// Corrects an inactive lane's value of `pointer`, of which only 32 bits follow the stride.
    pub(super) fn unwrapped(&self, pointer: Value, lane: Value) -> Option<Value> {
        let (b, root) = (self.b, self.first(self.decompose(pointer)?.0));
        let [from, to] = [root, lane].map(|at| b.cast(Opcode::LLVMPtrToInt, at, b.context.int(32)));
        Some(self.index(root, b.sub(to, from), 1))
    }

    fn index(&self, root: Value, indices: Value, unit: u64) -> Value {
        let b = self.b;
        b.gep(b.context.int(8).array(unit), root, &[b.resize(indices, 64, true)])
    }

    pub(super) fn shifted(&self, places: Places, bytes: u64) -> Places {
        let shift = |pointer| self.b.offset_by(pointer, bytes as i64);
        match places {
            Places::Strided { first, stride } => Places::Strided { first: shift(first), stride },
            Places::Indexed { root, indices, unit } => {
                Places::Indexed { root: shift(root), indices, unit }
            }
            Places::Anywhere { pointers } => Places::Anywhere { pointers: shift(pointers) },
        }
    }

    pub(super) fn pointers(&self, places: Places) -> Value {
        match places {
            Places::Strided { first, stride } => self.ramp(first, stride),
            Places::Indexed { root, indices, unit } => self.index(root, indices, unit),
            Places::Anywhere { pointers } => pointers,
        }
    }

    /// One pointer for each lane. Those of inactive lanes lead to memory that does not matter.
    pub(super) fn lane_pointers(&mut self, places: Places) -> Vec<Value> {
        let b = self.b;
        let lanes = 0..self.width;
        let pointers = match (places, self.mask) {
            (Places::Strided { first, stride }, None) => {
                return lanes
                    .map(|lane| b.offset_by(first, stride.wrapping_mul(lane.into())))
                    .collect();
            }
            (Places::Indexed { root, indices, unit }, None) => {
                return lanes.map(|lane| self.index(root, b.member(indices, lane), unit)).collect();
            }
            (Places::Anywhere { pointers }, None) => pointers,
            (_, Some(mask)) => {
                let bytes = b.context.int(8).array(MAX_RECORD);
                let sink = *self.sink.get_or_insert_with(|| b.alloca(bytes, MAX_RECORD));
                let sink = b.cast(Opcode::LLVMAddrSpaceCast, sink, places.pointer_type());
                b.select(mask, self.pointers(places), self.splat(sink))
            }
        };
        lanes.map(|lane| b.member(pointers, lane)).collect()
    }

    /// Emits an access for the stride that `pointer` probably has, and again for when it has not.
    pub(super) fn access(
        &mut self,
        pointer: Value,
        size: u64,
        emit: impl Fn(&mut Self, Places) -> Pieces,
    ) -> Pieces {
        let (b, places) = (self.b, self.places(pointer));
        let stride = match self.shapes.of(pointer) {
            Shape::Uniform | Shape::Varying => None,
            _ if self.rows.is_some() => None,
            shape => shape.stride().filter(|&stride| stride == 0 || stride.unsigned_abs() == size),
        };
        let (numbers, unit) = match (places, stride) {
            (Places::Indexed { indices, unit, .. }, Some(stride)) if stride % unit as i64 == 0 => {
                (indices, unit as i64)
            }
            (Places::Anywhere { pointers }, Some(_)) => {
                (b.cast(Opcode::LLVMPtrToInt, pointers, b.context.int(64).vector(self.width)), 1)
            }
            _ => return emit(self, places),
        };
        let (stride, numbers) = (stride.unwrap_or_default(), b.freeze(numbers));
        let first = b.member(numbers, 0);
        let differs = self.restrict(b.ne(numbers, self.ramp(first, stride / unit)));
        let regular = |this: &mut Self| {
            let first = match places {
                Places::Indexed { root, unit, .. } => this.index(root, first, unit),
                _ => b.cast(Opcode::LLVMIntToPtr, first, places.pointer_type()),
            };
            emit(this, Places::Strided { first, stride })
        };
        self.either(b.not(self.any(differs)), regular, |this| emit(this, places))
    }
}
