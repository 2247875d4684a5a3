//! What the runtime needs from a kind of device.
//!
//! The runtime validates every call before it gets here, and orders the commands. A device only
//! holds memory and carries out one piece of work at a time for each thread that calls it. That
//! thread may belong to the host program, so it may have a small stack and any floating-point mode.
//! Several threads may call at once, also in the child of a `fork`.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use cleat_abi::binary::Binary;
use cleat_abi::features::Family;
use cleat_client::Compiler;
use opencl_sys::{cl_channel_order, cl_channel_type, cl_device_type};

use crate::discrete::Discrete;

pub trait Device: Send + Sync {
    /// Starts no thread and no process.
    fn properties(&self) -> &Properties;

    /// For a device that cannot work in the host's memory. The methods below that deal with memory
    /// still mean the host's.
    fn discrete(&self) -> Option<&dyn Discrete> {
        None
    }

    fn sharing(&self) -> Sharing {
        Sharing::Nothing
    }

    /// The same in every process and every version of Cleat.
    fn uuid(&self) -> Option<[u8; 16]> {
        None
    }

    /// A device that is confined to `units`, a non-empty part of `0..compute_units`.
    fn partition(&self, units: Range<u32>) -> Arc<dyn Device>;

    /// At least `size` bytes, aligned to [`MEMORY_ALIGNMENT`] and padded, so that a kernel's slight
    /// overrun harms nothing. `size` is between 1 and `max_allocation`. The parts of a device share
    /// its memory.
    fn allocate(&self, size: usize) -> Result<Box<dyn Allocation>, Fault>;

    /// The kernel `executable.binary.kernels()[index]`. This is cheap: machine code waits for a
    /// launch. The runtime asks once for each build, kernel and device, and keeps the answer.
    fn kernel(&self, executable: &Arc<Executable>, index: usize) -> Arc<dyn DeviceKernel>;

    /// # Safety
    /// `from` is readable and `to` writable for `len` bytes, and the two do not overlap.
    unsafe fn copy(&self, from: *const u8, to: *mut u8, len: usize);

    /// Repeats `pattern`, whose length is a power of two up to 128 that divides `len`.
    ///
    /// # Safety
    /// `to` is writable for `len` bytes. It need not be aligned.
    unsafe fn fill(&self, to: *mut u8, len: usize, pattern: &[u8]);
}

/// What kernels can be given by its address. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    Nothing,
    /// The device's own memory: buffers' device addresses, and Intel's device allocations.
    Addresses,
    /// Coarse-grained shared virtual memory, from [`Discrete::allocate_shared`], and Intel's host
    /// and shared allocations, from [`Discrete::allocate_reachable`].
    Mapped,
    /// All of the host's memory, at any time, with atomics.
    Everything,
}

pub const MEMORY_ALIGNMENT: usize = 128;

/// Dropping it frees the memory.
pub trait Allocation: Send + Sync {
    fn address(&self) -> NonNull<u8>;

    /// Comes before the host's first access. Until then, what a discrete device has allocated on the
    /// host may be only a range of addresses.
    fn commit(&self) -> Result<(), Fault> {
        Ok(())
    }
}

/// A program that was built or linked without error.
pub struct Executable {
    pub binary: Binary,
    /// Makes its machine code.
    pub compiler: Arc<Compiler>,
    /// Where the device keeps the program's variables, from the first launch on.
    pub variables: std::sync::OnceLock<Box<dyn std::any::Any + Send + Sync>>,
}

/// One kernel on one device. Every `cl_kernel` made from the same build shares it.
pub trait DeviceKernel: std::any::Any + Send + Sync {
    /// `CL_KERNEL_WORK_GROUP_SIZE`, at least 1.
    fn max_group_size(&self) -> usize;

    /// `CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE`.
    fn preferred_group_multiple(&self) -> usize;

