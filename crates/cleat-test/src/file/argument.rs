//! The values of `arg_in` and `arg_out`.

use anyhow::{Context, Result, bail, ensure};
use opencl_sys::*;

use super::{parse_bool, parse_size};
use crate::number::{Class, Type, parse_float};

const MOST_BYTES: usize = 1 << 32;

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Value(Data),
    Buffer(Data),
    /// Local memory of this size, or else a null pointer.
    Null {
        bytes: usize,
    },
    Image(Image, Data),
    Sampler(Sampler),
}

/// What a buffer or image must hold after the launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    pub data: Data,
    pub image: Option<Image>,
    pub tolerance: Tolerance,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// Units in the last place, which for integers is 1.
    Steps(u64),
    Absolute(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub ty: Type,
    /// The number of elements.
    pub len: usize,
    /// The bits of the scalars, which repeat as often as is needed. Empty for arbitrary ones.
    pattern: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    pub order: cl_channel_order,
    pub channel_type: cl_channel_type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    pub is_normalized: bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
}

impl Data {
    pub fn bytes(&self) -> usize {
        self.len * self.ty.bytes()
    }

    pub fn scalars(&self) -> impl Iterator<Item = u64> {
        (0..self.len * self.ty.components).map(|index| match self.pattern.len() {
            // The same in every run, so that a failure repeats.
            0 => (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32),
            len => self.pattern[index % len],
        })
    }

    pub fn to_memory(&self) -> Vec<u8> {
        let Type { scalar_bytes, components, .. } = self.ty;
        let mut memory = vec![0; self.bytes()];
        let elements = memory.chunks_mut(self.ty.bytes());
        let slots = elements.flat_map(|element| element.chunks_mut(scalar_bytes).take(components));
        for (slot, bits) in slots.zip(self.scalars()) {
            slot.copy_from_slice(&bits.to_le_bytes()[..scalar_bytes]);
        }
        memory
    }

    fn parse(ty: Type, len: usize, words: &[&str]) -> Result<Self> {
        let bytes = len.saturating_mul(ty.bytes());
        ensure!((1..=MOST_BYTES).contains(&bytes), "an argument must have 1 to {MOST_BYTES} bytes");
        let words = match words {
            ["random" | "RANDOM"] => &[],
            ["repeat" | "REPEAT", words @ ..] if !words.is_empty() => words,
            _ if words.len() == len * ty.components => words,
            _ => bail!("expected {} values, found {}", len * ty.components, words.len()),
        };
        let pattern = words.iter().map(|word| ty.parse_scalar(word)).collect::<Result<_>>()?;
        Ok(Self { ty, len, pattern })
    }
}

pub fn parse_input(text: &str) -> Result<(u32, Argument)> {
    parse(&text.split_whitespace().collect::<Vec<_>>())
}

pub fn parse_output(text: &str) -> Result<(u32, Expectation)> {
    let words: Vec<_> = text.split_whitespace().collect();
    let end = words.iter().position(|word| *word == "tolerance").unwrap_or(words.len());
    let (index, data, image) = match parse(&words[..end])? {
        (index, Argument::Buffer(data)) if !data.pattern.is_empty() => (index, data, None),
        (index, Argument::Image(image, data)) if !data.pattern.is_empty() => {
            (index, data, Some(image))
        }
        _ => bail!("an output must be a buffer or an image, with its values"),
    };
    let is_float = data.ty.class == Class::Float;
    let tolerance = match words[end..] {
        [] => Tolerance::Steps(0),
        [_, most] if is_float => Tolerance::Absolute(parse_float(most)?),
        [_, most] | [_, most, "ulp"] => Tolerance::Steps(parse_size(most)? as u64),
        _ => bail!("expected `tolerance N` or `tolerance N ulp` at the end"),
    };
    Ok((index, Expectation { data, image, tolerance }))
}

