//! Every math function against MPFR, with the error bounds of OpenCL C's full profile.

use crate::case::{Case, Expected};
use crate::number::{FLOAT, HALF, INT, Number, PRECISION, REALS, Type};
use Expected::{Anything, Exactly, Near, OneOf, Within};
use rug::float::{Constant, Round, Special};
use rug::ops::Pow;
use rug::{Float, Integer};

type Unary = fn(Float) -> Float;
type Binary = fn(Float, &Float) -> Float;

/// A bound of 0 means correctly rounded.
const UNARY: &[(&str, f64, Unary)] = &[
    ("acos", 4.0, Float::acos),
    ("acosh", 4.0, Float::acosh),
    ("acospi", 5.0, Float::acos_pi),
    ("asin", 4.0, Float::asin),
    ("asinh", 4.0, Float::asinh),
    ("asinpi", 5.0, Float::asin_pi),
    ("atan", 5.0, Float::atan),
    ("atanh", 5.0, Float::atanh),
    ("atanpi", 5.0, Float::atan_pi),
    ("cbrt", 2.0, Float::cbrt),
    ("cos", 4.0, Float::cos),
    ("cosh", 4.0, Float::cosh),
    ("cospi", 4.0, Float::cos_pi),
    ("degrees", 2.0, |x| x * 180 / pi()),
    ("erf", 16.0, Float::erf),
    ("erfc", 16.0, Float::erfc),
    ("exp", 3.0, Float::exp),
    ("exp10", 3.0, Float::exp10),
    ("exp2", 3.0, Float::exp2),
    ("expm1", 3.0, Float::exp_m1),
    ("log", 3.0, Float::ln),
    ("log10", 3.0, Float::log10),
    ("log1p", 2.0, Float::ln_1p),
    ("log2", 3.0, Float::log2),
    ("radians", 2.0, |x| x * pi() / 180),
    ("rsqrt", 2.0, |x| x.sqrt().recip()),
    ("sin", 4.0, Float::sin),
    ("sinh", 4.0, Float::sinh),
    ("sinpi", 4.0, Float::sin_pi),
    ("sqrt", 0.0, Float::sqrt),
    ("tan", 5.0, Float::tan),
    ("tanh", 5.0, Float::tanh),
    ("tanpi", 6.0, Float::tan_pi),
    ("tgamma", 16.0, Float::gamma),
];

const BINARY: &[(&str, f64, Binary)] = &[
    ("atan2", 6.0, Float::atan2),
    ("atan2pi", 6.0, Float::atan2_pi),
    ("fmod", 0.0, |x, y| x % y),
    ("hypot", 4.0, Float::hypot),
    ("pow", 16.0, |x, y| x.pow(y)),
    ("powr", 16.0, powr),
    ("remainder", 0.0, Float::remainder),
];

const WITH_INTEGER: &[(&str, f64, Binary)] = &[
    ("ldexp", 0.0, |x, n| x << n.to_f64().clamp(-9999.0, 9999.0) as i32),
    ("pown", 16.0, |x, n| x.pow(n)),
    ("rootn", 16.0, |x, n| x.root_i(n.to_f64() as i32)),
];

/// Cleat's own, for every function. The specification's are from 1 to 4.
const HALF_BOUND: f64 = 0.51;

/// Programs count on these being exact for small whole numbers, though the specification does not.
const EXACT_FOR_INTEGERS: &[&str] =
    &["exp2", "hypot", "log10", "log2", "pow", "pown", "powr", "tgamma"];

pub fn cases(is_gpu: bool) -> Vec<Case> {
    let mut cases = Vec::new();
    for kind in REALS {
        for &(name, bound, f) in UNARY {
            // A CPU rounds correctly without being asked.
            let bound = if is_gpu && name == "sqrt" && kind == FLOAT { 3.0 } else { bound };
            cases.push(function(name, bound, &[kind], move |x| f(x[0].precise())));
        }
        for (functions, second) in [(BINARY, kind), (WITH_INTEGER, INT)] {
            for &(name, bound, f) in functions {
                cases.push(function(name, bound, &[kind, second], move |x| {
                    f(x[0].precise(), &x[1].precise())
                }));
            }
        }
        cases.extend([sincos(kind), lgamma(kind), remquo(kind), fused(kind)]);
        cases.extend([rounding(kind), decomposition(kind), comparison(kind)]);
    }
    cases.extend(approximate(is_gpu));
    cases
}

