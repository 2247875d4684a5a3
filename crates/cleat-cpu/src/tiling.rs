//! Cuts a launch into units for the thread pool, and turns runs of units into tiles.
//!
//! The units form a grid over the range. For most code a unit is a work-group. Code that merges
//! groups gets a band of whole rows, or a short piece of one if the rows are too few to go round.
//! Its neighbouring units are joined again, so tiles are as large as the pool's chunks allow.

use std::ops::Range;

use cleat_abi::code::Code;
use cleat_abi::launch::{Launch, Tile};

/// The rows in a unit, so that code can run several together and share their loads.
const BAND_ROWS: u64 = 8;

/// The fewest units for each thread that leave the pool room to balance them.
const UNITS_PER_THREAD: u64 = 8;

pub struct Tiling {
    offset: [u64; 3],
    global_size: [u64; 3],
    /// The work-items of a unit in each dimension. The last unit may have fewer.
    unit: [u64; 3],
    /// The dimensions, from the one in which units follow each other to the slowest.
    order: [usize; 3],
    /// The units in each dimension, in that order.
    counts: [u64; 3],
    merges: bool,
}

impl Tiling {
    pub fn new(launch: &Launch, code: &Code, threads: u32) -> Self {
        let (unit, order) = if code.merges_groups {
            let order = match code.dimension {
                0 => [0, 1, 2],
                1 => [1, 0, 2],
                _ => [2, 0, 1],
            };
            (merged_unit(launch.global_size, order, code.width.into(), threads), order)
        } else {
            (launch.local_size, [0, 1, 2])
        };
        Self {
            offset: launch.global_offset,
            global_size: launch.global_size,
            unit,
            order,
            counts: order.map(|d| launch.global_size[d].div_ceil(unit[d])),
            merges: code.merges_groups,
        }
    }

    pub fn units(&self) -> u64 {
        self.counts.iter().product()
    }

    /// The mean number of work-items in a unit.
    pub fn unit_items(&self) -> f32 {
        self.global_size.iter().product::<u64>() as f32 / self.units() as f32
    }

    pub fn for_each_tile(&self, units: Range<u64>, run: impl FnMut(&Tile)) {
        if self.merges { self.for_each_box(units, run) } else { self.for_each_group(units, run) }
    }

    fn position(&self, unit: u64) -> [u64; 3] {
        let [columns, rows, _] = self.counts;
        [unit % columns, unit / columns % rows, unit / columns / rows]
    }

    fn for_each_group(&self, units: Range<u64>, mut run: impl FnMut(&Tile)) {
        let mut tile =
            Tile { first: [0; 3], size: self.unit, group_id: self.position(units.start) };
        for _ in units {
            let start = [0, 1, 2].map(|d| tile.group_id[d] * self.unit[d]);
            tile.first = [0, 1, 2].map(|d| self.offset[d] + start[d]);
            tile.size = [0, 1, 2].map(|d| self.unit[d].min(self.global_size[d] - start[d]));
            run(&tile);
            for (id, count) in tile.group_id.iter_mut().zip(self.counts) {
                *id += 1;
                if *id < count {
                    break;
                }
                *id = 0;
            }
        }
    }

    /// Covers the run with at most five boxes: part of a row, rows, planes, rows, part of a row.
    fn for_each_box(&self, mut units: Range<u64>, mut run: impl FnMut(&Tile)) {
        let [columns, rows, _] = self.counts;
        while !units.is_empty() {
            let (at, left) = (self.position(units.start), units.end - units.start);
            let extent = if at[0] > 0 || left < columns {
                [left.min(columns - at[0]), 1, 1]
            } else if at[1] > 0 || left < columns * rows {
                [columns, (left / columns).min(rows - at[1]), 1]
            } else {
                [columns, rows, left / (columns * rows)]
            };
            let mut tile = Tile::default();
            for (axis, d) in self.order.into_iter().enumerate() {
                let first = at[axis] * self.unit[d];
                tile.first[d] = self.offset[d] + first;
                tile.size[d] =
                    extent[axis].saturating_mul(self.unit[d]).min(self.global_size[d] - first);
            }
            run(&tile);
            units.start += extent.iter().product::<u64>();
        }
    }
}

