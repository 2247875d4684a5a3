//! Emits the loops that take each region over a tile's work-items, and the jumps between regions.

use cleat_llvm::IntPredicate::LLVMIntSLT;
use cleat_llvm::{Block, Builder, Opcode, Place, Value};

use crate::Tile;
use crate::plan::{RegionPlan, Version};
use crate::transform::barriers::{NEXT_REGION, Regions};
use crate::transform::region::Region;
use crate::widen::{Shared, Widener};

/// Per-item arrays are a multiple of this long, which aligns them.
pub const PITCH_UNIT: i64 = 16;

pub struct Sweep<'a, 's> {
    b: &'a Builder<'a>,
    tile: &'a Tile,
    regions: &'a Regions,
    pub shared: Shared<'s>,
    /// The vectorized dimension, then the others from the inside out.
    order: [usize; 3],
    pitch: Value,
    per_item: Value,
    state: Value,
    /// The current region's shared values.
    received: Vec<Value>,
    /// The position in the two outer loops.
    position: [Value; 3],
}

impl<'a, 's> Sweep<'a, 's> {
    /// The per-item memory starts `per_item_offset` bytes into the scratch memory.
    pub fn new(
        b: &'a Builder<'a>,
        tile: &'a Tile,
        shared: Shared<'s>,
        order: [usize; 3],
        per_item_offset: u64,
        regions: &'a Regions,
    ) -> Sweep<'a, 's> {
        let items = b.mul(b.mul(tile.size[0], tile.size[1]), tile.size[2]);
        let rounded = b.and(b.add(items, b.i64(PITCH_UNIT - 1)), b.i64(-PITCH_UNIT));
        Sweep {
            b,
            tile,
            regions,
            shared,
            order,
            // An odd multiple keeps an item's elements out of each other's cache sets.
            pitch: b.or(rounded, b.i64(PITCH_UNIT)),
            per_item: b.offset_by(tile.scratch, per_item_offset as i64),
            state: b.alloca(b.context.int(8).array(regions.state_bytes), 8),
            received: Vec::new(),
            position: [b.i64(0); 3],
        }
    }

    /// A region without a plan runs one work-item at a time, as a call for the inliner.
    pub fn emit(&mut self, plans: &[Option<RegionPlan>]) {
        let (b, regions) = (self.b, self.regions);
        let starts: Vec<Block> = regions.regions.iter().map(|_| b.new_block()).collect();
        let done = b.new_block();
        b.jump(starts[0]);
        for ((region, plan), &start) in regions.regions.iter().zip(plans).zip(&starts) {
            b.at_end(start);
            b.locate(None);
            let load = |&(ty, offset)| b.load(ty, b.offset_by(self.state, offset as i64), 1);
            self.received = region.shared.iter().map(load).collect();
            let choice = b.offset_by(self.state, NEXT_REGION as i64);
            if !region.next.is_empty() {
                b.store(b.i32(0), choice, 1);
            }
            self.each(self.order[2], |this| {
                let rows =
                    plan.as_ref().and_then(|plan| plan.fast.as_ref()).map_or(1, Version::row_count);
                this.step(this.order[1], rows, |this| this.emit_row(region, plan.as_ref()));
            });

            let mut next = region.next.clone();
            let last = if region.may_return { None } else { next.pop() };
            for number in next {
                let (chosen, other) = (b.load(b.context.int(32), choice, 1), b.new_block());
                b.branch(b.eq(chosen, b.i32(number as i64)), starts[number], other);
                b.at_end(other);
            }
            b.jump(last.map_or(done, |number| starts[number]));
        }
        b.at_end(done);
        if self.shared.has_streamed {
            b.call(b.module.intrinsic("llvm.x86.sse.sfence", &[]), &[]);
        }
    }

    fn each(&mut self, dimension: usize, emit: impl FnOnce(&mut Self)) {
        self.step(dimension, 1, emit);
    }

    /// Emits a loop over the whole of one dimension, `step` items at a time.
    fn step(&mut self, dimension: usize, step: u32, emit: impl FnOnce(&mut Self)) {
        self.count(self.tile.size[dimension], step, |this, at| {
            this.position[dimension] = at;
            emit(this);
        });
    }

    /// Emits a loop from 0 to `end`, which must be positive.
    fn count(&mut self, end: Value, step: u32, emit: impl FnOnce(&mut Self, Value)) {
        let b = self.b;
        if end.as_int().is_some_and(|end| end <= step.into()) {
            return emit(self, b.i64(0));
        }
        let (before, top, after) = (b.block(), b.new_block(), b.new_block());
        b.jump(top);
        b.at_end(top);
        let at = b.phi(end.ty(), &[(b.i64(0), before)]);
        emit(self, at);
        let next = b.add_nsw(at, b.i64(step.into()));
        at.add_incoming(next, b.block());
        b.branch(b.icmp(LLVMIntSLT, next, end), top, after);
        b.at_end(after);
    }

    fn emit_row(&mut self, region: &Region, plan: Option<&RegionPlan>) {
        let dimension = self.order[0];
        match plan {
            Some(RegionPlan { fast: Some(fast), general: Some(general), has_tail }) => {
                self.emit_mixed_row(fast, general, *has_tail);
            }
            Some(RegionPlan { fast: Some(only), general: None, .. }) => {
                self.step(dimension, only.row_len(), |this| this.emit_vector(only, false));
            }
            Some(RegionPlan { general: Some(only), has_tail, .. }) => {
                self.step(dimension, only.width, |this| this.emit_vector(only, *has_tail));
            }
            _ => self.each(dimension, |this| {
                region.function.add_attribute(Place::Function, "alwaysinline", 0);
                this.b.call(region.function, &this.arguments(1, 0, 0));
            }),
        }
    }

