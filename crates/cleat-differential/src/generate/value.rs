//! Expressions of every type. They have no side effects, and are defined for all inputs.

use super::{Generator, Spread};
use crate::marks::replaceable;
use crate::types::{Class, Type, UINT};

const COMPARISONS: [&str; 8] = ["<", "<", "<", "<=", ">", ">=", "==", "!="];

impl Generator {
    pub fn some_type(&self) -> Type {
        self.dice.pick(&self.palette)
    }

    /// Mostly varying, since a varying expression has uniform parts too.
    pub fn some_spread(&self) -> Spread {
        if self.dice.percent(25) { Spread::Uniform } else { Spread::Varying }
    }

    pub fn constant(&self, ty: Type) -> String {
        let component = |_| {
            let bits = self.dice.bits(ty);
            match (ty.class, ty.bytes) {
                (Class::Float, 4) => format!("as_float({bits:#x}u)"),
                (Class::Float, _) => format!("as_double({bits:#x}ul)"),
                _ if bits < 1000 => format!("({}){bits}", ty.scalar()),
                _ => format!("({}){bits:#x}", ty.scalar()),
            }
        };
        let components: Vec<_> = (0..self.dice.pick(&[1, ty.lanes])).map(component).collect();
        let list = components.join(", ");
        if ty.lanes == 1 { list } else { format!("(({ty})({list}))") }
    }

    pub fn value(&self, ty: Type, spread: Spread, depth: usize) -> String {
        let dice = &self.dice;
        let inner = |ty| self.value(ty, spread.min(self.some_spread()), depth - 1);
        let kind = if self.keeps_whole(ty) { dice.pick(&[0, 2, 9, 9, 9]) } else { dice.below(16) };
        let text = match kind {
            _ if depth == 0 => self.leaf(ty, spread),
            0..2 => self.leaf(ty, spread),
            2..5 => self.load(ty, spread).unwrap_or_else(|| self.leaf(ty, spread)),
            5 => {
                let from = self.some_type();
                self.convert(inner(from), from, ty)
            }
            6 => {
                let condition = self.condition(spread, depth - 1);
                format!("(({ty})({condition} ? {} : {}))", inner(ty), inner(ty))
            }
            7 if ty.lanes > 1 => self.rearrangement(ty, &inner),
            7 | 8 if ty.lanes != 3 && dice.percent(50) => {
                let scalar = self.some_type().scalar();
                match ty.size() / scalar.bytes {
                    lanes @ 1..=16 => {
                        let from = scalar.with_lanes(lanes);
                        format!("as_{ty}({})", self.without_nan(inner(from), from))
                    }
                    _ => inner(ty),
                }
            }
            _ if ty.is_float() => self.float_operation(ty, &inner),
            _ => self.integer_operation(ty, &inner),
        };
        replaceable(format!("(({ty})(1))"), text)
    }

    /// Whether to treat all components alike this time, as code that stays packed must mostly do.
    pub fn keeps_whole(&self, ty: Type) -> bool {
        self.is_elementwise && ty.lanes > 1 && self.dice.percent(90)
    }

    fn leaf(&self, ty: Type, spread: Spread) -> String {
        let usable = || self.scope.variables.iter().filter(|it| it.spread <= spread);
        let alike = self.dice.any(usable().filter(|it| it.ty == ty));
        let variable = alike.filter(|_| self.dice.percent(75)).or_else(|| self.dice.any(usable()));
        match (self.dice.below(10), variable) {
            (0..6, Some(variable)) => self.convert(variable.name.clone(), variable.ty, ty),
            (0..8, _) if !self.keeps_whole(ty) => {
                let index = self.known_index(spread);
                self.convert(format!("({}){index}", index.ty), index.ty, ty)
            }
            _ => self.constant(ty),
        }
    }

    pub fn swizzle(&self, from: Type, lanes: usize) -> String {
        let digits = (0..lanes).map(|_| format!("{:x}", self.dice.below(from.lanes)));
        format!(".s{}", digits.collect::<String>())
    }

    pub fn convert(&self, text: String, from: Type, to: Type) -> String {
        let dice = &self.dice;
        if from == to {
            return text;
        } else if from.lanes == 1 && to.lanes > 1 {
            return format!("(({to})({}))", self.convert(text, from, to.scalar()));
        } else if from.lanes != to.lanes {
            let text = format!("({text}){}", self.swizzle(from, to.lanes));
            return self.convert(text, from.with_lanes(to.lanes), to);
        }
        let saturates = !to.is_float() && (from.is_float() || dice.percent(8));
        let rounds = (from.is_float() || to.is_float()) && dice.percent(8);
        if to.lanes == 1 && !saturates && !rounds {
            return format!("({to}){text}");
        }
        let saturation = if saturates { "_sat" } else { "" };
        let rounding = if rounds { dice.pick(&["_rte", "_rtz", "_rtp", "_rtn"]) } else { "" };
        format!("convert_{to}{saturation}{rounding}({text})")
    }

    /// A NaN's bits depend on the order of operands, so they must not reach an integer.
    pub fn without_nan(&self, text: String, ty: Type) -> String {
        if !ty.is_float() {
            return text;
        }
        let function = format!("{ty} number_{ty}({ty} x) {{ return x == x ? x : ({ty})(7); }}\n");
        self.prelude.borrow_mut().insert(function);
        format!("number_{ty}({text})")
    }