fn function(
    name: &str,
    bound: f64,
    arguments: &[Type],
    f: impl Fn(&[Number]) -> Float + 'static,
) -> Case {
    let kind = arguments[0];
    let is_exact_for_integers = EXACT_FOR_INTEGERS.contains(&name);
    let mut case = Case::new(format!("math {name} {kind}"), arguments);
    case.check(kind, format!("{name}({})", ["a", "b"][..arguments.len()].join(", ")), move |x| {
        let value = f(x);
        let is_small = |x: f64| x.fract() == 0.0 && x.abs() < 1e7;
        let is_whole =
            value.is_integer() && is_small(value.to_f64()) && x.iter().all(|x| is_small(x.real()));
        expect(x, value, if is_exact_for_integers && is_whole { 0.0 } else { bound })
    });
    case
}

/// The edge cases that the specification lists must be exact. They are those where an argument is
/// zero or infinite and the result can be exact, or the result is itself zero, infinite or NaN.
fn expect(x: &[Number], value: Float, bound: f64) -> Expected {
    let rounded = x[0].kind.round(&value, Round::Nearest);
    let is_edge = x.iter().any(|x| x.real() == 0.0 || x.real().is_infinite());
    if bound == 0.0 || !value.is_normal() || (is_edge && value == rounded.real()) {
        Exactly(rounded)
    } else {
        Near(value, if x[0].kind == HALF { HALF_BOUND } else { bound })
    }
}

fn pi() -> Float {
    Float::with_val(PRECISION, Constant::Pi)
}

fn powr(x: Float, y: &Float) -> Float {
    let is_undefined = x < 0 || (x.clone().ln() * y).is_nan();
    if is_undefined { Float::with_val(PRECISION, Special::Nan) } else { x.abs().pow(y) }
}

/// The call's result, and what it stores in `out`.
fn storing(stored: Type, call: &str) -> [String; 2] {
    ["", "out;"].map(|last| format!("({{ {stored}$ out; {call}; {last} }})"))
}

fn sincos(kind: Type) -> Case {
    let mut case = Case::new(format!("math sincos {kind}"), &[kind]);
    let [sine, cosine] = storing(kind, "sincos(a, &out)");
    case.check(kind, sine, |x| expect(x, x[0].precise().sin(), 4.0));
    case.check(kind, cosine, |x| expect(x, x[0].precise().cos(), 4.0));
    case
}

/// The specification sets no bound. Near its zeros, only the absolute error can be small.
fn lgamma(kind: Type) -> Case {
    let value = move |x: &[Number]| {
        let value = x[0].precise().ln_abs_gamma().0;
        if x[0].real() < 0.0 && value.clone().abs() < 64 {
            return Expected::Within(value, Float::with_val(PRECISION, 256) >> kind.format().0);
        }
        expect(x, value, 16.0)
    };
    let mut case = Case::new(format!("math lgamma {kind}"), &[kind]);
    let [result, sign] = storing(INT, "lgamma_r(a, &out)");
    case.check(kind, "lgamma(a)", value);
    case.check(kind, result, value);
    case.check(INT, sign, |x| match x[0].real() {
        x if !x.is_finite() => Anything,
        x if x <= 0.0 && x.fract() == 0.0 => Exactly(INT.wrap(0)),
        _ => Exactly(INT.wrap(x[0].precise().ln_abs_gamma().1 as i128)),
    });
    case
}

fn remquo(kind: Type) -> Case {
    let mut case = Case::new(format!("math remquo {kind}"), &[kind; 2]);
    let [remainder, quotient] = storing(INT, "remquo(a, b, &out)");
    case.check(kind, remainder, |x| expect(x, x[0].precise().remainder(&x[1].precise()), 0.0));
    case.check(INT, quotient, |x| {
        let quotient = Float::with_val(4400, x[0].precise()) / x[1].precise();
        let low_bits = quotient.to_integer().unwrap_or_default() % Integer::from(128);
        Exactly(INT.wrap(low_bits.to_i128_wrapping()))
    });
    case
}

