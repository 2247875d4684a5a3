//! Chooses the size of a work-group when the program leaves it open.

/// Larger groups gain little, and kernels that were written for GPUs seldom expect them.
const USUAL_ITEMS: u64 = 256;

const GROUPS_PER_THREAD: u64 = 4;

/// A size that divides `global` and has at most `limit` work-items. Where it can, it fills whole
/// vectors of `width` and leaves several groups for each of the `threads`.
pub fn choose(global: [u64; 3], width: u64, threads: u32, limit: u64) -> [u64; 3] {
    let items: u64 = global.iter().product();
    let share = items / (GROUPS_PER_THREAD * u64::from(threads));
    let target = share.clamp(width, USUAL_ITEMS.max(width)).min(limit);

    let row = global[0];
    let x = largest_divisor(row, width, target)
        .or_else(|| largest_divisor(row, 1, target).filter(|&x| 2 * x > width.min(row)))
        // A row with no handy divisor does better in one long group than in many of one item.
        .or_else(|| (target..=limit.min(row)).find(|&x| row.is_multiple_of(x)))
        .or_else(|| largest_divisor(row, 1, target))
        .unwrap_or(1);
    let y = largest_divisor(global[1], 1, target / x).unwrap_or(1);
    let z = largest_divisor(global[2], 1, target / (x * y)).unwrap_or(1);
    [x, y, z]
}

/// The largest multiple of `step` up to `most` that divides `size`.
fn largest_divisor(size: u64, step: u64, most: u64) -> Option<u64> {
    (1..=most.min(size) / step)
        .rev()
        .map(|n| n * step)
        .find(|&divisor| size.is_multiple_of(divisor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_fill_vectors_and_cores() {
        let chosen = |global| choose(global, 8, 2, 4096);
        assert_eq!(chosen([1 << 20, 1, 1]), [256, 1, 1]);
        assert_eq!(chosen([1_000_000, 1, 1]), [200, 1, 1]);
        assert_eq!(chosen([256, 1, 1]), [32, 1, 1]);
        assert_eq!(chosen([64, 64, 64]), [64, 4, 1]);
        assert_eq!(chosen([3, 1000, 1]), [3, 50, 1]);
        assert_eq!(chosen([1009, 1, 1]), [1009, 1, 1]);
        assert_eq!(chosen([2 * 65537, 1, 1]), [2, 1, 1]);
        assert_eq!(chosen([1, 1, 1]), [1, 1, 1]);
    }

    #[test]
    fn the_size_is_always_valid() {
        for row in 1..600 {
            for (width, limit) in [(1, 1), (8, 3), (16, 64), (64, 4096)] {
                let global = [row, row % 7 + 1, row % 4 + 1];
                let local = choose(global, width, 3, limit);
                assert!((0..3).all(|d| global[d] % local[d] == 0), "{local:?} for {global:?}");
                assert!(local.iter().product::<u64>() <= limit, "{local:?} for {limit}");
            }
        }
    }
}
