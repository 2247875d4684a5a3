//! Parking and waking threads.

use std::ptr;
use std::sync::atomic::AtomicU32;

pub fn after_fork_in_child(handler: extern "C" fn()) {
    // SAFETY: The C library forgets the handler if this library is unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Sleeps if `word` holds `value`, until [`wake`]. It may also return for no reason.
pub fn sleep_while(word: &AtomicU32, value: u32) {
    futex(word, libc::FUTEX_WAIT, value);
}

/// Wakes up to `count` of the threads that sleep on `word`.
pub fn wake(word: &AtomicU32, count: u32) {
    futex(word, libc::FUTEX_WAKE, count);
}

fn futex(word: &AtomicU32, operation: libc::c_int, value: u32) {
    let (operation, forever) =
        (operation | libc::FUTEX_PRIVATE_FLAG, ptr::null::<libc::timespec>());
    // SAFETY: Waiting and waking only read the word.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, forever) };
}
