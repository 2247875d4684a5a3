//! What is particular to Linux: large tables that cost only as much as is touched.

use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU64;

/// Below this, clearing a table costs less than mapping one.
const LEAST_MAPPED_WORDS: usize = 32 << 10;

/// Words that start as zero.
pub enum Zeroed {
    Small(Box<[AtomicU64]>),
    Mapped(NonNull<AtomicU64>, usize),
}

// SAFETY: The mapping is owned, and holds only atomics.
unsafe impl Send for Zeroed {}
// SAFETY: As above.
unsafe impl Sync for Zeroed {}

impl Zeroed {
    pub fn new(words: usize) -> Option<Self> {
        if words < LEAST_MAPPED_WORDS {
            // SAFETY: Zero is a value of an atomic integer, which is laid out as the plain one.
            let atomics =
                unsafe { Box::from_raw(Box::into_raw(vec![0u64; words].into_boxed_slice()) as _) };
            return Some(Self::Small(atomics));
        }
        let bytes = words.checked_mul(size_of::<AtomicU64>())?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: The mapping is new, and the advice changes no contents.
        let start = unsafe {
            let start = libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return None;
            }
            libc::madvise(start, bytes, libc::MADV_HUGEPAGE);
            start
        };
        Some(Self::Mapped(NonNull::new(start.cast())?, words))
    }

    pub fn words(&self) -> &[AtomicU64] {
        match self {
            Self::Small(words) => words,
            // SAFETY: The mapping has this many words, and lasts as long as `self`.
            Self::Mapped(start, words) => unsafe {
                std::slice::from_raw_parts(start.as_ptr(), *words)
            },
        }
    }
}

impl Drop for Zeroed {
    fn drop(&mut self) {
        if let Self::Mapped(start, words) = *self {
            // SAFETY: The mapping is this value's own.
            unsafe { libc::munmap(start.as_ptr().cast(), words * size_of::<AtomicU64>()) };
        }
    }
}
