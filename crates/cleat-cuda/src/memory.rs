//! The GPU's memory, and the host's memory that it can reach.

use std::collections::BTreeMap;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex};

use cleat_runtime::device::{Allocation, Fault};
use cleat_runtime::object::lock;

use crate::gpu::{Gpu, call};
use crate::linux;

/// The spare bytes after an allocation, which absorb a kernel's slight overrun.
const PADDING: usize = 1024;

/// Freeing waits for every kernel and allocating is slow, so this much is kept for reuse.
const MOST_SPARE_BYTES: usize = 1 << 30;

/// Addresses are kept as numbers, which any thread may hold.
#[derive(Default)]
pub struct Pools {
    /// Unused blocks of the GPU's memory with their sizes, oldest first.
    spare: Mutex<Vec<(usize, usize)>>,
    /// The same for pinned memory.
    staging: Mutex<Vec<(usize, usize)>>,
    /// The start and end of each range that the host has had pinned.
    pinned: Mutex<BTreeMap<usize, usize>>,
}

fn take_block(pool: &Mutex<Vec<(usize, usize)>>, size: usize) -> Option<usize> {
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
            None => allocate().or_else(|_| {
                trim(gpu, 0);
                allocate()
            })?,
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

/// Pinned memory that one transfer passes through. It goes back to a pool, and is never freed.
pub struct Staging<'g> {
    gpu: &'g Gpu,
    start: usize,
    size: usize,
}

impl<'g> Staging<'g> {
    pub fn new(gpu: &'g Gpu, size: usize) -> Result<Self, Fault> {
        let start = match take_block(&gpu.state.pools.staging, size) {
            Some(start) => start,
            None => {
                let (current, mut start) = (gpu.enter()?, ptr::null_mut());
                // SAFETY: the pointer is writable.
                unsafe { call!(current, cuMemHostAlloc(&mut start, size, 0)) }?;
                start.expose_provenance()
            }
        };
        Ok(Self { gpu, start, size })
    }

    pub fn at(&self, offset: usize) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.start + offset)
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        lock(&self.gpu.state.pools.staging).push((self.start, self.size));
    }
}

/// Keeps pages of the host's pinned.
pub struct Pin {
    gpu: Arc<Gpu>,
    start: usize,
}

impl Pin {
    /// # Safety
    /// As for [`cleat_runtime::discrete::Discrete::pin`].
    pub unsafe fn new(gpu: &Arc<Gpu>, start: *mut u8, len: usize) -> Result<Self, Fault> {
        let (current, page) = (gpu.enter()?, linux::page_bytes());
        let end = (start.addr() + len).next_multiple_of(page);
        let start = start.map_addr(|address| address - address % page);
        // SAFETY: the caller vouches for the pages.
        unsafe { call!(current, cuMemHostRegister_v2(start, end - start.addr(), 0)) }?;
        lock(&gpu.state.pools.pinned).insert(start.addr(), end);
        Ok(Self { gpu: gpu.clone(), start: start.expose_provenance() })
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if let Ok(current) = self.gpu.enter() {
            lock(&self.gpu.state.pools.pinned).remove(&self.start);
            let start = ptr::with_exposed_provenance_mut(self.start);
            // SAFETY: this is where the range was registered.
            _ = unsafe { call!(current, cuMemHostUnregister(start)) };
        }
    }
}

pub fn is_pinned(gpu: &Gpu, start: *const u8, len: usize) -> bool {
    let pinned = lock(&gpu.state.pools.pinned);
    pinned.range(..=start.addr()).next_back().is_some_and(|(_, &end)| start.addr() + len <= end)
}
