//! Arrays in every address space, and reads and writes of them that do not race.

use super::index::Index;
use super::{Generator, Spread};
use crate::types::{Class, Element, Type};

#[derive(Clone)]
pub struct Array {
    pub name: String,
    /// What stands before the element type in a pointer to it.
    pub space: &'static str,
    pub element: Element,
    pub len: i64,
    pub access: Access,
    pub role: Role,
}

/// What an array's name is.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The array itself, or a pointer that never moves.
    Fixed,
    /// A pointer that any statement may move to another array of the same kind.
    Pointer,
    /// A pointer that a loop advances.
    Cursor,
}

#[derive(Clone)]
pub enum Access {
    /// This work-item reads and writes all of it.
    Private,
    /// No work-item writes it now.
    Read,
    /// Each work-item reads and writes its own slots.
    Owned(Owner),
    /// Work-items update it with atomics that commute.
    Atomic,
}

/// Gives each work-item elements that no other has.
#[derive(Clone)]
pub struct Owner {
    /// Where the item's slot 0 is.
    pub first: Index,
    /// From one slot to the next.
    pub step: i64,
    pub slots: i64,
    /// Items for which this is false own nothing.
    pub guard: Option<String>,
}

/// An lvalue, and the condition under which it may be touched.
pub struct Place {
    pub text: String,
    pub guard: Option<String>,
}

impl Array {
    pub fn new(
        name: &str,
        space: &'static str,
        element: Element,
        len: i64,
        access: Access,
    ) -> Self {
        Array { name: name.into(), space, element, len, access, role: Role::Fixed }
    }

    pub fn pointer_type(&self) -> String {
        format!("{} {} *", self.space, self.element)
    }

    fn is_readable(&self, spread: Spread) -> bool {
        match self.access {
            Access::Read => spread == Spread::Varying || self.role == Role::Fixed,
            Access::Private | Access::Owned(_) => spread == Spread::Varying,
            Access::Atomic => false,
        }
    }

    fn is_writable(&self) -> bool {
        matches!(self.access, Access::Private | Access::Owned(_))
    }

    /// Whether its rules never change, so that other pointers to it can follow them.
    pub fn is_passable(&self) -> bool {
        matches!(self.space, "private" | "const global" | "constant")
    }

    /// Whether a pointer to this may point to `other` instead.
    pub fn can_point_to(&self, other: &Array) -> bool {
        (self.space, &self.element) == (other.space, &other.element) && self.len <= other.len
    }

    /// How many neighbouring elements one access may cover.
    fn longest_run(&self) -> i64 {
        match &self.access {
            Access::Owned(owner) if owner.step == 1 => owner.slots,
            Access::Owned(_) => 1,
            _ => self.len,
        }
    }
}

pub fn guarded(guards: &[&Option<String>], statement: String) -> String {
    let guards: Vec<&str> = guards.iter().filter_map(|guard| guard.as_deref()).collect();
    if guards.is_empty() { statement } else { format!("if ({}) {statement}", guards.join(" && ")) }
}

impl Generator {
    /// Deals `slots` elements to each value of `item`, which differs between all work-items. Also
    /// gives the length that the array needs.
    pub fn owner(&self, item: &Index, slots: i64) -> (Owner, i64) {
        let (dice, items, item) = (&self.dice, item.most + 1, item.clone());
        let (shift, mut guard) = (dice.between(1, 9).min(items - 1), None);
        let seat = match dice.below(12) {
            0 => Index::from(items - 1).apply('-', item),
            1 => Index { text: format!("({item} ^ {shift})"), most: item.most | 15, ..item },
            2 => Index { text: format!("(({item} + {shift}) % {items})"), ..item },
            // The factor is a prime above any count of items.
            3 => Index { text: format!("({item} * 7919 % {items})"), ..item },
            4 => {
                guard = Some(format!("{item} >= {shift}"));
                item.apply('-', shift)
            }
            5 => {
                guard = Some(format!("{item} < {}", items - shift));
                Index { most: item.most - shift, ..item }
            }
            6 => item.apply('+', shift),
            _ => item,
        };
        let seats = seat.most + 1;
        let (first, step) = match slots {
            1 => (seat, 1),
            _ if dice.percent(70) => (seat.apply('*', slots), 1),
            _ => (seat, seats),
        };
        (Owner { first, step, slots, guard }, seats * slots)
    }

    /// The index of the first of `run` elements, and its guard.
    fn position(&self, array: &Array, run: i64, spread: Spread) -> (String, Option<String>) {
        let (dice, len) = (&self.dice, array.len - run + 1);
        if let Access::Owned(Owner { first, step, slots, guard }) = &array.access {
            let slot = match dice.percent(60) {
                true => dice.between(0, slots - run).into(),
                false => self.index_below(slots - run + 1, self.some_spread()),
            };
            return (first.clone().apply('+', slot.apply('*', *step)).text, guard.clone());
        }
        let spread = spread.min(self.some_spread());
        let id = self.known_index(spread);
        let stride = (array.len / (id.most + 1).max(1)).min(dice.pick(&[1, 2, 3, 4, 8]));
        match dice.below(10) {
            0..3 if stride > 0 => {
                let index = id.apply('*', stride).apply('+', dice.between(0, stride - 1));
                (self.confine(index, len).text, None)
            }
            3 | 4 => self.guarded_index(len, spread),
            _ => (self.index_below(len, spread).text, None),
        }
    }

