//! Copies and fills.
//!
//! The GPU reaches only pinned memory. Other memory passes through a ring of pinned chunks, which the
//! host's cores fill or empty while the GPU moves their neighbours.

use cleat_runtime::device::Fault;
use cleat_runtime::discrete::{Route, Rows, Transfer, Urgency};

use crate::api::{Copy3d, CopyEnd};
use crate::gpu::call;
use crate::host::{Staging, is_pinned};
use crate::shared;
use crate::stream::{Giving, Stream};

/// CUDA takes an upload of this size along with the command, and so does not wait.
const SMALL: usize = 64 << 10;
const RING: usize = 4;
const CHUNKS: [usize; 2] = [256 << 10, 4 << 20];

impl Stream {
    /// Whether CUDA can start the transfer as it is.
    pub fn is_direct(&self, transfer: &Transfer) -> bool {
        let &Transfer { route, from, to, size: [width, rows] } = transfer;
        let reaches =
            |host: Rows| is_pinned(&self.gpu, host.start, (rows - 1) * host.pitch + width);
        match route {
            Route::Within => true,
            Route::Upload => {
                (rows == 1 && width <= SMALL && !shared::holds(from.start)) || reaches(from)
            }
            Route::Download => reaches(to),
        }
    }

    /// # Safety
    /// As for [`cleat_runtime::discrete::Stream::copy`].
    pub unsafe fn transfer(&self, transfer: &Transfer) -> Result<(), Fault> {
        let &Transfer { route, from, to, size: [len, rows] } = transfer;
        // SAFETY: the contracts are the same.
        unsafe {
            match route {
                _ if self.is_direct(transfer) => self.start(transfer),
                Route::Upload if rows == 1 => self.upload(from.start, to.start, len),
                Route::Download if rows == 1 => self.download(from.start, to.start, len),
                _ if shared::holds(if route == Route::Upload { from.start } else { to.start }) => {
                    each_row(transfer).try_for_each(|(from, to)| {
                        self.transfer(&Transfer::run(route, from, to, len))
                    })
                }
                // CUDA stages the rows itself, and would spin until the stream is free.
                _ => self.drain().and_then(|()| self.start(transfer)),
            }
        }
    }

    /// # Safety
    /// As for [`Self::transfer`].
    unsafe fn start(&self, transfer: &Transfer) -> Result<(), Fault> {
        let &Transfer { route, from, to, size: [width, rows] } = transfer;
        let Giving { current, raw, .. } = &self.give()?;
        if rows > 1 && from.pitch.max(to.pitch) <= self.gpu.limits.pitch {
            let copy = Copy3d {
                from: CopyEnd::new(route == Route::Upload, from.start, from.pitch, rows),
                to: CopyEnd::new(route == Route::Download, to.start, to.pitch, rows),
                size: [width, rows, 1],
            };
            // SAFETY: the caller vouches for both ends.
            return unsafe { call!(current, cuMemcpy3DAsync_v2(&copy, *raw)) };
        }
        each_row(transfer).try_for_each(|(from, to)| {
            // SAFETY: as above.
            unsafe {
                match route {
                    Route::Upload => call!(current, cuMemcpyHtoDAsync_v2(to, from, width, *raw)),
                    Route::Download => call!(current, cuMemcpyDtoHAsync_v2(to, from, width, *raw)),
                    Route::Within => call!(current, cuMemcpyDtoDAsync_v2(to, from, width, *raw)),
                }
            }
        })
    }

    /// The ring for a transfer of `len` bytes, and the size of its chunks.
    fn ring(&self, len: usize) -> Result<(Staging<'_>, usize), Fault> {
        let most = if len <= RING * CHUNKS[0] { CHUNKS[0] } else { CHUNKS[1] };
        let chunk = (len / (2 * RING)).next_power_of_two().clamp(CHUNKS[0], most);
        Ok((Staging::new(&self.gpu, RING * most)?, chunk))
    }

    /// # Safety
    /// As for [`Self::transfer`].
    unsafe fn upload(&self, from: *const u8, to: *mut u8, len: usize) -> Result<(), Fault> {
        // An earlier command may still be writing the source, if the host has it mapped.
        self.drain()?;
        let ((ring, chunk), mut freed_at) = (self.ring(len)?, [0; RING]);
        for (index, start) in (0..len).step_by(chunk).enumerate() {
            let (slot, len) = (ring.at(index % RING * chunk), chunk.min(len - start));
            self.wait(freed_at[index % RING], Urgency::Prompt)?;
            // SAFETY: the GPU has left the slot, and the ring outlives the last wait.
            unsafe {
                self.gpu.host.copy(from.add(start), slot, len);
                self.start(&Transfer::run(Route::Upload, slot, to.wrapping_add(start), len))?;
            }
            freed_at[index % RING] = self.checkpoint()?;
        }
        self.drain()
    }