    /// Runs fast vectors for as long as they apply, then one general vector, and so on.
    fn emit_mixed_row(&mut self, fast: &Version, general: &Version, has_tail: bool) {
        let (b, dimension) = (self.b, self.order[0]);
        let (size, before) = (self.tile.size[dimension], b.block());
        let [attempt, run_fast, run_general, again, after] = std::array::from_fn(|_| b.new_block());
        b.jump(attempt);

        b.at_end(attempt);
        let start = b.phi(size.ty(), &[(b.i64(0), before)]);
        self.position[dimension] = start;
        let limit = b.sub(b.sub(size, start), b.i64(1));
        // The last rows may be too few for a fast vector.
        let (across, count) = (self.order[1], b.i64(fast.row_count().into()));
        let (first_row, rows) =
            (self.position[across], b.sub(self.tile.size[across], self.position[across]));
        let rows =
            if fast.rows.is_some() { b.intrinsic("llvm.smin", &[rows, count]) } else { count };
        let limit = b.select(b.eq(rows, count), limit, b.i64(0));
        let run = self.widener(fast).measure_run(limit);
        b.locate(None);
        let length = b.and(b.add_nsw(run.reach, b.i64(1)), b.i64(-i64::from(fast.row_len())));
        let (run_end, measured) = (b.add_nsw(start, length), b.block());
        b.branch(b.eq(length, b.i64(0)), run_general, run_fast);

        b.at_end(run_fast);
        let at = b.phi(size.ty(), &[(start, measured)]);
        self.position[dimension] = at;
        self.widener(fast).run_within(&run);
        b.locate(None);
        let (next, fast_end) = (b.add_nsw(at, b.i64(fast.row_len().into())), b.block());
        at.add_incoming(next, fast_end);
        b.branch(b.icmp(LLVMIntSLT, next, run_end), run_fast, again);

        b.at_end(run_general);
        self.position[dimension] = start;
        self.count(rows, 1, |this, row| {
            this.position[across] = b.add_nsw(first_row, row);
            this.emit_vector(general, has_tail);
        });
        self.position[across] = first_row;
        let (next, general_end) = (b.add_nsw(start, b.i64(general.width.into())), b.block());
        b.jump(again);

        b.at_end(again);
        let done = b.phi(size.ty(), &[(run_end, fast_end), (next, general_end)]);
        start.add_incoming(done, again);
        b.branch(b.icmp(LLVMIntSLT, done, size), attempt, after);
        b.at_end(after);
    }

    fn widener<'w>(&'w mut self, version: &'w Version) -> Widener<'w, 's> {
        let b = self.b;
        let of_row = |row| self.arguments(version.width, row, row * version.row_len());
        let arguments: Vec<_> = (0..version.row_count()).map(of_row).collect();
        if self.regions.is_unanimous {
            // Then LLVM sees that no vector depends on the state that the one before it left.
            let (zero, len) = (b.context.int(8).zero(), b.i64(self.regions.state_bytes as i64));
            let memset = b.module.intrinsic("llvm.memset", &[self.state.ty(), len.ty()]);
            b.call(memset, &[self.state, zero, len, b.bool(false)]);
        }
        let widener =
            Widener::new(b, &mut self.shared, &version.scalar, version.width, &arguments[0]);
        match &version.rows {
            Some(rows) => widener.with_rows(rows, version.scalar.function, &arguments),
            None => widener,
        }
    }

    fn emit_vector(&mut self, version: &Version, has_tail: bool) {
        let (b, dimension, width) = (self.b, self.order[0], version.width);
        let mask = has_tail.then(|| {
            let left = b.sub(self.tile.size[dimension], self.position[dimension]);
            let left = b.resize(b.intrinsic("llvm.smin", &[left, b.i64(width.into())]), 32, true);
            let lanes: Vec<_> = (0..width).map(|lane| b.i32(lane.into())).collect();
            b.icmp(LLVMIntSLT, Value::vector(&lanes), b.splat(left, width))
        });
        self.widener(version).run(mask);
        b.locate(None);
    }

    /// A region's arguments, in the order of [`crate::body::Param`], for the work-item that is `row`
    /// rows past the current position and has `lane` of its vector.
    fn arguments(&self, width: u32, row: u32, lane: u32) -> Vec<Value> {
        let (b, tile, mut position) = (self.b, self.tile, self.position);
        position[self.order[1]] = b.add_nsw(position[self.order[1]], b.i64(row.into()));
        let inward = self.order.iter().rev();
        let item =
            inward.fold(b.i64(0), |outer, &d| b.add(b.mul(outer, tile.size[d]), position[d]));
        let global = (0..3).map(|d| b.add(tile.first[d], position[d]));
        let sub_group = match self.shared.options.sub_group {
            Some(size) => {
                let id = b.binary(Opcode::LLVMLShr, item, b.i64(size.ilog2().into()));
                [id, if width == size { b.i64(0) } else { b.and(item, b.i64((size - 1).into())) }]
            }
            None => [b.i64(0); 2],
        };
        let [lane, width] = [lane, width].map(|number| b.i64(number.into()));
        let memory = [tile.scratch, self.per_item, self.state];
        let rest = [item, self.pitch, lane, width].into_iter().chain(sub_group).chain(memory);
        let given = tile.shared.iter().chain(&self.received).copied();
        global.chain(position).chain(tile.group_id).chain(rest).chain(given).collect()
    }
}
