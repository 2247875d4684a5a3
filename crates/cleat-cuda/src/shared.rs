//! Coarse-grained shared virtual memory: the GPU's memory and the host's, at one address.
//!
//! CUDA reserves a range of addresses on both sides, but only fills the GPU's. The host's own pages
//! go in its side. CUDA takes every such address for the GPU's, so it never copies from the host's.

use std::collections::BTreeMap;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex};

use cleat_runtime::device::{Allocation, Fault};
use cleat_runtime::object::lock;

use crate::api::{Access, Backing};
use crate::gpu::{Gpu, call};
use crate::host::host_is_full;
use crate::linux::{self, HUGE_PAGE};
use crate::memory::{PADDING, take_block, with_room};

/// CUDA maps whole huge pages, so allocations up to this size share them.
const MOST_POOLED_BYTES: usize = 256 << 10;

/// The start and end of each [`Region`], of any GPU's.
static REGIONS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

pub fn holds(address: *const u8) -> bool {
    let address = address.addr();
    lock(&REGIONS).range(..=address).next_back().is_some_and(|(_, &end)| address < end)
}

struct Region {
    gpu: Arc<Gpu>,
    start: usize,
    size: usize,
}

impl Region {
    fn new(gpu: &Arc<Gpu>, size: usize) -> Result<Self, Fault> {
        let (current, backing) = (gpu.enter()?, Backing::on(gpu.device));
        let (mut unit, mut start) = (0, ptr::null_mut());
        // SAFETY: the pointer is writable.
        unsafe { call!(current, cuMemGetAllocationGranularity(&mut unit, &backing, 0)) }?;
        let size = size.next_multiple_of(unit);
        // SAFETY: as above.
        unsafe { call!(current, cuMemAddressReserve(&mut start, size, 0, 0, 0)) }?;
        let region = Self { gpu: gpu.clone(), start: start.expose_provenance(), size };
        let memory = with_room(gpu, || {
            let mut memory = 0;
            // SAFETY: as above.
            unsafe { call!(current, cuMemCreate(&mut memory, size, &backing, 0)) }.map(|()| memory)
        })?;
        // SAFETY: the range is new on both sides. The mapping keeps the released memory alive.
        unsafe {
            let mapped = call!(current, cuMemMap(start, size, 0, memory, 0));
            mapped.and(call!(current, cuMemRelease(memory)))?;
            call!(current, cuMemSetAccess(start, size, &Access::read_write(gpu.device), 1))?;
            linux::replace_pages(start, size, true).map_err(host_is_full)?;
        }
        lock(&REGIONS).insert(region.start, region.start + size);
        Ok(region)
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        let start = ptr::with_exposed_provenance_mut(self.start);
        // SAFETY: nothing uses the range any more.
        _ = unsafe { linux::replace_pages(start, self.size, false) };
        if let Ok(current) = self.gpu.enter() {
            lock(&REGIONS).remove(&self.start);
            // SAFETY: as above.
            unsafe {
                _ = call!(current, cuMemUnmap(start, self.size));
                _ = call!(current, cuMemAddressFree(start, self.size));
            }
        }
    }
}

/// Part of a region that is never freed.
struct Piece {
    gpu: Arc<Gpu>,
    start: usize,
    size: usize,
}

impl Piece {
    fn new(gpu: &Arc<Gpu>, size: usize) -> Result<Self, Fault> {
        let (pool, size) = (&gpu.state.pools.shared, size.next_power_of_two());
        let start = match take_block(pool, size) {
            Some(start) => start,
            None => {
                let region = std::mem::ManuallyDrop::new(Region::new(gpu, HUGE_PAGE)?);
                let others = (region.start..region.start + region.size).step_by(size).skip(1);
                lock(pool).extend(others.map(|start| (start, size)));
                region.start
            }
        };
        // SAFETY: the piece is this one's alone.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(start).write_bytes(0, size) };
        Ok(Self { gpu: gpu.clone(), start, size })
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        lock(&self.gpu.state.pools.shared).push((self.start, self.size));
    }
}

/// Either side of one allocation. The host's starts as zeros.
#[derive(Clone)]
pub struct Twin {
    start: usize,
    _owner: Arc<dyn Send + Sync>,
}

impl Twin {
    pub fn new(gpu: &Arc<Gpu>, size: usize) -> Result<Self, Fault> {
        let size = size + PADDING;
        if size <= MOST_POOLED_BYTES {
            Piece::new(gpu, size).map(|piece| Self { start: piece.start, _owner: Arc::new(piece) })
        } else {
            Region::new(gpu, size).map(|all| Self { start: all.start, _owner: Arc::new(all) })
        }
    }
}

impl Allocation for Twin {
    fn address(&self) -> NonNull<u8> {
        NonNull::new(ptr::with_exposed_provenance_mut(self.start)).expect("CUDA gave an address")
    }
}
