//! Files in a folder that others may share.

use std::fs::{File, OpenOptions};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use super::retry;

/// Opens a plain file that no other user can have written, since its contents will be run.
pub fn open_own(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = options.read(true).mode(0o600).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    if !metadata.is_file() || metadata.uid() != user || metadata.mode() & 0o022 != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    above_standard_files(file.into()).map(File::from)
}

/// A host that has closed its standard files may later write to their numbers, or replace them.
pub(super) fn above_standard_files(file: OwnedFd) -> io::Result<OwnedFd> {
    if file.as_raw_fd() > libc::STDERR_FILENO {
        return Ok(file);
    }
    // SAFETY: `file` is open, and the copy is a new descriptor that nothing else owns.
    unsafe {
        let copy = retry(|| libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, 3))?;
        Ok(OwnedFd::from_raw_fd(copy))
    }
}

/// Whether a file of this size is within the process's limit. Passing it raises `SIGXFSZ`.
pub fn may_write(bytes: u64) -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) == 0 && bytes <= limit.rlim_cur }
}

/// A lock on one byte of a file, against every other opening of it. It ends with its process.
pub struct ByteLock<'a> {
    file: &'a File,
    position: i64,
}

impl<'a> ByteLock<'a> {
    /// Gives `None` when patience runs out, or the file system has no locks.
    pub fn take(file: &'a File, position: i64, patience: Duration) -> Option<Self> {
        let start = Instant::now();
        loop {
            let Err(error) = set_lock(file, position, libc::F_WRLCK) else {
                return Some(Self { file, position });
            };
            let waited = start.elapsed();
            if error.kind() != io::ErrorKind::WouldBlock || waited > patience {
                return None;
            }
            thread::sleep(
                (waited / 16).clamp(Duration::from_micros(200), Duration::from_millis(20)),
            );
        }
    }
}

impl Drop for ByteLock<'_> {
    // Closing the file would not do: a forked child may hold it open.
    fn drop(&mut self) {
        set_lock(self.file, self.position, libc::F_UNLCK).ok();
    }
}

fn set_lock(file: &File, position: i64, kind: i32) -> io::Result<i32> {
    // SAFETY: `flock` is plain data, and the call only reads it.
    unsafe {
        let lock =
            libc::flock { l_type: kind as i16, l_start: position, l_len: 1, ..mem::zeroed() };
        retry(|| libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock))
    }
}