fn parse(words: &[&str]) -> Result<(u32, Argument)> {
    let is_null = |words: &[&str]| matches!(words, ["NULL" | "null"]);
    let [index, kind, rest @ ..] = words else { bail!("expected an index, a type and values") };
    let argument = match (*kind, rest) {
        ("sampler", _) => Argument::Sampler(parse_sampler(rest)?),
        ("image", [ty, rest @ ..]) => {
            let end = rest.iter().position(|word| word.starts_with("image_")).unwrap_or(rest.len());
            let (ty, image) = (Type::parse(ty)?, parse_image(&rest[end..])?);
            let len = image.width.saturating_mul(image.height);
            Argument::Image(image, Data::parse(ty, len, &rest[..end])?)
        }
        ("buffer", [shape, values @ ..]) => {
            let (ty, len) = (shape.strip_suffix(']').and_then(|shape| shape.split_once('[')))
                .with_context(|| {
                    format!("expected a type and a length like int[8], found {shape:?}")
                })?;
            let (ty, len) = (Type::parse(ty)?, parse_size(len)?);
            if is_null(values) {
                Argument::Null { bytes: ty.bytes().saturating_mul(len) }
            } else {
                Argument::Buffer(Data::parse(ty, len, values)?)
            }
        }
        (ty, values) if is_null(values) => Argument::Null { bytes: Type::parse(ty)?.bytes() },
        (ty, values) => Argument::Value(Data::parse(Type::parse(ty)?, 1, values)?),
    };
    Ok((
        index.parse().ok().with_context(|| format!("{index:?} is not an argument's index"))?,
        argument,
    ))
}

/// The values of words that come as `name value`, in the order of `names`.
fn properties<'w, const N: usize>(words: &[&'w str], names: [&str; N]) -> Result<[&'w str; N]> {
    let mut values = [""; N];
    for (value, name) in values.iter_mut().zip(names) {
        let pair = words.chunks_exact(2).find(|pair| pair[0] == name);
        *value = pair.with_context(|| format!("{name} is missing"))?[1];
    }
    ensure!(words.len() == 2 * N, "expected only {}", names.join(", "));
    Ok(values)
}

/// The constant whose name is `$prefix` and then `$word`.
macro_rules! constant {
    ($word:expr, $prefix:literal, $($name:ident)*) => {
        [$((stringify!($name), $name)),*]
            .into_iter()
            .find(|(name, _)| name[$prefix.len()..].eq_ignore_ascii_case($word))
            .with_context(|| format!("OpenCL has no {}{} here", $prefix, $word))?
            .1
    };
}

fn parse_image(words: &[&str]) -> Result<Image> {
    let names = [
        "image_type",
        "image_width",
        "image_height",
        "image_channel_order",
        "image_channel_data_type",
    ];
    let [kind, width, height, order, channel_type] = properties(words, names)?;
    ensure!(kind.eq_ignore_ascii_case("2d"), "the format has only images of type 2d");
    Ok(Image {
        width: parse_size(width)?,
        height: parse_size(height)?,
        order: constant!(order, "CL_", CL_R CL_Rx CL_A CL_INTENSITY CL_LUMINANCE CL_RG CL_RGx CL_RA
            CL_RGB CL_RGBx CL_RGBA CL_ARGB CL_BGRA),
        channel_type: constant!(channel_type, "CL_", CL_SNORM_INT8 CL_SNORM_INT16 CL_UNORM_INT8
            CL_UNORM_INT16 CL_UNORM_SHORT_565 CL_UNORM_SHORT_555 CL_UNORM_INT_101010 CL_SIGNED_INT8
            CL_SIGNED_INT16 CL_SIGNED_INT32 CL_UNSIGNED_INT8 CL_UNSIGNED_INT16 CL_UNSIGNED_INT32
            CL_HALF_FLOAT CL_FLOAT),
    })
}

fn parse_sampler(words: &[&str]) -> Result<Sampler> {
    let names = ["normalized_coords", "addressing_mode", "filter_mode"];
    let [is_normalized, addressing, filter] = properties(words, names)?;
    Ok(Sampler {
        is_normalized: parse_bool(is_normalized)?,
        addressing: constant!(addressing, "CL_ADDRESS_", CL_ADDRESS_NONE CL_ADDRESS_CLAMP_TO_EDGE
            CL_ADDRESS_CLAMP CL_ADDRESS_REPEAT CL_ADDRESS_MIRRORED_REPEAT),
        filter: constant!(filter, "CL_FILTER_", CL_FILTER_NEAREST CL_FILTER_LINEAR),
    })
}
