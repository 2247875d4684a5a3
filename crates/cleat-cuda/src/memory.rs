//! The GPU's own memory.

use std::collections::BTreeMap;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex};

use cleat_runtime::device::{Allocation, Fault};
use cleat_runtime::object::lock;

use crate::gpu::{Gpu, call};

/// The spare bytes after an allocation, which absorb a kernel's slight overrun.
pub const PADDING: usize = 1024;

/// Freeing waits for every kernel and allocating is slow, so this much is kept for reuse.
const MOST_SPARE_BYTES: usize = 1 << 30;

/// Addresses are kept as numbers, which any thread may hold.
#[derive(Default)]
pub struct Pools {
    /// Unused blocks of the GPU's memory with their sizes, oldest first.
    spare: Mutex<Vec<(usize, usize)>>,
    /// The same for pinned memory.
    pub staging: Mutex<Vec<(usize, usize)>>,
    /// The same for small pieces of shared virtual memory.
    pub shared: Mutex<Vec<(usize, usize)>>,
    /// The start and end of each range that the host has had pinned.
    pub pinned: Mutex<BTreeMap<usize, usize>>,
}

pub fn take_block(pool: &Mutex<Vec<(usize, usize)>>, size: usize) -> Option<usize> {
    let mut pool = lock(pool);
    let found = pool.iter().rposition(|&(_, own)| own == size)?;
    Some(pool.remove(found).0)
}

pub struct Block {
    gpu: Arc<Gpu>,
    start: usize,
    size: usize,
}

impl Block {
    pub fn new(gpu: &Arc<Gpu>, size: usize) -> Result<Self, Fault> {
        // Sizes are rounded to a sixteenth, so that near ones share blocks.
        let padded = size + PADDING;
        let size = padded.next_multiple_of((padded.next_power_of_two() / 32).min(2 << 20));
        let current = gpu.enter()?;
        let allocate = || {
            let mut start = ptr::null_mut();
            // SAFETY: the pointer is writable.
            unsafe { call!(current, cuMemAlloc_v2(&mut start, size)) }.map(|()| start.addr())
        };
        let start = match take_block(&gpu.state.pools.spare, size) {
            Some(start) => start,
            None => with_room(gpu, allocate)?,
        };
        Ok(Self { gpu: gpu.clone(), start, size })
    }

    pub fn start(&self) -> *mut u8 {
        ptr::without_provenance_mut(self.start)
    }
}

impl Allocation for Block {
    fn address(&self) -> NonNull<u8> {
        NonNull::new(self.start()).expect("CUDA gave an address")
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Ok(_current) = self.gpu.enter() {
            lock(&self.gpu.state.pools.spare).push((self.start, self.size));
            trim(&self.gpu, MOST_SPARE_BYTES);
        }
    }
}

/// Tries `allocate` again without the spare blocks, if it fails. The caller has entered the context.
pub fn with_room<T>(gpu: &Gpu, allocate: impl Fn() -> Result<T, Fault>) -> Result<T, Fault> {
    allocate().or_else(|_| {
        trim(gpu, 0);
        allocate()
    })
}

/// Frees the oldest spare blocks, until the rest are few and take at most `bytes`.
fn trim(gpu: &Gpu, bytes: usize) {
    const MOST_BLOCKS: usize = 256;
    let mut spare = lock(&gpu.state.pools.spare);
    let mut total = 0;
    let fits = |&&(_, size): &&(usize, usize)| {
        total += size;
        total <= bytes
    };
    let surplus = spare.len() - spare.iter().rev().take(MOST_BLOCKS).take_while(fits).count();
    let freed: Vec<_> = spare.drain(..surplus).collect();
    drop(spare);
    for (start, _) in freed {
        // SAFETY: the caller has entered the context, and nothing uses the block.
        unsafe { (gpu.api.cuMemFree_v2)(ptr::without_provenance_mut(start)) };
    }
}
