//! Values, as operands of LLVM's instructions.

use std::fmt::{self, Display, Write};
use std::rc::Rc;

use crate::Result;
use crate::types::{INT, Shape, Type};

/// It is displayed with its type.
#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub text: Rc<str>,
    known: Known,
}

#[derive(Clone)]
enum Known {
    Nothing,
    Undefined,
    Null,
    Bits(u64),
    Members(Rc<[Value]>),
}

impl Value {
    pub fn new(ty: &Type, text: impl Display) -> Self {
        Self { ty: ty.clone(), text: text.to_string().into(), known: Known::Nothing }
    }

    pub fn undefined(ty: &Type) -> Self {
        Self { known: Known::Undefined, ..Self::new(ty, "undef") }
    }

    pub fn null(ty: &Type) -> Self {
        match ty {
            Type::Bool | Type::Int(_) | Type::Float(_) => Self::constant(ty, 0),
            _ => Self { known: Known::Null, ..Self::new(ty, "zeroinitializer") },
        }
    }

    /// A scalar with the low ones of these bits, or a vector with them in each lane.
    pub fn constant(ty: &Type, bits: u64) -> Self {
        let width = ty.element().bits().clamp(1, 64);
        let bits = bits & u64::MAX >> (64 - width);
        let value = match ty {
            Type::Vector(element, _) => {
                return Self::new(ty, format_args!("splat ({})", Self::constant(element, bits)));
            }
            Type::Float(_) => Self::new(ty, format_args!("bitcast (i{width} {bits} to {ty})")),
            _ => Self::new(ty, bits),
        };
        Self { known: Known::Bits(bits), ..value }
    }

    pub fn int(bits: u32) -> Self {
        Self::constant(&INT, bits.into())
    }

    /// A constant of constants.
    pub fn composite(ty: &Type, members: Vec<Value>) -> Result<Self> {
        check_members(ty, &members)?;
        let (open, close) = match ty.shape() {
            None => ("<", ">"),
            Some(Shape::Array(..)) => ("[", "]"),
            Some(Shape::Struct { is_packed: false, .. }) => ("{", "}"),
            Some(Shape::Struct { is_packed: true, .. }) => ("<{", "}>"),
        };
        let value = Self::new(ty, format_args!("{open}{}{close}", list(&members)));
        Ok(Self { known: Known::Members(members.into()), ..value })
    }

    /// The same value, with the pointee or the kind of handle that `ty` gives it.
    pub fn retyped(&self, ty: &Type) -> Self {
        Self { ty: ty.clone(), ..self.clone() }
    }

    pub fn check(self, ty: &Type) -> Result<Self> {
        ensure!(self.ty == *ty, "a value is {}, and must be {ty}", self.ty);
        Ok(self)
    }

    /// Whether it is known to be an `OpConstantNull` that is not a number.
    pub fn is_null(&self) -> bool {
        matches!(self.known, Known::Null)
    }

    /// The bits of a constant scalar.
    pub fn bits(&self) -> Option<u64> {
        match self.known {
            Known::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    /// A member of a constant composite.
    pub fn member(&self, index: u64) -> Option<Value> {
        let ty = self.ty.member(index).ok()?;
        match &self.known {
            Known::Undefined => Some(Self::undefined(ty)),
            Known::Null => Some(Self::null(ty)),
            Known::Members(members) => members.get(index as usize).cloned(),
            Known::Nothing | Known::Bits(_) => None,
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

pub fn check_members(ty: &Type, members: &[Value]) -> Result {
    let count = ty.member_count()?;
    ensure!(members.len() as u64 == count, "{ty} has {count} members, not {}", members.len());
    members.iter().zip(0..).try_for_each(|(one, at)| one.clone().check(ty.member(at)?).map(drop))
}

/// The items with commas between them.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut text = String::new();
    for (index, item) in items.into_iter().enumerate() {
        _ = write!(text, "{}{item}", if index > 0 { ", " } else { "" });
    }
    text
}

/// A string or a name in LLVM's quotation marks.
pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => quoted.push(byte.into()),
            _ => _ = write!(quoted, "\\{byte:02X}"),
        }
    }
    quoted + "\""
}
