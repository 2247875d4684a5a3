//! The C library's formatting and standard output.

use std::ffi::{CStr, c_char, c_int, c_longlong};
use std::ptr;

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    fn flockfile(file: *mut libc::FILE);
    fn funlockfile(file: *mut libc::FILE);
}

#[derive(Clone, Copy)]
pub enum CValue {
    Int(c_int),
    LongLong(c_longlong),
    Double(f64),
    Text(*const c_char),
    Pointer(usize),
}

/// Appends `value` as `printf` writes it in the C locale.
///
/// # Safety
/// `format` holds one conversion, which takes this kind of value. Text is a C string.
pub unsafe fn format_value(out: &mut Vec<u8>, format: &CStr, value: CValue) -> Option<()> {
    let print = |room: &mut Vec<u8>| {
        let spare = room.spare_capacity_mut();
        let (to, size, format) = (spare.as_mut_ptr().cast(), spare.len(), format.as_ptr());
        // SAFETY: `to` has room for `size` bytes, and the caller vouches for the rest.
        let len = unsafe {
            match value {
                CValue::Int(value) => libc::snprintf(to, size, format, value),
                CValue::LongLong(value) => libc::snprintf(to, size, format, value),
                CValue::Double(value) => libc::snprintf(to, size, format, value),
                CValue::Text(value) => libc::snprintf(to, size, format, value),
                CValue::Pointer(value) => libc::snprintf(to, size, format, value),
            }
        };
        usize::try_from(len).ok()
    };
    in_c_locale(|| {
        let len = print(out)?;
        if len >= out.spare_capacity_mut().len() {
            out.try_reserve(len + 1).ok()?;
            print(out)?;
        }
        // SAFETY: `snprintf` wrote `len` bytes there.
        unsafe { out.set_len(out.len() + len) };
        Some(())
    })
}

fn in_c_locale(action: impl FnOnce() -> Option<()>) -> Option<()> {
    // SAFETY: The locale is this thread's only between the two calls of `uselocale`.
    unsafe {
        let locale = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), ptr::null_mut());
        if locale.is_null() {
            return None;
        }
        let previous = libc::uselocale(locale);
        let result = action();
        libc::uselocale(previous);
        libc::freelocale(locale);
        result
    }
}

/// Writes `text` in one piece, after whatever the host has printed so far. Returns whether all of
/// it reached the file.
pub fn write_stdout(text: &[u8]) -> bool {
    // SAFETY: The C library keeps `stdout` valid, and `text` is readable.
    unsafe {
        let file = stdout;
        flockfile(file);
        let written = libc::fwrite(text.as_ptr().cast(), 1, text.len(), file) == text.len();
        let flushed = libc::fflush(file) == 0;
        funlockfile(file);
        written && flushed
    }
}
