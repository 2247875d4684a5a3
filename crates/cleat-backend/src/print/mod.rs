//! A kernel's `printf`.
//!
//! On a CPU, each call is written out before it returns. So its result says whether the text was
//! written, there is no buffer to overflow, and what a kernel printed before a crash can be read.

mod conversion;

use std::ffi::{CStr, c_char, c_void};

use cleat_abi::print::PrintArg;

use crate::linux;
use conversion::Conversion;

/// The most text that one call may print.
pub const MAX_BYTES: usize = 16 << 20;

/// # Safety
/// `format` is a C string and `args` holds `count` arguments. Those for `%s` are null or C strings.
pub unsafe extern "C" fn print(
    _state: *const c_void,
    format: *const c_char,
    args: *const PrintArg,
    count: u32,
) -> i32 {
    if format.is_null() {
        return -1;
    }
    // SAFETY: The caller vouches for all of it.
    let text = unsafe {
        let args = if count == 0 { &[] } else { std::slice::from_raw_parts(args, count as usize) };
        render(CStr::from_ptr(format).to_bytes(), args)
    };
    if linux::write_stdout(&text.bytes) && text.complete { 0 } else { -1 }
}

struct Text {
    bytes: Vec<u8>,
    complete: bool,
}

/// A conversion that is invalid, too long or without a fitting argument appears as it was written.
///
/// # Safety
/// The arguments for `%s` are null or C strings.
unsafe fn render(mut format: &[u8], args: &[PrintArg]) -> Text {
    let mut text = Text { bytes: Vec::with_capacity(256), complete: true };
    let mut args = args.iter();
    while let Some(percent) = format.iter().position(|&byte| byte == b'%') {
        text.bytes.extend(&format[..percent]);
        let written = &format[percent..];
        format = &written[1..];
        if let Some(rest) = format.strip_prefix(b"%") {
            text.bytes.push(b'%');
            format = rest;
            continue;
        }
        let start = text.bytes.len();
        let done = Conversion::parse(&mut format)
            // SAFETY: The caller vouches for the strings.
            .and_then(|conversion| unsafe { conversion.apply(&mut args, &mut text.bytes) });
        if done.is_none() {
            text.bytes.truncate(start);
            text.bytes.extend(&written[..written.len() - format.len()]);
            text.complete = false;
        }
    }
    text.bytes.extend(format);
    text
}

#[cfg(test)]
mod tests;
