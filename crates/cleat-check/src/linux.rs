//! What is particular to Linux: large tables that cost only as much as is touched.

use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU8, AtomicU64};

/// Below this, clearing a table costs less than mapping one.
const LEAST_MAPPED_WORDS: usize = 32 << 10;

/// Words that start as zero.
pub enum Zeroed {
    Small(Box<[AtomicU64]>),
    Mapped(Pages),
}

impl Zeroed {
    pub fn new(words: usize) -> Option<Self> {
        if words < LEAST_MAPPED_WORDS {
            // SAFETY: Zero is a value of an atomic integer, which is laid out as the plain one.
            let atomics =
                unsafe { Box::from_raw(Box::into_raw(vec![0u64; words].into_boxed_slice()) as _) };
            return Some(Self::Small(atomics));
        }
        Pages::new(words.checked_mul(size_of::<AtomicU64>())?).map(Self::Mapped)
    }

    pub fn words(&self) -> &[AtomicU64] {
        match self {
            Self::Small(words) => words,
            // SAFETY: Any bytes are a value of an atomic integer, and these are only used as such.
            Self::Mapped(pages) => unsafe { pages.bytes().align_to().1 },
        }
    }
}

/// Zeros that take no memory until they are touched.
pub struct Pages {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: The mapping is owned, and is shared only as atomics.
unsafe impl Send for Pages {}
// SAFETY: As above.
unsafe impl Sync for Pages {}

impl Pages {
    fn new(len: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: The mapping is new, and the advice changes no contents.
        let start = unsafe {
            let start = libc::mmap(ptr::null_mut(), len, access, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return None;
            }
            libc::madvise(start, len, libc::MADV_HUGEPAGE);
            start
        };
        Some(Self { start: NonNull::new(start.cast())?, len })
    }

    /// Holds `byte` from `first` on.
    pub fn filled(len: usize, first: usize, byte: u8) -> Option<Self> {
        let pages = Self::new(len)?;
        // SAFETY: The mapping has `len` bytes, and nothing else knows of it yet.
        unsafe { std::slice::from_raw_parts_mut(pages.start.as_ptr(), len)[first..].fill(byte) };
        Some(pages)
    }

    pub fn bytes(&self) -> &[AtomicU8] {
        // SAFETY: The mapping has this many bytes, and lasts as long as `self`.
        unsafe { std::slice::from_raw_parts(self.start.cast().as_ptr(), self.len) }
    }

    /// Gives the memory back. The addresses stay valid, and hold zeros.
    pub fn clear(&self) {
        // SAFETY: The mapping is this value's own, and any of its bytes may change at any time.
        unsafe { libc::madvise(self.start.as_ptr().cast(), self.len, libc::MADV_DONTNEED) };
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: The mapping is this value's own.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.len) };
    }
}