/// The first shape that gives every thread enough units.
fn merged_unit(global_size: [u64; 3], order: [usize; 3], width: u64, threads: u32) -> [u64; 3] {
    let [row, rows, planes] = order.map(|d| global_size[d]);
    let enough = |&(length, band): &(u64, u64)| {
        row.div_ceil(length) * rows.div_ceil(band) * planes >= UNITS_PER_THREAD * u64::from(threads)
    };
    let (length, band) =
        [(row, BAND_ROWS), (width, BAND_ROWS)].into_iter().find(enough).unwrap_or((width, 1));
    let mut unit = [1; 3];
    (unit[order[0]], unit[order[1]]) = (length, band);
    unit
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::kernel::describe_launch;
    use cleat_runtime::device::LaunchShape;

    const OFFSET: [u64; 3] = [5, 1 << 40, 7];

    fn tiling(global_size: [u64; 3], local: [u64; 3], merged: Option<(u8, u32)>) -> Tiling {
        let shape = LaunchShape {
            dimensions: 3,
            global_offset: OFFSET,
            global_size,
            local_size: Some(local),
            ..LaunchShape::SINGLE
        };
        let (dimension, width) = merged.unwrap_or((0, 8));
        let code = Code { merges_groups: merged.is_some(), dimension, width, ..Code::default() };
        Tiling::new(&describe_launch(&shape, local), &code, 2)
    }

    fn tiles(tiling: &Tiling, chunk: u64) -> Vec<Tile> {
        let mut tiles = Vec::new();
        for start in (0..tiling.units()).step_by(chunk as usize) {
            tiling
                .for_each_tile(start..tiling.units().min(start + chunk), |tile| tiles.push(*tile));
        }
        tiles
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn tiles_cover_every_item_once(
            groups in [1..12u64, 1..9u64, 1..5u64],
            local in [1..9u64, 1..5u64, 1..3u64],
            merged in prop::option::of((0..3u8, prop::sample::select(&[1, 4, 16][..]))),
            chunk in 1..200u64,
        ) {
            let global = [0, 1, 2].map(|d| groups[d] * local[d]);
            let mut seen = HashSet::new();
            for Tile { first, size, group_id } in tiles(&tiling(global, local, merged), chunk) {
                let first = [0, 1, 2].map(|d| first[d] - OFFSET[d]);
                prop_assert!((0..3).all(|d| size[d] > 0 && first[d] + size[d] <= global[d]));
                match merged {
                    Some((d, width)) => prop_assert_eq!(first[usize::from(d)] % u64::from(width), 0),
                    None => prop_assert_eq!((first, size), ([0, 1, 2].map(|d| group_id[d] * local[d]), local)),
                }
                for i in 0..size.iter().product() {
                    let within = [i % size[0], i / size[0] % size[1], i / size[0] / size[1]];
                    prop_assert!(seen.insert([0, 1, 2].map(|d| first[d] + within[d])));
                }
            }
            prop_assert_eq!(seen.len() as u64, global.iter().product::<u64>());
        }
    }

    #[test]
    fn merged_code_gets_long_rows_whatever_the_local_size() {
        let first = |global, dimension, chunk| {
            tiles(&tiling(global, [1; 3], Some((dimension, 16))), chunk)[0].size
        };
        assert_eq!(first([1920, 1080, 1], 0, 2), [1920, 16, 1]);
        assert_eq!(first([1920, 1080, 1], 1, 1), [8, 1080, 1]);
        assert_eq!(first([1 << 20, 1, 1], 0, 100), [1600, 1, 1]);
        assert_eq!(first([64, 4, 1], 0, 1), [16, 1, 1]);
    }
}
