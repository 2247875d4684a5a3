//! Integer expressions whose bounds are known, so that they can index memory and count loops.

use std::fmt;

use super::{Generator, Spread};
use crate::marks::{plain, replaceable};
use crate::types::{Class, INT, LONG, Type, UINT, ULONG};

/// Bounds stay within this, so signed arithmetic never overflows.
const LIMIT: i64 = 1 << 24;

/// An expression of an unsigned type may stand for a negative number, to which it is congruent.
#[derive(Clone)]
pub struct Index {
    pub text: String,
    pub ty: Type,
    pub least: i64,
    pub most: i64,
    pub spread: Spread,
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<i64> for Index {
    fn from(value: i64) -> Index {
        let text = if value < 0 { format!("({value})") } else { value.to_string() };
        Index::new(text, INT, value, value, Spread::Uniform)
    }
}

impl Index {
    pub fn new(text: impl Into<String>, ty: Type, least: i64, most: i64, spread: Spread) -> Index {
        Index { text: text.into(), ty, least, most, spread }
    }

    /// With a type in which it has its true value.
    fn exact(self) -> Index {
        if self.least >= 0 || self.ty.class == Class::Signed {
            return self;
        }
        let ty = self.ty.with_class(Class::Signed);
        Index { text: format!("({ty}){self}"), ty, ..self }
    }

    pub fn cast(self, ty: Type) -> Index {
        let from = if ty.bytes > self.ty.bytes { self.exact() } else { self };
        if from.ty == ty { from } else { Index { text: format!("({ty}){from}"), ty, ..from } }
    }

    /// `sign` is `+`, `-` or `*`.
    pub fn apply(self, sign: char, other: impl Into<Index>) -> Index {
        let other: Index = other.into();
        if other.text == if sign == '*' { "1" } else { "0" } {
            return self;
        }
        let rank = |ty: &Type| (ty.bytes, ty.class == Class::Unsigned);
        let ty = std::cmp::max_by_key(self.ty, other.ty, rank);
        let [a, b] = [self, other].map(|it| if it.ty.bytes < ty.bytes { it.exact() } else { it });
        let corners = [(a.least, b.least), (a.least, b.most), (a.most, b.least), (a.most, b.most)];
        let mut ends = corners.map(|(a, b)| match sign {
            '+' => a + b,
            '-' => a - b,
            _ => a * b,
        });
        ends.sort();
        if ends[0] < -LIMIT || ends[3] > LIMIT {
            return a;
        }
        Index::new(format!("({a} {sign} {b})"), ty, ends[0], ends[3], a.spread.max(b.spread))
    }

    fn is_within(&self, len: i64) -> bool {
        self.least >= 0 && self.most < len
    }
}

impl Generator {
    pub fn index_type(&self) -> Type {
        self.dice.pick(&[INT, INT, INT, UINT, UINT, LONG, ULONG])
    }

    pub fn known_index(&self, spread: Spread) -> Index {
        let wanted = if self.dice.percent(75) { spread } else { Spread::Uniform };
        let known = self.scope.indices.iter().filter(|index| index.spread == wanted);
        // The latest are loop counters.
        let latest = self.scope.indices.last().filter(|it| it.spread <= spread);
        let chosen = latest.filter(|_| self.dice.percent(25)).or_else(|| self.dice.any(known));
        chosen.cloned().unwrap_or_else(|| self.dice.between(0, 3).into())
    }

