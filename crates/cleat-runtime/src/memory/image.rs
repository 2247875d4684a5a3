//! Images. Every kind is held as a box of pixels whose third dimension is the depth or the layer.

use std::sync::Arc;

use cleat_abi::image::ImageDescriptor;
use cleat_abi::kernel::ImageKind;
use opencl_sys::*;

use super::residence::Copies;
use super::{Address, Area, Creation, Memory, Placement, Storage};
use crate::device::ImageFormat;
use crate::{Result, ensure, error, limits};

pub struct Image {
    pub object_type: cl_mem_object_type,
    pub kind: ImageKind,
    pub format: ImageFormat,
    pub pixel_bytes: usize,
    /// 1 in the dimensions that the kind lacks.
    pub size: [usize; 3],
    pub row_pitch: usize,
    slice_pitch: usize,
    descriptor: Descriptor,
    /// Its likes on discrete devices.
    pub(super) descriptors: Copies,
}

struct Descriptor(ImageDescriptor);

// SAFETY: it never changes, and only kernels follow its pointer.
unsafe impl Send for Descriptor {}
// SAFETY: as above.
unsafe impl Sync for Descriptor {}

/// A `cl_image_format` and a `cl_image_desc`.
pub struct ImageRequest {
    pub format: ImageFormat,
    pub object_type: cl_mem_object_type,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub layers: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
    pub parent: Option<Arc<Memory>>,
}

pub fn image_kind(object_type: cl_mem_object_type) -> Option<ImageKind> {
    Some(match object_type {
        CL_MEM_OBJECT_IMAGE1D => ImageKind::Image1d,
        CL_MEM_OBJECT_IMAGE1D_ARRAY => ImageKind::Image1dArray,
        CL_MEM_OBJECT_IMAGE1D_BUFFER => ImageKind::Image1dBuffer,
        CL_MEM_OBJECT_IMAGE2D => ImageKind::Image2d,
        CL_MEM_OBJECT_IMAGE2D_ARRAY => ImageKind::Image2dArray,
        CL_MEM_OBJECT_IMAGE3D => ImageKind::Image3d,
        _ => return None,
    })
}

fn has_slices(kind: ImageKind) -> bool {
    matches!(kind, ImageKind::Image1dArray | ImageKind::Image2dArray | ImageKind::Image3d)
}

impl ImageRequest {
    fn size(&self, kind: ImageKind) -> Result<[usize; 3]> {
        use limits::{IMAGE_2D_SIZE, IMAGE_3D_SIZE, IMAGE_BUFFER_SIZE, IMAGE_LAYERS};
        let within = |name, size, most| {
            ensure!(
                (1..=most).contains(&size),
                CL_INVALID_IMAGE_SIZE,
                "{name} {size} is not between 1 and {most}"
            );
            Ok(size)
        };
        let width = |most| within("image_width", self.width, most);
        let height = |most| within("image_height", self.height, most);
        let layers = || within("image_array_size", self.layers, IMAGE_LAYERS);
        Ok(match kind {
            ImageKind::Image1d => [width(IMAGE_2D_SIZE)?, 1, 1],
            ImageKind::Image1dBuffer => [width(IMAGE_BUFFER_SIZE)?, 1, 1],
            ImageKind::Image1dArray => [width(IMAGE_2D_SIZE)?, 1, layers()?],
            ImageKind::Image2d => [width(IMAGE_2D_SIZE)?, height(IMAGE_2D_SIZE)?, 1],
            ImageKind::Image2dArray => [width(IMAGE_2D_SIZE)?, height(IMAGE_2D_SIZE)?, layers()?],
            ImageKind::Image3d => {
                let depth = within("image_depth", self.depth, IMAGE_3D_SIZE)?;
                [width(IMAGE_3D_SIZE)?, height(IMAGE_3D_SIZE)?, depth]
            }
        })
    }

    /// The row and slice pitch, for rows of `row` bytes.
    fn pitches(
        &self,
        kind: ImageKind,
        row: usize,
        rows: usize,
        pixel: usize,
    ) -> Result<[usize; 2]> {
        let viewed = self.parent.as_ref().and_then(|parent| parent.image.as_ref());
        let row_pitch = match self.row_pitch {
            0 => viewed.map_or(row, |image| image.row_pitch),
            given => given,
        };
        ensure!(
            row_pitch >= row && row_pitch % pixel == 0,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "image_row_pitch {row_pitch} is not at least {row} bytes in whole pixels of {pixel}"
        );
        let slice = row_pitch.saturating_mul(rows);
        if self.slice_pitch == 0 || !has_slices(kind) {
            return Ok([row_pitch, slice]);
        }
        ensure!(
            self.slice_pitch >= slice && self.slice_pitch.is_multiple_of(row_pitch),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "image_slice_pitch {} is not at least {slice} bytes in whole rows of {row_pitch}",
            self.slice_pitch
        );
        Ok([row_pitch, self.slice_pitch])
    }

    /// Checks that `parent` can hold the pixels of `image`, which take `bytes`.
    fn check_parent(&self, parent: &Memory, image: &Image, bytes: usize) -> Result {
        const CODE: cl_int = CL_INVALID_IMAGE_DESCRIPTOR;
        match (&parent.image, image.kind) {
            (None, ImageKind::Image1dBuffer | ImageKind::Image2d) => {
                ensure!(
                    bytes <= parent.size,
                    CL_INVALID_IMAGE_SIZE,
                    "the image takes {bytes} bytes, and mem_object has {}",
                    parent.size
                );
                ensure!(
                    parent.address.pointer().addr().is_multiple_of(image.pixel_bytes),
                    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                    "the host memory of mem_object is not aligned to a pixel of {} bytes",
                    image.pixel_bytes
                );
            }
            (Some(viewed), ImageKind::Image2d) => {
                let shape = |image: &Image| (image.kind, image.size, image.row_pitch);
                ensure!(
                    shape(viewed) == shape(image),
                    CODE,
                    "image_desc differs from mem_object's"
                );
                ensure!(
                    self.format.can_view(viewed.format),
                    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                    "image_format is not compatible with that of mem_object"
                );
            }
            (_, kind) => {
                return Err(error!(CODE, "mem_object cannot hold an image of kind {kind:?}"));
            }
        }
        Ok(())
    }
}

