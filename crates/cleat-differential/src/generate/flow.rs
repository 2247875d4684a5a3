//! Branches, loops, jumps and calls. Every loop ends, and a whole group reaches each barrier.

use super::index::Index;
use super::memory::{Access, Array, Role};
use super::{Generator, Scope, Spread, Variable};
use crate::marks::optional;
use crate::types::{Element, INT, Type};

/// A way out of the statements around the current one.
#[derive(Clone)]
pub struct Exit {
    pub statement: String,
    /// Whether a group must take it together, or not at all.
    pub together: bool,
}

#[derive(Clone)]
pub struct Helper {
    name: String,
    result: Type,
    values: Vec<Variable>,
    arrays: Vec<Array>,
    /// Whether a group must call it together.
    together: bool,
}

impl Generator {
    /// Generates within a scope that ends afterwards.
    pub fn nested<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        let result = generate(self);
        self.scope = outer;
        result
    }

    /// Decides whether the group stays together in a new construct, and gives the spread that its
    /// conditions may have.
    fn part_or_stay(&mut self) -> Spread {
        self.scope.together &= self.dice.percent(55);
        let is_uniform = self.scope.together || self.dice.percent(30);
        if is_uniform { Spread::Uniform } else { Spread::Varying }
    }

    fn add_exit(&mut self, statement: &str) {
        self.scope.exits.retain(|exit| exit.statement != statement);
        self.scope.exits.push(Exit { statement: statement.into(), together: self.scope.together });
    }

    fn block(&mut self) -> String {
        self.statements(1 + self.dice.below(3))
    }

    pub fn branch(&mut self) -> Option<String> {
        self.nested(|this| {
            let spread = this.part_or_stay();
            let mut text = format!("if {} {{\n{}}}", this.condition(spread, 1), this.block());
            if this.dice.percent(15) {
                text += &optional(format!(
                    " else if {} {{\n{}}}",
                    this.condition(spread, 1),
                    this.block()
                ));
            }
            if this.dice.percent(40) {
                text += &optional(format!(" else {{\n{}}}", this.block()));
            }
            Some(text + "\n")
        })
    }

    pub fn jump(&mut self) -> Option<String> {
        let open = self.scope.exits.iter().filter(|exit| self.scope.together || !exit.together);
        let exit = self.dice.any(open)?.clone();
        // Leaving the kernel at once would hide most of it.
        if self.scope.depth == 0 && self.dice.percent(70) {
            return None;
        }
        let spread = if exit.together { Spread::Uniform } else { self.some_spread() };
        let condition = self.condition(spread, 1);
        let last = self.nested(|this| {
            this.scope.together &= spread == Spread::Uniform;
            this.statements(this.dice.below(2))
        });
        Some(format!("if {condition} {{\n{last}{}\n}}\n", exit.statement))
    }

    pub fn repeat(&mut self) -> Option<String> {
        self.nested(|this| {
            let (spread, i) = (this.part_or_stay(), this.fresh("i"));
            let (ty, most) = (this.index_type(), this.dice.between(2, 7));
            let count = this.index_below(most + 1, spread.min(this.some_spread())).cast(ty);
            let mut counter = Index::new(&i, ty, 0, most - 1, Spread::Uniform);
            let mut tail = "}\n".to_owned();
            let head = match (this.dice.below(10), this.group.clone()) {
                (0, _) => {
                    counter.ty = INT;
                    counter.spread = count.spread;
                    format!("for (int {i} = (int){count} - 1; {i} >= 0; {i}--) {{\n")
                }
                (1, _) => {
                    counter.most = most;
                    tail =
                        format!("}} while ({i} < {most} && {});\n}}\n", this.condition(spread, 1));
                    format!("{{\n{ty} {i} = 0;\ndo {{\n{i}++;\n")
                }
                (2, _) => {
                    counter.most = most;
                    let condition = this.condition(spread, 1);
                    format!("for ({ty} {i} = 0; {condition} && {i}++ < {most};) {{\n")
                }
                (3, _) => {
                    (counter.most, counter.spread) = (1 << most, count.spread);
                    format!("for ({ty} {i} = 1 << {count}; {i} > 0; {i} >>= 1) {{\n")
                }
                // All of a group take the same number of turns, though the counter differs.
                (4, Some(group)) if this.scope.is_kernel => {
                    let (item, size) = (group.item, group.size);
                    (counter.most, counter.spread) = (size.most * most - 1, Spread::Varying);
                    format!("for ({ty} {i} = {item}; {i} < {count} * {size}; {i} += {size}) {{\n")
                }
                (5, _) if !this.scope.together => {
                    let (first, step) = (this.index_below(200, spread), this.dice.between(1, 40));
                    let end = first.most.min(step * most) + 1;
                    (counter.most, counter.spread) = (end - 1, spread);
                    format!("for ({ty} {i} = {first}; {i} < {end}; {i} += {step}) {{\n")
                }
                (6, _) => {
                    let (declaration, pointer) = this.walker(most)?;
                    tail += "}\n";
                    let steps = format!("{i}++, {pointer}++");
                    format!("{{\n{declaration}for ({ty} {i} = 0; {i} < {count}; {steps}) {{\n")
                }
                _ => format!("for ({ty} {i} = 0; {i} < {count}; {i}++) {{\n"),
            };
            this.scope.indices.push(counter);
            this.add_exit("break;");
            this.add_exit("continue;");
            let mut body = this.block();
            if this.dice.percent(35) {
                let jump = optional(this.jump().unwrap_or_default());
                body = if this.dice.percent(50) { jump + &body } else { body + &jump };
            }
            Some(head + &body + &tail)
        })
    }

    /// The declaration and the name of a pointer that has room to advance `steps` times.
    fn walker(&mut self, steps: i64) -> Option<(String, String)> {
        let is_fit = |it: &&Array| it.len >= steps && it.is_passable();
        let array = self.dice.any(self.scope.arrays.iter().filter(is_fit))?.clone();
        let (name, start) =
            (self.fresh("q"), self.pointer_like(&Array { len: steps, ..array.clone() })?);
        let declaration = format!("{}{name} = {start};\n", array.pointer_type());
        self.scope.arrays.push(Array { name: name.clone(), len: 1, role: Role::Cursor, ..array });
        Some((declaration, name))
    }

    pub fn switch(&mut self) -> Option<String> {
        self.nested(|this| {
            let (spread, cases) = (this.part_or_stay(), this.dice.between(2, 4));
            let mut text = format!("switch ({}) {{\n", this.index_below(cases + 1, spread));
            this.add_exit("break;");
            let default = this.dice.between(0, cases);
            for case in 0..cases {
                let label = if case == default { "default".into() } else { format!("case {case}") };
                let end = this.dice.pick(&["break;\n", "break;\n", ""]);
                text += &optional(format!("{label}:;\n{}{}", this.statements(1), optional(end)));
            }
            Some(text + "}\n")
        })
    }

    /// Statements under labels, with jumps between them that may make irreducible loops.
    pub fn labels(&mut self) -> Option<String> {
        self.nested(|this| {
            let (spread, fuel) = (this.part_or_stay(), this.fresh("fuel"));
            let labels: Vec<_> =
                (0..this.dice.between(1, 3)).map(|_| this.fresh("label")).collect();
            let mut text = format!("{{\nint {fuel} = {};\n", this.dice.between(1, 5));
            for passed in 0..=labels.len() {
                let (behind, ahead) = labels.split_at(passed);
                text += &behind.last().map_or(String::new(), |label| format!("{label}:;\n"));
                text += &this.nested(|this| {
                    ahead.iter().for_each(|label| this.add_exit(&format!("goto {label};")));
                    this.statements(1)
                });
                for (targets, limit) in
                    [(ahead, String::new()), (behind, format!(" && {fuel}-- > 0"))]
                {
                    if let Some(label) = this.dice.any(targets).filter(|_| this.dice.percent(60)) {
                        let condition = this.condition(spread, 0);
                        text += &optional(format!("if ({condition}{limit}) goto {label};\n"));
                    }
                }
            }
            Some(text + "}\n")
        })
    }

    pub fn call(&mut self) -> Option<String> {
        let variable = self.some_variable(Spread::Varying)?;
        let callable = self.helpers.iter().filter(|it| self.scope.together || !it.together);
        let helper = match self.dice.any(callable).cloned() {
            Some(helper) if self.dice.percent(70) => helper,
            _ => self.define_helper(variable.ty),
        };
        let values = helper.values.iter();
        let mut args: Vec<_> =
            values.map(|it| self.value(it.ty, it.spread.min(self.some_spread()), 0)).collect();
        for array in &helper.arrays {
            let is_alone = |it: &Variable| array.len == 1 && array.element == Element::Value(it.ty);
            args.push(match self.some_variable(Spread::Varying).filter(is_alone) {
                Some(it) if array.space == "private" => format!("&{}", it.name),
                _ => self.pointer_like(array)?,
            });
        }
        let call = format!("{}({})", helper.name, args.join(", "));
        Some(format!("{} = {};\n", variable.name, self.convert(call, helper.result, variable.ty)))
    }

    fn define_helper(&mut self, result: Type) -> Helper {
        let dice = &self.dice;
        let value = |spread| Variable::new(self.fresh("v"), self.some_type(), spread);
        let values = vec![value(Spread::Varying), value(self.some_spread())];
        let passable = self.scope.arrays.iter().filter(|it| it.is_passable() && dice.percent(50));
        let mut arrays: Vec<_> = passable.take(2).cloned().collect();
        if dice.percent(30) {
            arrays.push(Array::new("", "private", Element::Value(result), 1, Access::Private));
        }
        for array in &mut arrays {
            (array.name, array.role) = (self.fresh("p"), Role::Pointer);
        }
        let together = self.scope.together && dice.percent(40);
        let helper = Helper { name: self.fresh("helper"), result, values, arrays, together };

        let values = helper.values.iter().map(|it| format!("{} {}", it.ty, it.name));
        let arrays = helper.arrays.iter().map(|it| it.pointer_type() + &it.name);
        let params = values.chain(arrays).collect::<Vec<_>>().join(", ");
        let attribute = if dice.percent(70) { "__attribute__((noinline)) " } else { "" };
        let body = self.nested(|this| {
            this.scope = Scope {
                variables: helper.values.clone(),
                arrays: helper.arrays.clone(),
                // A function that asks for IDs is always inlined.
                indices: if this.dice.percent(30) { this.queries.clone() } else { Vec::new() },
                together,
                depth: this.scope.depth,
                ..Scope::default()
            };
            this.add_exit(&format!("return {};", this.value(result, Spread::Varying, 0)));
            let own = if this.dice.percent(30) { this.declare_private() } else { String::new() };
            format!("{own}{}return {};\n", this.block(), this.value(result, Spread::Varying, 2))
        });
        let name = &helper.name;
        self.definitions +=
            &optional(format!("{attribute}{result} {name}({params}) {{\n{body}}}\n"));
        self.helpers.push(helper.clone());
        helper
    }
}
