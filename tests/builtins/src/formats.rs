//! Reads and writes of every image format.

use crate::device::{Argument, Device, Shape};
use crate::number::{FLOAT, INT, Number, Type};
use anyhow::{Context, Result, ensure};
use half::f16;
use opencl3::memory::*;
use opencl3::program::Program;

const PIXELS: usize = 203;

/// For each stored channel, the components of a color that it gives. A write takes the first.
const ORDERS: [(u32, &[&[usize]]); 9] = [
    (CL_R, &[&[0]]),
    (CL_A, &[&[3]]),
    (CL_RG, &[&[0], &[1]]),
    (CL_RA, &[&[0], &[3]]),
    (CL_RGBA, &[&[0], &[1], &[2], &[3]]),
    (CL_BGRA, &[&[2], &[1], &[0], &[3]]),
    (CL_ARGB, &[&[3], &[0], &[1], &[2]]),
    (CL_INTENSITY, &[&[0, 1, 2, 3]]),
    (CL_LUMINANCE, &[&[0, 1, 2]]),
];

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Normalized,
    Plain,
    Half,
}
use Encoding::{Half, Normalized, Plain};

const CHANNELS: [(u32, Type, Encoding); 12] = [
    (CL_SNORM_INT8, Type::Signed(8), Normalized),
    (CL_SNORM_INT16, Type::Signed(16), Normalized),
    (CL_UNORM_INT8, Type::Unsigned(8), Normalized),
    (CL_UNORM_INT16, Type::Unsigned(16), Normalized),
    (CL_SIGNED_INT8, Type::Signed(8), Plain),
    (CL_SIGNED_INT16, Type::Signed(16), Plain),
    (CL_SIGNED_INT32, INT, Plain),
    (CL_UNSIGNED_INT8, Type::Unsigned(8), Plain),
    (CL_UNSIGNED_INT16, Type::Unsigned(16), Plain),
    (CL_UNSIGNED_INT32, Type::Unsigned(32), Plain),
    (CL_HALF_FLOAT, Type::Unsigned(16), Half),
    (CL_FLOAT, FLOAT, Plain),
];

/// The last work-item reads the border color.
const SOURCE: &str = "
    #define KERNELS(type, suffix) \\
        kernel void read_##type(read_only image1d_t image, global type##4 *colors) { \\
            const sampler_t sampler = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST; \\
            colors[get_global_id(0)] = read_image##suffix(image, sampler, (int)get_global_id(0)); \\
        } \\
        kernel void write_##type(write_only image1d_t image, global type##4 *colors) { \\
            write_image##suffix(image, get_global_id(0), colors[get_global_id(0)]); \\
        }
    KERNELS(float, f) KERNELS(int, i) KERNELS(uint, ui)";

struct Format {
    order: &'static [&'static [usize]],
    stored: Type,
    encoding: Encoding,
}

pub fn check(device: &Device) -> Result<()> {
    let program = device.build(SOURCE)?;
    let supported =
        device.context.get_supported_image_formats(CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE1D)?;
    ensure!(!supported.is_empty(), "the device has no image formats");
    for code in supported {
        let name = format!(
            "order {:#x}, type {:#x}",
            code.image_channel_order, code.image_channel_data_type
        );
        let order = ORDERS.iter().find(|order| order.0 == code.image_channel_order);
        let channel = CHANNELS.iter().find(|channel| channel.0 == code.image_channel_data_type);
        let (&(_, order), &(_, stored, encoding)) =
            order.zip(channel).with_context(|| format!("{name} has no reference"))?;
        Format { order, stored, encoding }.check(device, &program, code).context(name)?;
    }
    Ok(())
}

impl Format {
    fn check(
        &self,
        device: &Device,
        program: &Program,
        code: opencl3::types::cl_image_format,
    ) -> Result<()> {
        let mut rng = fastrand::Rng::with_seed(1);
        let (color, channels) = (self.color(), self.order.len());
        let shape = Shape { kind: CL_MEM_OBJECT_IMAGE1D, region: [PIXELS, 1, 1] };
        let (least, greatest) = self.stored.range();
        let mut stored: Vec<_> =
            (0..PIXELS * channels).map(|_| self.stored.wrap(rng.i128(..))).collect();
        stored[..2].copy_from_slice(&[self.stored.wrap(least), self.stored.wrap(greatest)]);
        let image = device.image(code, &shape, &encode(&stored))?;

        let colors = device.buffer(&vec![0; (PIXELS + 1) * 16])?;
        let arguments = [Argument::Image(&image), Argument::Buffer(&colors)];
        device.launch(program, &format!("read_{color}"), PIXELS + 1, &arguments)?;
        stored.extend(vec![self.stored.wrap(0); channels]);
        let wanted = stored.chunks(channels).flat_map(|pixel| self.read(pixel));
        compare("read", color.decode(&device.read(&colors)?), wanted)?;

        let mut written: Vec<_> =
            (0..PIXELS * 4).map(|_| self.random_component(&mut rng)).collect();
        if self.encoding == Normalized {
            written[..8].fill(FLOAT.real(f64::NAN));
        }
        let colors = device.buffer(&encode(&written))?;
        let arguments = [Argument::Image(&image), Argument::Buffer(&colors)];
        device.launch(program, &format!("write_{color}"), PIXELS, &arguments)?;
        let wanted = written
            .chunks(4)
            .flat_map(|color| self.order.iter().map(|to| self.write(color[to[0]])));
        compare("written", self.stored.decode(&device.read_image(&image, shape.region)?), wanted)
    }

    /// The type of a color's components.
    fn color(&self) -> Type {
        match (self.encoding, self.stored) {
            (Plain, Type::Signed(_)) => INT,
            (Plain, Type::Unsigned(_)) => Type::Unsigned(32),
            _ => FLOAT,
        }
    }

    fn random_component(&self, rng: &mut fastrand::Rng) -> Number {
        match self.color() {
            FLOAT => FLOAT.real(rng.f64() * 3.0 - 1.5),
            integer => integer.wrap((rng.i32(..) >> rng.u32(..32)).into()),
        }
    }

    fn read(&self, pixel: &[Number]) -> [Number; 4] {
        let kind = self.color();
        let opaque = if kind == FLOAT { FLOAT.real(1.0) } else { kind.wrap(1) };
        let mut color = [kind.wrap(0), kind.wrap(0), kind.wrap(0), opaque];
        for (channel, components) in pixel.iter().zip(self.order) {
            for &component in *components {
                color[component] = match self.encoding {
                    Normalized => {
                        FLOAT.real((channel.real() / self.stored.range().1 as f64).max(-1.0))
                    }
                    Half => FLOAT.real(f16::from_bits(channel.bits as u16).to_f64()),
                    Plain => kind.wrap(channel.integer()),
                };
            }
        }
        color
    }

    fn write(&self, component: Number) -> Number {
        let (real, scale) = (component.real() as f32, self.stored.range().1 as f32);
        match self.encoding {
            Normalized => self.stored.saturate((real * scale).round_ties_even() as i128),
            Half => self.stored.wrap(f16::from_f32(real).to_bits().into()),
            Plain => self.stored.saturate(component.integer()),
        }
    }
}

fn encode(numbers: &[Number]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.encode()).collect()
}

fn compare(
    verb: &str,
    found: impl Iterator<Item = Number>,
    wanted: impl Iterator<Item = Number>,
) -> Result<()> {
    for (position, (found, wanted)) in found.zip(wanted).enumerate() {
        ensure!(found.matches(wanted), "value {position} is {verb} as {found:?}, not {wanted:?}");
    }
    Ok(())
}