fn fused(kind: Type) -> Case {
    let fma = move |x: &[Number]| match kind {
        FLOAT => {
            kind.real((x[0].real() as f32).mul_add(x[1].real() as f32, x[2].real() as f32).into())
        }
        HALF => kind.round(&(x[0].precise() * x[1].precise() + x[2].precise()), Round::Nearest),
        _ => kind.real(x[0].real().mul_add(x[1].real(), x[2].real())),
    };
    let mut case = Case::new(format!("math fma {kind}"), &[kind; 3]);
    case.check(kind, "fma(a, b, c)", move |x| Exactly(fma(x)));
    case.check(kind, "mad(a, b, c)", move |x| {
        let steps = if kind == HALF { FLOAT } else { kind };
        let sum = steps.real(steps.real(x[0].real() * x[1].real()).real() + x[2].real());
        OneOf(fma(x), kind.real(sum.real()))
    });
    case
}

fn rounding(kind: Type) -> Case {
    let mut case = Case::new(format!("math rounding {kind}"), &[kind]);
    let mut exact = |expression: &str, f: fn(f64) -> f64| {
        case.check(kind, expression, move |x| Exactly(kind.real(f(x[0].real()))));
    };
    exact("ceil(a)", f64::ceil);
    exact("fabs(a)", f64::abs);
    exact("floor(a)", f64::floor);
    exact("rint(a)", f64::round_ties_even);
    exact("round(a)", f64::round);
    exact("trunc(a)", f64::trunc);
    exact("sign(a)", |x| {
        if x.is_nan() {
            0.0
        } else if x == 0.0 {
            x
        } else {
            x.signum()
        }
    });

    let [fraction, whole] = storing(kind, "modf(a, &out)");
    exact(&fraction, |x| if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x));
    exact(&whole, f64::trunc);

    let [fraction, whole] = storing(kind, "fract(a, &out)");
    exact(&whole, f64::floor);
    case.check(kind, fraction, move |x| match x[0].real() {
        x if x == 0.0 || x.is_infinite() => Exactly(kind.real(0f64.copysign(x))),
        x => Exactly(kind.real((x - x.floor()).clamp(0.0, kind.real(1.0).step(-1).real()))),
    });
    let code = Type::Unsigned(kind.bits());
    case.check(kind, format!("nan(as_{code}$(a))"), move |_| Exactly(kind.real(f64::NAN)));
    case
}

fn decomposition(kind: Type) -> Case {
    let exponent = |x: &[Number]| x[0].precise().get_exp();
    let mut case = Case::new(format!("math exponents {kind}"), &[kind]);
    let [fraction, stored] = storing(INT, "frexp(a, &out)");
    case.check(kind, fraction, move |x| expect(x, x[0].precise() >> exponent(x).unwrap_or(0), 0.0));
    case.check(INT, stored, move |x| Exactly(INT.wrap(exponent(x).unwrap_or(0).into())));
    case.check(kind, "logb(a)", move |x| {
        Exactly(kind.real(exponent(x).map_or(x[0].real().abs().log2(), |e| f64::from(e - 1))))
    });
    case.check(INT, "ilogb(a)", move |x| {
        let limit = if x[0].real() == 0.0 { i32::MIN } else { i32::MAX };
        Exactly(INT.wrap(exponent(x).map_or(limit, |e| e - 1).into()))
    });
    case
}

fn comparison(kind: Type) -> Case {
    let mut case = Case::new(format!("math comparisons {kind}"), &[kind; 2]);
    let mut choice = |expression: &str, f: fn(f64, f64) -> f64| {
        case.check(kind, expression, move |x| match (x[0].real(), x[1].real()) {
            (0.0, 0.0) => OneOf(x[0], x[1]),
            (a, b) => Exactly(kind.real(f(a, b))),
        });
    };
    choice("fmax(a, b)", larger);
    choice("fmin(a, b)", |a, b| -larger(-a, -b));
    choice("maxmag(a, b)", |a, b| {
        if a.abs() > b.abs() {
            a
        } else if b.abs() > a.abs() {
            b
        } else {
            larger(a, b)
        }
    });
    choice("minmag(a, b)", |a, b| {
        if a.abs() < b.abs() {
            a
        } else if b.abs() < a.abs() {
            b
        } else {
            -larger(-a, -b)
        }
    });

    case.check(kind, "copysign(a, b)", move |x| {
        Exactly(kind.real(x[0].real().copysign(x[1].real())))
    });
    case.check(kind, "fdim(a, b)", move |x| {
        Exactly(kind.real(if x[0].real() <= x[1].real() { 0.0 } else { x[0].real() - x[1].real() }))
    });
    case.check(kind, "nextafter(a, b)", move |x| {
        let (a, b) = (x[0].real(), x[1].real());
        Exactly(match a.partial_cmp(&b) {
            None => kind.real(f64::NAN),
            Some(order) if order.is_eq() => x[1],
            _ if a == 0.0 => kind.real(0f64.copysign(b)).step(1),
            _ => x[0].step(if (a < b) == (a > 0.0) { 1 } else { -1 }),
        })
    });
    case
}

