//! Writes LLVM's instructions, and calls to built-in functions.

use std::cmp::Ordering;
use std::fmt::{Display, Write};

use super::{ATTRIBUTES, Builder, expect_int};
use crate::Result;
use crate::mangle::{Parameter, mangle};
use crate::types::{Space, Type};
use crate::value::{Value, list};

/// An argument of a built-in function, with the type that picks the overload.
pub type Argument = (Value, Parameter);

pub fn argument(value: &Value, is_signed: bool) -> Result<Argument> {
    Ok((value.clone(), Parameter::of(&value.ty, is_signed)?))
}

/// A pointer to `pointee`, with `qualifiers` as [`Parameter::pointer`] takes them.
pub fn pointer(value: &Value, pointee: Parameter, qualifiers: &str) -> Result<Argument> {
    Ok((value.clone(), pointee.pointer(value.ty.space()?, qualifiers)))
}

impl Builder<'_, '_> {
    pub fn statement(&mut self, text: impl Display) {
        _ = writeln!(self.text, "  {text}{}", self.location);
    }

    pub fn fresh(&mut self, ty: &Type) -> Value {
        self.value_count += 1;
        Value::new(ty, format_args!("%v{}", self.value_count))
    }

    pub fn emit(&mut self, ty: &Type, text: impl Display) -> Value {
        let value = self.fresh(ty);
        match ty {
            Type::Void => self.statement(text),
            _ => self.statement(format_args!("{} = {text}", value.text)),
        }
        value
    }

    pub fn alloca(&mut self, ty: &Type, alignment: u64) -> Value {
        let slot = self.fresh(&Space::Private.pointer());
        _ = writeln!(self.prologue, "  {} = alloca {ty}, align {alignment}", slot.text);
        slot
    }

    /// A private variable that holds `value`.
    pub fn spill(&mut self, value: &Value) -> Value {
        let slot = self.alloca(&value.ty, value.ty.alignment());
        self.statement(format_args!("store {value}, {slot}"));
        slot
    }

    pub fn binary(&mut self, opcode: &str, a: &Value, b: &Value) -> Value {
        self.emit(&a.ty, format_args!("{opcode} {a}, {}", b.text))
    }

    /// The same, with a constant on the right.
    pub fn binary_with(&mut self, opcode: &str, a: &Value, bits: u64) -> Value {
        self.binary(opcode, a, &Value::constant(&a.ty, bits))
    }

    /// `test` is like `icmp eq`.
    pub fn compare(&mut self, test: &str, a: &Value, b: &Value) -> Value {
        self.emit(&a.ty.with_element(&Type::Bool), format_args!("{test} {a}, {}", b.text))
    }

    pub fn compare_with(&mut self, test: &str, a: &Value, bits: u64) -> Value {
        self.compare(test, a, &Value::constant(&a.ty, bits))
    }

    pub fn select(&mut self, condition: &Value, yes: &Value, no: &Value) -> Value {
        self.emit(&yes.ty, format_args!("select {condition}, {yes}, {no}"))
    }

    pub fn cast(&mut self, opcode: &str, value: &Value, ty: &Type) -> Value {
        if value.ty == *ty {
            return value.retyped(ty);
        }
        self.emit(ty, format_args!("{opcode} {value} to {ty}"))
    }

    /// Gives each lane of an integer the type `element`.
    pub fn resize(&mut self, value: &Value, element: &Type, is_signed: bool) -> Result<Value> {
        expect_int(&value.ty)?;
        expect_int(element)?;
        let opcode = match value.ty.element().bits().cmp(&element.bits()) {
            Ordering::Greater => "trunc",
            _ if is_signed => "sext",
            _ => "zext",
        };
        Ok(self.cast(opcode, value, &value.ty.with_element(element)))
    }

    /// A vector's lanes, or a scalar itself.
    pub fn lanes(&mut self, value: &Value) -> Vec<Value> {
        let Type::Vector(element, len) = &value.ty else { return vec![value.clone()] };
        let lane = |at| self.emit(element, format_args!("extractelement {value}, i32 {at}"));
        (0..*len).map(lane).collect()
    }

    /// The reverse of [`Self::lanes`].
    pub fn join(&mut self, lanes: &[Value]) -> Value {
        if let [only] = lanes {
            return only.clone();
        }
        let ty = lanes[0].ty.times(lanes.len() as u32);
        lanes.iter().enumerate().fold(Value::new(&ty, "poison"), |vector, (at, lane)| {
            self.emit(&ty, format_args!("insertelement {vector}, {lane}, i32 {at}"))
        })
    }

    /// A scalar in each lane of `ty`.
    pub fn splat(&mut self, scalar: &Value, ty: &Type) -> Result<Value> {
        Ok(self.join(&vec![scalar.clone().check(ty.element())?; ty.lanes() as usize]))
    }

    pub fn each_lane(
        &mut self,
        value: &Value,
        mut map: impl FnMut(&mut Self, &Value) -> Result<Value>,
    ) -> Result<Value> {
        let lanes =
            self.lanes(value).iter().map(|lane| map(self, lane)).collect::<Result<Vec<_>>>();
        Ok(self.join(&lanes?))
    }

    /// Combines a vector's lanes, from the first to the last.
    pub fn reduce(&mut self, opcode: &str, vector: &Value) -> Value {
        let lanes = self.lanes(vector);
        lanes[1..].iter().fold(lanes[0].clone(), |total, lane| self.binary(opcode, &total, lane))
    }

    /// Calls a function by its symbol, which is declared with `attributes` if it is new.
    pub fn call(&mut self, symbol: &str, attributes: &str, ty: &Type, values: &[&Value]) -> Value {
        let convention = if symbol.starts_with("llvm.") { "" } else { "spir_func" };
        self.output.declare(symbol, || {
            let parameters = list(values.iter().map(|value| &value.ty));
            format!("declare {convention} {ty} @{symbol}({parameters}) {attributes}")
        });
        self.emit(ty, format_args!("call {convention} {ty} @{symbol}({})", list(values)))
    }

    /// Calls an intrinsic whose operands and result have one type.
    pub fn intrinsic(&mut self, name: &str, values: &[&Value]) -> Value {
        let ty = &values[0].ty;
        self.call(&format!("llvm.{name}.{}", ty.overload()), "", ty, values)
    }

    pub fn built_in(&mut self, name: &str, ty: &Type, arguments: &[Argument]) -> Value {
        self.built_in_with(ATTRIBUTES, name, ty, arguments)
    }

    pub fn built_in_with(
        &mut self,
        attributes: &str,
        name: &str,
        ty: &Type,
        arguments: &[Argument],
    ) -> Value {
        let symbol = mangle(name, arguments.iter().map(|argument| &argument.1));
        let values: Vec<_> = arguments.iter().map(|argument| &argument.0).collect();
        self.call(&symbol, attributes, ty, &values)
    }

    /// Calls a built-in function whose integer arguments all have one sign.
    pub fn plain_built_in(
        &mut self,
        name: &str,
        ty: &Type,
        values: &[&Value],
        is_signed: bool,
    ) -> Result<Value> {
        let arguments = values.iter().map(|value| argument(value, is_signed));
        Ok(self.built_in(name, ty, &arguments.collect::<Result<Vec<_>>>()?))
    }
}
