//! As much of OpenCL as tests need. Calls go through the platform's dispatch table, so a driver can be
//! used with or without the system's loader.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::path::Path;
use std::ptr::{self, null, null_mut};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::file::{Image, Sampler, Test};

const LOADER: &str = "libOpenCL.so.1";

/// Calls an entry point that returns its status.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let entry = $api.$name.context(concat!("the driver has no ", stringify!($name)))?;
        // SAFETY: each handle is held by an `Object` or a `Device`, and each pointer is null or made
        // from a value or slice that outlives the call and has the size passed with it.
        check(stringify!($name), unsafe { entry($($argument),*) })
    }};
}

/// Calls an entry point that returns an object.
macro_rules! create {
    ($api:expr, $release:ident, $name:ident($($argument:expr),* $(,)?)) => {{
        let entry = $api.$name.context(concat!("the driver has no ", stringify!($name)))?;
        let mut status = CL_SUCCESS;
        // SAFETY: as for `call`.
        let handle = unsafe { entry($($argument),*, &mut status) };
        check(stringify!($name), status).map(|()| Object { handle, release: $api.$release })
    }};
}

/// Asks a `clGet…Info` for bytes.
macro_rules! query {
    ($api:expr, $name:ident($($argument:expr),*)) => {{
        let mut size = 0;
        call!($api, $name($($argument),*, 0, null_mut(), &mut size))?;
        let mut bytes = vec![0u8; size];
        call!($api, $name($($argument),*, size, bytes.as_mut_ptr().cast(), null_mut()))?;
        bytes
    }};
}

pub struct Object {
    handle: *mut c_void,
    release: Option<unsafe extern "C" fn(*mut c_void) -> cl_int>,
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this is the reference that the object was created with.
        self.release.map(|release| unsafe { release(self.handle) });
    }
}

pub struct Device {
    api: &'static cl_icd_dispatch,
    platform: cl_platform_id,
    id: cl_device_id,
    queue: Object,
    context: Object,
}

#[derive(Clone, Copy)]
pub struct Platform(cl_platform_id);

/// What a device says of itself, before a context is made for it.
pub struct Description {
    pub name: String,
    /// `CPU`, `GPU` or `accelerator`.
    pub kind: &'static str,
    pub compute_units: usize,
    pub memory: usize,
    pub driver_version: String,
}

impl Platform {
    /// The platform of the driver in `library`.
    pub fn of_driver(library: &Path) -> Result<Self> {
        let platforms = platforms(library.as_os_str(), "clIcdGetPlatformIDsKHR")?;
        platforms.first().copied().map(Self).context("the driver has no platform")
    }

    /// Those that the system's loader finds.
    pub fn installed() -> Result<Vec<Self>> {
        Ok(platforms(LOADER.as_ref(), "clGetPlatformIDs")?.into_iter().map(Self).collect())
    }

    /// The first installed platform that has `part` in its name, in any case.
    pub fn named(part: &str) -> Result<Self> {
        let platforms = Self::installed()?;
        let names = platforms.iter().map(Self::name).collect::<Result<Vec<_>>>()?;
        let found = names.iter().position(|name| has_part(name, part)).with_context(|| {
            format!("no platform has {part:?} in its name; the installed ones are {names:?}")
        })?;
        Ok(platforms[found])
    }

    pub fn name(&self) -> Result<String> {
        Ok(text(query!(api_of(self.0), clGetPlatformInfo(self.0, CL_PLATFORM_NAME))))
    }

