//! Relational functions.

use crate::case::Case;
use crate::case::Expected::{ByShape, Exactly};
use crate::number::{INTEGERS, REALS, Type};

pub fn cases() -> Vec<Case> {
    let selections = INTEGERS.into_iter().chain(REALS).map(selections);
    selections.chain(REALS.map(comparisons)).collect()
}

fn comparisons(kind: Type) -> Case {
    let (truth, least_normal) = (Type::Signed(kind.bits()), 2f64.powi(2 - kind.format().1));
    let mut case = Case::new(format!("relational {kind}"), &[kind; 2]);
    let mut check = |expression: &str, f: Box<dyn Fn(f64, f64) -> bool>| {
        case.check(truth, expression, move |x| {
            let holds = i128::from(f(x[0].real(), x[1].real()));
            ByShape { scalar: truth.wrap(holds), vector: truth.wrap(-holds) }
        });
    };
    check("isequal(a, b)", Box::new(|a, b| a == b));
    check("isnotequal(a, b)", Box::new(|a, b| a != b));
    check("isgreater(a, b)", Box::new(|a, b| a > b));
    check("isgreaterequal(a, b)", Box::new(|a, b| a >= b));
    check("isless(a, b)", Box::new(|a, b| a < b));
    check("islessequal(a, b)", Box::new(|a, b| a <= b));
    check(
        "islessgreater(a, b)",
        Box::new(|a, b| a.partial_cmp(&b).is_some_and(|order| order.is_ne())),
    );
    check("isordered(a, b)", Box::new(|a, b| a.partial_cmp(&b).is_some()));
    check("isunordered(a, b)", Box::new(|a, b| a.partial_cmp(&b).is_none()));
    check("isfinite(a)", Box::new(|a, _| a.is_finite()));
    check("isinf(a)", Box::new(|a, _| a.is_infinite()));
    check("isnan(a)", Box::new(|a, _| a.is_nan()));
    check("isnormal(a)", Box::new(move |a, _| a.is_finite() && a.abs() >= least_normal));
    check("signbit(a)", Box::new(|a, _| a.is_sign_negative()));
    case
}

fn selections(kind: Type) -> Case {
    let (signed, unsigned) = (Type::Signed(kind.bits()), Type::Unsigned(kind.bits()));
    let mut case = Case::new(format!("relational select {kind}"), &[kind, kind, signed]);
    for condition in [signed, unsigned] {
        case.check(kind, format!("select(a, b, as_{condition}$(c))"), |x| ByShape {
            scalar: x[usize::from(x[2].integer() != 0)],
            vector: x[usize::from(x[2].integer() < 0)],
        });
    }
    case.check(kind, format!("bitselect(a, b, as_{kind}$(c))"), move |x| {
        Exactly(kind.wrap((x[0].bits & !x[2].bits | x[1].bits & x[2].bits).into()))
    });
    case
}
