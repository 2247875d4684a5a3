//! Integer functions, against arithmetic that cannot overflow.

use crate::case::Case;
use crate::case::Expected::{Anything, Exactly};
use crate::number::{INT, INTEGERS, Type};
use rug::Integer;

pub fn cases() -> Vec<Case> {
    INTEGERS.map(case).into_iter().chain(INTEGERS.map(bit_fields)).chain([dot_products()]).collect()
}

fn case(kind: Type) -> Case {
    let (bits, unsigned) = (kind.bits(), Type::Unsigned(kind.bits()));
    let mut case = Case::new(format!("integer {kind}"), &[kind; 3]);

    // The references take the type and the three arguments.
    let mut check = |result: Type, expression: &str, f: fn(Type, i128, i128, i128) -> i128| {
        case.check(result, expression, move |x| {
            Exactly(result.wrap(f(kind, x[0].integer(), x[1].integer(), x[2].integer())))
        });
    };
    check(unsigned, "abs(a)", |_, a, _, _| a.abs());
    check(unsigned, "abs_diff(a, b)", |_, a, b, _| (a - b).abs());
    check(kind, "add_sat(a, b)", |kind, a, b, _| kind.saturate(a + b).integer());
    check(kind, "sub_sat(a, b)", |kind, a, b, _| kind.saturate(a - b).integer());
    check(kind, "hadd(a, b)", |_, a, b, _| (a + b) >> 1);
    check(kind, "rhadd(a, b)", |_, a, b, _| (a + b + 1) >> 1);
    check(kind, "min(a, b)", |_, a, b, _| a.min(b));
    check(kind, "max(a, b)", |_, a, b, _| a.max(b));
    check(kind, "clamp(a, min(b, c), max(b, c))", |_, a, b, c| a.clamp(b.min(c), b.max(c)));
    check(kind, "popcount(a)", |kind, a, _, _| kind.wrap(a).bits.count_ones().into());
    check(kind, "ctz(a)", |kind, a, _, _| a.trailing_zeros().min(kind.bits()).into());
    check(kind, "clz(a)", |kind, a, _, _| {
        (kind.wrap(a).bits.leading_zeros() + kind.bits() - 64).into()
    });
    check(kind, "rotate(a, b)", |kind, a, b, _| {
        let shifted = i128::from(kind.wrap(a).bits) << b.rem_euclid(kind.bits().into());
        shifted | shifted >> kind.bits()
    });
    check(kind, "bit_reverse(a)", |kind, a, _, _| {
        (kind.wrap(a).bits.reverse_bits() >> (64 - kind.bits())).into()
    });
    check(kind, "mul_hi(a, b)", |kind, a, b, _| a.wrapping_mul(b) >> kind.bits());
    check(kind, "mad_hi(a, b, c)", |kind, a, b, c| (a.wrapping_mul(b) >> kind.bits()) + c);
    check(kind, "mad_sat(a, b, c)", |kind, a, b, c| {
        let (least, greatest) = kind.range();
        (Integer::from(a) * b + c).clamp(&least, &greatest).to_i128_wrapping()
    });
    if bits < 64 {
        let wider =
            if kind == unsigned { Type::Unsigned(2 * bits) } else { Type::Signed(2 * bits) };
        check(wider, &format!("upsample(a, as_{unsigned}$(b))"), |kind, a, b, _| {
            a << kind.bits() | i128::from(kind.wrap(b).bits)
        });
    }

    for (expression, addend) in
        [("mul24(a, b)", 0), ("mad24(a, b, c)", 1)].into_iter().filter(|_| bits == 32)
    {
        case.check(kind, expression, move |x| {
            let fits =
                |i: usize| (kind.range().0 >> 8..=kind.range().1 >> 8).contains(&x[i].integer());
            let value = x[0].integer() * x[1].integer() + addend * x[2].integer();
            if fits(0) && fits(1) { Exactly(kind.wrap(value)) } else { Anything }
        });
    }
    case
}

fn bit_fields(kind: Type) -> Case {
    let bits = kind.bits();
    let mut case = Case::new(format!("integer fields {kind}"), &[kind; 2]);
    for (offset, count) in
        [(0, 0), (bits, 0), (0, bits), (0, 3), (2, 5), (bits - 1, 1), (1, bits - 1)]
    {
        let low = (1i128 << count) - 1;
        case.check(kind, format!("bitfield_insert(a, b, {offset}, {count})"), move |x| {
            Exactly(kind.wrap(x[0].integer() & !(low << offset) | (x[1].integer() & low) << offset))
        });
        for (name, result) in [("unsigned", Type::Unsigned(bits)), ("signed", Type::Signed(bits))] {
            case.check(
                result,
                format!("bitfield_extract_{name}(a, {offset}, {count})"),
                move |x| {
                    let field = x[0].integer() >> offset & low;
                    let is_negative = name == "signed" && field > low / 2;
                    Exactly(result.wrap(if is_negative { field | !low } else { field }))
                },
            );
        }
    }
    case
}

fn dot_products() -> Case {
    const UINT: Type = Type::Unsigned(32);
    let mut case = Case::on_scalars("integer dot products".into(), &[UINT; 3]);
    for signs in ["uu", "ss", "us", "su"] {
        let result = if signs == "uu" { UINT } else { INT };
        let [left, right] = [0, 1].map(|side| match signs.as_bytes()[side] {
            b's' => Type::Signed(8),
            _ => Type::Unsigned(8),
        });
        let dot = move |a: i128, b: i128| -> i128 {
            let product = |at| left.wrap(a >> at).integer() * right.wrap(b >> at).integer();
            [0, 8, 16, 24].map(product).iter().sum()
        };
        let vectors = format!("(as_{left}4(a), as_{right}4(b)");
        for operands in [vectors, format!("_4x8packed_{signs}_{result}(a, b")] {
            case.check(result, format!("dot{operands})"), move |x| {
                Exactly(result.wrap(dot(x[0].integer(), x[1].integer())))
            });
            case.check(result, format!("dot_acc_sat{operands}, as_{result}(c))"), move |x| {
                let addend = result.wrap(x[2].integer()).integer();
                Exactly(result.saturate(dot(x[0].integer(), x[1].integer()) + addend))
            });
        }
    }
    case
}