    pub fn devices(&self) -> Result<Vec<Description>> {
        let describe = |id| {
            let ask = |name| anyhow::Ok(query!(api_of(self.0), clGetDeviceInfo(id, name)));
            let kinds = little_endian(&ask(CL_DEVICE_TYPE)?) as cl_device_type;
            let known = [(CL_DEVICE_TYPE_GPU, "GPU"), (CL_DEVICE_TYPE_CPU, "CPU")];
            Ok(Description {
                name: text(ask(CL_DEVICE_NAME)?),
                kind: known.iter().find(|it| kinds & it.0 != 0).map_or("accelerator", |it| it.1),
                compute_units: little_endian(&ask(CL_DEVICE_MAX_COMPUTE_UNITS)?),
                memory: little_endian(&ask(CL_DEVICE_GLOBAL_MEM_SIZE)?),
                driver_version: text(ask(CL_DRIVER_VERSION)?),
            })
        };
        self.device_ids()?.into_iter().map(describe).collect()
    }

    /// The place of the device that `choice` means: a place, a kind, or a part of a name.
    pub fn choose(&self, choice: &str) -> Result<usize> {
        let devices = self.devices()?;
        let found = match choice.parse() {
            Ok(place) if place < devices.len() => Some(place),
            // A longer number is a model's.
            Ok(..10) => None,
            _ if ["cpu", "gpu"].contains(&&*choice.to_lowercase()) => {
                devices.iter().position(|device| device.kind.eq_ignore_ascii_case(choice))
            }
            _ => devices.iter().position(|device| has_part(&device.name, choice)),
        };
        found.with_context(|| {
            let listed = devices.iter().enumerate();
            let listed: Vec<_> =
                listed.map(|(place, it)| format!("{place}: {} ({})", it.name, it.kind)).collect();
            format!("there is no device {choice:?}; the platform has {}", listed.join(", "))
        })
    }

    fn device_ids(&self) -> Result<Vec<cl_device_id>> {
        let (api, all, mut count) = (api_of(self.0), CL_DEVICE_TYPE_ALL, 0);
        call!(api, clGetDeviceIDs(self.0, all, 0, null_mut(), &mut count))?;
        let mut ids = vec![null_mut(); count as usize];
        call!(api, clGetDeviceIDs(self.0, all, count, ids.as_mut_ptr(), null_mut()))?;
        Ok(ids)
    }
}

impl Device {
    /// Makes a context and a queue for the device at this place in the platform's list.
    pub fn open(platform: Platform, place: usize) -> Result<Self> {
        let id = *platform.device_ids()?.get(place).context("there is no such device")?;
        let (api, platform) = (api_of(platform.0), platform.0);
        let properties = [CL_CONTEXT_PLATFORM, platform as cl_context_properties, 0];
        let context = create!(
            api,
            clReleaseContext,
            clCreateContext(properties.as_ptr(), 1, &id, Some(keep_reason), null_mut())
        )?;
        let queue =
            create!(api, clReleaseCommandQueue, clCreateCommandQueue(context.handle, id, 0))?;
        Ok(Self { api, platform, id, queue, context })
    }

    pub(crate) fn platform_text(&self, name: cl_platform_info) -> Result<String> {
        Ok(text(query!(self.api, clGetPlatformInfo(self.platform, name))))
    }

    pub(crate) fn text(&self, name: cl_device_info) -> Result<String> {
        Ok(text(query!(self.api, clGetDeviceInfo(self.id, name))))
    }

    /// An answer that is an integer of any size, or an array of `size_t`.
    pub(crate) fn numbers(&self, name: cl_device_info) -> Result<Vec<usize>> {
        let bytes = query!(self.api, clGetDeviceInfo(self.id, name));
        Ok(bytes.chunks(size_of::<usize>()).map(little_endian).collect())
    }

    pub(crate) fn program_from_source(&self, source: &[u8]) -> Result<Object> {
        // A length of 0 would mean that the text ends with a NUL.
        let source = if source.is_empty() { b"\n" } else { source };
        let (context, mut text, len) = (self.context.handle, source.as_ptr().cast(), source.len());
        create!(self.api, clReleaseProgram, clCreateProgramWithSource(context, 1, &mut text, &len))
    }

