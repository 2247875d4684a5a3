//! Every conversion with every rounding and saturation, and loads and stores of `half`.

use crate::case::Expected::{Anything, Exactly};
use crate::case::{Case, Expected};
use crate::number::{DOUBLE, FLOAT, INTEGERS, Number, REALS, Type, to_half};
use half::f16;
use rug::float::Round;

const ROUNDINGS: [(&str, Round); 4] =
    [("_rte", Round::Nearest), ("_rtz", Round::Zero), ("_rtp", Round::Up), ("_rtn", Round::Down)];

const HALF_BITS: Type = Type::Unsigned(16);

pub fn cases() -> Vec<Case> {
    let conversions = INTEGERS.into_iter().chain(REALS).map(conversions);
    conversions.chain([FLOAT, DOUBLE].map(half_stores)).chain([half_loads()]).collect()
}

fn conversions(source: Type) -> Case {
    let mut case = Case::new(format!("convert {source}"), &[source]);
    for to in INTEGERS.into_iter().chain(REALS) {
        let default = ("", if to.is_real() { Round::Nearest } else { Round::Zero });
        for (suffix, mode) in ROUNDINGS.into_iter().chain([default]) {
            case.check(to, format!("convert_{to}${suffix}(a)"), move |x| {
                convert(x[0], to, mode, false)
            });
            if !to.is_real() {
                case.check(to, format!("convert_{to}$_sat{suffix}(a)"), move |x| {
                    convert(x[0], to, mode, true)
                });
            }
        }
    }
    case
}

fn convert(x: Number, to: Type, mode: Round, saturates: bool) -> Expected {
    if to.is_real() {
        return Exactly(to.round(&x.precise(), mode));
    }
    let whole = match mode {
        _ if !x.kind.is_real() => x.integer(),
        Round::Nearest => x.real().round_ties_even() as i128,
        Round::Up => x.real().ceil() as i128,
        Round::Down => x.real().floor() as i128,
        _ => x.real() as i128,
    };
    let overflows = x.real().is_nan() || to.saturate(whole).integer() != whole;
    match (saturates, x.kind.is_real() && overflows) {
        (true, _) => Exactly(to.saturate(whole)),
        (false, true) => Anything,
        (false, false) => Exactly(to.wrap(whole)),
    }
}

fn half_loads() -> Case {
    let mut case = Case::new("half loads".into(), &[HALF_BITS]);
    case.check(FLOAT, "vload_half$(0, (private half *)&a)", |x| {
        Exactly(FLOAT.real(f16::from_bits(x[0].bits as u16).to_f64()))
    });
    case
}

fn half_stores(source: Type) -> Case {
    let mut case = Case::new(format!("half stores {source}"), &[source]);
    for (suffix, mode) in ROUNDINGS.into_iter().chain([("", Round::Nearest)]) {
        let store = format!("vstore_half${suffix}(a, 0, (private half *)&bits)");
        let load = "vload_half$(0, (private half *)&bits)";
        case.check(FLOAT, format!("({{ ushort$ bits; {store}; {load}; }})"), move |x| {
            Exactly(FLOAT.real(to_half(x[0].real(), mode)))
        });
    }
    case
}
