//! Conversions of numbers and pointers.

use spirv::Op::*;
use spirv::{Decoration, FPRoundingMode};

use super::emit::{argument, pointer};
use super::{ATTRIBUTES, Builder, Outcome, expect_float, expect_int};
use crate::Result;
use crate::binary::Words;
use crate::mangle::Parameter;
use crate::program::Operation;
use crate::types::{INT, LONG, Space, Type};
use crate::value::Value;

/// The suffix of a built-in function's name for the rounding mode that `words` start with.
pub fn rounding(words: Words<'_>) -> Result<&'static str> {
    Ok(match words.choice(0, FPRoundingMode::from_u32)? {
        FPRoundingMode::RTE => "_rte",
        FPRoundingMode::RTZ => "_rtz",
        FPRoundingMode::RTP => "_rtp",
        FPRoundingMode::RTN => "_rtn",
    })
}

impl Builder<'_, '_> {
    pub(super) fn convert(&mut self, operation: &Operation<'_>) -> Outcome {
        let Operation { op, ref ty, .. } = *operation;
        Ok(Some(match op {
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert
            | FConvert | SatConvertSToU | SatConvertUToS => self.number(operation)?,
            Bitcast => {
                let value = self.operand(operation, 0)?;
                self.reinterpret(&value, ty)?
            }
            ConvertPtrToU => {
                let value = self.operand(operation, 0)?;
                value.ty.space()?;
                ensure!(matches!(ty, Type::Int(_)), "{ty} is not an integer");
                self.cast("ptrtoint", &value, ty)
            }
            ConvertUToPtr => {
                let value = self.operand(operation, 0)?;
                let value = self.resize(&value, &LONG, false)?.check(&LONG)?;
                self.cast("inttoptr", &value, &ty.space()?.pointer())
            }
            PtrCastToGeneric
            | GenericCastToPtr
            | PtrCastToCrossWorkgroupALTERA
            | CrossWorkgroupCastToPtrALTERA => {
                let value = self.operand(operation, 0)?;
                self.move_to_space(&value, ty.space()?)?
            }
            GenericCastToPtrExplicit => {
                let value = self.operand(operation, 0)?.check(&Space::Generic.pointer())?;
                let symbol = match ty.space()? {
                    Space::Global => "__to_global",
                    Space::Local => "__to_local",
                    Space::Private => "__to_private",
                    _ => bail!("a generic pointer cannot point to that storage class"),
                };
                self.call(symbol, ATTRIBUTES, ty, &[&value])
            }
            GenericPtrMemSemantics => {
                let value = self.operand(operation, 0)?.check(&Space::Generic.pointer())?;
                let value = pointer(&value, Parameter::of(&Type::Void, false)?, "")?;
                let flags = self.built_in("get_fence", &INT, &[value]);
                // The local and the global flag, where memory semantics have them.
                self.binary_with("shl", &flags, 8)
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn move_to_space(&mut self, pointer: &Value, space: Space) -> Result<Value> {
        pointer.ty.space()?;
        Ok(self.cast("addrspacecast", pointer, &space.pointer()))
    }

    fn number(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let Operation { op, ref ty, id, .. } = *operation;
        let from_float = matches!(op, ConvertFToU | ConvertFToS | FConvert);
        let to_float = matches!(op, ConvertSToF | ConvertUToF | FConvert);
        let value = self.checked(operation, if from_float { expect_float } else { expect_int })?;
        if to_float { expect_float(ty) } else { expect_int(ty) }?;
        ensure!(value.ty.lanes() == ty.lanes(), "{} and {ty} differ in length", value.ty);
        let from_signed = matches!(op, ConvertSToF | SConvert | SatConvertSToU);
        let to_signed = matches!(op, ConvertFToS | SConvert | SatConvertUToS);

        let annotations = &self.program.annotations;
        let saturates = matches!(op, SatConvertSToU | SatConvertUToS)
            || (!to_float && annotations.has(id, Decoration::SaturatedConversion));
        let mode = annotations.decoration(id, Decoration::FPRoundingMode);
        let mode = mode.filter(|_| from_float || to_float).map(rounding).transpose()?;
        if saturates || mode.is_some() {
            let Some(name) = ty.source_name(to_signed) else { bail!("it cannot make {ty}") };
            let saturation = if saturates { "_sat" } else { "" };
            let name = format!("convert_{name}{saturation}{}", mode.unwrap_or_default());
            return Ok(self.built_in(&name, ty, &[argument(&value, from_signed)?]));
        }
        let opcode = match op {
            ConvertFToU => "fptoui",
            ConvertFToS => "fptosi",
            ConvertSToF => "sitofp",
            ConvertUToF => "uitofp",
            FConvert if ty.bits() < value.ty.bits() => "fptrunc",
            FConvert => "fpext",
            _ => return self.resize(&value, ty.element(), from_signed),
        };
        Ok(self.cast(opcode, &value, ty))
    }

    fn reinterpret(&mut self, value: &Value, ty: &Type) -> Result<Value> {
        let is_plain = |ty: &Type| ty.is_int() || ty.is_float() || ty.is_bool();
        let is_handle = |ty: &Type| matches!(ty, Type::Image(_) | Type::Sampler | Type::Event);
        let as_pointer =
            |ty: &Type| if is_handle(ty) { Space::Global.pointer() } else { ty.clone() };
        let (value, to) = (value.retyped(&as_pointer(&value.ty)), as_pointer(ty));
        let result = match (&value.ty, &to) {
            (from, to) if from == to => value,
            (Type::Pointer(..), Type::Pointer(..)) => self.cast("addrspacecast", &value, &to),
            (from, to) if from.bits() != to.bits() => bail!("{from} and {to} differ in size"),
            (Type::Pointer(..), to) if is_plain(to) => {
                let address = self.cast("ptrtoint", &value, &LONG);
                self.cast("bitcast", &address, to)
            }
            (from, Type::Pointer(..)) if is_plain(from) => {
                let address = self.cast("bitcast", &value, &LONG);
                self.cast("inttoptr", &address, &to)
            }
            (from, to) if is_plain(from) && is_plain(to) => self.cast("bitcast", &value, to),
            (from, to) => bail!("{from} cannot be reinterpreted as {to}"),
        };
        Ok(result.retyped(ty))
    }
}