    pub(crate) fn program_from_binary(&self, binary: &[u8]) -> Result<Object> {
        let (context, mut bytes, len) = (self.context.handle, binary.as_ptr(), binary.len());
        create!(
            self.api,
            clReleaseProgram,
            clCreateProgramWithBinary(context, 1, &self.id, &len, &mut bytes, null_mut())
        )
    }

    /// An error holds the log.
    pub(crate) fn build(&self, program: &Object, options: &str) -> Result<()> {
        let (api, program, options) = (self.api, program.handle, CString::new(options)?);
        let built =
            call!(api, clBuildProgram(program, 1, &self.id, options.as_ptr(), None, null_mut()));
        built.or_else(|error| {
            let log = query!(api, clGetProgramBuildInfo(program, self.id, CL_PROGRAM_BUILD_LOG));
            match text(log) {
                log if log.is_empty() => Err(error),
                log => bail!("the program does not build:\n{log}"),
            }
        })
    }

    pub(crate) fn kernel(&self, program: &Object, name: &str) -> Result<Object> {
        let name = CString::new(name)?;
        create!(self.api, clReleaseKernel, clCreateKernel(program.handle, name.as_ptr()))
    }

    pub(crate) fn buffer(&self, contents: &[u8]) -> Result<Object> {
        let (context, host) = (self.context.handle, contents.as_ptr().cast_mut().cast());
        let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
        create!(self.api, clReleaseMemObject, clCreateBuffer(context, flags, contents.len(), host))
    }

    pub(crate) fn image(
        &self,
        image: &Image,
        access: cl_mem_flags,
        pixels: &[u8],
    ) -> Result<Object> {
        let (api, context, Image { width, height, .. }) = (self.api, self.context.handle, *image);
        let format = cl_image_format {
            image_channel_order: image.order,
            image_channel_data_type: image.channel_type,
        };
        let made = create!(
            api,
            clReleaseMemObject,
            clCreateImage2D(context, access, &format, width, height, 0, null_mut())
        )?;
        let (mut size, room) = (0usize, size_of::<usize>());
        let answer = (&raw mut size).cast();
        call!(api, clGetImageInfo(made.handle, CL_IMAGE_ELEMENT_SIZE, room, answer, null_mut()))?;
        ensure!(size * width * height == pixels.len(), "a pixel of this format has {size} bytes");
        let (queue, origin, region) = (self.queue.handle, [0; 3], [width, height, 1]);
        let (origin, region, host) = (origin.as_ptr(), region.as_ptr(), pixels.as_ptr().cast());
        call!(
            api,
            clEnqueueWriteImage(
                queue,
                made.handle,
                CL_TRUE,
                origin,
                region,
                0,
                0,
                host,
                0,
                null(),
                null_mut()
            )
        )?;
        Ok(made)
    }

    pub(crate) fn sampler(&self, sampler: &Sampler) -> Result<Object> {
        let Sampler { is_normalized, addressing, filter } = *sampler;
        create!(
            self.api,
            clReleaseSampler,
            clCreateSampler(self.context.handle, is_normalized.into(), addressing, filter)
        )
    }

    pub(crate) fn set_value(&self, kernel: &Object, index: u32, bytes: &[u8]) -> Result<()> {
        call!(self.api, clSetKernelArg(kernel.handle, index, bytes.len(), bytes.as_ptr().cast()))
    }

    pub(crate) fn set_object(&self, kernel: &Object, index: u32, object: &Object) -> Result<()> {
        self.set_value(kernel, index, &(object.handle as usize).to_ne_bytes())
    }