    /// # Safety
    /// As for [`Self::transfer`].
    unsafe fn download(&self, from: *const u8, to: *mut u8, len: usize) -> Result<(), Fault> {
        let ((ring, chunk), mut filled_at) = (self.ring(len)?, [None; RING]);
        let chunks = len.div_ceil(chunk);
        let piece = |index: usize| {
            (ring.at(index % RING * chunk), index * chunk, chunk.min(len - index * chunk))
        };
        for step in 0..chunks + RING - 1 {
            if step < chunks {
                let (slot, start, len) = piece(step);
                // SAFETY: the host has emptied the slot, and the ring outlives the last wait.
                unsafe {
                    self.start(&Transfer::run(Route::Download, from.wrapping_add(start), slot, len))
                }?;
                filled_at[step % RING] = (chunks > 1).then(|| self.checkpoint()).transpose()?;
            }
            if let Some(index) = step.checked_sub(RING - 1) {
                let (slot, start, len) = piece(index);
                match filled_at[index % RING] {
                    Some(mark) => self.wait(mark, Urgency::Prompt),
                    None => self.drain(),
                }?;
                // SAFETY: the GPU has filled the slot, and the caller vouches for `to`.
                unsafe { self.gpu.host.copy(slot, to.add(start), len) };
            }
        }
        Ok(())
    }

    /// Fills the first row, then doubles the rows that are done.
    ///
    /// # Safety
    /// As for [`cleat_runtime::discrete::Stream::fill`].
    pub unsafe fn repeat(
        &self,
        to: Rows,
        [width, rows]: [usize; 2],
        pattern: &[u8],
    ) -> Result<(), Fault> {
        // SAFETY: each copy is from a filled part of the rows to a later part.
        unsafe {
            self.repeat_in_row(to.start, width, pattern)?;
            doublings(1, rows).try_for_each(|(done, more)| {
                let later = Rows { start: to.start.wrapping_add(done * to.pitch), ..to };
                self.start(&Transfer {
                    route: Route::Within,
                    from: to,
                    to: later,
                    size: [width, more],
                })
            })
        }
    }

    /// # Safety
    /// As for [`Self::repeat`].
    unsafe fn repeat_in_row(&self, to: *mut u8, len: usize, pattern: &[u8]) -> Result<(), Fault> {
        let Giving { current, raw, .. } = &self.give()?;
        let byte = |at: usize| pattern[at % pattern.len()];
        let repeats_every = |period| (0..pattern.len()).all(|at| byte(at) == byte(at + period));
        let words = (to.addr() | len).is_multiple_of(4);
        // SAFETY: all of it lies in the row.
        unsafe {
            if repeats_every(1) {
                return call!(current, cuMemsetD8Async(to, pattern[0], len, *raw));
            } else if words && repeats_every(4) {
                let word = u32::from_ne_bytes([0, 1, 2, 3].map(byte));
                return call!(current, cuMemsetD32Async(to, word, len / 4, *raw));
            }
            // CUDA has copied so small an upload by the time that it returns.
            let seed: Vec<_> = (0..len.min(SMALL / 16)).map(byte).collect();
            self.start(&Transfer::run(Route::Upload, seed.as_ptr(), to, seed.len()))?;
            doublings(seed.len(), len).try_for_each(|(done, more)| {
                self.start(&Transfer::run(Route::Within, to, to.wrapping_add(done), more))
            })
        }
    }
}

/// Where each row comes from, and where it goes.
fn each_row(transfer: &Transfer) -> impl Iterator<Item = (*mut u8, *mut u8)> {
    let at = |end: Rows, row: usize| end.start.wrapping_add(row * end.pitch);
    (0..transfer.size[1]).map(move |row| (at(transfer.from, row), at(transfer.to, row)))
}

/// The steps from `done` to `all`: how much is done, and how much of that to copy.
fn doublings(done: usize, all: usize) -> impl Iterator<Item = (usize, usize)> {
    let sizes = std::iter::successors(Some(done), |done| Some(done * 2));
    sizes.take_while(move |&done| done < all).map(move |done| (done, done.min(all - done)))
}
