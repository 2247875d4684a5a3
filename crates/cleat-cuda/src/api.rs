//! The part of the CUDA driver API that Cleat calls, as `cuda.h` declares it.
//!
//! Existing bindings panic where the library or a function is missing, which here must be silent.

#![allow(non_snake_case, reason = "CUDA sets the names")]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use libloading::Library;

pub type Status = c_int;

pub const SUCCESS: Status = 0;
pub const OUT_OF_MEMORY: Status = 2;
pub const NOT_READY: Status = 600;

/// Whether the context can do nothing more after this error.
pub fn is_fatal(status: Status) -> bool {
    matches!(status, 214 | 700 | 702 | 710 | 714..=719)
}

/// A context, stream, event, module or function.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle(*mut c_void);

// SAFETY: any thread may use CUDA's objects.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub const NULL: Self = Self(ptr::null_mut());
}

/// `CUdevice_attribute`.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum Attribute {
    MaxBlockX = 2,
    MaxBlockY = 3,
    MaxBlockZ = 4,
    MaxGridX = 5,
    MaxGridY = 6,
    MaxGridZ = 7,
    MaxPitch = 11,
    ClockKilohertz = 13,
    Multiprocessors = 16,
    EccEnabled = 32,
    L2Bytes = 38,
    ThreadsPerMultiprocessor = 39,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    MaxSharedBytes = 97,
    ManagesAddresses = 102,
}

pub const CONTEXT_BLOCKS_IN_WAITS: c_uint = 0x4;
pub const CONTEXT_KEEPS_LOCAL_MEMORY: c_uint = 0x10;
pub const STREAM_NON_BLOCKING: c_uint = 0x1;
pub const EVENT_DISABLE_TIMING: c_uint = 0x2;
pub const HOST_PORTABLE_AND_MAPPED: c_uint = 0x3;
pub const FUNCTION_SHARED_BYTES: c_int = 1;
pub const FUNCTION_MAX_DYNAMIC_SHARED_BYTES: c_int = 8;
pub const JIT_ERROR_LOG: c_int = 5;
pub const JIT_ERROR_LOG_BYTES: c_int = 6;

/// One end of a `CUDA_MEMCPY3D`.
#[repr(C)]
#[derive(Default)]
pub struct CopyEnd {
    origin_and_level: [usize; 4],
    memory_type: c_uint,
    host: usize,
    device: u64,
    array_and_reserved: [usize; 2],
    pitch: usize,
    height: usize,
}

impl CopyEnd {
    pub fn new(is_host: bool, start: *mut u8, pitch: usize, height: usize) -> Self {
        let (host, memory_type) = (start.expose_provenance(), if is_host { 1 } else { 2 });
        Self { memory_type, host, device: host as u64, pitch, height, ..Self::default() }
    }
}

#[repr(C)]
pub struct Copy3d {
    pub from: CopyEnd,
    pub to: CopyEnd,
    pub size: [usize; 3],
}

const ON_DEVICE: c_int = 1;

/// `CUmemAllocationProp`.
#[repr(C)]
pub struct Backing {
    kind: c_int,
    exports: c_int,
    location: [c_int; 2],
    metadata_and_flags: [u64; 2],
}

impl Backing {
    /// Plain memory of the device's.
    pub fn on(device: c_int) -> Self {
        Self { kind: 1, exports: 0, location: [ON_DEVICE, device], metadata_and_flags: [0; 2] }
    }
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct Access {
    location: [c_int; 2],
    flags: c_int,
}

impl Access {
    pub fn read_write(device: c_int) -> Self {
        Self { location: [ON_DEVICE, device], flags: 0x3 }
    }
}

macro_rules! functions {
    ($($name:ident($($param:ty),*);)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($param),*) -> Status,)*
        }

        impl Api {
            /// `None` without NVIDIA's driver. The library is never unloaded.
            pub fn load() -> Option<Self> {
                // SAFETY: this is the name of NVIDIA's library, and these are its signatures.
                unsafe {
                    let library = std::mem::ManuallyDrop::new(Library::new("libcuda.so.1").ok()?);
                    Some(Self { $($name: *library.get(stringify!($name).as_bytes()).ok()?,)* })
                }
            }
        }
    };
}

// A device's address has the size of the host's, so it is written as a pointer.
functions! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuGetErrorString(Status, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut c_int, c_int);
    cuDeviceGetName(*mut c_char, c_int, c_int);
    cuDeviceGetAttribute(*mut c_int, Attribute, c_int);
    cuDeviceGetUuid(*mut [u8; 16], c_int);
    cuDeviceTotalMem_v2(*mut usize, c_int);
    cuCtxCreate_v2(*mut Handle, c_uint, c_int);
    cuCtxPushCurrent_v2(Handle);
    cuCtxPopCurrent_v2(*mut Handle);
    cuMemAlloc_v2(*mut *mut u8, usize);
    cuMemFree_v2(*mut u8);
    cuMemHostAlloc(*mut *mut u8, usize, c_uint);
    cuMemFreeHost(*mut u8);
    cuMemGetAllocationGranularity(*mut usize, *const Backing, c_int);
    cuMemAddressReserve(*mut *mut u8, usize, usize, u64, u64);
    cuMemAddressFree(*mut u8, usize);
    cuMemCreate(*mut u64, usize, *const Backing, u64);
    cuMemRelease(u64);
    cuMemMap(*mut u8, usize, usize, u64, u64);
    cuMemUnmap(*mut u8, usize);
    cuMemSetAccess(*mut u8, usize, *const Access, usize);
    cuMemHostRegister_v2(*mut u8, usize, c_uint);
    cuMemHostUnregister(*mut u8);
    cuMemcpyHtoDAsync_v2(*mut u8, *const u8, usize, Handle);
    cuMemcpyDtoHAsync_v2(*mut u8, *const u8, usize, Handle);
    cuMemcpyDtoDAsync_v2(*mut u8, *const u8, usize, Handle);
    cuMemcpy3DAsync_v2(*const Copy3d, Handle);
    cuMemsetD8Async(*mut u8, u8, usize, Handle);
    cuMemsetD32Async(*mut u8, u32, usize, Handle);
    cuStreamCreate(*mut Handle, c_uint);
    cuStreamDestroy_v2(Handle);
    cuStreamQuery(Handle);
    cuEventCreate(*mut Handle, c_uint);
    cuEventRecord(Handle, Handle);
    cuEventQuery(Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
    cuModuleLoadDataEx(*mut Handle, *const c_char, c_uint, *mut c_int, *mut usize);
    cuModuleUnload(Handle);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuFuncGetAttribute(*mut c_int, c_int, Handle);
    cuFuncSetAttribute(Handle, c_int, c_int);
    cuLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut u8,
        *mut *mut c_void
    );
}

impl Api {
    pub fn describe(&self, status: Status) -> String {
        let mut text = ptr::null();
        // SAFETY: on success, `text` is a static C string.
        match unsafe {
            ((self.cuGetErrorString)(status, &mut text) == SUCCESS).then(|| CStr::from_ptr(text))
        } {
            Some(text) => text.to_string_lossy().into_owned(),
            None => format!("CUDA error {status}"),
        }
    }
}
