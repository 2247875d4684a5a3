//! Parameters, variables and arrays, and the checksum that makes their last values count.

use std::rc::Rc;

use super::index::Index;
use super::memory::{Access, Array, Role, guarded};
use super::range::Group;
use super::{Generator, Spread, Variable};
use crate::case::{Arg, Buffer};
use crate::marks::optional;
use crate::types::{Class, Element, Field, INT, Struct, Type, ULONG};

impl Generator {
    pub fn define_struct(&mut self) {
        let field = |_| Field {
            element: if self.dice.percent(15) {
                self.some_element()
            } else {
                Element::Value(self.some_type())
            },
            count: self.dice.pick(&[1, 1, 1, 1, 2, 3]),
        };
        let fields: Vec<_> = (0..self.dice.between(2, 4)).map(field).collect();
        let (name, mut text) = (self.fresh("Struct"), "typedef struct {\n".to_owned());
        for (number, Field { element, count }) in fields.iter().enumerate() {
            let extent = if *count > 1 { format!("[{count}]") } else { String::new() };
            text += &format!("{element} f{number}{extent};\n");
        }
        let element = Element::Struct(Rc::new(Struct { name, fields }));
        if element.layout().1.len() <= 20 {
            self.definitions += &optional(format!("{text}}} {element};\n"));
            self.structs.push(element);
        }
    }

    pub fn some_element(&self) -> Element {
        let chosen = self.dice.any(&self.structs).filter(|_| self.dice.percent(55));
        chosen.cloned().unwrap_or_else(|| Element::Value(self.some_type()))
    }

    /// Adds a buffer of random elements, and a parameter for it.
    pub fn buffer(&mut self, array: &Array) {
        let (name, element) = (array.name.clone(), array.element.clone());
        self.params.push((array.pointer_type() + &name, Arg::Buffer(self.buffers.len())));
        self.buffers.push(Buffer {
            data: self.dice.data(&element, array.len as usize),
            name,
            element,
        });
    }

    pub fn declare_input(&mut self, items: i64) {
        let (dice, element) = (&self.dice, self.some_element());
        let (space, len) = match dice.below(10) {
            0 => ("constant", dice.between(1, 40)),
            1 => ("const global", dice.between(1, 300)),
            _ => ("const global", items * dice.pick(&[1, 1, 2, 3, 4]) + dice.pick(&[0, 0, 2, 16])),
        };
        let array = Array::new(&self.fresh("in"), space, element, len, Access::Read);
        self.buffer(&array);
        self.scope.arrays.push(array);
    }

    pub fn declare_output(&mut self, item: &Index) {
        let (owner, len) = self.owner(item, self.dice.pick(&[1, 1, 1, 2, 3, 4, 8]));
        let array = Array::new(
            &self.fresh("out"),
            "global",
            self.some_element(),
            len,
            Access::Owned(owner),
        );
        self.buffer(&array);
        if self.dice.percent(20) {
            let alias = Array { name: self.fresh("alias"), ..array.clone() };
            self.params
                .push((alias.pointer_type() + &alias.name, Arg::Buffer(self.buffers.len() - 1)));
            self.scope.arrays.push(alias);
        }
        self.scope.arrays.push(array);
    }

    /// A parameter that is passed by value.
    pub fn declare_argument(&mut self) {
        let (name, element) = (self.fresh("u"), self.some_element());
        self.params.push((format!("{element} {name}"), Arg::Value(self.dice.data(&element, 1))));
        match element {
            Element::Value(ty) => {
                self.scope.variables.push(Variable::new(name, ty, Spread::Uniform))
            }
            // Each work-item may change its own copy.
            _ => self.scope.arrays.push(Array::new(
                &format!("(&{name})"),
                "private",
                element,
                1,
                Access::Private,
            )),
        }
    }

    pub fn declare_variable(&mut self, spread: Spread) -> String {
        let (name, ty) =
            (self.fresh(if spread == Spread::Uniform { "u" } else { "v" }), self.some_type());
        let first = spread.min(self.some_spread());
        let value = self.load(ty, first).filter(|_| self.dice.percent(50));
        let text =
            format!("{ty} {name} = {};\n", value.unwrap_or_else(|| self.value(ty, first, 1)));
        self.scope.variables.push(Variable::new(name, ty, spread));
        optional(text)
    }

    fn initializer(&self, element: &Element) -> String {
        let it = match element {
            Element::Value(ty) => return self.value(*ty, Spread::Varying, 0),
            Element::Struct(it) => it,
        };
        let field = |field: &Field| {
            let first = self.initializer(&field.element);
            if field.count > 1 { format!("{{ {first} }}") } else { first }
        };
        format!("{{ {} }}", it.fields.iter().map(field).collect::<Vec<_>>().join(", "))
    }

    /// A loop that sets every `step`th element from `first` on.
    fn fill(&mut self, array: &Array, first: &Index, step: &Index) -> String {
        let (i, Array { name, element, len, .. }) = (self.fresh("i"), array);
        let value = self.nested(|this| {
            this.scope.indices.push(Index::new(&i, INT, 0, len - 1, first.spread));
            this.initializer(element)
        });
        format!(
            "for (int {i} = {first}; {i} < {len}; {i} += {step}) {name}[{i}] = ({element}){value};\n"
        )
    }

