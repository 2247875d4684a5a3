//! Widens loads and stores of scalars. Those of vectors are in [`super::records`].

use cleat_llvm::{Opcode, Type, Value};

use super::places::{MAX_RECORD, Places};
use super::{Pieces, Widener};
use crate::analysis::address::base_object;
use crate::analysis::operation::{access, is_ordered};
use crate::analysis::shape::Shape;
use crate::body::GLOBAL;

const LINE: u64 = 64;

impl Widener<'_, '_> {
    pub(super) fn load(&mut self, load: Value) -> Pieces {
        let (pointer, ty) = (load.operand(0), load.ty());
        if !self.is_regular(load, ty) {
            return self.one_lane_at_a_time(load);
        }
        let (size, count) = (self.layout.store_size(ty), ty.vector_len().unwrap_or(1));
        self.describe(load, self.shapes.of(pointer), size);
        self.access(pointer, size, |this, places| this.load_record(places, ty.element(), count))
    }

    pub(super) fn store(&mut self, store: Value) -> Pieces {
        let (value, pointer) = (store.operand(0), store.operand(1));
        if !self.is_regular(store, value.ty()) {
            return self.one_lane_at_a_time(store);
        }
        let (size, parts) = (self.layout.store_size(value.ty()), self.parts(value));
        self.describe(store, self.shapes.of(pointer), size);
        self.streams = self.shared.options.streams && self.is_output(store);
        self.access(pointer, size, |this, places| {
            this.store_record(places, &parts);
            Vec::new()
        })
    }

    /// Whether this store is outside any loop, and to a buffer that is never read.
    pub(super) fn is_output(&self, store: Value) -> bool {
        let Some(buffer) = base_object(store.operand(1)) else { return false };
        let reaches =
            |other: Value| access(other).is_some_and(|(p, _)| base_object(p) == Some(buffer));
        let is_store = |other: Value| other.is_a(Opcode::LLVMStore);
        buffer.ty().address_space() == Some(GLOBAL)
            && self.flow.loop_of[self.flow.id(store.block())].is_none()
            && self
                .flow
                .blocks
                .iter()
                .flat_map(|block| block.instructions())
                .all(|i| !reaches(i) || is_store(i))
    }

    /// Stores a whole vector. Full cache lines of a large output go past the caches.
    pub(super) fn store_whole(&mut self, values: Value, first: Value) {
        let b = self.b;
        if !self.streams || !self.layout.store_size(values.ty()).is_multiple_of(LINE) {
            b.store(values, first, 1);
            return;
        }
        self.shared.has_streamed = true;
        let within =
            b.and(b.cast(Opcode::LLVMPtrToInt, first, b.context.int(64)), b.i64(LINE as i64 - 1));
        let store = |alignment| {
            move |_: &mut Self| {
                let store = b.store(values, first, alignment);
                if alignment == LINE {
                    store.set_non_temporal();
                }
                Vec::new()
            }
        };
        self.either(b.eq(within, b.i64(0)), store(LINE), store(1));
    }

    pub(super) fn is_regular(&self, access: Value, ty: Type) -> bool {
        ty.element().is_scalar()
            && matches!(self.layout.bits(ty.element()), 8 | 16 | 32 | 64)
            && self.layout.store_size(ty) <= MAX_RECORD
            && !is_ordered(access)
    }

    pub(super) fn prefetch(&self, call: Value) -> Pieces {
        if let Shape::Linear { stride, .. } = self.shapes.of(call.operand(0)) {
            self.prefetch_run(call, self.first(call.operand(0)), stride);
        }
        Vec::new()
    }

    /// Covers the cache lines from the first lane's address to the last's.
    pub(super) fn prefetch_run(&self, call: Value, first: Value, stride: i64) {
        for offset in (0..stride * i64::from(self.width)).step_by(LINE as usize) {
            self.b.copy(call, &[self.b.offset_by(first, offset)]);
        }
    }

    pub(super) fn describe(&mut self, access: Value, address: Shape, size: u64) {
        let what = if access.is_a(Opcode::LLVMLoad) { "load" } else { "store" };
        let how = match address {
            Shape::Uniform => "uniform",
            // Neighbouring loads that were joined into one overlap the next lane's.
            Shape::Linear { stride, .. } if stride.unsigned_abs() <= size => "contiguous",
            Shape::Linear { .. } => "strided",
            Shape::Likely(0) => "mostly uniform",
            Shape::Likely(stride) if stride.unsigned_abs() == size => "mostly contiguous",
            Shape::Likely(_) | Shape::Varying => "scattered",
        };
        self.remark(access, &format!("{how} {what}"));
    }

    pub(super) fn is_only_taken_apart(&self, load: Value) -> bool {
        let is_member =
            |user: Value| user.is_a(Opcode::LLVMExtractElement) && user.operand(1).is_constant();
        load.ty().vector_len().is_some()
            && self.is_regular(load, load.ty())
            && load.users().into_iter().all(is_member)
    }

    /// A scalar is broadcast from memory for free, but from a register only by a shuffle.
    pub(super) fn load_by_element(&self, load: Value) -> Value {
        let (b, ty, pointer) = (self.b, load.ty().element(), self.first(load.operand(0)));
        let element = |index| b.load(ty, b.gep(ty, pointer, &[b.i64(index as i64)]), 1);
        b.compose(load.ty(), (0..load.ty().members().len()).map(element).collect::<Vec<_>>())
    }

