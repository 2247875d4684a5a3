//! What LLVM's and libstdc++'s archives expect of the C library, and glibc 2.28 lacks.

use std::ffi::c_char;
use std::hash::{BuildHasher, RandomState};

/// 0 is always a safe answer.
#[unsafe(export_name = "__libc_single_threaded")]
static IS_SINGLE_THREADED: c_char = 0;

/// For the names of temporary files.
#[unsafe(no_mangle)]
extern "C" fn arc4random() -> u32 {
    RandomState::new().hash_one(()) as u32
}

/// Only LLVM's own statistics read it, and nothing prints them.
#[unsafe(no_mangle)]
extern "C" fn mallinfo2() -> libc::mallinfo2 {
    // SAFETY: it holds only integers.
    unsafe { std::mem::zeroed() }
}
