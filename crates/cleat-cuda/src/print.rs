//! Reads the records that a kernel's `printf` leaves. `gpu_print.cl` gives their layout.

use std::ffi::CStr;
use std::sync::Arc;

use cleat_abi::print::{INTEGER, POINTER, PrintArg};
use cleat_runtime::device::Fault;
use cleat_runtime::discrete::{Route, Transfer};

use crate::gpu::Gpu;
use crate::memory::Block;
use crate::stream::Stream;

/// The records of one launch. A `printf` that no longer fits returns -1.
pub const BUFFER_BYTES: usize = 64 << 20;

const WORD: usize = size_of::<u64>();
const HEADER_BYTES: usize = 2 * WORD;
/// The class of an argument whose text follows.
const TEXT: u32 = 3;

pub struct PrintBuffer(Block);

impl PrintBuffer {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self, Fault> {
        Block::new(gpu, HEADER_BYTES + BUFFER_BYTES + WORD).map(Self)
    }

    /// Gives `launch` the buffer's address, waits for it, and writes out what it printed.
    pub fn around(
        &self,
        stream: &Stream,
        launch: impl FnOnce(u64) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let start = self.0.start();
        let read = |offset: usize, len: usize| {
            let mut bytes = vec![0; len];
            let transfer =
                Transfer::run(Route::Download, start.wrapping_add(offset), bytes.as_mut_ptr(), len);
            // SAFETY: both ends are valid until the stream has drained.
            unsafe { stream.transfer(&transfer) }.and(stream.drain()).map(|()| bytes)
        };
        let header = [0, (BUFFER_BYTES / WORD) as u64];
        // SAFETY: as above, since each read drains it.
        unsafe {
            stream.transfer(&Transfer::run(
                Route::Upload,
                header.as_ptr().cast(),
                start,
                HEADER_BYTES,
            ))
        }?;
        let launched = launch(start.addr() as u64);
        let used = take_word(&mut &read(0, WORD)?[..]).unwrap_or(0) as usize;
        if used > 0 {
            let records = read(HEADER_BYTES, used.saturating_mul(WORD).min(BUFFER_BYTES + WORD))?;
            let mut rest = &records[..];
            while let Some((format, args)) = take_record(&mut rest) {
                // SAFETY: every pointer among the arguments is null, or a C string in `records`.
                unsafe {
                    cleat_backend::print::print(
                        std::ptr::null(),
                        format.as_ptr(),
                        args.as_ptr(),
                        args.len() as u32,
                    )
                };
            }
        }
        launched
    }
}

fn take_word(bytes: &mut &[u8]) -> Option<u64> {
    Some(u64::from_ne_bytes(bytes.split_off(..WORD)?.try_into().ok()?))
}

fn take_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a CStr> {
    let text = CStr::from_bytes_until_nul(bytes).ok()?;
    bytes.split_off(..(text.count_bytes() + 1).next_multiple_of(WORD)).map(|_| text)
}

/// The format and the arguments. Those for text point into `bytes`.
fn take_record<'a>(bytes: &mut &'a [u8]) -> Option<(&'a CStr, Vec<PrintArg>)> {
    let words = usize::try_from(take_word(bytes)?).ok()?.checked_sub(1)?;
    let record = &mut bytes.split_off(..words.checked_mul(WORD)?)?;
    let args = (0..take_word(record)?).map(|_| {
        let head = take_word(record)?;
        let (element_bytes, elements) = ((head >> 32) as u16, (head >> 48) as u16);
        let mut arg = PrintArg { class: head as u32, element_bytes, elements, data: [0; 128] };
        if arg.class == TEXT {
            let address = take_text(record)?.as_ptr().expose_provenance();
            arg.data[..WORD].copy_from_slice(&address.to_ne_bytes());
            arg.class = POINTER;
        } else {
            // The host must never follow an address of the GPU's.
            let is_null = record.starts_with(&[0; WORD]);
            if arg.class == POINTER && !is_null {
                arg.class = INTEGER;
            }
            let len = (usize::from(element_bytes) * usize::from(elements)).next_multiple_of(WORD);
            arg.data.get_mut(..len)?.copy_from_slice(record.split_off(..len)?);
        }
        Some(arg)
    });
    let args = args.collect::<Option<_>>()?;
    Some((take_text(record)?, args))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_are_read_up_to_the_one_that_did_not_fit() {
        let text = |bytes: &[u8; 8]| u64::from_ne_bytes(*bytes);
        let sizes = |bytes: u64, elements: u64| bytes << 32 | elements << 48;
        let words = [
            8,
            2,
            sizes(4, 3),
            1 | 2 << 32,
            3,
            3 | sizes(8, 1),
            text(b"name\0\0\0\0"),
            text(b"%v3d%s\0\0"),
            0,
            7,
        ];
        let bytes = words.map(u64::to_ne_bytes).concat();
        let mut rest = &bytes[..];
        let (format, args) = take_record(&mut rest).unwrap();
        assert_eq!((format, args.len(), args[0].elements, args[0].data[8]), (c"%v3d%s", 2, 3, 3));
        assert_eq!(
            (args[1].class, &args[1].data[..WORD]),
            (POINTER, &bytes[48..].as_ptr().addr().to_ne_bytes()[..])
        );
        assert!(take_record(&mut rest).is_none());
    }
}
