//! Makes a random valid kernel from a seed.
//!
//! Each kernel draws a few types and its own mix of statements, so that it goes deep into some
//! features rather than touching all. Validity comes from three things that the generator tracks:
//! the bounds of every index, who may touch each array, and whether the group is still together.

mod declare;
mod dice;
mod flow;
mod index;
mod memory;
mod range;
mod sharing;
mod sweep;
mod value;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use crate::case::{Arg, Buffer, Case, KERNEL_NAME};
use crate::marks::optional;
use crate::types::{Class, Element, INT, Type, UINT, ULONG};
use dice::Dice;
use flow::{Exit, Helper};
use index::Index;
use memory::{Access, Array};
use range::Group;

/// How deep statements nest.
const MAX_DEPTH: usize = 4;

/// With a buffer of this size, outputs are written past the caches.
const BEYOND_CACHES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    /// The same in all the items of a group, for as long as it is together.
    Uniform,
    Varying,
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    spread: Spread,
}

impl Variable {
    fn new(name: String, ty: Type, spread: Spread) -> Variable {
        Variable { name, ty, spread }
    }
}

/// What the next statement may use.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Variable>,
    indices: Vec<Index>,
    arrays: Vec<Array>,
    exits: Vec<Exit>,
    /// Whether all of a group come here, equally often, so that a barrier may stand here.
    together: bool,
    is_kernel: bool,
    depth: usize,
}

/// Gives `None` where its kind of statement cannot stand.
type Maker = fn(&mut Generator) -> Option<String>;

/// Each kind with its usual weight, and whether it holds other statements.
const STATEMENTS: [(Maker, usize, bool); 17] = [
    (Generator::assign, 6, false),
    (Generator::store, 6, false),
    (Generator::neighbours, 2, false),
    (Generator::copy, 2, false),
    (Generator::sweep, 2, false),
    (Generator::divide, 1, false),
    (Generator::move_pointer, 3, false),
    (Generator::pun, 1, false),
    (Generator::atomic, 3, false),
    (Generator::barrier, 4, false),
    (Generator::exchange, 6, true),
    (Generator::branch, 5, true),
    (Generator::repeat, 5, true),
    (Generator::jump, 3, true),
    (Generator::switch, 1, true),
    (Generator::labels, 1, true),
    (Generator::call, 2, true),
];

struct Generator {
    dice: Dice,
    palette: Vec<Type>,
    /// Whether the kernel mostly computes on whole vectors of one type.
    is_elementwise: bool,
    structs: Vec<Element>,
    id_type: Type,
    /// [`STATEMENTS`], each as often as its weight in this kernel.
    makers: Vec<(Maker, bool)>,
    /// The statements that may still be made.
    budget: usize,
    names: Cell<usize>,
    scope: Scope,
    group: Option<Group>,
    has_barriers: bool,
    /// The type of the `counters` buffer, if there is one.
    counters: Option<Type>,
    /// The IDs that any function can ask for.
    queries: Vec<Index>,
    helpers: Vec<Helper>,
    prelude: RefCell<BTreeSet<String>>,
    definitions: String,
    params: Vec<(String, Arg)>,
    buffers: Vec<Buffer>,
}

pub fn case(seed: u64) -> Case {
    let dice = Dice::new(seed);
    let uses_floats = dice.percent(40);
    let mut makers: Vec<(Maker, bool)> = vec![(Generator::assign, false)];
    for (maker, weight, nests) in STATEMENTS {
        makers.extend(std::iter::repeat_n((maker, nests), weight * dice.pick(&[0, 1, 1, 3])));
    }
    let (mut palette, is_elementwise) = (palette(&dice, uses_floats), dice.percent(10));
    if is_elementwise {
        palette = vec![dice.pick(&palette).with_lanes(dice.pick(&[2, 4, 4, 4, 8, 16]))];
    }
    let generator = Generator {
        palette,
        is_elementwise,
        structs: Vec::new(),
        id_type: dice.pick(&[INT, INT, UINT, ULONG]),
        makers,
        budget: dice.pick(&[2, 3, 4, 5, 6, 8, 10, 14]),
        names: Cell::new(0),
        scope: Scope { is_kernel: true, ..Scope::default() },
        group: None,
        has_barriers: dice.percent(40),
        counters: dice.percent(20).then(|| dice.pick(&[INT, UINT])),
        queries: Vec::new(),
        helpers: Vec::new(),
        prelude: RefCell::default(),
        definitions: String::new(),
        params: Vec::new(),
        buffers: Vec::new(),
        dice,
    };
    generator.kernel(uses_floats)
}

fn palette(dice: &Dice, uses_floats: bool) -> Vec<Type> {
    let integer = |_| Type {
        class: dice.pick(&[Class::Signed, Class::Unsigned]),
        bytes: dice.pick(&[1, 2, 4, 4, 4, 8]),
        lanes: 1,
    };
    let mut types: Vec<_> = (0..dice.between(1, 3)).map(integer).collect();
    if uses_floats {
        types.extend([Type { class: Class::Float, bytes: dice.pick(&[4, 4, 8]), lanes: 1 }; 2]);
    }
    if dice.percent(30) {
        types.push(dice.pick(&types).with_lanes(dice.pick(&[2, 2, 2, 3, 3, 4, 4, 4, 8, 16])));
    }
    types
}