impl Creation {
    pub fn image(mut self, request: ImageRequest) -> Result<Arc<Memory>> {
        const CODE: cl_int = CL_INVALID_IMAGE_DESCRIPTOR;
        let ImageRequest { format, object_type, .. } = request;
        let pixel_bytes = format.pixel_bytes()?;
        let kind = image_kind(object_type)
            .ok_or_else(|| error!(CODE, "image_type {object_type:#x} is not a kind of image"))?;
        let size = request.size(kind)?;
        if let Some(parent) = &request.parent {
            self.context.check_same(&parent.context, "mem_object")?;
            let inherited = self.flags.inherit(parent.flags)?;
            self.flags.check_host_ptr(self.host.is_some())?;
            self.flags = inherited;
        } else {
            self.flags.check_host_ptr(self.host.is_some())?;
            ensure!(kind != ImageKind::Image1dBuffer, CODE, "a 1D image buffer needs a mem_object");
            let pitches = [request.row_pitch, request.slice_pitch];
            let has_layout = self.host.is_some() || pitches == [0, 0];
            ensure!(has_layout, CODE, "host_ptr is NULL, so the pitches {pitches:?} must be 0");
        }
        let row = size[0] * pixel_bytes;
        let [row_pitch, slice_pitch] = request.pitches(kind, row, size[1], pixel_bytes)?;
        ensure!(
            self.context.image_formats().contains(&format),
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "no device supports order {:#x} with data type {:#x}",
            format.order,
            format.data_type
        );
        let (bytes, most) = (slice_pitch.saturating_mul(size[2]), self.context.max_allocation());
        ensure!(
            bytes as u64 <= most,
            CL_INVALID_IMAGE_SIZE,
            "the image takes {bytes} bytes, and CL_DEVICE_MAX_MEM_ALLOC_SIZE is {most}"
        );
        let place = match &request.parent {
            Some(parent) => (parent.address, Storage::Shared { parent: parent.clone(), offset: 0 }),
            None => self.storage(bytes)?,
        };
        let descriptor = Descriptor(ImageDescriptor {
            data: place.0.pointer(),
            row_pitch: row_pitch as u64,
            slice_pitch: slice_pitch as u64,
            width: size[0] as u32,
            height: size[1] as u32,
            depth: size[2] as u32,
            pixel_bytes: pixel_bytes as u32,
            channel_order: format.order,
            channel_type: format.data_type,
        });
        let image = Image {
            object_type,
            kind,
            format,
            pixel_bytes,
            size,
            row_pitch,
            slice_pitch,
            descriptor,
            descriptors: Copies::default(),
        };
        if let Some(parent) = &request.parent {
            request.check_parent(parent, &image, bytes)?;
        }
        self.finish([bytes, image.span()], place, Some(image))
    }
}

impl Image {
    /// From the first pixel to the last. The host's memory may end there.
    pub(super) fn span(&self) -> usize {
        let [width, rows, slices] = self.size;
        (slices - 1) * self.slice_pitch + (rows - 1) * self.row_pitch + width * self.pixel_bytes
    }

    /// `None` for the kinds that have one slice only.
    pub fn slice_pitch(&self) -> Option<usize> {
        has_slices(self.kind).then_some(self.slice_pitch)
    }

    /// What a kernel receives. It is valid while the image lives.
    pub(crate) fn descriptor(&self) -> &ImageDescriptor {
        &self.descriptor.0
    }

    /// The API gives a 1D array's layer as its second coordinate.
    fn arrange(&self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        if self.kind == ImageKind::Image1dArray { [x, z, y] } else { [x, y, z] }
    }

    /// The host's side of a read or write of `pixels`.
    pub(crate) fn host_area(
        &self,
        host: Address,
        pixels: &Area,
        pitches: [usize; 2],
    ) -> Result<Area> {
        let [row_pitch, slice_pitch] = pitches;
        ensure!(
            slice_pitch == 0 || has_slices(self.kind),
            CL_INVALID_VALUE,
            "slice_pitch is {slice_pitch}, and must be 0 for a 1D or 2D image"
        );
        Area::on_host(host, Placement { origin: [0; 3], row_pitch, slice_pitch }, pixels.size)
    }
}

impl Memory {
    /// A box in the image that is the argument `name`.
    pub(crate) fn pixels(
        &self,
        origin: [usize; 3],
        region: [usize; 3],
        name: &str,
    ) -> Result<Area> {
        let image = self.as_image(name)?;
        let limit = image.arrange(image.size);
        ensure!(!region.contains(&0), CL_INVALID_VALUE, "region {region:?} is empty");
        ensure!(
            (0..3).all(|d| origin[d].checked_add(region[d]).is_some_and(|end| end <= limit[d])),
            CL_INVALID_VALUE,
            "region {region:?} at origin {origin:?} does not fit in {name}, of size {limit:?}"
        );
        let ([x, y, z], [width, rows, slices]) = (image.arrange(origin), image.arrange(region));
        let &Image { pixel_bytes, row_pitch, slice_pitch, .. } = image;
        let start = self.address.plus(x * pixel_bytes + y * row_pitch + z * slice_pitch);
        Ok(Area { start, size: [width * pixel_bytes, rows, slices], row_pitch, slice_pitch })
    }
}
