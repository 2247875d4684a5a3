//! What is particular to Linux.

#[cfg(old_glibc)]
mod old_glibc;

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;
use std::{fs, mem, ptr};

/// Undoes what a worker inherits from its host, and tunes it for short bursts of work.
pub fn prepare_worker() {
    // SAFETY: the signal set and the limit are plain data, and no other thread exists yet.
    unsafe {
        let mut none = mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
        // A crash leaves a request to replay, not a core file in the user's folder.
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        // One heap that grows in large steps, and keeps what one job frees for the next.
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_TOP_PAD, 16 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
    }
}

/// Ends the process without running destructors, since another thread may be inside LLVM.
pub fn exit_at_once() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Whether standard input has data, or has ended, within `time`.
pub fn wait_for_input(time: Duration) -> bool {
    poll_input(libc::POLLIN, time)
}

/// Whether the other end of standard input is closed within `time`.
pub fn wait_for_hang_up(time: Duration) -> bool {
    poll_input(0, time)
}

fn poll_input(events: i16, time: Duration) -> bool {
    let mut input = libc::pollfd { fd: libc::STDIN_FILENO, events, revents: 0 };
    // SAFETY: there is one entry, as stated.
    unsafe { libc::poll(&mut input, 1, time.as_millis() as i32) > 0 }
}

pub fn resident_megabytes() -> u64 {
    let sizes = fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages: u64 = sizes.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0);
    // SAFETY: `sysconf` has no preconditions.
    (pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64) >> 20
}

/// Whether no other user can change this file or folder.
pub fn is_private(metadata: &fs::Metadata) -> bool {
    metadata.uid() == user_id() && metadata.mode() & 0o022 == 0
}

/// Whether other users can neither read this file nor pass through this folder.
pub fn is_closed_to_others(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.mode() & 0o005 == 0)
}

/// The bytes that `ulimit -v` allows.
pub fn address_space_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur as usize
}

/// Has the system end this process after `seconds`, whatever its threads are doing. 0 is never.
pub fn end_after(seconds: u32) {
    // SAFETY: the signal set is plain data, and the default action needs no handler.
    unsafe {
        let mut alarm = mem::zeroed();
        libc::sigemptyset(&mut alarm);
        libc::sigaddset(&mut alarm, libc::SIGALRM);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &alarm, ptr::null_mut());
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::alarm(seconds);
    }
}

/// Whether [`end_after`] ended a process.
pub fn ran_out_of_time(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGALRM)
}

/// Makes a closed pipe end the process in silence, as it ends other commands. Rust ignores it.
pub fn end_on_broken_pipe() {
    // SAFETY: the default action needs no handler.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}

pub fn user_id() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

/// Waits for a child that stands in for this process. The terminal's signals reach it by themselves,
/// and those that ask this process to end are passed on.
pub fn attend(mut child: std::process::Child) -> std::io::Result<ExitStatus> {
    use std::sync::atomic::{AtomicI32, Ordering};
    static CHILD: AtomicI32 = AtomicI32::new(0);
    extern "C" fn pass_on(signal: libc::c_int) {
        let child = CHILD.load(Ordering::Relaxed);
        if child != 0 {
            // SAFETY: `kill` may be called in a handler.
            unsafe { libc::kill(child, signal) };
        }
    }
    let handle = |keys: libc::sighandler_t, requests: libc::sighandler_t| {
        for (signal, action) in [
            (libc::SIGINT, keys),
            (libc::SIGQUIT, keys),
            (libc::SIGTERM, requests),
            (libc::SIGHUP, requests),
        ] {
            // SAFETY: the handler only loads an atomic and calls `kill`.
            unsafe { libc::signal(signal, action) };
        }
    };
    CHILD.store(child.id() as i32, Ordering::Relaxed);
    handle(libc::SIG_IGN, pass_on as extern "C" fn(libc::c_int) as libc::sighandler_t);
    let status = child.wait();
    CHILD.store(0, Ordering::Relaxed);
    handle(libc::SIG_DFL, libc::SIG_DFL);
    status
}
