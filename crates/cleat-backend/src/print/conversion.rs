//! One conversion of a format: `%[flags][width][.precision][vN][length]specifier`.
//!
//! Besides OpenCL C's language it takes what C programmers write from habit: `*`, `ll`, `z`, `t`
//! and `j`, and a vector with no length. An argument's own type says how to read it.

use std::ffi::CString;
use std::slice::Iter;

use cleat_abi::print::{FLOAT, INTEGER, POINTER, PrintArg};
use half::f16;

use super::MAX_BYTES;
use crate::linux::{self, CValue};

#[derive(Clone, Copy)]
enum Number {
    Written(u64),
    FromArgument,
}

pub struct Conversion<'a> {
    flags: &'a [u8],
    width: Option<Number>,
    precision: Option<Number>,
    elements: u64,
    /// The bytes of an integer that `hh`, `h` or `hl` keep.
    integer_bytes: usize,
    specifier: u8,
}

impl<'a> Conversion<'a> {
    /// Consumes the text after a `%`.
    pub fn parse(text: &mut &'a [u8]) -> Option<Self> {
        let flags = take_while(text, |byte| b"-+ #0".contains(byte));
        let width = number(text);
        let precision = take(text, b".").then(|| number(text).unwrap_or(Number::Written(0)));
        let elements = if take(text, b"v") { digits(text)? } else { 1 };
        let integer_bytes = match take_while(text, |byte| b"hlztj".contains(byte)) {
            b"hh" => 1,
            b"h" => 2,
            b"hl" => 4,
            b"" | b"l" | b"ll" | b"z" | b"t" | b"j" => 8,
            _ => return None,
        };
        let specifier = *text.split_off_first()?;
        Some(Self { flags, width, precision, elements, integer_bytes, specifier })
    }

    /// # Safety
    /// An argument for `%s` is null or a C string.
    pub unsafe fn apply(&self, args: &mut Iter<PrintArg>, out: &mut Vec<u8>) -> Option<()> {
        let mut resolve = |number| match number {
            Number::Written(value) => Some(i64::try_from(value).unwrap_or(i64::MAX)),
            Number::FromArgument => {
                let arg = args.next().filter(|arg| arg.class == INTEGER)?;
                Some(signed(elements(arg)?.next()?))
            }
        };
        let width = self.width.map_or(Some(0), &mut resolve)?;
        // C takes a negative precision for none.
        let precision = self.precision.map_or(Some(-1), &mut resolve)?;
        let arg = args.next().filter(|arg| u64::from(arg.elements) == self.elements)?;
        let padding = width.unsigned_abs().max(if self.specifier == b's' {
            0
        } else {
            precision.max(0) as u64
        });
        if padding > MAX_BYTES as u64 {
            return None;
        }

        let mut format = [b"%", self.flags].concat();
        if width != 0 {
            format.extend(width.to_string().bytes());
        }
        if precision >= 0 {
            format.extend(format!(".{}", precision.min(i32::MAX.into())).bytes());
        }
        if b"diouxX".contains(&self.specifier) {
            format.extend(b"ll");
        }
        format.push(self.specifier);
        let format = CString::new(format).ok()?;

        for (index, element) in elements(arg)?.enumerate() {
            if index > 0 {
                out.push(b',');
            }
            // SAFETY: `value` gives the type that the specifier takes, and refuses other specifiers.
            unsafe { linux::format_value(out, &format, self.value(arg.class, element)?) }?;
            if out.len() > MAX_BYTES {
                return None;
            }
        }
        Some(())
    }

    fn value(&self, class: u32, element: &[u8]) -> Option<CValue> {
        let integer = &element[..element.len().min(self.integer_bytes)];
        Some(match (self.specifier, class) {
            (b'd' | b'i', INTEGER | POINTER) => CValue::LongLong(signed(integer)),
            (b'o' | b'u' | b'x' | b'X', INTEGER | POINTER) => {
                CValue::LongLong(unsigned(integer).cast_signed())
            }
            (b'c', INTEGER) => CValue::Int(element[0].into()),
            (b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G', FLOAT) => {
                CValue::Double(match (element.len(), unsigned(element)) {
                    (2, bits) => f16::from_bits(bits as u16).into(),
                    (4, bits) => f32::from_bits(bits as u32).into(),
                    (_, bits) => f64::from_bits(bits),
                })
            }
            (b's', POINTER) => CValue::Text(match unsigned(element) {
                0 => c"(null)".as_ptr(),
                address => std::ptr::with_exposed_provenance(address as usize),
            }),
            (b'p', POINTER | INTEGER) => CValue::Pointer(unsigned(element) as usize),
            _ => return None,
        })
    }
}

fn elements(arg: &PrintArg) -> Option<impl Iterator<Item = &[u8]>> {
    let size = Some(usize::from(arg.element_bytes)).filter(|size| (1..=8).contains(size))?;
    Some(arg.data.chunks_exact(size).take(arg.elements.into()))
}

fn unsigned(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn signed(bytes: &[u8]) -> i64 {
    let unused = 64 - 8 * bytes.len();
    (unsigned(bytes) << unused).cast_signed() >> unused
}

fn take(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| wanted(byte)).count());
    taken
}

fn digits(text: &mut &[u8]) -> Option<u64> {
    let digits = take_while(text, u8::is_ascii_digit).iter().map(|digit| u64::from(digit - b'0'));
    digits.reduce(|value, digit| value.saturating_mul(10).saturating_add(digit))
}

fn number(text: &mut &[u8]) -> Option<Number> {
    if take(text, b"*") { Some(Number::FromArgument) } else { digits(text).map(Number::Written) }
}
