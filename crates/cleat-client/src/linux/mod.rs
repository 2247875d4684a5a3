//! What is particular to Linux.

mod files;
mod socket;
mod spawn;

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io, mem};

pub use files::{ByteLock, may_write, open_own};
pub use socket::Socket;
pub use spawn::spawn_detached;

/// The shared object or executable that holds this code, with links resolved.
pub fn own_file() -> PathBuf {
    let address = own_file as *const libc::c_void;
    // SAFETY: `Dl_info` is plain data, and `dladdr` only compares the address.
    let name = unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        let found = libc::dladdr(address, &mut info) != 0;
        (found && !info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))
    };
    // A relative name was meant for the directory that the host was in when it loaded the file.
    let path = name.map(|name| Path::new(OsStr::from_bytes(name.to_bytes())));
    let resolved = path.filter(|path| path.is_absolute()).and_then(|path| path.canonicalize().ok());
    resolved.or_else(|| file_mapped_at(address as usize)).unwrap_or_default()
}

/// Slower than `dladdr`, by far in a host that has many mappings.
fn file_mapped_at(address: usize) -> Option<PathBuf> {
    fs::read("/proc/self/maps").ok()?.split(|&byte| byte == b'\n').find_map(|line| {
        let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let (start, end) = str::from_utf8(fields).ok()?.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|text| usize::from_str_radix(text, 16).ok());
        (start?..end?).contains(&address).then(|| OsStr::from_bytes(path).into())
    })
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

#[cfg(test)]
mod tests {
    #[test]
    fn this_code_is_found_in_the_memory_map() {
        let found = super::file_mapped_at(super::own_file as *const () as usize);
        assert_eq!(found, std::env::current_exe().ok());
        assert_eq!(found, Some(super::own_file()));
    }
}
