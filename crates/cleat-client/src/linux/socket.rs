//! The driver's end of a worker's socket. It raises no `SIGPIPE`, and keeps a deadline however many
//! signals interrupt it.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use super::retry;
use crate::IsCancelled;

const CANCELLING_STEP: Duration = Duration::from_millis(5);

pub struct Socket {
    file: ManuallyDrop<File>,
    identity: (u64, u64),
    deadline: Option<Instant>,
    /// Ends a wait with `ConnectionAborted`.
    pub is_cancelled: Option<IsCancelled>,
}

impl Socket {
    pub(super) fn new(socket: OwnedFd) -> io::Result<Self> {
        let file = File::from(socket);
        Ok(Self {
            identity: identity(&file)?,
            file: ManuallyDrop::new(file),
            deadline: None,
            is_cancelled: None,
        })
    }

    /// False once the host has closed the descriptor, as a daemon closes all that it has. The
    /// number may then belong to one of the host's files.
    pub fn is_ours(&self) -> bool {
        identity(&self.file).is_ok_and(|identity| identity == self.identity)
    }

    /// Sets the time from now after which reading and sending fail.
    pub fn allow(&mut self, time: Duration) {
        self.deadline = Instant::now().checked_add(time);
    }

    pub fn send(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let flags = libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT;
            // SAFETY: the pointer and length are those of a slice.
            let send = |fd| unsafe { libc::send(fd, bytes.as_ptr().cast(), bytes.len(), flags) };
            bytes = &bytes[self.when_ready(libc::POLLOUT, send)?..];
        }
        Ok(())
    }

    fn when_ready(&self, events: i16, mut transfer: impl FnMut(i32) -> isize) -> io::Result<usize> {
        let fd = self.file.as_raw_fd();
        loop {
            match retry(|| transfer(fd)) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result.map(|count| count as usize),
            }
            let left = self.deadline.map_or(Duration::MAX, |deadline| deadline - Instant::now());
            if left.is_zero() {
                return Err(ErrorKind::TimedOut.into());
            }
            let left = match &self.is_cancelled {
                Some(is_cancelled) if is_cancelled() => {
                    return Err(ErrorKind::ConnectionAborted.into());
                }
                Some(_) => left.min(CANCELLING_STEP),
                None => left,
            };
            let milliseconds = left.as_millis().clamp(1, i32::MAX as u128) as i32;
            // SAFETY: there is one entry, as stated. Whatever ends the wait, the loop tries again.
            unsafe { libc::poll(&mut libc::pollfd { fd, events, revents: 0 }, 1, milliseconds) };
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the pointer and length are those of a slice.
        self.when_ready(libc::POLLIN, |fd| unsafe {
            libc::recv(fd, buffer.as_mut_ptr().cast(), buffer.len(), libc::MSG_DONTWAIT)
        })
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) }
        }
    }
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}
