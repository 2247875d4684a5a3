//! Calls to OpenCL C's built-in functions and to LLVM's intrinsics, each family in a module of its own.

mod atomic;
mod convert;
mod group;
mod image;
mod math;
mod memory;
mod work_item;

use cleat_llvm::{Context, Function, Type, TypeKind, Value};

use crate::Writer;
use crate::sections::Id;

struct Call<'a> {
    /// As the source has it. An intrinsic's has no types.
    name: &'a str,
    /// The parameters' part of the mangled name.
    mangled: &'a str,
    value: Value,
    ty: Type,
    arguments: &'a [Value],
}

/// The number or the vector that a parameter is or points to, which only its mangled name tells.
struct Parameter<'a> {
    element: &'a str,
    lanes: Option<u32>,
    /// The parameters after it.
    rest: &'a str,
}

impl<'a> Parameter<'a> {
    fn first_of(mut mangled: &'a str) -> Self {
        const QUALIFIERS: [&str; 8] =
            ["P", "U3AS1", "U3AS2", "U3AS3", "U3AS4", "V", "K", "U7_Atomic"];
        while let Some(rest) = QUALIFIERS.iter().find_map(|start| mangled.strip_prefix(start)) {
            mangled = rest;
        }
        let vector = mangled.strip_prefix("Dv").and_then(|rest| rest.split_once('_'));
        let mangled = vector.map_or(mangled, |(_, element)| element);
        let length = if mangled.starts_with('D') { 2 } else { 1 };
        let (element, rest) = mangled.split_at_checked(length).unwrap_or_default();
        Self { element, lanes: vector.and_then(|(lanes, _)| lanes.parse().ok()), rest }
    }

    fn is_unsigned(&self) -> bool {
        matches!(self.element, "h" | "t" | "j" | "m")
    }

    fn ty(&self, context: &Context) -> Type {
        let element = match self.element {
            "s" | "t" => context.int(16),
            "i" | "j" => context.int(32),
            "l" | "m" => context.int(64),
            "Dh" => context.half(),
            "f" => context.float(),
            "d" => context.double(),
            _ => context.int(8),
        };
        self.lanes.map_or(element, |lanes| element.vector(lanes))
    }
}

fn is_float(ty: Type) -> bool {
    matches!(ty.element().kind(), TypeKind::Float(_))
}

impl<'a> Call<'a> {
    fn first(&self) -> Parameter<'a> {
        Parameter::first_of(self.mangled)
    }

    /// The choice for the first parameter's kind of number.
    fn by_kind<T>(&self, [signed, unsigned, float]: [T; 3]) -> T {
        match self.first() {
            Parameter { element: "Dh" | "f" | "d", .. } => float,
            first if first.is_unsigned() => unsigned,
            _ => signed,
        }
    }
}

/// A function's name and its parameters.
fn demangle(symbol: &str) -> Option<(&str, &str)> {
    let rest = symbol.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

impl Writer<'_> {
    pub(crate) fn built_in(&mut self, value: Value, callee: Function) -> Id {
        let symbol = callee.intrinsic().unwrap_or_else(|| callee.name());
        let (name, mangled) = demangle(&symbol).unwrap_or((&symbol, ""));
        let call = Call { name, mangled, value, ty: value.ty(), arguments: &value.arguments() };
        // Each answers `None`, having written nothing, for a function that is not one of its own.
        let families = [
            Self::work_item,
            Self::memory,
            Self::convert,
            Self::atomic,
            Self::group,
            Self::image,
            Self::math,
        ];
        let result = families.iter().find_map(|family| family(self, &call));
        result.unwrap_or_else(|| self.out.refuse(format!("a call to '{name}'")))
    }
}
