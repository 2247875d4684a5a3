//! Starts a process that the host cannot notice.
//!
//! A child of the host would raise `SIGCHLD` and show up in `wait`. A `clone` with no exit signal
//! does neither, but turns into an ordinary child when it calls `exec`. So a short-lived clone
//! starts the process and exits, which leaves the process to `init`. Both share the host's memory
//! until then, so that the cost does not grow with the size of the host.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::{env, io, mem, ptr};

use super::files::above_standard_files;
use super::{Socket, retry};

const STACK_WORDS: usize = 4096;
const SHARED_UNTIL_EXEC: c_int = libc::CLONE_VM | libc::CLONE_VFORK;

/// All that the clones need, made beforehand since they may not allocate.
struct Plan {
    arguments: [*const c_char; 3],
    environment: *const *const c_char,
    socket: c_int,
    inner_stack: *mut c_void,
}

/// Runs `executable argument` in a session of its own, with the returned socket's other end as its
/// three standard files and with every signal blocked.
pub fn spawn_detached(executable: &Path, argument: &CStr) -> io::Result<Socket> {
    let path = CString::new(executable.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string.
    retry(|| unsafe { libc::access(path.as_ptr(), libc::X_OK) })?;
    let (ours, theirs) = UnixStream::pair()?;
    let ours = Socket::new(above_standard_files(ours.into())?)?;
    let theirs = above_standard_files(theirs.into())?;

    let variables = environment();
    let pointers: Vec<_> = variables.iter().map(|v| v.as_ptr()).chain([ptr::null()]).collect();
    let mut stacks = Vec::<u128>::with_capacity(2 * STACK_WORDS);
    let [inner_stack, outer_stack] =
        [1, 2].map(|n| stacks.as_mut_ptr().wrapping_add(n * STACK_WORDS));
    let plan = Plan {
        arguments: [path.as_ptr(), argument.as_ptr(), ptr::null()],
        environment: pointers.as_ptr(),
        socket: theirs.as_raw_fd(),
        inner_stack: inner_stack.cast(),
    };

    // SAFETY: this thread is suspended until the clones have exited or called `exec`, so the plan
    // and the stacks outlive their use. With signals blocked, none of the host's handlers runs there.
    let status = unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let plan = (&raw const plan).cast_mut().cast();
        let start = |flags| retry(|| libc::clone(go_between, outer_stack.cast(), flags, plan));
        // QEMU's user mode knows only clones that end with `SIGCHLD`.
        let clone = start(SHARED_UNTIL_EXEC).or_else(|_| start(SHARED_UNTIL_EXEC | libc::SIGCHLD));
        let mut status = 0;
        if let Ok(id) = clone {
            retry(|| libc::waitpid(id, &mut status, libc::__WALL)).ok();
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        clone.map(|_| status)
    };
    match libc::WEXITSTATUS(status?) {
        0 => Ok(ours),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// What is preloaded into the host, such as a sanitizer or a tracer, has no business in the compiler.
fn environment() -> Vec<CString> {
    env::vars_os()
        .filter(|(name, _)| name != "LD_PRELOAD")
        .filter_map(|(name, value)| {
            CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).ok()
        })
        .collect()
}

extern "C" fn go_between(plan: *mut c_void) -> c_int {
    // SAFETY: `plan` is the live `Plan` of `spawn_detached`, and nothing else uses its inner stack.
    unsafe {
        let stack = (*plan.cast::<Plan>()).inner_stack;
        match libc::clone(execute, stack, SHARED_UNTIL_EXEC | libc::SIGCHLD, plan) {
            -1 => *libc::__errno_location(),
            _ => 0,
        }
    }
}

extern "C" fn execute(plan: *mut c_void) -> c_int {
    // SAFETY: `plan` is the live `Plan` of `spawn_detached`, whose lists end with null. These calls
    // take no lock and allocate nothing.
    unsafe {
        let plan = &*plan.cast::<Plan>();
        libc::setsid();
        for standard_file in 0..3 {
            libc::dup2(plan.socket, standard_file);
        }
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
        libc::execve(plan.arguments[0], plan.arguments.as_ptr(), plan.environment);
    }
    127
}
