//! Memory in which a stray access shows.

use std::{io, ptr, slice};

/// A multiple of every page size.
const PAGE: usize = 64 << 10;

/// How much cannot be touched on each side.
const FENCE: usize = 16 * PAGE;

const CANARY: u8 = 0xa5;

/// Bytes that have unmapped pages right at one end, and canaries at the other.
pub struct Fenced {
    mapping: *mut u8,
    /// Between the fences.
    room: usize,
    start: usize,
    len: usize,
}

impl Fenced {
    pub fn new(data: &[u8], touches_end: bool) -> io::Result<Fenced> {
        let (len, flags) = (data.len(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let room = (len + 1024).next_multiple_of(PAGE);
        // SAFETY: A new mapping, at an address of the system's choice.
        let mapping = unsafe { libc::mmap(ptr::null_mut(), room + 2 * FENCE, 0, flags, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start = if touches_end { room - len } else { 0 };
        let mut fenced = Fenced { mapping: mapping.cast(), room, start, len };
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: The range lies in the mapping.
        if unsafe { libc::mprotect(mapping.byte_add(FENCE), room, access) } != 0 {
            return Err(io::Error::last_os_error());
        }
        fenced.room().fill(CANARY);
        fenced.bytes().copy_from_slice(data);
        Ok(fenced)
    }

    fn room(&mut self) -> &mut [u8] {
        // SAFETY: `new` made this part of the mapping readable and writable.
        unsafe { slice::from_raw_parts_mut(self.mapping.add(FENCE), self.room) }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        let range = self.start..self.start + self.len;
        &mut self.room()[range]
    }

    pub fn has_its_canaries(&mut self) -> bool {
        let (start, end) = (self.start, self.start + self.len);
        let room = self.room();
        room[..start].iter().chain(&room[end..]).fold(0, |all, byte| all | (byte ^ CANARY)) == 0
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: The mapping is this value's own.
        unsafe { libc::munmap(self.mapping.cast(), self.room + 2 * FENCE) };
    }
}

/// Ends this process with `SIGALRM`, unless it calls again in time. 0 is no limit.
pub fn limit_time(seconds: u32) {
    // SAFETY: It takes no pointer.
    unsafe { libc::alarm(seconds) };
}
