//! Creating and querying images.

use cleat_abi::kernel::ImageKind;
use cleat_runtime::device::ImageFormat;
use cleat_runtime::memory::{Creation, Flags, ImageRequest, image_kind};

use super::device_info::has_read_write_images;
use super::memory::creation;
use super::prelude::*;

fn format_of(format: In<cl_image_format>) -> Result<ImageFormat> {
    let null = || error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "image_format is NULL");
    let format = format.read().ok_or_else(null)?;
    Ok(ImageFormat { order: format.image_channel_order, data_type: format.image_channel_data_type })
}

fn create(
    creation: Creation,
    format: In<cl_image_format>,
    desc: In<cl_image_desc>,
) -> Result<Arc<Memory>> {
    const CODE: cl_int = CL_INVALID_IMAGE_DESCRIPTOR;
    let format = format_of(format)?;
    let desc = desc.read().ok_or_else(|| error!(CODE, "image_desc is NULL"))?;
    let cl_image_desc { num_mip_levels: levels, num_samples: samples, .. } = desc;
    ensure!(levels == 0, CODE, "num_mip_levels is {levels}, not 0");
    ensure!(samples == 0, CODE, "num_samples is {samples}, not 0");
    let parent = Handle::new(desc.buffer).optional();
    creation.image(ImageRequest {
        format,
        object_type: desc.image_type,
        width: desc.image_width,
        height: desc.image_height,
        depth: desc.image_depth,
        layers: desc.image_array_size,
        row_pitch: desc.image_row_pitch,
        slice_pitch: desc.image_slice_pitch,
        parent: parent.map_err(|error| error!(CODE, "in mem_object, {}", error.reason))?,
    })
}

pub fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    desc: In<cl_image_desc>,
    host_ptr: Out<c_void>,
) -> Result<Arc<Memory>> {
    create(creation(context, None, flags, host_ptr)?, format, desc)
}

pub fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    desc: In<cl_image_desc>,
    host_ptr: Out<c_void>,
) -> Result<Arc<Memory>> {
    let creation = creation(context, Some(properties), flags, host_ptr)?;
    ensure!(creation.properties.len() <= 1, CL_INVALID_PROPERTY, "properties are only for buffers");
    create(creation, format, desc)
}

/// The calls of OpenCL 1.0, which have no descriptor to blame for a wrong pitch.
fn create_plain(
    creation: Creation,
    format: In<cl_image_format>,
    object_type: cl_mem_object_type,
    [width, height, depth]: [usize; 3],
    [row_pitch, slice_pitch]: [usize; 2],
) -> Result<Arc<Memory>> {
    let (format, layers, parent) = (format_of(format)?, 0, None);
    let request = ImageRequest {
        format,
        object_type,
        width,
        height,
        depth,
        layers,
        row_pitch,
        slice_pitch,
        parent,
    };
    creation.image(request).map_err(|error| match error.code {
        CL_INVALID_IMAGE_DESCRIPTOR => error!(CL_INVALID_IMAGE_SIZE, "{}", error.reason),
        _ => error,
    })
}

pub fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host_ptr: Out<c_void>,
) -> Result<Arc<Memory>> {
    let creation = creation(context, None, flags, host_ptr)?;
    create_plain(creation, format, CL_MEM_OBJECT_IMAGE2D, [width, height, 0], [row_pitch, 0])
}

pub fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host_ptr: Out<c_void>,
) -> Result<Arc<Memory>> {
    let creation = creation(context, None, flags, host_ptr)?;
    ensure!(depth > 1, CL_INVALID_IMAGE_SIZE, "image_depth is {depth}, and must be more than 1");
    let (size, pitches) = ([width, height, depth], [row_pitch, slice_pitch]);
    create_plain(creation, format, CL_MEM_OBJECT_IMAGE3D, size, pitches)
}

pub fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    object_type: cl_mem_object_type,
    room: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result {
    let context = context.get()?;
    Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    let known = image_kind(object_type).is_some();
    ensure!(known, CL_INVALID_VALUE, "image_type {object_type:#x} is not a kind of image");
    ensure!(
        room > 0 || formats.is_null(),
        CL_INVALID_VALUE,
        "num_entries is 0, and image_formats is not NULL"
    );
    let usable = flags & CL_MEM_KERNEL_READ_AND_WRITE == 0
        || context.devices().iter().any(|device| has_read_write_images(device.properties()));
    let supported = if usable { context.image_formats() } else { Vec::new() };
    count.set(supported.len() as cl_uint);
    formats.set_all(supported.iter().take(room as usize).map(|format| cl_image_format {
        image_channel_order: format.order,
        image_channel_data_type: format.data_type,
    }));
    Ok(())
}

pub fn clGetImageInfo(
    memory: Handle<Memory>,
    name: cl_image_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    use ImageKind::{Image1dArray, Image2d, Image2dArray, Image3d};
    let memory = memory.get()?;
    let image = memory.as_image("image")?;
    let size = |axis: usize, kinds: &[ImageKind]| {
        answer(if kinds.contains(&image.kind) { image.size[axis] } else { 0 })
    };
    let result = match name {
        CL_IMAGE_FORMAT => answer([image.format.order, image.format.data_type]),
        CL_IMAGE_ELEMENT_SIZE => answer(image.pixel_bytes),
        CL_IMAGE_ROW_PITCH => answer(image.row_pitch),
        CL_IMAGE_SLICE_PITCH => answer(image.slice_pitch().unwrap_or(0)),
        CL_IMAGE_WIDTH => answer(image.size[0]),
        CL_IMAGE_HEIGHT => size(1, &[Image2d, Image2dArray, Image3d]),
        CL_IMAGE_DEPTH => size(2, &[Image3d]),
        CL_IMAGE_ARRAY_SIZE => size(2, &[Image1dArray, Image2dArray]),
        CL_IMAGE_BUFFER => answer(memory.parent().map_or(Handle::NULL, Handle::of)),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => answer(0u32),
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}
