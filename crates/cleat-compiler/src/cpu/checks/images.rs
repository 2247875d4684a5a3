//! Checks the coordinates of image accesses whose result is undefined outside the image.
//!
//! The built-ins themselves touch nothing out there, so the calls stay as they are.

use std::mem::offset_of;

use cleat_abi::check::Action;
use cleat_abi::image::{ImageDescriptor, sampler};
use cleat_llvm::IntPredicate::LLVMIntUGE;
use cleat_llvm::Value;

use super::accesses::Located;
use super::operation::{Len, Span, called};
use super::origins::Origin;
use super::rewrite::{Details, Rewriter};

/// The bits of a sampler that hold its addressing mode.
const ADDRESSING: i64 = 0xe;

/// A call of `read_image…` or `write_image…`.
#[derive(Clone, Copy)]
pub struct Pixel {
    image: Value,
    sampler: Option<Value>,
    coordinate: Value,
    color: Option<Value>,
    /// The axis of each element of the coordinate, and whether the last is a layer.
    axes: &'static [usize],
    is_array: bool,
}

impl Pixel {
    pub fn of(call: Value) -> Option<Pixel> {
        let (symbol, name) = (call.callee()?.name(), called(call)?);
        let (sampler, coordinate, color) =
            match (name.split_once("_image")?.0, &call.arguments()[..]) {
                ("read", &[_, coordinate]) => (None, coordinate, None),
                ("read", &[_, sampler, coordinate]) => (Some(sampler), coordinate, None),
                ("write", &[_, coordinate, color]) => (None, coordinate, Some(color)),
                _ => return None,
            };
        let kind = symbol.split_once("ocl_image")?.1;
        let is_array = kind.get(2..)?.starts_with("_array");
        let axes: &[usize] = match (&kind[..2], is_array) {
            ("1d", false) => &[0],
            ("1d", true) => &[0, 2],
            ("2d", false) => &[0, 1],
            _ => &[0, 1, 2],
        };
        Some(Pixel { image: call.operand(0), sampler, coordinate, color, axes, is_array })
    }

    /// Whether the coordinate is that of the one pixel that is touched.
    pub fn is_direct(&self) -> bool {
        self.sampler.is_none()
    }

    /// An image's offsets count pixels.
    pub fn span(self) -> Span {
        Span { pointer: self.image, len: Len::Fixed(1), alignment: 1, writes: self.color.is_some() }
    }
}

impl Rewriter<'_> {
    pub fn check_pixel(&self, call: Value) {
        let Some(pixel) = Pixel::of(call) else { return };
        let (b, place) = (self.b, self.locate(pixel.span()));
        let element = |vector: Value, at: usize| match vector.ty().vector_len() {
            Some(_) => b.member(vector, at as u32),
            None => vector,
        };
        let expect_set = |value: Value, elements: usize, action| {
            let Some(shadow) = self.shadow(value) else { return };
            let bits = (0..elements).map(|at| element(shadow, at)).reduce(|x, y| b.or(x, y));
            let is_unset = self.any_bit(bits.expect("there is an element"));
            self.blame_if(is_unset, (call, value), action, place.details(b.i32(0)));
        };
        expect_set(pixel.coordinate, pixel.axes.len(), Action::UnsetAddress);
        // The image may have only one channel.
        pixel.color.into_iter().for_each(|color| expect_set(color, 1, Action::UnsetStore));
        if pixel.coordinate.ty().element().int_bits().is_none() {
            return;
        }

        let sizes = [
            offset_of!(ImageDescriptor, width),
            offset_of!(ImageDescriptor, height),
            offset_of!(ImageDescriptor, depth),
        ];
        let sizes =
            sizes.map(|at| b.load(b.context.int(32), b.offset_by(pixel.image, at as i64), 4));
        let mut position = [b.i32(0); 3];
        // A sampler clamps the layer.
        let tested = pixel.axes.len() - usize::from(pixel.is_array && pixel.sampler.is_some());
        for (at, &axis) in pixel.axes[..tested].iter().enumerate() {
            position[axis] = element(pixel.coordinate, at);
        }
        let is_beyond = |axis: usize| b.icmp(LLVMIntUGE, position[axis], sizes[axis]);
        let mut is_outside = b.or(b.or(is_beyond(0), is_beyond(1)), is_beyond(2));
        if let Some(bits) = pixel.sampler.map(|sampler| self.address(sampler)) {
            let mode = b.and(bits, b.i64(ADDRESSING));
            is_outside = b.and(is_outside, b.eq(mode, b.i64(sampler::ADDRESS_NONE as i64)));
        }
        let wide = |value| b.resize(value, 64, true);
        if self.checks.bounds {
            let origin = Origin { offset: wide(position[0]), ..place.origin };
            let details = Details { origin, len: wide(position[1]), value: position[2] };
            self.report_if(
                is_outside,
                call,
                Action::BadPixel { writes: pixel.color.is_some() },
                details,
            );
        }
        let inward = (0..3).rev();
        let index = inward
            .fold(b.i64(0), |outer, d| b.add(b.mul(outer, wide(sizes[d])), wide(position[d])));
        let origin = Origin { offset: b.select(is_outside, b.i64(-1), index), ..place.origin };
        let hash = || pixel.color.map_or(b.i32(0), |color| self.hash(color));
        self.record_if_shared(call, &Located { origin, ..place }, hash);
    }
}