    pub fn declare_private(&mut self) -> String {
        let earlier = self.dice.any(self.scope.arrays.iter().filter(|it| it.space == "private"));
        let element = match earlier {
            Some(array) if self.dice.percent(60) => array.element.clone(),
            _ => self.some_element(),
        };
        let len = match element {
            Element::Value(Type { lanes: 1, .. }) => self.dice.pick(&[2, 3, 4, 5, 8, 13, 40]),
            _ => self.dice.between(1, 3),
        };
        let array = Array::new(&self.fresh("a"), "private", element, len, Access::Private);
        let head = format!("{} {}[{len}]", array.element, array.name);
        let text = match self.dice.below(4) {
            0 => format!("{head} = {{ {} }};\n", self.initializer(&array.element)),
            1 => self.nested(|this| {
                this.scope = Default::default();
                format!("{head} = {{ {} }};\n", this.initializer(&array.element))
            }),
            _ => format!("{head};\n{}", self.fill(&array, &0.into(), &1.into())),
        };
        self.scope.arrays.push(array);
        optional(text)
    }

    pub fn declare_pointers(&mut self) -> Option<String> {
        let array = self.dice.any(self.scope.arrays.iter().filter(|it| it.is_passable()))?.clone();
        let len = self.dice.pick(&[array.len, (array.len + 1) / 2]);
        let mut text = String::new();
        for _ in 0..self.dice.between(1, 2) {
            let pointer =
                Array { name: self.fresh("p"), len, role: Role::Pointer, ..array.clone() };
            let start = self.pointer_like(&pointer)?;
            text += &optional(format!("{}{} = {start};\n", pointer.pointer_type(), pointer.name));
            self.scope.arrays.push(pointer);
        }
        Some(text)
    }

    /// An array that a group shares: a local variable, a local parameter or a slice of a buffer.
    pub fn declare_shared(&mut self, group: &Group) -> String {
        let (dice, element) = (&self.dice, self.some_element());
        let size = element.layout().0 as i64;
        let slots = if size > 16 { 1 } else { dice.between(1, 3) };
        let len = group.size.most * slots + dice.pick(&[0, 0, 1, 16]);
        let mut array = Array::new(&self.fresh("s"), "local", element, len, Access::Read);
        let Array { name, element, .. } = array.clone();
        let kind = if size * len > 16 << 10 { 0 } else { dice.below(5) };
        let text = if kind == 0 {
            array.space = "global";
            let all = self.fresh("slices");
            self.buffer(&Array {
                name: all.clone(),
                len: len * (group.number.most + 1),
                ..array.clone()
            });
            optional(format!("global {element} *{name} = {all} + {} * {len};\n", group.number))
        } else {
            let fill =
                self.fill(&array, &group.item, &group.size) + "barrier(CLK_LOCAL_MEM_FENCE);\n";
            if kind == 1 {
                self.params.push((array.pointer_type() + &name, Arg::Local((size * len) as usize)));
                fill
            } else {
                optional(format!("local {element} {name}[{len}];\n{fill}"))
            }
        };
        self.scope.arrays.push(array);
        text
    }

    /// Writes a variable to an output, as most real kernels end.
    pub fn results(&self) -> String {
        let outputs = self.scope.arrays.iter().filter(|it| matches!(it.access, Access::Owned(_)));
        let output = self.dice.any(outputs).expect("a kernel has an output");
        let variable = self.some_variable(Spread::Varying).expect("a kernel has a variable");
        let at = self.element_of(output, Spread::Varying);
        let (part, ty) = self.part_of(&at.text, &output.element, Spread::Varying);
        let value = self.convert(variable.name, variable.ty, ty);
        optional(guarded(&[&at.guard], format!("{part} = {value};\n")))
    }

    /// Folds variables and private arrays into the work-item's element of `sums`.
    pub fn checksum(&self, item: &Index) -> String {
        let mut text = "ulong sum = 0;\n".to_owned();
        for variable in &self.scope.variables {
            text += &self.fold(&variable.name, &Element::Value(variable.ty));
        }
        let arrays = self.scope.arrays.iter().filter(|it| it.space == "private");
        for Array { name, element, len, .. } in arrays.filter(|it| it.role == Role::Fixed) {
            let fold = self.fold(&format!("{name}[i]"), element);
            text += &optional(format!("for (int i = 0; i < {len}; i++) {{\n{fold}}}\n"));
        }
        optional(format!("{text}sums[{item}] = sum;\n"))
    }

    fn fold(&self, text: &str, element: &Element) -> String {
        match element {
            Element::Value(ty) => {
                let lane = |_| {
                    let swizzle = if ty.lanes > 1 { self.swizzle(*ty, 1) } else { String::new() };
                    let (from, bits) = (ty.scalar(), ty.scalar().with_class(Class::Unsigned));
                    let value = self.without_nan(format!("{text}{swizzle}"), from);
                    optional(format!("sum = sum * 3 + as_{bits}({value});\n"))
                };
                (0..ty.lanes.min(3)).map(lane).collect()
            }
            Element::Struct(it) => {
                let field = |(number, field): (usize, &Field)| {
                    let at = self.dice.below(field.count);
                    let at = if field.count > 1 { format!("[{at}]") } else { String::new() };
                    self.fold(&format!("{text}.f{number}{at}"), &field.element)
                };
                it.fields.iter().enumerate().map(field).collect()
            }
        }
    }

    pub fn declare_sums(&mut self, items: i64) {
        self.buffer(&Array::new("sums", "global", Element::Value(ULONG), items, Access::Private));
    }
}
