//! Images.

use spirv::ImageOperands;
use spirv::Op::{self, *};

use super::emit::{Argument, argument};
use super::{Builder, Outcome};
use crate::Result;
use crate::binary::Words;
use crate::program::Operation;
use crate::types::{self, INT, LONG, Type};
use crate::value::Value;

/// `CL_R` and `CL_SNORM_INT8`, from which SPIR-V counts orders and formats.
const FIRST_ORDER: u64 = 0x10b0;
const FIRST_FORMAT: u64 = 0x10d0;

fn kind(image: &Value) -> Result<types::Image> {
    match image.ty {
        Type::Image(kind) => Ok(kind),
        _ => bail!("an operand is not an image"),
    }
}

/// The end of a function's name for a color, and whether its integers have a sign. Without an operand
/// that says so, the built-in functions go by the image's format.
fn color_suffix(ty: &Type, image_operands: Words<'_>) -> Result<(&'static str, bool)> {
    let mask = ImageOperands::from_bits_retain(image_operands.optional(0).unwrap_or(0));
    let offsets = ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::SAMPLE;
    ensure!(!mask.intersects(offsets), "offsets and samples are not supported");
    Ok(match ty.element() {
        Type::Float(32) => ("f", true),
        Type::Float(16) => ("h", true),
        Type::Int(32) if mask.contains(ImageOperands::ZERO_EXTEND) => ("ui", false),
        Type::Int(32) => ("i", true),
        _ => bail!("a pixel cannot be {ty}"),
    })
}

impl Builder<'_, '_> {
    pub(super) fn image(&mut self, operation: &Operation<'_>) -> Outcome {
        let Operation { op, ref ty, operands, .. } = *operation;
        Ok(Some(match op {
            SampledImage => {
                let [image, sampler] = self.operands(operation)?;
                let (ty, sampler) =
                    (Type::SampledImage(kind(&image)?), sampler.check(&Type::Sampler)?);
                let half = self.emit(&ty, format_args!("insertvalue {ty} poison, {image}, 0"));
                self.emit(&ty, format_args!("insertvalue {half}, {sampler}, 1"))
            }
            Image => {
                let [image, _] = self.take_apart(operation)?;
                image
            }
            ImageRead | ImageSampleExplicitLod => {
                let handles = match op {
                    ImageRead => vec![self.operand(operation, 0)?],
                    _ => self.take_apart(operation)?.into(),
                };
                let kind = kind(&handles[0])?;
                let handles = handles.iter().map(|handle| argument(handle, true));
                let mut arguments = handles.collect::<Result<Vec<_>>>()?;
                let position = self.operand(operation, 1)?;
                arguments.push(self.coordinates(kind, &position)?);
                let name = format!("read_image{}", color_suffix(ty, operands.skip(2))?.0);
                let whole = ty.element().times(if kind.is_depth { 1 } else { 4 });
                let color = self.built_in(&name, &whole, &arguments);
                if color.ty == *ty { color } else { self.fit(&color, ty.lanes()) }
            }
            ImageQueryFormat | ImageQueryOrder => {
                let image = self.operand(operation, 0)?;
                kind(&image)?;
                let (name, first) = match op {
                    ImageQueryFormat => ("get_image_channel_data_type", FIRST_FORMAT),
                    _ => ("get_image_channel_order", FIRST_ORDER),
                };
                let answer = self.plain_built_in(name, &INT, &[&image], true)?;
                let answer = self.binary_with("sub", &answer, first);
                self.resize(&answer, ty.element(), false)?
            }
            ImageQuerySize | ImageQuerySizeLod => {
                let image = self.operand(operation, 0)?;
                let kind = kind(&image)?;
                let axes = ["width", "height", "depth"].into_iter().take(kind.axes() as usize);
                let layers = kind.is_array.then_some(("array_size", LONG));
                let mut sizes = Vec::new();
                for (name, own) in axes.map(|name| (name, INT)).chain(layers) {
                    let size =
                        self.plain_built_in(&format!("get_image_{name}"), &own, &[&image], true)?;
                    sizes.push(self.resize(&size, ty.element(), false)?);
                }
                self.join(&sizes)
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn image_statement(&mut self, op: Op, words: Words<'_>) -> Result<bool> {
        if op != ImageWrite {
            return Ok(false);
        }
        let [image, position, color] = words.first()?;
        let (image, position, color) =
            (self.value(image)?, self.value(position)?, self.value(color)?);
        let kind = kind(&image)?;
        let (suffix, is_signed) = color_suffix(&color.ty, words.skip(3))?;
        let color = self.fit(&color, if kind.is_depth { 1 } else { 4 });
        let arguments = [
            argument(&image, true)?,
            self.coordinates(kind, &position)?,
            argument(&color, is_signed)?,
        ];
        self.built_in(&format!("write_image{suffix}"), &Type::Void, &arguments);
        Ok(true)
    }

    /// The image and the sampler of the first operand.
    fn take_apart(&mut self, operation: &Operation<'_>) -> Result<[Value; 2]> {
        let both = self.operand(operation, 0)?;
        let Type::SampledImage(kind) = both.ty else { bail!("an operand is not a sampled image") };
        let parts = [(Type::Image(kind), 0), (Type::Sampler, 1)];
        Ok(parts.map(|(ty, index)| self.emit(&ty, format_args!("extractvalue {both}, {index}"))))
    }

    /// Drops lanes, or adds zeros.
    fn fit(&mut self, value: &Value, len: u32) -> Value {
        if value.ty.lanes() == len {
            return value.clone();
        }
        let mut lanes = self.lanes(value);
        lanes.resize(len as usize, Value::null(value.ty.element()));
        self.join(&lanes)
    }

    fn coordinates(&mut self, kind: types::Image, position: &Value) -> Result<Argument> {
        let count = kind.axes() + u32::from(kind.is_array);
        ensure!(position.ty.lanes() >= count, "the image has {count} coordinates");
        let position = match position.ty.element() {
            Type::Float(32) => position.clone(),
            _ => self.resize(position, &INT, true)?,
        };
        argument(&self.fit(&position, count.next_power_of_two()), true)
    }
}
