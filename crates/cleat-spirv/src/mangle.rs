//! The names that Clang gives to overloads of built-in functions, by the Itanium C++ ABI.

use spirv::AccessQualifier;

use crate::Result;
use crate::types::{Space, Type};

/// A parameter's type in OpenCL C.
#[derive(Clone, PartialEq)]
pub enum Parameter {
    /// One of the ABI's own, which is never abbreviated.
    Basic(&'static str),
    /// An enumeration, an image, a sampler or an event.
    Named(String),
    /// A vector, an atomic, a pointer or qualifiers, written before the type that they apply to.
    Derived(String, Box<Parameter>),
}

impl Parameter {
    pub fn of(ty: &Type, is_signed: bool) -> Result<Self> {
        let integer = |signed, unsigned| Self::Basic(if is_signed { signed } else { unsigned });
        Ok(match ty {
            Type::Void => Self::Basic("v"),
            Type::Int(8) => integer("c", "h"),
            Type::Int(16) => integer("s", "t"),
            Type::Int(32) => integer("i", "j"),
            Type::Int(64) => integer("l", "m"),
            Type::Float(16) => Self::Basic("Dh"),
            Type::Float(32) => Self::Basic("f"),
            Type::Float(64) => Self::Basic("d"),
            Type::Vector(element, len) => Self::of(element, is_signed)?.after(format!("Dv{len}_")),
            Type::Sampler => Self::named("ocl_sampler"),
            Type::Event => Self::named("ocl_event"),
            Type::Image(image) => {
                let access = match image.access {
                    AccessQualifier::ReadOnly => "ro",
                    AccessQualifier::WriteOnly => "wo",
                    AccessQualifier::ReadWrite => "rw",
                };
                Self::Named(format!("ocl_{}_{access}", image.name()))
            }
            _ => bail!("it cannot work on {ty}"),
        })
    }

    pub fn named(name: &str) -> Self {
        Self::Named(name.into())
    }

    pub fn atomic(self) -> Self {
        self.after("U7_Atomic")
    }

    /// A pointer to this type. `qualifiers` has `V` for `volatile`, then `K` for `const`.
    pub fn pointer(self, space: Space, qualifiers: &str) -> Self {
        match space {
            Space::Private => self.after(qualifiers),
            _ => self.after(format!("U3AS{}{qualifiers}", space as u32)),
        }
        .after("P")
    }

    fn after(self, prefix: impl Into<String>) -> Self {
        Self::Derived(prefix.into(), Box::new(self))
    }

    /// A type that the name already has is written as its place among those `seen`.
    fn write<'p>(&'p self, name: &mut String, seen: &mut Vec<&'p Self>) {
        match (seen.iter().position(|&earlier| earlier == self), self) {
            (_, Self::Basic(code)) => return name.push_str(code),
            (Some(0), _) => return name.push_str("S_"),
            (Some(place), _) => return name.push_str(&format!("S{:X}_", place - 1)),
            (None, Self::Named(own)) => name.push_str(&format!("{}{own}", own.len())),
            (None, Self::Derived(prefix, inner)) => {
                name.push_str(prefix);
                inner.write(name, seen);
            }
        }
        seen.push(self);
    }
}

pub fn mangle<'p>(function: &str, parameters: impl Iterator<Item = &'p Parameter>) -> String {
    let (mut list, mut seen) = (String::new(), Vec::new());
    parameters.for_each(|parameter| parameter.write(&mut list, &mut seen));
    format!("_Z{}{function}{}", function.len(), if list.is_empty() { "v" } else { &list })
}
