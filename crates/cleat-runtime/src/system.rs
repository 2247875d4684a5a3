//! What is particular to Linux: the clock, signal masks and `fork`.

use std::mem::MaybeUninit;
use std::{io, ptr, thread};

/// The monotonic clock, which the host and the device share.
pub fn nanoseconds() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

const FAULTS: [libc::c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];

/// Starts a thread that takes none of the signals sent to the host process.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // The host's callbacks and native kernels may run here, and expect the stack of a main thread.
    const STACK_BYTES: usize = 8 << 20;
    let builder = thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
    without_signals(|| builder.spawn(body)).map(drop)
}

/// Runs `work` with signals blocked, which the threads that it starts inherit.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    let mut blocked = MaybeUninit::uninit();
    let mut before = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initializes `blocked`, and `before` is writable.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        // Blocking a fault would kill the process without running the host's crash handler.
        for fault in FAULTS {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), before.as_mut_ptr());
    }
    let result = work();
    // SAFETY: the call above initialized `before`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    result
}

/// Has the thread that calls `fork` run `before`, then `parent` or `child`.
pub fn around_fork(before: extern "C" fn(), parent: extern "C" fn(), child: extern "C" fn()) {
    // SAFETY: the handlers are safe functions, and the driver is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(parent), Some(child)) };
}
