//! What is particular to Linux.

mod files;
mod socket;
mod spawn;

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, fs, io, mem};

pub use files::{ByteLock, may_write, open_own};
pub use socket::Socket;
pub use spawn::spawn_detached;

/// The shared object or executable that holds this code, with links resolved.
pub fn own_file() -> PathBuf {
    // SAFETY: `Dl_info` is plain data, and `dladdr` only compares the address.
    let name = unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        let found = libc::dladdr(own_file as *const libc::c_void, &mut info) != 0;
        (found && !info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))
    };
    name.and_then(|name| fs::canonicalize(OsStr::from_bytes(name.to_bytes())).ok())
        .or_else(|| env::current_exe().ok())
        .unwrap_or_default()
}

/// The processors that this thread may run on.
pub fn processors() -> usize {
    // SAFETY: the set is plain data of the size that is passed.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        libc::CPU_COUNT(&set) as usize
    }
}

pub fn kill(process_id: u32) {
    // Zero and negative numbers stand for whole groups of processes.
    if let Ok(id @ 2..) = i32::try_from(process_id) {
        // SAFETY: no memory is involved.
        unsafe { libc::kill(id, libc::SIGKILL) };
    }
}

/// Repeats a system call that a signal interrupted.
fn retry<T: Copy + Default + PartialOrd>(mut call: impl FnMut() -> T) -> io::Result<T> {
    loop {
        let result = call();
        if result >= T::default() {
            return Ok(result);
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}
