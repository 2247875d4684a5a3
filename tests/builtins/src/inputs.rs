//! Arguments: every combination of edge cases, then random ones from where errors are largest.

use crate::number::{FLOAT, Number, Type};
use fastrand::Rng;
use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

const MOST_COMBINATIONS: usize = 6000;

/// Returns rows with a number of each of `kinds`.
pub fn generate(kinds: &[Type], samples: usize, rng: &mut Rng) -> Vec<Vec<Number>> {
    let mut rows = vec![Vec::new()];
    for &kind in kinds {
        let mut edges = edges(kind);
        if kinds.len() == 1 {
            edges.extend(landmarks(kind));
        }
        rows =
            rows.iter().flat_map(|row| edges.iter().map(|&x| [row, &[x][..]].concat())).collect();
        rng.shuffle(&mut rows);
        rows.truncate(MOST_COMBINATIONS);
    }
    for _ in 0..samples {
        let mut row = Vec::new();
        for &kind in kinds {
            let is_related = !row.is_empty() && rng.bool();
            row.push(if is_related { related(kind, &row, rng) } else { random(kind, rng) });
        }
        rows.push(row);
    }
    rows
}

fn edges(kind: Type) -> Vec<Number> {
    if !kind.is_real() {
        let (least, greatest) = kind.range();
        let ends = [least, least + 1, greatest / 2, greatest / 2 + 1, greatest - 1, greatest];
        return (-4..=5).chain(ends).map(|value| kind.wrap(value)).collect();
    }
    let (precision, limit) = kind.format();
    let (zero, one, infinity) = (kind.real(0.0), kind.real(1.0), kind.real(f64::INFINITY));
    let (least_normal, integral) = (kind.real(2f64.powi(2 - limit)), 2f64.powi(precision - 1));
    let plain = [0.25, 0.5, 1.5, 2.0, 2.5, 3.0, 4.0, 7.0, 10.0, f64::NAN];
    let large = [integral - 0.5, integral + 1.0, 2.0 * integral - 1.0, 2.0 * integral + 2.0];
    let mut positive = vec![zero, zero.step(1), least_normal.step(-1), least_normal];
    positive.extend([one.step(-1), one, one.step(1), infinity.step(-1), infinity]);
    positive.extend(plain.into_iter().chain(large).map(|value| kind.real(value)));
    positive.iter().flat_map(|x| [*x, kind.real(-x.real())]).collect()
}

/// More edge cases, for functions of one argument: the neighbors of where functions or conversions
/// overflow, change method, or have exact results.
fn landmarks(kind: Type) -> Vec<Number> {
    if !kind.is_real() {
        let powers = (0..kind.bits()).flat_map(|bit| [1 << bit, -1 << bit]);
        return powers.flat_map(|power| [-1, 0, 1].map(|step| kind.wrap(power + step))).collect();
    }
    let (precision, limit) = kind.format();
    let exponents = [limit, limit + 1, limit - 2, limit + precision - 3, limit + precision - 2];
    let mut values: Vec<_> = (-26..=65).map(|n| 2f64.powi(n)).collect();
    values.extend((1..=24).map(f64::from));
    values.extend((1..=22).map(|n| 10f64.powi(n)));
    values.extend(exponents.map(f64::from).iter().flat_map(|n| [*n, n * LN_2, n * 2f64.log10()]));
    values.extend([SQRT_2, 127.5, 255.5, 32767.5, 65504.0, 65520.0, 65535.5, 35.04, 171.62, 178.5]);
    // The float and the double that are nearest to a multiple of pi/2.
    values.push(if kind == FLOAT {
        16367173.0 * 2f64.powi(72)
    } else {
        6381956970095103.0 * 2f64.powi(797)
    });
    let signed = values.iter().flat_map(|&value| [kind.real(value), kind.real(-value)]);
    signed.flat_map(|x| [x.step(-1), x, x.step(1)]).collect()
}

fn random(kind: Type, rng: &mut Rng) -> Number {
    if !kind.is_real() {
        return kind.wrap((rng.i64(..) >> (64 - rng.u32(1..=kind.bits()))).into());
    }
    let (sign, unit) = (if rng.bool() { 1.0 } else { -1.0 }, rng.f64());
    let magnitude = match rng.u8(..8) {
        0 | 1 => return kind.wrap(rng.u64(..).into()),
        2 => (unit * 60.0 - 30.0).exp2(),
        3 | 4 => unit * [1.0, 1.0, 2.0, 4.0, 12.0, 40.0, 150.0, 1100.0][rng.usize(..8)],
        5 => (unit * 26.0).exp2().floor() * FRAC_PI_2,
        6 => 1.0 + (rng.f64() - 0.5) * (unit * -f64::from(kind.format().0)).exp2(),
        _ => (unit * 13.0).exp2().floor() / 2.0,
    };
    kind.real(sign * magnitude).step(rng.i128(-1..=1))
}

/// An argument that is hard together with those before it.
fn related(kind: Type, row: &[Number], rng: &mut Rng) -> Number {
    let (first, last) = (row[0], row[row.len() - 1]);
    let signed_unit = rng.f64() * 2.0 - 1.0;
    let value = match rng.u8(..3) {
        // Cancels in fma.
        0 if row.len() == 2 => -first.real() * last.real(),
        // Keeps a power finite.
        0 | 1 => signed_unit * f64::from(first.kind.format().1 + 20) / first.real().abs().log2(),
        _ => first.real() * signed_unit * 4.0,
    };
    if kind.is_real() { kind.real(value).step(rng.i128(-2..=2)) } else { kind.wrap(value as i128) }
}