    pub fn element_of(&self, array: &Array, spread: Spread) -> Place {
        let (index, guard) = self.position(array, 1, spread);
        Place { text: format!("{}[{index}]", array.name), guard }
    }

    /// Goes down from an element to a field, or to a component.
    pub fn part_of(&self, text: &str, element: &Element, spread: Spread) -> (String, Type) {
        match element {
            Element::Value(ty)
                if ty.lanes > 1 && !self.keeps_whole(*ty) && self.dice.percent(30) =>
            {
                (format!("{text}{}", self.swizzle(*ty, 1)), ty.scalar())
            }
            Element::Value(ty) => (text.to_owned(), *ty),
            Element::Struct(it) => {
                let number = self.dice.below(it.fields.len());
                let (field, mut text) = (&it.fields[number], format!("{text}.f{number}"));
                if field.count > 1 {
                    let spread = spread.min(self.some_spread());
                    text += &format!("[{}]", self.index_below(field.count as i64, spread));
                }
                self.part_of(&text, &field.element, spread)
            }
        }
    }

    /// The vector type and the pointer for a `vloadn` or `vstoren`, if the array allows one.
    fn run_of(&self, array: &Array, spread: Spread) -> Option<(Type, Place)> {
        let Element::Value(ty @ Type { lanes: 1, .. }) = array.element else { return None };
        let run = self.dice.pick(&[2, 2, 3, 3, 4, 4, 8]);
        (run <= array.longest_run() && self.dice.percent(25)).then(|| {
            let (index, guard) = self.position(array, run, spread);
            (
                ty.with_lanes(run as usize),
                Place { text: format!("0, &{}[{index}]", array.name), guard },
            )
        })
    }

    /// The bytes of an array of integers, which `uchar` may alias.
    fn bytes_of(&self, array: &Array) -> Option<Array> {
        let Element::Value(ty) = array.element else { return None };
        let is_plain = !ty.is_float() && ty.lanes != 3 && !matches!(array.access, Access::Owned(_));
        (is_plain && self.dice.percent(6)).then(|| Array {
            name: format!("(({} uchar *){})", array.space, array.name),
            element: Element::Value(Type { class: Class::Unsigned, bytes: 1, lanes: 1 }),
            len: array.len * ty.size() as i64,
            ..array.clone()
        })
    }

    fn some_array(&self, is_fit: impl Fn(&Array) -> bool) -> Option<Array> {
        let array = self.dice.any(self.scope.arrays.iter().filter(|array| is_fit(array)))?;
        Some(self.bytes_of(array).unwrap_or_else(|| array.clone()))
    }

    pub fn load(&self, ty: Type, spread: Spread) -> Option<String> {
        Some(self.load_from(&self.some_array(|array| array.is_readable(spread))?, ty, spread))
    }

    pub fn load_from(&self, array: &Array, ty: Type, spread: Spread) -> String {
        let (text, from, guard) = match self.run_of(array, spread) {
            Some((from, at)) => (format!("vload{}({})", from.lanes, at.text), from, at.guard),
            None => {
                let at = self.element_of(array, spread);
                let (text, from) = self.part_of(&at.text, &array.element, spread);
                (text, from, at.guard)
            }
        };
        let text = self.convert(text, from, ty);
        match guard {
            Some(guard) => {
                // The operator promotes small scalars to `int`.
                format!("(({ty})({guard} ? {text} : {}))", self.constant(ty))
            }
            None => text,
        }
    }

    pub fn store(&mut self) -> Option<String> {
        Some(self.store_to(&self.some_array(Array::is_writable)?))
    }

    pub fn store_to(&self, array: &Array) -> String {
        let spread = Spread::Varying;
        if let Some((ty, at)) = self.run_of(array, spread) {
            let value = self.value(ty, spread, 2);
            return guarded(&[&at.guard], format!("vstore{}({value}, {});\n", ty.lanes, at.text));
        }
        let at = self.element_of(array, spread);
        let (text, ty) = self.part_of(&at.text, &array.element, spread);
        guarded(&[&at.guard], self.assignment(&text, ty, self.some_spread()))
    }

    pub fn assignment(&self, target: &str, ty: Type, spread: Spread) -> String {
        let sign = match ty.class {
            _ if self.dice.percent(50) => "=",
            Class::Signed => "^=",
            _ => self.dice.pick(&["+=", "-="]),
        };
        format!("{target} {sign} {};\n", self.value(ty, spread, 1 + self.dice.below(2)))
    }

