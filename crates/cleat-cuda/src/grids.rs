//! Cuts a range into grids of blocks that the hardware takes.

use cleat_abi::gpu::{Grid, MERGED_BLOCK, SUB_GROUP};
use cleat_runtime::device::LaunchShape;

pub const WARP: u64 = SUB_GROUP as u64;

#[derive(Clone, Copy)]
pub struct Limits {
    pub block: [u64; 3],
    pub grid: [u64; 3],
    pub multiprocessors: u64,
    /// The threads that the whole GPU holds at once.
    pub resident_threads: u64,
    pub shared_bytes: u64,
    /// The distance between the rows of a copy.
    pub pitch: usize,
}

/// One launch of CUDA's.
#[derive(Debug)]
pub struct Piece {
    pub grid: Grid,
    pub blocks: [u64; 3],
}

impl Piece {
    /// Whether its groups lie at an edge, and are smaller than the others.
    pub fn is_partial(&self) -> bool {
        self.grid.local_size != self.grid.enqueued_local_size
    }
}

/// The threads in a block: fewer than usual where the range would leave multiprocessors idle.
fn wanted_threads(shape: &LaunchShape, limits: &Limits) -> u64 {
    let share = shape.global_size.iter().product::<u64>() / (2 * limits.multiprocessors);
    1 << share.clamp(WARP, MERGED_BLOCK).ilog2()
}

/// The size of a group, for a program that leaves it open.
pub fn choose_group(shape: &LaunchShape, limits: &Limits) -> [u64; 3] {
    let mut room = wanted_threads(shape, limits).max(2 * WARP);
    [0, 1, 2].map(|d| {
        let divisors =
            (1..=room.min(limits.block[d])).filter(|&n| shape.global_size[d].is_multiple_of(n));
        let size = divisors.max_by_key(|&n| (n.is_multiple_of(WARP), n)).unwrap_or(1);
        room /= size;
        size
    })
}

/// The shape of a block, for code that merges groups. A program's own choice says which work-items
/// lie near each other in memory, so it is kept if it fills warps.
pub fn choose_block(shape: &LaunchShape, limits: &Limits) -> [u64; 3] {
    let threads = |size: &[u64; 3]| size.iter().product::<u64>();
    let fills_warps =
        |size: &[u64; 3]| threads(size) >= 2 * WARP && threads(size).is_multiple_of(WARP);
    if let Some(mut size) = shape.local_size.filter(fills_warps) {
        while threads(&size) > MERGED_BLOCK {
            let d = (1..3).rev().find(|&d| size[d] > 1 && size[0] <= WARP).unwrap_or(0);
            size[d] = size[d].div_ceil(2);
        }
        return [0, 1, 2].map(|d| size[d].min(shape.global_size[d]));
    }
    let (mut size, wanted) = ([1; 3], wanted_threads(shape, limits));
    for (d, most) in [(0, 2 * WARP), (1, wanted), (2, limits.block[2]), (0, wanted)] {
        while size[d] < shape.global_size[d].min(most) && threads(&size) < wanted {
            size[d] *= 2;
        }
    }
    size
}

/// Part of one dimension: its first block's position, its blocks, and their threads.
#[derive(Clone, Copy)]
struct Stretch {
    first: u64,
    blocks: u64,
    threads: u64,
}

/// The launches for a range in blocks of `size`, each of which covers `span` work-items. With
/// `is_exact`, no block reaches past the range: those at its edges shrink.
pub fn cut(
    shape: &LaunchShape,
    [size, span]: [[u64; 3]; 2],
    is_exact: bool,
    limits: &Limits,
) -> impl Iterator<Item = Piece> + use<> {
    let (global, most) = (shape.global_size, limits.grid);
    let stretches = move |d: usize| {
        let rest = if is_exact { global[d] % span[d] } else { 0 };
        let full = (global[d] - rest).div_ceil(span[d]);
        let whole = (0..full).step_by(most[d] as usize).map(move |first| Stretch {
            first,
            blocks: most[d].min(full - first),
            threads: size[d],
        });
        whole.chain((rest > 0).then_some(Stretch { first: full, blocks: 1, threads: rest }))
    };
    let common = Grid {
        global_offset: shape.global_offset,
        global_size: global,
        enqueued_local_size: size,
        group_count: [0, 1, 2].map(|d| global[d].div_ceil(size[d])),
        dimensions: shape.dimensions.into(),
        ..Grid::default()
    };
    let rows = stretches(2).flat_map(move |z| stretches(1).map(move |y| (y, z)));
    rows.flat_map(move |(y, z)| stretches(0).map(move |x| [x, y, z])).map(move |parts| Piece {
        grid: Grid {
            first_item: [0, 1, 2].map(|d| common.global_offset[d] + parts[d].first * span[d]),
            first_group: parts.map(|part| part.first),
            local_size: parts.map(|part| part.threads),
            ..common
        },
        blocks: parts.map(|part| part.blocks),
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    const LIMITS: Limits = Limits {
        block: [1024, 1024, 64],
        grid: [3, 2, 2],
        multiprocessors: 4,
        resident_threads: 8192,
        shared_bytes: 0,
        pitch: 0,
    };

    fn shape(global_size: [u64; 3], local_size: Option<[u64; 3]>) -> LaunchShape {
        let global_offset = [5, 0, 9];
        LaunchShape { dimensions: 3, global_offset, global_size, local_size, ..LaunchShape::SINGLE }
    }

    #[test]
    fn exact_pieces_hold_each_work_item_once_within_the_limits() {
        let (shape, size) = (shape([23, 10, 3], None), [4, 3, 1]);
        let mut seen = HashSet::new();
        for Piece { grid, blocks } in cut(&shape, [size; 2], true, &LIMITS) {
            assert!((0..3).all(|d| blocks[d] <= LIMITS.grid[d]));
            let ids =
                |d: usize| grid.first_item[d]..grid.first_item[d] + blocks[d] * grid.local_size[d];
            for (d, size) in size.into_iter().enumerate() {
                assert_eq!(grid.first_item[d], shape.global_offset[d] + grid.first_group[d] * size);
                assert!(ids(d).end <= shape.global_offset[d] + shape.global_size[d]);
            }
            for id in ids(0).flat_map(|x| ids(1).flat_map(move |y| ids(2).map(move |z| [x, y, z])))
            {
                assert!(seen.insert(id), "{id:?}");
            }
        }
        assert_eq!(seen.len(), 23 * 10 * 3);
    }

    #[test]
    fn chosen_sizes_suit_the_hardware() {
        assert_eq!(choose_group(&shape([960, 7, 1], None), &LIMITS), [192, 1, 1]);
        assert_eq!(choose_group(&shape([1, 1, 4096], None), &LIMITS), [1, 1, 64]);
        assert_eq!(choose_block(&shape([4099, 1, 1], Some([1; 3])), &LIMITS), [256, 1, 1]);
        assert_eq!(choose_block(&shape([640, 480, 1], None), &LIMITS), [64, 4, 1]);
        assert_eq!(choose_block(&shape([64, 64, 1], Some([32, 32, 1])), &LIMITS), [32, 8, 1]);
        assert_eq!(choose_block(&shape([1; 3], None), &LIMITS), [1; 3]);
    }
}
