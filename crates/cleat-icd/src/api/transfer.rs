//! The calls that enqueue reads, writes, copies, fills, maps and migrations.

use cleat_runtime::command::{Direction, HostTransfer, Submission};
use cleat_runtime::memory::Placement;

use super::enqueue::{Events, enqueue};
use super::prelude::*;

fn point(values: In<usize>, name: &str) -> Result<[usize; 3]> {
    values.cast().required(name)
}

fn placement(
    origin: In<usize>,
    name: &str,
    [row_pitch, slice_pitch]: [usize; 2],
) -> Result<Placement> {
    Ok(Placement { origin: point(origin, name)?, row_pitch, slice_pitch })
}

fn read(memory: Handle<Memory>, ptr: Out<c_void>) -> Result<HostTransfer> {
    Ok(HostTransfer {
        direction: Direction::Read,
        memory: memory.get()?,
        host: ptr.address("ptr")?,
    })
}

fn write(memory: Handle<Memory>, ptr: In<c_void>) -> Result<HostTransfer> {
    Ok(HostTransfer {
        direction: Direction::Write,
        memory: memory.get()?,
        host: ptr.address("ptr")?,
    })
}

pub fn clEnqueueReadBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    ptr: Out<c_void>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.blocking(blocking != CL_FALSE).transfer_bytes(read(buffer, ptr)?, offset, size)
    })
}

pub fn clEnqueueWriteBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    ptr: In<c_void>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.blocking(blocking != CL_FALSE).transfer_bytes(write(buffer, ptr)?, offset, size)
    })
}

pub fn clEnqueueReadBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    ptr: Out<c_void>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.blocking(blocking != CL_FALSE).transfer_rectangle(
            read(buffer, ptr)?,
            placement(buffer_origin, "buffer_origin", [buffer_row_pitch, buffer_slice_pitch])?,
            placement(host_origin, "host_origin", [host_row_pitch, host_slice_pitch])?,
            point(region, "region")?,
        )
    })
}

pub fn clEnqueueWriteBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    ptr: In<c_void>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.blocking(blocking != CL_FALSE).transfer_rectangle(
            write(buffer, ptr)?,
            placement(buffer_origin, "buffer_origin", [buffer_row_pitch, buffer_slice_pitch])?,
            placement(host_origin, "host_origin", [host_row_pitch, host_slice_pitch])?,
            point(region, "region")?,
        )
    })
}

pub fn clEnqueueReadImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
    ptr: Out<c_void>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.blocking(blocking != CL_FALSE).transfer_pixels(
            read(image, ptr)?,
            point(origin, "origin")?,
            point(region, "region")?,
            [row_pitch, slice_pitch],
        )
    })
}

pub fn clEnqueueWriteImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
    ptr: In<c_void>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.blocking(blocking != CL_FALSE).transfer_pixels(
            write(image, ptr)?,
            point(origin, "origin")?,
            point(region, "region")?,
            [row_pitch, slice_pitch],
        )
    })
}

pub fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    src: Handle<Memory>,
    dst: Handle<Memory>,
    src_offset: usize,
    dst_offset: usize,
    size: usize,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.copy_bytes((&src.get()?, src_offset), (&dst.get()?, dst_offset), size)
    })
}

pub fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
    src: Handle<Memory>,
    dst: Handle<Memory>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
    src_row_pitch: usize,
    src_slice_pitch: usize,
    dst_row_pitch: usize,
    dst_slice_pitch: usize,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.copy_rectangle(
            (&src.get()?, placement(src_origin, "src_origin", [src_row_pitch, src_slice_pitch])?),
            (&dst.get()?, placement(dst_origin, "dst_origin", [dst_row_pitch, dst_slice_pitch])?),
            point(region, "region")?,
        )
    })
}

pub fn clEnqueueCopyImage(
    queue: Handle<Queue>,
    src: Handle<Memory>,
    dst: Handle<Memory>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.copy_pixels(
            (&src.get()?, point(src_origin, "src_origin")?),
            (&dst.get()?, point(dst_origin, "dst_origin")?),
            point(region, "region")?,
        )
    })
}

pub fn clEnqueueCopyImageToBuffer(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: In<usize>,
    region: In<usize>,
    offset: usize,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.copy_packed_pixels(
            Direction::Read,
            (&image.get()?, point(origin, "src_origin")?),
            (&buffer.get()?, offset),
            point(region, "region")?,
        )
    })
}

pub fn clEnqueueCopyBufferToImage(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: In<usize>,
    region: In<usize>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.copy_packed_pixels(
            Direction::Write,
            (&image.get()?, point(origin, "dst_origin")?),
            (&buffer.get()?, offset),
            point(region, "region")?,
        )
    })
}

pub fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: In<c_void>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let buffer = buffer.get()?;
        let pattern = pattern.bytes(Submission::check_pattern_size(pattern_size)?, "pattern")?;
        submission.fill_bytes(&buffer, pattern, offset, size)
    })
}

pub fn clEnqueueFillImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    color: In<c_void>,
    origin: In<usize>,
    region: In<usize>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let image = image.get()?;
        let color = match image.as_image("image")?.format.order {
            CL_DEPTH => [color.cast().required("fill_color")?; 4],
            _ => color.cast().required("fill_color")?,
        };
        submission.fill_pixels(&image, color, point(origin, "origin")?, point(region, "region")?)
    })
}

pub fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result<*mut c_void> {
    let mut mapped = std::ptr::null_mut();
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let submission = submission.blocking(blocking != CL_FALSE);
        let (address, event) = submission.map_bytes(&buffer.get()?, flags, offset, size)?;
        mapped = address.pointer().cast();
        Ok(event)
    })?;
    Ok(mapped)
}

pub fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result<*mut c_void> {
    let mut mapped = std::ptr::null_mut();
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let memory = image.get()?;
        let image = memory.as_image("image")?;
        row_pitch.require("image_row_pitch")?;
        if image.slice_pitch().is_some() {
            slice_pitch.require("image_slice_pitch")?;
        }
        let (origin, region) = (point(origin, "origin")?, point(region, "region")?);
        let submission = submission.blocking(blocking != CL_FALSE);
        let (address, event) = submission.map_pixels(&memory, flags, origin, region)?;
        row_pitch.set(image.row_pitch);
        slice_pitch.set(image.slice_pitch().unwrap_or(0));
        mapped = address.pointer().cast();
        Ok(event)
    })?;
    Ok(mapped)
}

pub fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    mapped: Out<c_void>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.unmap(&memory.get()?, mapped.pointer().cast())
    })
}

pub fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    object_count: cl_uint,
    objects: Handles,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.migrate(objects.some_objects(object_count, "mem_objects")?, flags)
    })
}
