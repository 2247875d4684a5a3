//! OpenCL C's scalar types, and their values.

use half::f16;
use rug::Float;
use rug::float::Round;
use std::cmp::Ordering;
use std::fmt;

/// Bits of precision in references: over twice a double's, so rounding one again does no harm.
pub const PRECISION: u32 = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Signed(u32),
    Unsigned(u32),
    Real(u32),
}
use Type::{Real, Signed, Unsigned};

pub const HALF: Type = Real(16);
pub const FLOAT: Type = Real(32);
pub const DOUBLE: Type = Real(64);
pub const INT: Type = Signed(32);
pub const REALS: [Type; 3] = [FLOAT, DOUBLE, HALF];
pub const INTEGERS: [Type; 8] =
    [Signed(8), Unsigned(8), Signed(16), Unsigned(16), INT, Unsigned(32), Signed(64), Unsigned(64)];

#[derive(Clone, Copy)]
pub struct Number {
    pub kind: Type,
    pub bits: u64,
}

impl Type {
    pub fn bits(self) -> u32 {
        let (Signed(bits) | Unsigned(bits) | Real(bits)) = self;
        bits
    }

    pub fn bytes(self) -> usize {
        self.bits() as usize / 8
    }

    pub fn is_real(self) -> bool {
        matches!(self, Real(_))
    }

    /// An integer type's least and greatest values.
    pub fn range(self) -> (i128, i128) {
        match self {
            Signed(bits) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// A real type's bits of precision, and the power of two at which it overflows.
    pub fn format(self) -> (i32, i32) {
        match self {
            HALF => (11, 16),
            FLOAT => (24, 128),
            _ => (53, 1024),
        }
    }

    /// The number with the low bits of `value`.
    pub fn wrap(self, value: i128) -> Number {
        Number { kind: self, bits: value as u64 & u64::MAX >> (64 - self.bits()) }
    }

    pub fn saturate(self, value: i128) -> Number {
        self.wrap(value.clamp(self.range().0, self.range().1))
    }

    pub fn real(self, value: f64) -> Number {
        let bits = match self {
            HALF => f16::from_f64(to_half(value, Round::Nearest)).to_bits().into(),
            FLOAT => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        Number { kind: self, bits }
    }

    pub fn round(self, value: &Float, mode: Round) -> Number {
        // `to_f32` rounds twice for subnormal numbers. A double that is rounded to odd is safe.
        let truncated = value.to_f64_round(Round::Zero);
        let odd = f64::from_bits(truncated.to_bits() | u64::from(*value != truncated));
        let nearest = self.real(if self == DOUBLE { value.to_f64() } else { odd });
        let is_away_from_zero = match mode {
            Round::Nearest => return nearest,
            Round::Up => value.is_sign_positive(),
            Round::Down => value.is_sign_negative(),
            _ => false,
        };
        match nearest.precise().cmp_abs(value) {
            Some(Ordering::Less) if is_away_from_zero => nearest.step(1),
            Some(Ordering::Greater) if !is_away_from_zero => nearest.step(-1),
            _ => nearest,
        }
    }

    pub fn decode(self, bytes: &[u8]) -> impl Iterator<Item = Number> {
        bytes.chunks(self.bytes()).map(move |bytes| {
            self.wrap(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i128::from(byte)))
        })
    }
}

impl Number {
    pub fn integer(self) -> i128 {
        let unused = 64 - self.kind.bits();
        match self.kind {
            Signed(_) => ((self.bits << unused) as i64 >> unused).into(),
            _ => self.bits.into(),
        }
    }

    pub fn real(self) -> f64 {
        match self.kind {
            HALF => f16::from_bits(self.bits as u16).into(),
            FLOAT => f32::from_bits(self.bits as u32).into(),
            DOUBLE => f64::from_bits(self.bits),
            _ => self.integer() as f64,
        }
    }

    pub fn precise(self) -> Float {
        match self.kind {
            Real(_) => Float::with_val(PRECISION, self.real()),
            _ => Float::with_val(PRECISION, self.integer()),
        }
    }

    /// The number whose bits are `steps` more.
    pub fn step(self, steps: i128) -> Number {
        self.kind.wrap(i128::from(self.bits) + steps)
    }

    pub fn encode(self) -> impl Iterator<Item = u8> {
        self.bits.to_le_bytes().into_iter().take(self.kind.bytes())
    }

    /// Whether the bits are the same, or both are NaN.
    pub fn matches(self, other: Number) -> bool {
        self.bits == other.bits || (self.real().is_nan() && other.real().is_nan())
    }
}

/// Rounds to a multiple of the half's last place, which loses nothing in double precision.
pub fn to_half(x: f64, mode: Round) -> f64 {
    let exponent = (x.to_bits() >> 52 & 0x7ff) as i32 - 1023;
    let last_place = 2f64.powi(exponent.clamp(-14, 16) - 10);
    let (rounded, may_overflow) = match mode {
        Round::Nearest => ((x / last_place).round_ties_even(), true),
        Round::Up => ((x / last_place).ceil(), x > 0.0),
        Round::Down => ((x / last_place).floor(), x < 0.0),
        _ => ((x / last_place).trunc(), false),
    };
    match rounded * last_place {
        value if value.abs() <= f16::MAX.to_f64() || !x.is_finite() => value,
        _ if may_overflow => f64::INFINITY.copysign(x),
        _ => f16::MAX.to_f64().copysign(x),
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let integer = ["char", "short", "int", "long"][self.bytes().ilog2() as usize];
        match *self {
            HALF => write!(f, "half"),
            FLOAT => write!(f, "float"),
            Real(_) => write!(f, "double"),
            Signed(_) => write!(f, "{integer}"),
            Unsigned(_) => write!(f, "u{integer}"),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            Real(_) => write!(f, "{:?}", self.real()),
            _ => write!(f, "{}", self.integer()),
        }
    }
}