impl Generator {
    fn kernel(mut self, uses_floats: bool) -> Case {
        let uses_groups = self.dice.percent(if self.has_barriers { 90 } else { 25 });
        let (launch, warm_ups) = self.launches(uses_groups);
        let mut body = String::new();
        let item = self.declare_ids(&launch, &mut body);
        if uses_groups {
            self.group = Some(self.declare_group(&launch, !warm_ups.is_empty(), &mut body));
        }
        body += &self.declarations(&item);

        self.scope.together = self.has_barriers;
        let statement = format!("{{ sums[{item}] = 1; return; }}");
        self.scope.exits.push(Exit { statement, together: self.has_barriers });
        while self.budget > 0 {
            // Past the last barrier, work-items may return one by one.
            if self.budget <= 2 && self.dice.percent(30) {
                (self.scope.together, self.scope.exits[0].together) = (false, false);
            }
            body += &self.statements(1);
        }
        body += &self.results();
        if !self.is_elementwise && self.dice.percent(85) {
            body += &self.checksum(&item);
        }

        let attribute = match launch.local.as_ref().filter(|_| warm_ups.is_empty()) {
            Some(local) if self.dice.percent(8) => {
                let [x, y, z] = [0, 1, 2].map(|d| local.get(d).unwrap_or(&1));
                optional(format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n"))
            }
            _ => String::new(),
        };
        let (params, args): (Vec<_>, _) = self.params.into_iter().unzip();
        let prelude: String = self.prelude.take().into_iter().map(optional).collect();
        let (definitions, params) = (self.definitions, params.join(", "));
        let marked = format!(
            "{prelude}{definitions}{attribute}kernel void {KERNEL_NAME}({params}) {{\n{body}}}\n"
        );
        Case { marked, launch, warm_ups, buffers: self.buffers, args, uses_floats }
    }

    fn declarations(&mut self, item: &Index) -> String {
        let (items, mut text) = (item.most + 1, String::new());
        (0..self.dice.pick(&[0, 0, 0, 1, 2])).for_each(|_| self.define_struct());
        self.declare_sums(items);
        self.parameter(self.dice.between(0, 4));
        self.parameter(self.dice.between(0, items));
        (0..self.dice.between(1, 2)).for_each(|_| self.declare_input(items));
        (0..self.dice.between(1, 2)).for_each(|_| self.declare_output(item));
        self.declare_argument();
        if self.dice.percent(12) {
            self.params.push(("global char *ballast".into(), Arg::Ballast(BEYOND_CACHES)));
        }
        if let Some(ty) = self.counters {
            let element = Element::Value(ty);
            self.buffer(&Array::new(
                "counters",
                "global",
                element,
                sharing::COUNTERS,
                Access::Atomic,
            ));
        }
        if self.dice.percent(25) {
            // The whole ID, of which the indices hold only a part.
            text += &optional("ulong id = get_global_id(0);\n");
            self.scope.variables.push(Variable::new("id".into(), ULONG, Spread::Varying));
        }
        text += &self.declare_variable(Spread::Varying);
        for _ in 0..self.dice.below(3) {
            text += &self.declare_variable(self.some_spread());
        }
        for _ in 0..self.dice.pick(&[0, 0, 0, 1, 1, 2]) {
            text += &self.declare_private();
        }
        if self.dice.percent(30) {
            text += &self.declare_pointers().unwrap_or_default();
        }
        if let Some(group) = self.group.clone().filter(|_| self.has_barriers) {
            for _ in 0..self.dice.pick(&[0, 1, 1, 1, 2]) {
                text += &self.declare_shared(&group);
            }
        }
        text
    }

    fn fresh(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.names.replace(self.names.get() + 1))
    }

    /// When the budget is spent, statements no longer nest, and a block has one.
    fn statements(&mut self, count: usize) -> String {
        let count = if self.budget == 0 { count.min(1) } else { count };
        let statement = |_| {
            self.budget = self.budget.saturating_sub(1);
            let may_nest = self.budget > 0 && self.scope.depth < MAX_DEPTH;
            loop {
                let (maker, nests) = self.dice.pick(&self.makers);
                if let Some(text) = (may_nest || !nests).then(|| maker(self)).flatten() {
                    break optional(text);
                }
            }
        };
        (0..count).map(statement).collect()
    }

    /// A variable that may take a value of this spread here.
    fn some_variable(&self, spread: Spread) -> Option<Variable> {
        let least =
            if self.has_barriers && !self.scope.together { Spread::Varying } else { spread };
        self.dice.any(self.scope.variables.iter().filter(|it| it.spread >= least)).cloned()
    }

    fn assign(&mut self) -> Option<String> {
        let spread = self.some_spread();
        let Variable { mut name, mut ty, .. } = self.some_variable(spread)?;
        if ty.lanes > 1 && !self.keeps_whole(ty) && self.dice.percent(25) {
            (name, ty) = (name + &self.swizzle(ty, 1), ty.scalar());
        }
        Some(self.assignment(&name, ty, spread))
    }

    /// A division that would trap in the work-items that skip it.
    fn divide(&mut self) -> Option<String> {
        let variable = self.some_variable(Spread::Varying)?;
        let ty = Some(self.some_type().scalar()).filter(|ty| !ty.is_float())?;
        let [a, b] = [(); 2].map(|()| self.value(ty, self.some_spread(), 1));
        let result = format!("({ty})(above {} below)", self.dice.pick(&['/', '%']));
        let (result, least) = (self.convert(result, ty, variable.ty), 1u64 << (8 * ty.bytes - 1));
        Some(format!(
            "{{\n{ty} above = {a}, below = {b};\n\
             if (below != 0 && (below != ({ty})-1 || above != ({ty}){least:#x})) {} = {result};\n}}\n",
            variable.name
        ))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_seed_always_gives_the_same_case() {
        let [a, b, other] = [7, 7, 8].map(super::case);
        assert_eq!((&a.marked, &a.buffers[1].data), (&b.marked, &b.buffers[1].data));
        assert_ne!(a.marked, other.marked);
    }
}
