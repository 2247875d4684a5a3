//! The `OpenCL.std` instructions, which are OpenCL C's built-in functions under nearly their names.

use spirv::OpenclStd100Op as Std;
use spirv::{Op, OpenclStd100Op::*};

use super::convert::rounding;
use super::emit::{argument, pointer};
use super::{Builder, Outcome};
use crate::Result;
use crate::annotations::InstructionSet;
use crate::mangle::Parameter;
use crate::program::Operation;
use crate::types::{INT, LONG, Space, Type};
use crate::value::{Value, list};

const HALF: Type = Type::Float(16);

impl Builder<'_, '_> {
    pub(super) fn extended(&mut self, operation: &Operation<'_>) -> Outcome {
        if operation.op != Op::ExtInst {
            return Ok(None);
        }
        let set = operation.operands.get(0)?;
        let is_known =
            self.program.annotations.instruction_sets.get(&set) == Some(&InstructionSet::OpenCl);
        ensure!(is_known, "%{set} is not an instruction set");
        let which = operation.operands.choice(1, Std::from_u32)?;
        let operation = &Operation { operands: operation.operands.skip(2), ..operation.clone() };
        Ok(Some(match which {
            printf => self.print(operation)?,
            // It is only a hint.
            prefetch => Value::new(&Type::Void, ""),
            vloadn | vload_half | vload_halfn | vloada_halfn => {
                self.vector_load(which, operation)?
            }
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r
            | vstorea_halfn | vstorea_halfn_r => self.vector_store(which, operation)?,
            _ => self.function(which, operation)?,
        }))
    }

    fn function(&mut self, which: Std, operation: &Operation<'_>) -> Result<Value> {
        let ty = operation.ty.sized()?;
        let spelled = format!("{which:?}");
        let (name, is_signed) = match (which, spelled.split_at(2)) {
            (fclamp, _) => ("clamp", true),
            (fmax_common, _) => ("max", true),
            (fmin_common, _) => ("min", true),
            (nan, _) => ("nan", false),
            (_, ("u_", name)) => (name, false),
            (_, ("s_", name)) => (name, true),
            _ => (spelled.as_str(), true),
        };
        let values = self.values_of(operation.operands.0)?;
        let mut arguments = Vec::new();
        for (index, value) in values.iter().enumerate() {
            let is_last = index + 1 == values.len();
            arguments.push(match which {
                fract | modf | sincos if is_last => pointer(value, Parameter::of(ty, true)?, "")?,
                frexp | lgamma_r | remquo if is_last => {
                    pointer(value, Parameter::of(&ty.with_element(&INT), true)?, "")?
                }
                shuffle | shuffle2 | s_upsample if is_last => argument(value, false)?,
                shuffle | shuffle2 => argument(value, true)?,
                // Front ends leave some scalars as OpenCL C has them, beside vectors.
                _ if value.ty.lanes() == 1 && ty.lanes() > 1 => {
                    argument(&self.splat(value, &ty.with_element(&value.ty))?, is_signed)?
                }
                _ => argument(value, is_signed)?,
            });
        }
        Ok(self.built_in(name, ty, &arguments))
    }

    fn offset(&mut self, operation: &Operation<'_>, index: usize) -> Result<Value> {
        let offset = self.operand(operation, index)?;
        self.resize(&offset, &LONG, false)
    }

    fn vector_load(&mut self, which: Std, operation: &Operation<'_>) -> Result<Value> {
        let ty = &operation.ty;
        let (offset, address) = (self.offset(operation, 0)?, self.operand(operation, 1)?);
        let (name, element) = match which {
            vloadn => ("vload", ty.element()),
            vloada_halfn if ty.lanes() > 1 => ("vloada_half", &HALF),
            _ => ("vload_half", &HALF),
        };
        let address = pointer(&address, Parameter::of(element, true)?, "K")?;
        let name = format!("{name}{}", ty.lanes_suffix());
        Ok(self.built_in(&name, ty.sized()?, &[argument(&offset, false)?, address]))
    }

    fn vector_store(&mut self, which: Std, operation: &Operation<'_>) -> Result<Value> {
        let (data, offset) = (self.operand(operation, 0)?, self.offset(operation, 1)?);
        let address = self.operand(operation, 2)?;
        let (name, element) = match which {
            vstoren => ("vstore", data.ty.element()),
            vstorea_halfn | vstorea_halfn_r if data.ty.lanes() > 1 => ("vstorea_half", &HALF),
            _ => ("vstore_half", &HALF),
        };
        let mode = match which {
            vstore_half_r | vstore_halfn_r | vstorea_halfn_r => {
                rounding(operation.operands.skip(3))?
            }
            _ => "",
        };
        let address = pointer(&address, Parameter::of(element, true)?, "")?;
        let name = format!("{name}{}{mode}", data.ty.lanes_suffix());
        let arguments = [argument(&data, true)?, argument(&offset, false)?, address];
        Ok(self.built_in(&name, &Type::Void, &arguments))
    }

    fn print(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let format = self.operand(operation, 0)?;
        let mut arguments = vec![self.move_to_space(&format, Space::Constant)?];
        for value in self.values_of(operation.operands.skip(1).0)? {
            arguments.push(match value.ty {
                Type::Bool => self.cast("zext", &value, &INT),
                Type::Float(..64) => self.cast("fpext", &value, &Type::Float(64)),
                _ => value,
            });
        }
        let parameters = format!("({}, ...)", Space::Constant.pointer());
        self.output.declare("printf", || format!("declare spir_func i32 @printf{parameters}"));
        Ok(self.emit(
            &INT,
            format_args!("call spir_func i32 {parameters} @printf({})", list(arguments)),
        ))
    }
}
