//! Types and module-scope variables.

use spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};

use super::{Global, Operation, Program};
use crate::binary::{Instruction, Words};
use crate::output::Output;
use crate::types::{Image, Pointee, Shape, Space, Type};
use crate::value::{Value, list};
use crate::{Id, Result};

const LONGEST_VECTOR: u32 = 16;

impl<'m> Program<'m> {
    /// Takes an instruction that is outside every function, with those that continue it.
    pub(super) fn declare(
        &mut self,
        instruction: Instruction<'m>,
        more: &[Instruction<'m>],
        output: &mut Output,
    ) -> Result {
        let Instruction { op, operands, .. } = instruction;
        let more: Vec<Id> = more.iter().flat_map(|more| more.operands.0).copied().collect();
        if let Some(ty) = self.read_type(op, operands, &more)? {
            let id = operands.get(0)?;
            if let Some(Shape::Struct { members, is_packed, .. }) = ty.shape() {
                let (open, close) = if *is_packed { ("<{", "}>") } else { ("{", "}") };
                output.line(format_args!("{ty} = type {open}{}{close}", list(members)));
                self.has_packed_types |= is_packed;
            }
            // This completes a forward declaration.
            if matches!(self.ty(id), Ok(old @ Type::Pointer(_, Pointee(None))) if old == ty) {
                self.globals.remove(&id);
            }
            return self.define(id, Global::Type(ty));
        }
        let is_variable = matches!(op, Op::Variable | Op::UntypedVariableKHR);
        ensure!(
            is_variable || super::constants::is_constant(op),
            "it is not supported outside a function"
        );
        let [ty, id] = operands.first()?;
        let operation = Operation { op, ty: self.ty(ty)?, id, operands: operands.skip(2) };
        operation.ty.sized()?;
        let global = match is_variable {
            true => self.read_variable(operation, output)?,
            false => self.read_constant(operation, &more)?,
        };
        self.define(id, global)
    }

    fn read_type(&self, op: Op, words: Words<'_>, more: &[Id]) -> Result<Option<Type>> {
        let space = || Space::of(words.choice(1, StorageClass::from_u32)?);
        Ok(Some(match op {
            Op::TypeVoid => Type::Void,
            Op::TypeBool => Type::Bool,
            Op::TypeInt => match words.get(1)? {
                bits @ 2..=64 => Type::Int(bits),
                bits => bail!("integers of {bits} bits are not supported"),
            },
            Op::TypeFloat => match words.skip(1).0 {
                &[bits @ (16 | 32 | 64)] => Type::Float(bits),
                _ => bail!("only IEEE's floating-point types of 16, 32 and 64 bits are supported"),
            },
            Op::TypeVector => {
                let (element, len) = (self.ty(words.get(1)?)?, words.get(2)?);
                ensure!(
                    matches!(element, Type::Bool | Type::Int(_) | Type::Float(_))
                        && (2..=LONGEST_VECTOR).contains(&len),
                    "there is no vector of {len} {element}"
                );
                element.times(len)
            }
            Op::TypeArray => {
                let len = self.integer(words.get(2)?)?;
                Type::aggregate(Shape::Array(self.ty(words.get(1)?)?, len))?
            }
            Op::TypeRuntimeArray => Type::aggregate(Shape::Array(self.ty(words.get(1)?)?, 0))?,
            Op::TypeStruct => {
                let id = words.get(0)?;
                let members = words.skip(1).0.iter().chain(more).map(|&member| self.ty(member));
                let is_packed = self.annotations.has(id, Decoration::CPacked);
                let members = members.collect::<Result<_>>()?;
                Type::aggregate(Shape::Struct { id, members, is_packed })?
            }
            Op::TypePointer => Type::Pointer(space()?, Pointee(Some(words.get(2)?))),
            Op::TypeForwardPointer | Op::TypeUntypedPointerKHR => space()?.pointer(),
            Op::TypeImage => Type::Image(read_image(words)?),
            Op::TypeSampledImage => match self.ty(words.get(1)?)? {
                Type::Image(image) => Type::SampledImage(image),
                other => bail!("{other} is not an image"),
            },
            Op::TypeSampler => Type::Sampler,
            Op::TypeEvent => Type::Event,
            Op::TypeOpaque | Op::TypeFunction => Type::Opaque,
            Op::TypePipe | Op::TypePipeStorage | Op::TypeReserveId => {
                bail!("this device has no pipes")
            }
            Op::TypeQueue | Op::TypeDeviceEvent => bail!("this device cannot enqueue kernels"),
            _ => return Ok(None),
        }))
    }

    /// What a variable holds, and its initializer.
    pub fn contents(&self, variable: &Operation<'_>) -> Result<(Type, Option<Id>)> {
        let words = variable.operands;
        let (ty, initializer) = match variable.op {
            Op::UntypedVariableKHR => (self.ty(words.get(1)?)?, words.optional(2)),
            _ => (self.pointee(&variable.ty)?, words.optional(1)),
        };
        Ok((ty.sized()?.clone(), initializer))
    }

    fn read_variable(&self, variable: Operation<'m>, output: &mut Output) -> Result<Global<'m>> {
        let (id, space) = (variable.id, variable.ty.space()?);
        let (ty, initializer) = self.contents(&variable)?;
        if self.annotations.has(id, Decoration::BuiltIn) {
            return Ok(Global::Deferred(variable, 0));
        }
        ensure!(space != Space::Generic, "a variable cannot be in the Generic storage class");
        let symbol = self.symbol(id, space != Space::Local, output)?;
        let initializer = match (initializer, space) {
            _ if symbol.is_import => Value::new(&ty, ""),
            // Front ends write an initializer because LLVM needs one. No driver applies it.
            (_, Space::Local) => Value::undefined(&ty),
            (Some(id), _) => self.constant(id)?.check(&ty)?,
            (None, _) => Value::null(&ty),
        };
        let is_constant = space == Space::Constant
            || (space != Space::Local && self.annotations.has(id, Decoration::Constant));
        output.line(format_args!(
            "{} = {} addrspace({}) {} {initializer}, align {}",
            symbol.text,
            symbol.linkage,
            space as u32,
            if is_constant { "constant" } else { "global" },
            self.alignment(id, &ty)?
        ));
        Ok(Global::Value(Value::new(&variable.ty, symbol.text)))
    }
}

fn read_image(words: Words<'_>) -> Result<Image> {
    let [_, _, _, depth, arrayed, samples] = words.first()?;
    let image = Image {
        dim: words.choice(2, Dim::from_u32)?,
        is_depth: depth == 1,
        is_array: arrayed == 1,
        access: match words.optional(8) {
            Some(_) => words.choice(8, AccessQualifier::from_u32)?,
            None => AccessQualifier::ReadOnly,
        },
    };
    ensure!(samples == 0, "multi-sampled images are not supported");
    let exists = match image.dim {
        Dim::Dim2D => true,
        Dim::Dim1D => !image.is_depth,
        Dim::Dim3D | Dim::DimBuffer => !image.is_depth && !image.is_array,
        _ => false,
    };
    ensure!(exists, "OpenCL has no such image of {:?}", image.dim);
    Ok(image)
}
