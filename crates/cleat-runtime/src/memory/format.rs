//! Image formats: which are valid, how large a pixel is, and how a colour becomes one.
#![allow(non_upper_case_globals, reason = "OpenCL spells some channel orders in mixed case")]

use half::f16;
use opencl_sys::*;

use crate::device::ImageFormat;
use crate::{Result, error};

/// For each channel in memory, the component of an RGBA colour that it holds.
fn channels(order: cl_channel_order) -> Option<&'static [usize]> {
    Some(match order {
        CL_R | CL_INTENSITY | CL_LUMINANCE | CL_DEPTH => &[0],
        CL_A => &[3],
        CL_RG => &[0, 1],
        CL_RA | CL_Rx => &[0, 3],
        CL_RGx => &[0, 1, 3],
        CL_RGB | CL_sRGB => &[0, 1, 2],
        CL_RGBA | CL_RGBx | CL_sRGBA | CL_sRGBx => &[0, 1, 2, 3],
        CL_BGRA | CL_sBGRA => &[2, 1, 0, 3],
        CL_ARGB => &[3, 0, 1, 2],
        CL_ABGR => &[3, 2, 1, 0],
        _ => return None,
    })
}

enum Encoding {
    /// Each channel has this many bytes.
    Channels(usize),
    /// The pixel is one integer of this many bytes, with these bits per component from the top.
    Packed(usize, &'static [u32]),
}

impl ImageFormat {
    fn layout(self) -> Option<(&'static [usize], Encoding)> {
        let rgb = matches!(self.order, CL_RGB | CL_RGBx);
        let encoding = match self.data_type {
            CL_SNORM_INT8 | CL_UNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8 => {
                Encoding::Channels(1)
            }
            CL_SNORM_INT16 | CL_UNORM_INT16 | CL_SIGNED_INT16 | CL_UNSIGNED_INT16
            | CL_HALF_FLOAT => Encoding::Channels(2),
            CL_SIGNED_INT32 | CL_UNSIGNED_INT32 | CL_FLOAT => Encoding::Channels(4),
            CL_UNORM_SHORT_565 if rgb => Encoding::Packed(2, &[5, 6, 5]),
            CL_UNORM_SHORT_555 if rgb => Encoding::Packed(2, &[5, 5, 5]),
            CL_UNORM_INT_101010 if rgb => Encoding::Packed(4, &[10, 10, 10]),
            CL_UNORM_INT_101010_2 if self.order == CL_RGBA => Encoding::Packed(4, &[10, 10, 10, 2]),
            _ => return None,
        };
        Some((channels(self.order)?, encoding))
    }

    pub(super) fn pixel_bytes(self) -> Result<usize> {
        match self.layout() {
            Some((channels, Encoding::Channels(bytes))) => Ok(channels.len() * bytes),
            Some((_, Encoding::Packed(bytes, _))) => Ok(bytes),
            None => Err(error!(
                CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                "image_format has order {:#x} and data type {:#x}, which make no format",
                self.order,
                self.data_type
            )),
        }
    }

    /// Whether an image of this format may be a view of one of the `other`.
    pub(super) fn can_view(self, other: Self) -> bool {
        let plain = |order| match order {
            CL_sRGBA => CL_RGBA,
            CL_sBGRA => CL_BGRA,
            CL_sRGB => CL_RGB,
            CL_sRGBx => CL_RGBx,
            CL_DEPTH => CL_R,
            other => other,
        };
        self.data_type == other.data_type && plain(self.order) == plain(other.order)
    }

    /// The pixel that `write_image` stores for `color`: the bits of four floats or integers.
    pub(crate) fn encode(self, mut color: [u32; 4]) -> Vec<u8> {
        if matches!(self.order, CL_sRGB | CL_sRGBx | CL_sRGBA | CL_sBGRA) {
            for component in &mut color[..3] {
                *component = to_srgb(f32::from_bits(*component)).to_bits();
            }
        }
        let bytes_of = |value: u32, count| value.to_le_bytes().into_iter().take(count);
        match self.layout().expect("an image has a valid format") {
            (channels, Encoding::Channels(bytes)) => channels
                .iter()
                .flat_map(|&at| bytes_of(self.encode_channel(color[at], 8 * bytes as u32), bytes))
                .collect(),
            (_, Encoding::Packed(bytes, widths)) => {
                let pack = |pixel, (&bits, value)| pixel << bits | normalize(value, 0.0, bits);
                bytes_of(widths.iter().zip(color).fold(0, pack), bytes).collect()
            }
        }
    }

    fn encode_channel(self, value: u32, bits: u32) -> u32 {
        let most = u32::MAX >> (32 - bits);
        match self.data_type {
            CL_UNORM_INT8 | CL_UNORM_INT16 => normalize(value, 0.0, bits),
            CL_SNORM_INT8 | CL_SNORM_INT16 => normalize(value, -1.0, bits - 1),
            CL_UNSIGNED_INT8 | CL_UNSIGNED_INT16 => value.min(most),
            CL_SIGNED_INT8 | CL_SIGNED_INT16 => {
                let most = (most / 2) as i32;
                (value as i32).clamp(-most - 1, most) as u32
            }
            // In software, because an overflow must not raise a trap that the host has enabled.
            CL_HALF_FLOAT => f16::from_f32_const(f32::from_bits(value)).to_bits().into(),
            _ => value,
        }
    }
}

/// Scales a float so that 1 sets all of `bits`, and saturates it to `least..=1`. NaN gives 0.
fn normalize(float: u32, least: f32, bits: u32) -> u32 {
    let value = f32::from_bits(float);
    let most = ((1 << bits) - 1) as f32;
    if value.is_nan() {
        return 0;
    }
    // A signed channel has one more value below zero than above.
    (value.clamp(2.0 * least, 1.0) * most).round_ties_even().max(least * (most + 1.0)) as i32 as u32
}

fn to_srgb(linear: f32) -> f32 {
    match linear {
        _ if linear.is_nan() => 0.0,
        ..0.003_130_8 => 12.92 * linear,
        _ => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(order: cl_channel_order, data_type: cl_channel_type, color: [f32; 4]) -> Vec<u8> {
        ImageFormat { order, data_type }.encode(color.map(f32::to_bits))
    }

    #[test]
    fn colours_are_reordered_rounded_and_saturated() {
        assert_eq!(encode(CL_BGRA, CL_UNORM_INT8, [0.5, 2.0, -1.0, f32::NAN]), [0, 255, 128, 0]);
        assert_eq!(encode(CL_RGBA, CL_SNORM_INT8, [-1.0, -2.0, 1.0, 0.5]), [129, 128, 127, 64]);
        assert_eq!(encode(CL_A, CL_HALF_FLOAT, [0.0, 0.0, 0.0, 1.0]), [0x00, 0x3c]);
        assert_eq!(encode(CL_RGB, CL_UNORM_SHORT_565, [1.0, 0.0, 1.0, 0.0]), [0x1f, 0xf8]);
        assert_eq!(encode(CL_sRGBA, CL_UNORM_INT8, [0.5, 0.0, 1.0, 0.5]), [188, 0, 255, 128]);
        let signed = ImageFormat { order: CL_RG, data_type: CL_SIGNED_INT8 };
        assert_eq!(signed.encode([300, -300i32 as u32, 0, 0]), [127, 128]);
    }
}
