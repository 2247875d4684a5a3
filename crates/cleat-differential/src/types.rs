//! OpenCL C's types, and how they lie in memory.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

/// A scalar or a vector.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Type {
    pub class: Class,
    /// Of one component.
    pub bytes: usize,
    pub lanes: usize,
}

pub const INT: Type = Type { class: Class::Signed, bytes: 4, lanes: 1 };
pub const UINT: Type = INT.with_class(Class::Unsigned);
pub const LONG: Type = Type { bytes: 8, ..INT };
pub const ULONG: Type = LONG.with_class(Class::Unsigned);

impl Type {
    pub const fn with_class(self, class: Class) -> Type {
        Type { class, ..self }
    }

    pub fn with_lanes(self, lanes: usize) -> Type {
        Type { lanes, ..self }
    }

    pub fn scalar(self) -> Type {
        self.with_lanes(1)
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub fn size(self) -> usize {
        self.bytes * self.lanes.next_power_of_two()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let integer = ["char", "short", "int", "long"][self.bytes.ilog2() as usize];
        match self.class {
            Class::Signed => f.write_str(integer)?,
            Class::Unsigned => write!(f, "u{integer}")?,
            Class::Float => f.write_str(if self.bytes == 4 { "float" } else { "double" })?,
        }
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}

/// What an array holds.
#[derive(Clone, PartialEq)]
pub enum Element {
    Value(Type),
    Struct(Rc<Struct>),
}

/// Its fields are named `f0`, `f1` and so on.
#[derive(PartialEq)]
pub struct Struct {
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(PartialEq)]
pub struct Field {
    pub element: Element,
    /// More than 1 makes it an array.
    pub count: usize,
}

/// One scalar inside an element.
#[derive(Clone, Copy)]
pub struct Cell {
    pub offset: usize,
    pub ty: Type,
}

impl Element {
    fn alignment(&self) -> usize {
        match self {
            Element::Value(ty) => ty.size(),
            Element::Struct(it) => {
                it.fields.iter().map(|f| f.element.alignment()).fold(1, Ord::max)
            }
        }
    }

    /// The size, and every scalar. The other bytes are padding.
    pub fn layout(&self) -> (usize, Vec<Cell>) {
        let fields = match self {
            Element::Value(ty) => {
                let cell = |lane| Cell { offset: lane * ty.bytes, ty: ty.scalar() };
                return (ty.size(), (0..ty.lanes).map(cell).collect());
            }
            Element::Struct(it) => &it.fields,
        };
        let (mut end, mut cells) = (0usize, Vec::new());
        for Field { element, count } in fields {
            let (size, inner) = element.layout();
            end = end.next_multiple_of(element.alignment());
            for _ in 0..*count {
                cells.extend(inner.iter().map(|&cell| Cell { offset: end + cell.offset, ..cell }));
                end += size;
            }
        }
        (end.next_multiple_of(self.alignment()), cells)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Value(ty) => ty.fmt(f),
            Element::Struct(it) => f.write_str(&it.name),
        }
    }
}
