//! The little of OpenCL that the checks need.

use anyhow::{Context as _, Result, anyhow, ensure};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU};
use opencl3::kernel::Kernel;
use opencl3::memory::{
    Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_OBJECT_IMAGE1D_ARRAY, ClMem, Image, Sampler,
};
use opencl3::program::Program;

use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};
use std::ptr;

pub struct Device {
    pub context: Context,
    pub is_gpu: bool,
    queue: CommandQueue,
    build_options: String,
}

/// An image's `cl_mem_object_type`, and its size with layers as the last axis that it has.
pub struct Shape {
    pub kind: u32,
    pub region: [usize; 3],
}

pub enum Argument<'a> {
    Buffer(&'a Buffer<u8>),
    Image(&'a Image),
    Sampler(&'a Sampler),
}

impl Device {
    pub fn first(build_options: &str) -> Result<Self> {
        let devices = opencl3::device::get_all_devices(CL_DEVICE_TYPE_ALL)?;
        let device = *devices.first().context("there is no OpenCL device")?;
        let context = Context::from_device(&device.into())?;
        let queue = CommandQueue::create_default(&context, 0)?;
        let is_gpu = opencl3::device::Device::new(device).dev_type()? == CL_DEVICE_TYPE_GPU;
        Ok(Self { context, is_gpu, queue, build_options: format!("-cl-std=CL3.0 {build_options}") })
    }

    pub fn build(&self, source: &str) -> Result<Program> {
        let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#line 1\n{source}");
        Program::create_and_build_from_source(&self.context, &source, &self.build_options)
            .map_err(|log| anyhow!(log))
    }

    pub fn buffer(&self, bytes: &[u8]) -> Result<Buffer<u8>> {
        let contents = bytes.as_ptr().cast_mut().cast();
        // SAFETY: the bytes are only read, and only during the call.
        Ok(unsafe { Buffer::create(&self.context, CL_MEM_COPY_HOST_PTR, bytes.len(), contents)? })
    }

    pub fn read(&self, buffer: &Buffer<u8>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; buffer.size()?];
        // SAFETY: the read blocks, so the vector outlives it.
        unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut bytes, &[])? };
        Ok(bytes)
    }

    pub fn image(&self, format: cl_image_format, shape: &Shape, pixels: &[u8]) -> Result<Image> {
        let [width, height, depth] = shape.region;
        let description = cl_image_desc {
            image_type: shape.kind,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: if shape.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY {
                height
            } else {
                depth
            },
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: ptr::null_mut(),
        };
        // SAFETY: no host memory is passed.
        let mut image =
            unsafe { Image::create(&self.context, 0, &format, &description, ptr::null_mut())? };
        ensure!(pixels.len() == image.element_size()? * width * height * depth);
        let (origin, from) = ([0; 3], pixels.as_ptr().cast_mut().cast());
        // SAFETY: the pixels fill the region and are only read, and the write blocks.
        unsafe {
            self.queue.enqueue_write_image(
                &mut image,
                CL_BLOCKING,
                origin.as_ptr(),
                shape.region.as_ptr(),
                0,
                0,
                from,
                &[],
            )?
        };
        Ok(image)
    }

    pub fn read_image(&self, image: &Image, region: [usize; 3]) -> Result<Vec<u8>> {
        let mut bytes = vec![0; image.element_size()? * region.iter().product::<usize>()];
        let (origin, to) = ([0; 3], bytes.as_mut_ptr().cast());
        // SAFETY: the vector holds the region, and the read blocks.
        unsafe {
            self.queue.enqueue_read_image(
                image,
                CL_BLOCKING,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                0,
                to,
                &[],
            )?
        };
        Ok(bytes)
    }

    pub fn launch(
        &self,
        program: &Program,
        name: &str,
        items: usize,
        arguments: &[Argument],
    ) -> Result<()> {
        let kernel = Kernel::create(program, name)?;
        for (index, argument) in (0..).zip(arguments) {
            // SAFETY: each is a live handle, of the kind that the kernel takes.
            unsafe {
                match argument {
                    Argument::Buffer(buffer) => kernel.set_arg(index, &buffer.get())?,
                    Argument::Image(image) => kernel.set_arg(index, &image.get())?,
                    Argument::Sampler(sampler) => kernel.set_arg(index, &sampler.get())?,
                }
            }
        }
        // SAFETY: the range has one dimension, and the arguments outlive the wait below.
        let event = unsafe {
            self.queue.enqueue_nd_range_kernel(
                kernel.get(),
                1,
                ptr::null(),
                &items,
                ptr::null(),
                &[],
            )?
        };
        Ok(event.wait()?)
    }
}
