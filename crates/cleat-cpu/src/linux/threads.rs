//! Starting, parking and waking threads.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;
use std::{io, ptr, thread};

/// A thread's own faults must still reach the host's crash handler, and blocking them would not.
const FAULTS: [libc::c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];

/// Starts a detached thread that never takes a signal that was meant for the host's threads.
pub fn spawn_without_signals(name: String, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let (mut blocked, mut previous) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` initializes one set and `pthread_sigmask` the other.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for signal in FAULTS {
            libc::sigdelset(blocked.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), previous.as_mut_ptr());
    }
    let started = thread::Builder::new().name(name).spawn(body);
    // SAFETY: `previous` was initialized above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut()) };
    started.map(drop)
}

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