fn larger(a: f64, b: f64) -> f64 {
    if a.is_nan() || b > a { b } else { a }
}

/// The PTX manual bounds the absolute error of these instructions, near zero and near one.
fn on_gpu(name: &str, argument: f32, value: Float) -> Option<Expected> {
    let is_number = !value.is_nan();
    let within = |exponent: f64| Within(value, Float::with_val(PRECISION, exponent.exp2()));
    Some(match name {
        "sin" | "cos" if argument <= std::f32::consts::TAU => within(-20.5),
        "sin" | "cos" | "tan" => Anything,
        "log" | "log2" | "log10" if (0.5..2.0).contains(&argument) => {
            is_number.then(|| within(-21.5))?
        }
        _ => return None,
    })
}

/// The `half_` functions, and the `native_` ones on the arguments where Cleat promises a bound.
fn approximate(is_gpu: bool) -> Vec<Case> {
    let angle = 65536.0;
    let domains = [
        ("cos", angle, 4.0),
        ("exp", 16.0, 32.0),
        ("exp10", 7.0, 32.0),
        ("exp2", 125.0, 4.0),
        ("log", f64::INFINITY, 8.0),
        ("log10", f64::INFINITY, 8.0),
        ("log2", f64::INFINITY, 8.0),
        ("rsqrt", f64::INFINITY, 2.0),
        ("sin", angle, 4.0),
        ("sqrt", f64::INFINITY, 2.0),
        ("tan", angle, 5.0),
    ];
    let mut cases = Vec::new();
    for &(name, _, f) in UNARY {
        let Some(&(_, limit, bound)) = domains.iter().find(|domain| domain.0 == name) else {
            continue;
        };
        let mut case = Case::new(format!("math approximate {name}"), &[FLOAT]);
        case.check(FLOAT, format!("half_{name}(a)"), move |x| match x[0].real().abs() {
            a if limit == angle && a > angle && a.is_finite() => Anything,
            _ => expect(x, f(x[0].precise()), 8192.0),
        });
        case.check(FLOAT, format!("native_{name}(a)"), move |x| match x[0].real().abs() as f32 {
            a if a.is_subnormal() || (f64::from(a) > limit && a.is_finite()) => Anything,
            a if is_gpu && a.is_normal() => {
                on_gpu(name, a, f(x[0].precise())).unwrap_or(expect(x, f(x[0].precise()), bound))
            }
            _ => expect(x, f(x[0].precise()), bound),
        });
        cases.push(case);
    }

    let mut case = Case::new("math approximate division and powr".into(), &[FLOAT; 2]);
    for (prefix, bound) in [("half", 8192.0), ("native", 2.5)] {
        // A GPU multiplies by a reciprocal, and takes subnormal numbers for zero in that.
        let is_open = move |divisor: Number| {
            let divisor = divisor.real() as f32;
            is_gpu
                && prefix == "native"
                && (divisor.is_subnormal() || divisor.recip().is_subnormal())
        };
        case.check(FLOAT, format!("{prefix}_recip(a)"), move |x| {
            if is_open(x[0]) { Anything } else { expect(&x[..1], x[0].precise().recip(), bound) }
        });
        case.check(FLOAT, format!("{prefix}_divide(a, b)"), move |x| {
            if is_open(x[1]) { Anything } else { expect(x, x[0].precise() / x[1].precise(), bound) }
        });
    }
    case.check(FLOAT, "half_powr(a, b)", |x| {
        expect(x, powr(x[0].precise(), &x[1].precise()), 8192.0)
    });
    case.check(FLOAT, "native_powr(a, b)", move |x| match powr(x[0].precise(), &x[1].precise()) {
        // A GPU's logarithm has an absolute error, which the exponent multiplies.
        _ if is_gpu && x[1].real().abs() > 32.0 => Anything,
        value if value > 1e-7 && value < 1e7 && (x[0].real() as f32).is_normal() => {
            Near(value, 128.0)
        }
        _ => Anything,
    });
    cases.push(case);
    cases
}