    pub fn index(&self, spread: Spread, depth: usize) -> Index {
        if depth == 0 || self.dice.percent(20) {
            return self.known_index(spread);
        }
        let (dice, a) = (&self.dice, self.index(spread, depth - 1));
        let uniform = || self.known_index(Spread::Uniform);
        match dice.below(18) {
            0..3 => a.apply(dice.pick(&['+', '-']), dice.pick(&[1, 1, 2, 3, 5, 8, 17])),
            3..6 => a.apply(dice.pick(&['+', '+', '-']), self.index(spread, depth - 1)),
            6..8 => a.apply('*', dice.pick(&[2, 2, 3, 4, 8, -1, -2])),
            8 => a.apply('*', uniform()),
            9 => uniform().apply('-', a),
            10 => a.cast(self.index_type()),
            11 => {
                let narrow = [("uchar", 0, 255), ("char", -128, 127), ("ushort", 0, 65535)];
                let (name, least, most) = dice.pick(&narrow);
                let text =
                    format!("(int)({name}){}", a.clone().apply('+', most - dice.between(0, 20)));
                Index { text, ty: INT, least, most, ..a }
            }
            12..14 => self.quotient(a.exact()),
            14 if a.least >= 0 => {
                let (sign, bits) =
                    (dice.pick(&['^', '^', '|', '&']), dice.pick(&[1, 2, 3, 7, 8, 16]));
                let most = if sign == '&' { a.most } else { a.most + bits };
                let bits = if sign == '&' { !bits } else { bits };
                Index { text: format!("({a} {sign} {bits})"), least: 0, most, ..a }
            }
            15 => {
                let ty = a.ty.with_class(Class::Signed);
                let [a, b] = [a, self.index(spread, depth - 1)].map(|index| index.cast(ty));
                let text = match dice.below(3) {
                    0 => format!("min({a}, {b})"),
                    1 => format!("max({a}, {b})"),
                    _ => format!("({} ? {a} : {b})", self.condition(spread, 0)),
                };
                Index::new(text, ty, a.least.min(b.least), a.most.max(b.most), spread)
            }
            16 => {
                let most = dice.pick(&[1, 3, 15, 255]);
                Index::new(
                    format!("({} & {most})", self.value(INT, spread, 0)),
                    INT,
                    0,
                    most,
                    spread,
                )
            }
            _ => a,
        }
    }

    fn quotient(&self, a: Index) -> Index {
        let by = self.known_index(Spread::Uniform);
        let by = match by.least > 0 && self.dice.percent(60) {
            true => by.cast(a.ty),
            false => self.dice.pick(&[2, 3, 4, 7, 8, 16, 32]).into(),
        };
        let (sign, least, most) = match self.dice.percent(50) {
            true => ('/', a.least / by.least, a.most / by.least),
            false => ('%', a.least.max(1 - by.most), a.most.min(by.most - 1)),
        };
        Index { text: format!("({a} {sign} {by})"), least: least.min(0), most: most.max(0), ..a }
    }

    /// An expression from 0 to `len - 1`.
    pub fn index_below(&self, len: i64, spread: Spread) -> Index {
        if len == 1 || self.dice.percent(12) {
            return self.dice.between(0, len - 1).into();
        }
        self.confine(self.index(spread, self.dice.below(3)), len)
    }

    pub fn confine(&self, index: Index, len: i64) -> Index {
        let (dice, last) = (&self.dice, len - 1);
        let index = if index.is_within(len) {
            index
        } else if index.most - index.least < len && dice.percent(70) {
            // It then touches an end of the array.
            let shift = dice.pick(&[-index.least, last - index.most]);
            index.apply('+', shift)
        } else {
            let index = index.exact();
            let (ty, is_natural) = (index.ty, index.least >= 0);
            let (text, ty) = match dice.below(4) {
                0 if is_natural => (format!("min({index}, ({ty}){last})"), ty),
                0 | 1 => (format!("clamp({index}, ({ty})0, ({ty}){last})"), ty),
                2 => (format!("({index} & {})", (1 << len.ilog2()) - 1), ty),
                _ if is_natural => (format!("({index} % {len})"), ty),
                _ => (format!("((uint){index} % {len})"), UINT),
            };
            Index::new(text, ty, 0, last, index.spread)
        };
        Index { text: replaceable(format!(" ({})0", index.ty), &index), least: 0, ..index }
    }

    /// An index that may be out of bounds, and the condition under which it is not.
    pub fn guarded_index(&self, len: i64, spread: Spread) -> (String, Option<String>) {
        let index = self.index(spread, 1 + self.dice.below(2));
        let index = Index { text: plain(&index.text), ..index };
        let guard = match (index.least < 0 && index.ty.class == Class::Signed, index.most >= len) {
            _ if index.is_within(len) => None,
            (true, false) => Some(format!("{index} >= 0")),
            (true, true) => Some(format!("{index} >= 0 && {index} < {len}")),
            (false, _) => Some(format!("{index} < {len}")),
        };
        (index.text, guard)
    }
}
