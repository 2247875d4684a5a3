//! Zeroed memory straight from the system.

use std::io;
use std::ptr::{self, NonNull};

pub const HUGE_PAGE: usize = 2 << 20;

/// A multiple of every page size.
const GUARD_BYTES: usize = 1 << 20;

/// Writable memory between two inaccessible guards.
pub struct Mapping {
    reserved: *mut libc::c_void,
    reserved_len: usize,
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: A mapping only hands out its address, and any thread may unmap it.
unsafe impl Send for Mapping {}
// SAFETY: As above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn new(len: usize) -> io::Result<Self> {
        Self::aligned(len, 1)
    }

    /// Uses huge pages where the system has them, which saves page faults and TLB misses.
    pub fn huge(len: usize) -> io::Result<Self> {
        let mapping = Self::aligned(len, HUGE_PAGE)?;
        // SAFETY: The range is this mapping's. The advice changes no contents and may be refused.
        unsafe { libc::madvise(mapping.start.as_ptr().cast(), len, libc::MADV_HUGEPAGE) };
        Ok(mapping)
    }

    fn aligned(len: usize, alignment: usize) -> io::Result<Self> {
        let reserved_len = len.saturating_add(2 * GUARD_BYTES + alignment);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: A new mapping at an address of the system's choice disturbs nothing.
        let reserved =
            unsafe { libc::mmap(ptr::null_mut(), reserved_len, libc::PROT_NONE, flags, -1, 0) };
        if reserved == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start =
            reserved.map_addr(|address| (address + GUARD_BYTES).next_multiple_of(alignment));
        let start = NonNull::new(start.cast()).expect("an address past the guard is not null");
        let mapping = Self { reserved, reserved_len, start, len };
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: The range lies inside the reservation.
        if unsafe { libc::mprotect(start.as_ptr().cast(), len, access) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(mapping)
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: This is the range that `mmap` gave, and it is unmapped only here.
        unsafe { libc::munmap(self.reserved, self.reserved_len) };
    }
}