    /// Gives a `local` argument `bytes` of memory, and any other pointer null.
    pub(crate) fn set_null(&self, kernel: &Object, index: u32, bytes: usize) -> Result<()> {
        let (mut space, question) = (0u32, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
        let (answer, room) = (ptr::from_mut(&mut space).cast(), size_of::<u32>());
        let asked = call!(
            self.api,
            clGetKernelArgInfo(kernel.handle, index, question, room, answer, null_mut())
        );
        let set = |size| call!(self.api, clSetKernelArg(kernel.handle, index, size, null()));
        match asked {
            Ok(()) if space != CL_KERNEL_ARG_ADDRESS_LOCAL => set(size_of::<cl_mem>()),
            _ => set(bytes).or_else(|_| set(size_of::<cl_mem>())),
        }
    }

    pub(crate) fn launch(&self, kernel: &Object, test: &Test) -> Result<()> {
        let or_null =
            |sizes: &Option<[usize; 3]>| sizes.as_ref().map_or(null(), |sizes| sizes.as_ptr());
        let (queue, kernel, dimensions) =
            (self.queue.handle, kernel.handle, test.dimensions as u32);
        let (offset, global, local) =
            (or_null(&test.global_offset), test.global_size.as_ptr(), or_null(&test.local_size));
        call!(
            self.api,
            clEnqueueNDRangeKernel(
                queue,
                kernel,
                dimensions,
                offset,
                global,
                local,
                0,
                null(),
                null_mut()
            )
        )?;
        call!(self.api, clFinish(queue))
    }

    /// `len` is the size of the contents that `memory` was made with.
    pub(crate) fn read(
        &self,
        memory: &Object,
        image: Option<Image>,
        len: usize,
    ) -> Result<Vec<u8>> {
        let mut bytes = vec![0u8; len];
        let (queue, memory, host) = (self.queue.handle, memory.handle, bytes.as_mut_ptr().cast());
        if let Some(Image { width, height, .. }) = image {
            let (origin, region) = ([0; 3], [width, height, 1]);
            let (origin, region) = (origin.as_ptr(), region.as_ptr());
            call!(
                self.api,
                clEnqueueReadImage(
                    queue,
                    memory,
                    CL_TRUE,
                    origin,
                    region,
                    0,
                    0,
                    host,
                    0,
                    null(),
                    null_mut()
                )
            )?;
        } else {
            call!(
                self.api,
                clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, len, host, 0, null(), null_mut())
            )?;
        }
        Ok(bytes)
    }
}

fn platforms(library: &OsStr, entry: &str) -> Result<Vec<cl_platform_id>> {
    type Entry = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
    let mut platforms = vec![null_mut(); 64];
    let mut count = 0;
    // SAFETY: the library is an OpenCL driver or loader, in which `entry` has this type. It is never
    // unloaded. If it has no platform, it fails and leaves the count at 0.
    unsafe {
        let library = Box::leak(Box::new(Library::new(library)?));
        library.get::<Entry>(entry.as_bytes())?(
            platforms.len() as u32,
            platforms.as_mut_ptr(),
            &mut count,
        );
    }
    platforms.truncate(count as usize);
    Ok(platforms)
}

fn api_of(platform: cl_platform_id) -> &'static cl_icd_dispatch {
    // SAFETY: `cl_khr_icd` has every object start with a pointer to its driver's table. Only entries
    // of OpenCL 1.2 are read.
    unsafe { *platform.cast::<&'static cl_icd_dispatch>() }
}

/// What the driver last told the context's callback.
static REASON: Mutex<Option<String>> = Mutex::new(None);

unsafe extern "C" fn keep_reason(
    reason: *const c_char,
    _: *const c_void,
    _: usize,
    _: *mut c_void,
) {
    // SAFETY: the driver passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    *REASON.lock().unwrap_or_else(PoisonError::into_inner) = Some(reason.trim().into());
}

fn check(name: &str, status: cl_int) -> Result<()> {
    match REASON.lock().unwrap_or_else(PoisonError::into_inner).take() {
        _ if status == CL_SUCCESS => Ok(()),
        Some(reason) if reason.starts_with(name) => bail!("{reason}"),
        Some(reason) => bail!("{name} failed with error {status}: {reason}"),
        None => bail!("{name} failed with error {status}"),
    }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().into()
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}

fn has_part(name: &str, part: &str) -> bool {
    name.to_lowercase().contains(&part.to_lowercase())
}