    fn rearrangement(&self, ty: Type, inner: &dyn Fn(Type) -> String) -> String {
        match self.dice.below(4) {
            0 if ty.lanes != 3 => {
                format!("shuffle({}, {})", inner(ty), inner(ty.with_class(Class::Unsigned)))
            }
            1 => format!("({} < {} ? {} : {})", inner(ty), inner(ty), inner(ty), inner(ty)),
            2 => format!("({}){}", inner(ty), self.swizzle(ty, ty.lanes)),
            _ => {
                let [low, high] = [ty.lanes / 2, ty.lanes.div_ceil(2)].map(|n| ty.with_lanes(n));
                format!("(({ty})({}, {}))", inner(low), inner(high))
            }
        }
    }

    fn float_operation(&self, ty: Type, inner: &dyn Fn(Type) -> String) -> String {
        let (dice, a) = (&self.dice, inner(ty));
        match dice.below(40) {
            0 => format!("{}({a})", dice.pick(&["exp", "log", "sin", "tanh", "rsqrt", "cbrt"])),
            1..8 => {
                let names = ["fabs", "sqrt", "floor", "ceil", "rint", "trunc", "round", "-"];
                format!("({}({a}))", dice.pick(&names))
            }
            8..12 => format!("{}({a}, {})", dice.pick(&["fmin", "fmax", "step"]), inner(ty)),
            12..15 => format!("{}({a}, {}, {})", dice.pick(&["fma", "mad"]), inner(ty), inner(ty)),
            15..19 => format!("({a} * {} + {})", inner(ty), inner(ty)),
            _ => format!("({a} {} {})", dice.pick(&['+', '+', '-', '*', '/']), inner(ty)),
        }
    }

    fn integer_operation(&self, ty: Type, inner: &dyn Fn(Type) -> String) -> String {
        let (dice, a) = (&self.dice, inner(ty));
        let unsigned = ty.with_class(Class::Unsigned);
        // Scalars are promoted to `int`, and so must be cut back.
        let typed =
            |text| if ty.lanes == 1 { format!("({ty})({text})") } else { format!("({text})") };
        match dice.below(20) {
            0..9 => {
                let (sign, b) = (dice.pick(&["+", "+", "+", "-", "*", "<<"]), inner(ty));
                if ty.lanes > 1 {
                    return format!("as_{ty}(as_{unsigned}({a}) {sign} as_{unsigned}({b}))");
                }
                let wide = if ty.bytes < 4 { UINT } else { unsigned };
                typed(format!("({wide}){a} {sign} ({wide}){b}"))
            }
            9..14 => typed(format!("{a} {} {}", dice.pick(&["^", "^", "&", "|", ">>"]), inner(ty))),
            14 | 15 => {
                let divisor = match ty.class {
                    // Neither 0 nor -1.
                    Class::Signed => format!("(({} & ({ty})(-2)) | ({ty})(2))", inner(ty)),
                    _ => format!("({} | ({ty})(1))", inner(ty)),
                };
                typed(format!("{a} {} {divisor}", dice.pick(&['/', '%'])))
            }
            16 => format!("as_{ty}({}({a}))", dice.pick(&["clz", "popcount"])),
            17 => {
                let compared = if ty.lanes == 1 { self.some_type().scalar() } else { ty };
                let test =
                    format!("{} {} {}", inner(compared), dice.pick(&COMPARISONS), inner(compared));
                if ty.lanes == 1 { typed(test) } else { format!("as_{ty}({test})") }
            }
            _ => {
                let names = ["min", "max", "add_sat", "sub_sat", "hadd", "mul_hi", "rotate"];
                format!("{}({a}, {})", dice.pick(&names), inner(ty))
            }
        }
    }

    pub fn condition(&self, spread: Spread, depth: usize) -> String {
        let (dice, comparison) = (&self.dice, self.dice.pick(&COMPARISONS));
        let text = match dice.below(10) {
            0 | 1 if depth > 0 => {
                let [a, b] = [spread, spread.min(self.some_spread())];
                let [a, b] = dice.pick(&[[a, b], [b, a]]).map(|it| self.condition(it, depth - 1));
                format!("{a} {} {b}", dice.pick(&["&&", "&&", "||", "&", "!="]))
            }
            2 | 3 => {
                let ty = self.some_type();
                let [a, b] = [depth, 0].map(|depth| self.value(ty, spread, depth));
                let test = if ty.lanes == 1 { "" } else { dice.pick(&["any", "all"]) };
                format!("{test}({a} {comparison} {b})")
            }
            4 => {
                format!("({} & {}) != 0", self.value(UINT, spread, depth), dice.pick(&[1, 2, 6, 8]))
            }
            5 | 6 => {
                let bound = self.index(Spread::Uniform, depth.min(1));
                format!("{} {comparison} {bound}", self.index(spread, depth.min(1)))
            }
            _ => {
                let index = self.index(spread, depth);
                let bound = dice.between(index.least, index.most);
                format!(
                    "{index} {comparison} {}",
                    dice.pick(&[bound, bound, index.least, index.most])
                )
            }
        };
        replaceable("(1)", format!("({text})"))
    }
}
