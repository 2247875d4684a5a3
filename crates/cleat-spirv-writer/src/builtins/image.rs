//! Images and samplers.

use spirv::{Capability, Dim, ImageOperands, Op};

use super::Call;
use crate::Writer;
use crate::declarations::Image;
use crate::sections::Id;

/// `CL_R` and `CL_SNORM_INT8`, from which SPIR-V counts orders and formats.
const FIRST_ORDER: u32 = 0x10b0;
const FIRST_FORMAT: u32 = 0x10d0;

/// What the end of a name such as `read_imageui` says of a pixel's integers.
fn extension(name: &str) -> ImageOperands {
    match name.split_once("_image") {
        Some((_, "ui")) => ImageOperands::ZERO_EXTEND,
        Some((_, "i")) => ImageOperands::SIGN_EXTEND,
        _ => ImageOperands::NONE,
    }
}

impl Writer<'_> {
    pub(super) fn image(&mut self, call: &Call<'_>) -> Option<Id> {
        let Call { name, ty, arguments, .. } = *call;
        if name == "__translate_sampler_initializer" {
            // The `CLK_` bits count in the order of SPIR-V's modes.
            let bits = arguments[0].as_int()? as u32;
            let (ty, modes) = (self.ty(ty), [bits >> 1 & 7, bits & 1, bits >> 5 & 1]);
            self.out.need(Capability::LiteralSampler);
            return Some(self.out.declare(Op::ConstantSampler, Some(ty), &modes));
        }
        if !name.contains("_image") {
            return None;
        }
        let image = Image::of(arguments.first()?.ty())?;
        let (mut operands, mask) = (self.values_of(arguments), extension(name));
        Some(match name.strip_prefix("get_image_") {
            Some("channel_order") => self.enumerator(Op::ImageQueryOrder, operands[0], FIRST_ORDER),
            Some("channel_data_type") => {
                self.enumerator(Op::ImageQueryFormat, operands[0], FIRST_FORMAT)
            }
            Some(which) => self.size(&image, which, call)?,
            None if name.starts_with("write") => {
                operands.extend((!mask.is_empty()).then_some(mask.bits()));
                self.statement(Op::ImageWrite, &operands);
                0
            }
            None if arguments.len() == 2 => {
                operands.extend((!mask.is_empty()).then_some(mask.bits()));
                self.op(Op::ImageRead, ty, &operands)
            }
            None => {
                let own = self.ty(arguments[0].ty());
                let pair = self.out.declare(Op::TypeSampledImage, None, &[own]);
                let pair = self.op_of(Op::SampledImage, pair, &operands[..2]);
                let (mask, level) =
                    (mask | ImageOperands::LOD, self.value(self.context.float().zero()));
                self.op(Op::ImageSampleExplicitLod, ty, &[pair, operands[2], mask.bits(), level])
            }
        })
    }

    fn enumerator(&mut self, query: Op, image: Id, first: u32) -> Id {
        let int = self.context.int(32);
        let operands = [self.op(query, int, &[image]), self.word(first)];
        self.op(Op::IAdd, int, &operands)
    }

    fn size(&mut self, image: &Image, which: &str, call: &Call<'_>) -> Option<Id> {
        let axes = match image.dim {
            Dim::Dim2D => 2,
            Dim::Dim3D => 3,
            _ => 1,
        };
        let lane = match which {
            "width" | "dim" => 0,
            "height" => 1,
            "depth" => 2,
            "array_size" => axes,
            _ => return None,
        };
        let count = axes + u32::from(image.is_array);
        let ty = if count == 1 { call.ty } else { call.ty.element().vector(count) };
        let operands = [self.value(call.arguments[0]), self.word(0)];
        let sizes = match image.dim {
            Dim::DimBuffer => self.op(Op::ImageQuerySize, ty, &operands[..1]),
            _ => self.op(Op::ImageQuerySizeLod, ty, &operands),
        };
        Some(match call.ty.vector_len() {
            _ if count == 1 => sizes,
            None => self.op(Op::CompositeExtract, call.ty, &[sizes, lane]),
            // The fourth lane of a 3D image's dimensions is 0.
            Some(lanes) => {
                let operands: Vec<_> =
                    [sizes, self.value(ty.zero())].into_iter().chain(0..lanes).collect();
                self.op(Op::VectorShuffle, call.ty, &operands)
            }
        })
    }
}