    /// The size of a group in a launch of `shape`, which leaves it open.
    fn default_local_size(&self, shape: &LaunchShape) -> [u64; 3];

    /// Gets ready for a launch, which makes machine code the first time. Every enqueue calls it, so
    /// that a launch that cannot work is refused there. After the first it must be very cheap.
    fn prepare(&self, shape: &LaunchShape) -> Result<(), Fault>;

    /// Waits for code that [`Self::prepare`] left to another thread, as [`Self::run`] would. That
    /// keeps the wait out of a launch's measured time.
    fn await_code(&self, _shape: &LaunchShape) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs a prepared launch to its end, and writes out what it printed.
    ///
    /// `args` is this launch's own argument block, aligned to 128 bytes. The slot of each `local`
    /// argument holds its size as a `u64`, for the device to replace. Those sizes and the kernel's
    /// own `local` variables together fit in `local_memory`.
    ///
    /// # Safety
    /// Every address in `args` is valid until the call returns.
    unsafe fn run(&self, shape: &LaunchShape, args: &mut [u8]) -> Result<(), Fault>;
}

/// A valid range with at least one work-item. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchShape {
    pub dimensions: u32,
    pub global_offset: [u64; 3],
    /// The product fits in a `u64`.
    pub global_size: [u64; 3],
    /// Divides `global_size`, unless the kernel allows partial groups. `None` leaves the choice to the device, and is never given for a
    /// kernel that requires a size.
    pub local_size: Option<[u64; 3]>,
    /// The size in bytes of the largest buffer or image among the arguments.
    pub largest_memory: u64,
    /// Whether the kernel may also follow pointers into memory of any size.
    pub unbounded: bool,
    /// Whether no two of the arguments share a byte, and no other pointer leads into one.
    pub disjoint: bool,
    /// Whether each of them starts at a multiple of [`MEMORY_ALIGNMENT`] on a discrete device.
    pub aligned: bool,
    /// The bytes of one group's `local` variables and arguments.
    pub local_memory: u64,
}

impl LaunchShape {
    /// One work-item, with no arguments.
    pub const SINGLE: Self = Self {
        dimensions: 1,
        global_offset: [0; 3],
        global_size: [1; 3],
        local_size: None,
        largest_memory: 0,
        unbounded: false,
        disjoint: true,
        aligned: true,
        local_memory: 0,
    };
}

/// Why a device could not do what was asked, in words for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// Becomes `CL_MEM_OBJECT_ALLOCATION_FAILURE`.
    #[error("{0}")]
    OutOfMemory(String),
    /// Becomes `CL_OUT_OF_RESOURCES`.
    #[error("{0}")]
    OutOfResources(String),
}

/// What differs between devices in the answers to `clGetDeviceInfo`. Sizes are in bytes.
#[derive(Clone)]
pub struct Properties {
    pub kind: cl_device_type,
    pub name: String,
    pub vendor: String,
    pub vendor_id: u32,
    pub family: Family,
    pub compute_units: u32,
    pub clock_mhz: u32,
    /// The width of a vector register, from which the native vector widths follow.
    pub vector_bytes: u32,
    /// Whether `fma` is a single instruction.
    pub has_fma: bool,
    /// The limit on a group's work-items, in all and in each dimension.
    pub max_group_size: usize,
    pub max_group_extent: [usize; 3],
    pub corrects_errors: bool,
    pub preferred_group_multiple: usize,
    pub global_memory: u64,
    pub max_allocation: u64,
    pub cache: u64,
    pub cache_line: u32,
    pub local_memory: u64,
    pub printf_buffer: usize,
    /// Kernels can read and write each of these, in every kind of image.
    pub image_formats: Vec<ImageFormat>,
}

impl Properties {
    pub(crate) fn in_profile(&self) -> cleat_profile::Device {
        cleat_profile::Device { name: self.name.clone(), family: self.family }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    pub order: cl_channel_order,
    pub data_type: cl_channel_type,
}
