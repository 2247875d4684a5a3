//! OpenCL's scalar and vector types, and their values as bit patterns.

use std::ffi::CString;

use anyhow::{Context, Result, bail, ensure};
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub scalar_bytes: usize,
    /// 1 for a scalar.
    pub components: usize,
}

impl Type {
    pub fn parse(word: &str) -> Result<Self> {
        let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let (class, scalar_bytes) = match name {
            "char" => (Class::Signed, 1),
            "uchar" => (Class::Unsigned, 1),
            "short" => (Class::Signed, 2),
            "ushort" => (Class::Unsigned, 2),
            "int" => (Class::Signed, 4),
            "uint" => (Class::Unsigned, 4),
            "long" => (Class::Signed, 8),
            "ulong" => (Class::Unsigned, 8),
            "half" => (Class::Float, 2),
            "float" => (Class::Float, 4),
            "double" => (Class::Float, 8),
            _ => bail!("unknown type {word:?}"),
        };
        let components = match &word[name.len()..] {
            "" => 1,
            len @ ("2" | "3" | "4" | "8" | "16") => len.parse()?,
            _ => bail!("unknown type {word:?}"),
        };
        Ok(Self { class, scalar_bytes, components })
    }

    /// A vector of three takes the room of four.
    pub fn bytes(self) -> usize {
        self.scalar_bytes * self.components.next_power_of_two()
    }

    fn unused_bits(self) -> usize {
        64 - 8 * self.scalar_bytes
    }

    /// Reads one scalar, written as in C. Like C, it keeps the low bits of an integer that is too wide.
    pub fn parse_scalar(self, word: &str) -> Result<u64> {
        Ok(match (self.class, self.scalar_bytes) {
            (Class::Float, 2) => f16::from_f64(parse_float(word)?).to_bits().into(),
            (Class::Float, 4) => (parse_float(word)? as f32).to_bits().into(),
            (Class::Float, _) => parse_float(word)?.to_bits(),
            _ => parse_integer(word)? as u64 & (u64::MAX >> self.unused_bits()),
        })
    }

    pub fn to_float(self, bits: u64) -> f64 {
        match self.scalar_bytes {
            2 => f16::from_bits(bits as u16).into(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// An integer's value, or a floating-point number's place in the row of all of its type.
    pub fn rank(self, bits: u64) -> i128 {
        let signed = (bits << self.unused_bits()) as i64 >> self.unused_bits();
        match self.class {
            Class::Signed => signed.into(),
            Class::Float if signed < 0 => -i128::from(bits & (u64::MAX >> 1 >> self.unused_bits())),
            _ => bits.into(),
        }
    }

    pub fn show(self, bits: u64) -> String {
        match (self.class, self.scalar_bytes) {
            (Class::Float, 8) => format!("{:?}", self.to_float(bits)),
            (Class::Float, _) => format!("{:?}", self.to_float(bits) as f32),
            _ => self.rank(bits).to_string(),
        }
    }
}

pub fn parse_integer(word: &str) -> Result<i128> {
    let digits = word.strip_prefix(['-', '+']).unwrap_or(word);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    let magnitude = i128::from(magnitude.with_context(|| format!("{word:?} is not an integer"))?);
    Ok(if word.starts_with('-') { -magnitude } else { magnitude })
}

/// Unlike Rust's parser, C's reads hexadecimal too.
pub fn parse_float(word: &str) -> Result<f64> {
    let text = CString::new(word).unwrap_or_default();
    let mut end = std::ptr::null_mut();
    // SAFETY: `text` is a C string, and `end` is left pointing into it.
    let (value, is_whole) = unsafe { (libc::strtod(text.as_ptr(), &mut end), *end == 0) };
    ensure!(is_whole && !text.is_empty(), "{word:?} is not a number");
    Ok(value)
}
