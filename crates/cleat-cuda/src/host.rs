//! The host's memory: what stands for the GPU's buffers there, and what the GPU can reach.

use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cleat_runtime::device::{Allocation, Fault};
use cleat_runtime::object::lock;

use crate::api::HOST_PORTABLE_AND_MAPPED;
use crate::gpu::{Gpu, call};
use crate::linux::{self, AddressRange, HUGE_PAGE};
use crate::memory::{PADDING, take_block};
use crate::shared;

/// The host's copy of a large buffer. Most never need one, and the GPU may have more memory.
pub struct Reserved {
    range: AddressRange,
    is_committed: AtomicBool,
}

impl Reserved {
    pub fn new(size: usize) -> Result<Self, Fault> {
        let range = AddressRange::new(size + HUGE_PAGE + 2 * PADDING).map_err(host_is_full)?;
        Ok(Self { range, is_committed: false.into() })
    }
}

impl Allocation for Reserved {
    fn address(&self) -> NonNull<u8> {
        let start = self.range.start();
        let aligned = start.map_addr(|address| (address + PADDING).next_multiple_of(HUGE_PAGE));
        NonNull::new(aligned).expect("the system gave an address")
    }

    fn commit(&self) -> Result<(), Fault> {
        if !self.is_committed.load(Ordering::Acquire) {
            self.range.commit().map_err(host_is_full)?;
            self.is_committed.store(true, Ordering::Release);
        }
        Ok(())
    }
}

pub fn host_is_full(error: std::io::Error) -> Fault {
    Fault::OutOfMemory(format!("the host has no room for its copy of a buffer: {error}"))
}

/// Zeroed memory that the kernels of every GPU reach over the bus, at the host's address for it.
pub struct Reachable {
    gpu: Arc<Gpu>,
    start: usize,
}

impl Reachable {
    pub fn new(gpu: &Arc<Gpu>, size: usize) -> Result<Self, Fault> {
        let (current, mut start, size) = (gpu.enter()?, ptr::null_mut(), size + PADDING);
        // SAFETY: the pointer is writable, and then so is the memory.
        unsafe {
            call!(current, cuMemHostAlloc(&mut start, size, HOST_PORTABLE_AND_MAPPED))?;
            gpu.host.fill(start, size, &[0]);
        }
        lock(&gpu.state.pools.pinned).insert(start.addr(), start.addr() + size);
        Ok(Self { gpu: gpu.clone(), start: start.expose_provenance() })
    }
}

impl Allocation for Reachable {
    fn address(&self) -> NonNull<u8> {
        NonNull::new(ptr::with_exposed_provenance_mut(self.start)).expect("CUDA gave an address")
    }
}

impl Drop for Reachable {
    fn drop(&mut self) {
        if let Ok(current) = self.gpu.enter() {
            lock(&self.gpu.state.pools.pinned).remove(&self.start);
            // SAFETY: CUDA allocated it, and nothing uses it any more.
            _ = unsafe { call!(current, cuMemFreeHost(self.address().as_ptr())) };
        }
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
        if shared::holds(start) {
            return Err(Fault::OutOfResources("CUDA takes this range for the GPU's".into()));
        }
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
