//! Memory for buffers and images, and bulk work on it.

use std::alloc::{self, Layout};
use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use cleat_runtime::device::{Allocation, MEMORY_ALIGNMENT};

use crate::linux::{HUGE_PAGE, Mapping};
use crate::pool::Threads;

/// The spare bytes on each side of an allocation, which absorb a kernel's slight overrun.
const PADDING: usize = 1024;

/// Large allocations start at different multiples of this. Otherwise the same element of each
/// would compete for one set of every cache.
const STAGGER: usize = 5 << 10;
const STAGGERED_STARTS: usize = 16;

/// The least that one thread copies or fills, and a multiple of every pattern's size.
const PIECE: usize = 128 << 10;

/// A guess at the nanoseconds that it takes to copy or fill a byte.
const BYTE_COST: f32 = 0.04;

/// Zeroed memory, so that a program that forgets to clear a buffer behaves the same every time.
pub fn allocate(size: usize) -> io::Result<Box<dyn Allocation>> {
    static LARGE_ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
    let padded = size.saturating_add(2 * PADDING);
    if size >= HUGE_PAGE {
        let stagger =
            LARGE_ALLOCATIONS.fetch_add(1, Ordering::Relaxed) % STAGGERED_STARTS * STAGGER;
        let mapping = Mapping::huge(padded.saturating_add(stagger))?;
        return Ok(Box::new(Large { mapping, offset: stagger + PADDING }));
    }
    // Aligned by hand: glibc cannot fit an aligned block into the hole that its like has left.
    let layout = Layout::array::<u8>(padded + MEMORY_ALIGNMENT).map_err(io::Error::other)?;
    // SAFETY: The padding makes the size positive.
    let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) });
    Ok(Box::new(Small { start: start.ok_or(io::ErrorKind::OutOfMemory)?, layout }))
}

struct Large {
    mapping: Mapping,
    offset: usize,
}

impl Allocation for Large {
    fn address(&self) -> NonNull<u8> {
        // SAFETY: The offset is part of the mapping's length.
        unsafe { self.mapping.start().add(self.offset) }
    }
}

struct Small {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: It only hands out its address, and any thread may free it.
unsafe impl Send for Small {}
// SAFETY: As above.
unsafe impl Sync for Small {}

impl Allocation for Small {
    fn address(&self) -> NonNull<u8> {
        // SAFETY: The padding is part of the layout.
        unsafe { self.start.add(self.start.align_offset(MEMORY_ALIGNMENT) + PADDING) }
    }
}

impl Drop for Small {
    fn drop(&mut self) {
        // SAFETY: `allocate` got this pointer for this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}

/// # Safety
/// As for [`cleat_runtime::device::Device::copy`].
pub unsafe fn copy(threads: Threads, from: *const u8, to: *mut u8, len: usize) {
    let (from, to) = (AtomicPtr::new(from.cast_mut()), AtomicPtr::new(to));
    in_pieces(threads, len, |bytes| {
        let (from, to) = (from.load(Ordering::Relaxed), to.load(Ordering::Relaxed));
        // SAFETY: The piece lies within `len`, and no other thread has it.
        unsafe {
            ptr::copy_nonoverlapping(from.add(bytes.start), to.add(bytes.start), bytes.len())
        };
    });
}

/// # Safety
/// As for [`cleat_runtime::device::Device::fill`].
pub unsafe fn fill(threads: Threads, to: *mut u8, len: usize, pattern: &[u8]) {
    let block: [u8; 128] = std::array::from_fn(|i| pattern[i & (pattern.len() - 1)]);
    let one_byte = pattern.iter().all(|&byte| byte == block[0]);
    let to = AtomicPtr::new(to);
    in_pieces(threads, len, |bytes| {
        // SAFETY: The piece lies within `len`, and no other thread has it.
        unsafe {
            let to = to.load(Ordering::Relaxed).add(bytes.start);
            if one_byte {
                return to.write_bytes(block[0], bytes.len());
            }
            let (blocks, tail) = (bytes.len() / block.len(), bytes.len() % block.len());
            (0..blocks).for_each(|i| to.cast::<[u8; 128]>().add(i).write(block));
            ptr::copy_nonoverlapping(block.as_ptr(), to.add(bytes.len() - tail), tail);
        }
    });
}

fn in_pieces(threads: Threads, len: usize, work: impl Fn(Range<usize>) + Sync) {
    if len <= 2 * PIECE {
        return work(0..len);
    }
    // Few and large, because `memcpy` bypasses the caches only for a size that would flood them.
    let piece = len.div_ceil(4 * threads.limit as usize).next_multiple_of(PIECE);
    threads.run(len.div_ceil(piece) as u64, Some(piece as f32 * BYTE_COST), &|chunks| {
        chunks.for_each(|chunk| {
            work(chunk.start as usize * piece..len.min(chunk.end as usize * piece))
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    const THREADS: Threads = Threads { pool: 4, limit: 3 };

    #[test]
    fn allocations_are_aligned_zeroed_and_padded() {
        for size in [1, 1000, HUGE_PAGE - 1, HUGE_PAGE, 3 * HUGE_PAGE + 1] {
            let memory = allocate(size).unwrap();
            assert_eq!(memory.address().addr().get() % MEMORY_ALIGNMENT, 0);
            // SAFETY: The padding belongs to the allocation.
            let all = unsafe {
                std::slice::from_raw_parts(
                    memory.address().as_ptr().sub(PADDING),
                    size + 2 * PADDING,
                )
            };
            assert!(all.iter().all(|&byte| byte == 0));
        }
        assert!(allocate(usize::MAX - 64).is_err());
    }

    #[test]
    fn copies_and_fills_touch_exactly_their_bytes() {
        for len in [0, 16, 144, 2 * PIECE + 16, 31 * PIECE + 48] {
            let source: Vec<u8> = (0..len).map(|i| (i % 251) as u8).collect();
            let mut target = vec![255; len + 2];
            // SAFETY: Both have `len` bytes there.
            unsafe { copy(THREADS, source.as_ptr(), target.as_mut_ptr().add(1), len) };
            assert!(target == [&[255], &source[..], &[255]].concat());

            for pattern in [&[9][..], &[3, 3], &[1, 2, 3, 4], b"sixteen bytes..."] {
                // SAFETY: As above.
                unsafe { fill(THREADS, target.as_mut_ptr().add(1), len, pattern) };
                assert!(
                    target == [vec![255], pattern.repeat(len / pattern.len()), vec![255]].concat()
                );
            }
        }
    }
}