    pub(super) fn load_scalars(&mut self, places: Places, ty: Type) -> Value {
        let (b, target) = (self.b, self.shared.options.target);
        let (size, wide) = (self.layout.store_size(ty), ty.vector(self.width));
        match places {
            Places::Strided { first, stride: 0 } => self.splat(b.load(ty, first, 1)),
            Places::Strided { first, stride } if stride == size as i64 => {
                self.load_run(first, ty, places.is_padded())
            }
            Places::Strided { first, stride } if stride == -(size as i64) => {
                let start = b.offset_by(first, stride * i64::from(self.width - 1));
                let mask = self.mask.map(|mask| self.reverse(mask));
                let run = self.with_mask(mask, |this| this.load_run(start, ty, places.is_padded()));
                self.reverse(run)
            }
            _ if target.gather
                && size >= 4
                && (self.mask.is_some() || !matches!(places, Places::Strided { .. })) =>
            {
                let pointers = self.pointers(places);
                let gather = b.module.intrinsic("llvm.masked.gather", &[wide, pointers.ty()]);
                b.call(gather, &[pointers, self.mask_vector(), wide.zero()])
            }
            _ => {
                let pointers = self.lane_pointers(places);
                b.compose(wide, pointers.into_iter().map(|p| b.load(ty, p, 1)).collect::<Vec<_>>())
            }
        }
    }

    fn load_run(&mut self, first: Value, ty: Type, is_padded: bool) -> Value {
        let (b, wide) = (self.b, ty.vector(self.width));
        let Some(mask) = self.mask.filter(|_| !is_padded) else { return b.load(wide, first, 1) };
        if self.shared.options.target.can_mask(self.layout.store_size(ty)) {
            let load = b.module.intrinsic("llvm.masked.load", &[wide, first.ty()]);
            return b.call(load, &[first, mask, wide.zero()]);
        }
        let by_lane = |this: &mut Self| {
            this.map_active_lanes(&[this.ramp(b.i32(0), 1)], &[ty], |lane| {
                vec![b.load(ty, b.gep(ty, first, &lane), 1)]
            })
        };
        self.either(self.all(mask), |_| vec![b.load(wide, first, 1)], by_lane)[0]
    }

    pub(super) fn store_scalars(&mut self, places: Places, values: Value) {
        let (b, target) = (self.b, self.shared.options.target);
        let size = self.layout.store_size(values.ty().element());
        match places {
            Places::Strided { first, stride: 0 } => {
                // The work-items race, and the last one wins.
                let bits = b.resize(self.bits(self.mask_vector()), 64, false);
                let last = b.sub(b.i64(63), b.intrinsic("llvm.ctlz", &[bits, b.bool(true)]));
                b.store(b.extract_element(values, last), first, 1);
            }
            Places::Strided { first, stride } if stride == size as i64 => {
                self.store_run(first, values, places.is_padded());
            }
            Places::Strided { first, stride } if stride == -(size as i64) => {
                let start = b.offset_by(first, stride * i64::from(self.width - 1));
                let (mask, values) =
                    (self.mask.map(|mask| self.reverse(mask)), self.reverse(values));
                self.with_mask(mask, |this| this.store_run(start, values, places.is_padded()));
            }
            _ if target.scatter && size >= 4 && self.mask.is_some() => {
                let pointers = self.pointers(places);
                let scatter =
                    b.module.intrinsic("llvm.masked.scatter", &[values.ty(), pointers.ty()]);
                b.call(scatter, &[values, pointers, self.mask_vector()]);
            }
            _ => {
                for (lane, pointer) in (0..).zip(self.lane_pointers(places)) {
                    b.store(b.member(values, lane), pointer, 1);
                }
            }
        }
    }

    fn store_run(&mut self, first: Value, values: Value, is_padded: bool) {
        let (b, target, ty) = (self.b, self.shared.options.target, values.ty().element());
        let can_mask = target.can_mask(self.layout.store_size(ty));
        let masked = |mask| {
            let store = b.module.intrinsic("llvm.masked.store", &[values.ty(), first.ty()]);
            b.call(store, &[values, first, mask]);
        };
        match self.mask {
            Some(mask) if is_padded => {
                let old = b.load(values.ty(), first, 1);
                // This keeps LLVM from making a masked store of it.
                old.set_volatile(!target.mask_registers);
                b.store(b.select(mask, values, old), first, 1);
            }
            Some(mask) if can_mask && target.mask_registers => masked(mask),
            // Without mask registers, a masked store is many times slower than a plain one.
            _ => {
                self.unmasked_if_possible(|this| {
                    match this.mask {
                        None => this.store_whole(values, first),
                        Some(mask) if can_mask => masked(mask),
                        Some(_) => {
                            this.map_active_lanes(&[values, this.ramp(b.i32(0), 1)], &[], |lane| {
                                b.store(lane[0], b.gep(ty, first, &lane[1..]), 1);
                                Vec::new()
                            });
                        }
                    }
                    Vec::new()
                });
            }
        }
    }

    fn reverse(&self, vector: Value) -> Value {
        self.b.permute(vector, (0..self.width).rev())
    }
}
