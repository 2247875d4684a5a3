//! Geometric functions, and the common functions that interpolate.

use crate::case::{Case, Expected};
use crate::number::{FLOAT, HALF, Number, PRECISION, REALS, Type};
use Expected::{Anything, Exactly, Near, Within};
use rug::Float;
use rug::float::Round;

const NAMES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

pub fn cases() -> Vec<Case> {
    let of_kind = |kind| (1..=4).map(move |size| geometric(kind, size)).chain([common(kind)]);
    REALS.into_iter().flat_map(of_kind).collect()
}

/// The arguments are the elements of two vectors.
fn geometric(kind: Type, size: usize) -> Case {
    let vector = |names: &[&str]| match names {
        [name] => name.to_string(),
        _ => format!("({kind}{size})({})", names.join(", ")),
    };
    let (p, q) = (vector(&NAMES[..size]), vector(&NAMES[size..2 * size]));
    let element = |call: String, i: usize| if size == 1 { call } else { format!("{call}.s{i}") };
    let n = size as f64;
    let mut case = Case::on_scalars(format!("geometric {kind} of {size}"), &vec![kind; 2 * size]);

    case.check(kind, format!("dot({p}, {q})"), move |x| {
        let products = (0..size).map(|i| x[i].precise() * x[size + i].precise());
        of_products(x, products.fold(real(0.0), |sum, product| sum + product), 2.0 * n - 1.0)
    });
    for i in (0..3).filter(|_| size >= 3) {
        let (j, k) = ((i + 1) % 3, (i + 2) % 3);
        case.check(kind, element(format!("cross({p}, {q})"), i), move |x| {
            let term = |j: usize, k: usize| x[j].precise() * x[size + k].precise();
            of_products(x, term(j, k) - term(k, j), 3.0)
        });
    }

    let prefixes: &[_] = if kind == FLOAT { &["", "fast_"] } else { &[""] };
    for &prefix in prefixes {
        // The fast functions may overflow and underflow.
        let expect = move |length: Float, value: Float, bound: f64| match prefix {
            "fast_" if length > 1e-15 && length < 1e15 => Near(value, 8192.0),
            "fast_" => Anything,
            _ if value.is_normal() => Near(value, bound),
            _ => Exactly(kind.round(&value, Round::Nearest)),
        };
        case.check(kind, format!("{prefix}length({p})"), move |x| {
            let length = norm(x[..size].iter().map(|x| x.precise()));
            expect(length.clone(), length, 2.75 + 0.5 * n)
        });
        case.check(kind, format!("{prefix}distance({p}, {q})"), move |x| {
            let length = norm((0..size).map(|i| x[i].precise() - x[size + i].precise()));
            expect(length.clone(), length, 2.5 + 2.0 * n)
        });
        for i in 0..size {
            case.check(kind, element(format!("{prefix}normalize({p})"), i), move |x| {
                let length = norm(x[..size].iter().map(|x| x.precise()));
                expect(length, normalized(&x[..size], i), 2.0 + n)
            });
        }
    }
    case
}

fn real(value: f64) -> Float {
    Float::with_val(PRECISION, value)
}

fn norm(elements: impl Iterator<Item = Float>) -> Float {
    elements.fold(real(0.0), |sum, x| sum + x.square()).sqrt()
}

fn normalized(x: &[Number], i: usize) -> Float {
    let has_infinity = x.iter().any(|x| x.real().is_infinite());
    let finite = |x: &Number| match x.real() {
        x if x.is_infinite() => real(x.signum()),
        x if has_infinity => real(0.0 * x),
        x => real(x),
    };
    let length = norm(x.iter().map(finite));
    if length.is_zero() { finite(&x[i]) } else { finite(&x[i]) / length }
}

/// The tolerance grows with the square of the largest argument, which must not leave the range.
fn of_products(x: &[Number], value: Float, epsilons: f64) -> Expected {
    let (precision, limit) = x[0].kind.format();
    let largest = x.iter().map(|x| x.real().abs()).fold(0.0, f64::max);
    if value.is_nan() || largest.log2().abs() > f64::from(limit / 2 - 2) {
        return Anything;
    }
    Within(value, (real(largest).square() * epsilons) >> (precision - 1))
}

fn common(kind: Type) -> Case {
    let mut case = Case::new(format!("common {kind}"), &[kind; 3]);
    let mut check = |expression: &str, f: fn(f64, f64, f64) -> Option<f64>, tolerance: f64| {
        case.check(kind, expression, move |x| {
            let [a, b, c] = [0, 1, 2].map(|i| x[i].real());
            let is_moderate = [a, b, c].iter().all(|x| x.abs() <= 100.0);
            // A half is the float result, rounded.
            let rounding = if kind == HALF && tolerance > 0.0 { 0.5f64.powi(11) } else { 0.0 };
            let within = |value: f64| Within(real(value), real(tolerance + rounding * value.abs()));
            f(a, b, c).filter(|_| is_moderate).map_or(Anything, within)
        });
    };
    check("min(a, b)", |a, b, _| Some(a.min(b)), 0.0);
    check("max(a, b)", |a, b, _| Some(a.max(b)), 0.0);
    check("clamp(a, b, c)", |a, b, c| (b <= c).then(|| a.clamp(b, c)), 0.0);
    check("step(a, b)", |edge, x, _| Some(f64::from(x >= edge)), 0.0);
    check("mix(a, b, c)", |a, b, c| (0.0..=1.0).contains(&c).then_some(a + (b - a) * c), 1e-3);
    let smoothstep = |low: f64, high: f64, x: f64| {
        let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
        (low < high).then_some(t * t * (3.0 - 2.0 * t))
    };
    check("smoothstep(a, b, c)", smoothstep, 1e-5);
    case
}