    /// Several accesses to neighbouring elements or fields, which the compiler may join.
    pub fn neighbours(&mut self) -> Option<String> {
        let array = self.some_array(|array| array.is_readable(Spread::Varying))?;
        let run = self.dice.between(1, 4).min(array.longest_run());
        let (index, guard) = self.position(&array, run, Spread::Varying);
        let (pointer, variable) = (self.fresh("q"), self.some_variable(Spread::Varying)?);
        let mut text =
            format!("{{\n{}{pointer} = &{}[{index}];\n", array.pointer_type(), array.name);
        let stores = if array.is_writable() { self.dice.pick(&[0, 50, 100, 100]) } else { 0 };
        for _ in 0..self.dice.between(2, 4) {
            let element = format!("{pointer}[{}]", self.dice.between(0, run - 1));
            let (part, ty) = self.part_of(&element, &array.element, Spread::Uniform);
            text += &crate::marks::optional(if self.dice.percent(stores) {
                format!("{part} = {};\n", self.value(ty, Spread::Varying, 0))
            } else {
                let sign = if variable.ty.is_float() { '+' } else { '^' };
                format!("{} {sign}= {};\n", variable.name, self.convert(part, ty, variable.ty))
            });
        }
        Some(guarded(&[&guard], text + "}\n"))
    }

    /// Copies a whole element, perhaps through a variable of which a part changes.
    pub fn copy(&mut self) -> Option<String> {
        let to = self.some_array(Array::is_writable)?;
        let sources = self.scope.arrays.iter().filter(|it| it.is_readable(Spread::Varying));
        let from = self.dice.any(sources.filter(|it| it.element == to.element))?;
        let [target, source] = [&to, from].map(|array| self.element_of(array, Spread::Varying));
        let statement = if self.dice.percent(50) {
            format!("{} = {};\n", target.text, source.text)
        } else {
            let copy = self.fresh("c");
            let (part, ty) = self.part_of(&copy, &to.element, Spread::Varying);
            let change = crate::marks::optional(self.assignment(&part, ty, Spread::Varying));
            let (element, from, to) = (&to.element, &source.text, &target.text);
            format!("{{\n{element} {copy} = {from};\n{change}{to} = {copy};\n}}\n")
        };
        Some(guarded(&[&target.guard, &source.guard], statement))
    }

    /// A pointer to at least `like.len` elements of an array of the same kind.
    pub fn pointer_like(&self, like: &Array) -> Option<String> {
        let array = self.dice.any(self.scope.arrays.iter().filter(|it| like.can_point_to(it)))?;
        let offset = self.index_below(array.len - like.len + 1, self.some_spread());
        Some(format!("({} + {offset})", array.name))
    }

    pub fn move_pointer(&mut self) -> Option<String> {
        let movable = || self.scope.arrays.iter().filter(|array| array.role == Role::Pointer);
        let pointer = self.dice.any(movable())?;
        let twin = self
            .dice
            .any(movable().filter(|it| it.can_point_to(pointer) && pointer.can_point_to(it)))?;
        let (name, ty) = (&pointer.name, pointer.pointer_type());
        let (a, b) = (self.pointer_like(pointer)?, self.pointer_like(pointer)?);
        let condition = self.condition(self.some_spread(), 0);
        Some(match self.dice.below(8) {
            0..3 if twin.name != *name => {
                format!("{{ {ty}held = {name}; {name} = {0}; {0} = held; }}\n", twin.name)
            }
            3 => format!("{{ {ty}both[2] = {{ {a}, {b} }}; {name} = both[{condition}]; }}\n"),
            4 => format!(
                "{{ volatile uintptr_t address = (uintptr_t){a}; {name} = ({ty})address; }}\n"
            ),
            5 => format!("{name} = {a};\n"),
            _ => format!("{name} = {condition} ? {a} : {b};\n"),
        })
    }

    /// Writes a union through one member, and reads it through another.
    pub fn pun(&mut self) -> Option<String> {
        let variable = self.some_variable(Spread::Varying)?;
        let [wide, narrow] = [self.dice.pick(&[4, 8]), self.dice.pick(&[1, 2, 4])]
            .map(|bytes| Type { class: Class::Unsigned, bytes, lanes: 1 });
        let (name, count) = (self.fresh("w"), 2 * wide.bytes / narrow.bytes);
        let [a, b, c] = [wide, wide, narrow].map(|ty| self.value(ty, self.some_spread(), 0));
        let [to, from] = [count as i64, 2].map(|len| self.index_below(len, self.some_spread()));
        let result = self.convert(format!("{name}.wide[{from}]"), wide, variable.ty);
        Some(format!(
            "{{\nunion {{ {wide} wide[2]; {narrow} narrow[{count}]; }} {name} = {{ {{ {a}, {b} }} }};\n\
             {name}.narrow[{to}] = {c};\n{} = {result};\n}}\n",
            variable.name
        ))
    }
}
