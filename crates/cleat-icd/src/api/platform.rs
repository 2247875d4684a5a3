//! The platform.

use std::io::{self, Write};
use std::sync::LazyLock;

use cleat_build_id::BUILD_ID;
use cleat_client::{Compiler, Config};

use super::prelude::*;
use crate::answer::{Versioned, version};
use crate::dispatch::TABLE;
use crate::handle;

pub const NAME: &str = "Cleat";
pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.0 Cleat ", env!("CARGO_PKG_VERSION"));
/// The extensions that every device has, and that kernels cannot see.
pub const EXTENSIONS: &[&str] = &["cl_khr_icd"];

pub static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| {
    handle::guard_against_fork();
    crate::exit::start();
    let ([lists_cpu, lists_gpus], cpu) = (listed_kinds(), cleat_cpu::device());
    let listed_cpu = lists_cpu.then(|| cpu.clone());
    let search = move || if lists_gpus { cleat_cuda::devices(&cpu) } else { Vec::new() };
    Platform::new(Compiler::new(Config::from_environment(BUILD_ID)), listed_cpu, Box::new(search))
});

/// Whether `CLEAT_DEVICES` leaves the CPU in the list, and whether it leaves the GPUs.
fn listed_kinds() -> [bool; 2] {
    match std::env::var_os("CLEAT_DEVICES").filter(|kind| !kind.is_empty()) {
        // Checks run on the CPU.
        _ if cleat_check::enabled().any() => [true, false],
        None => [true, true],
        Some(kind) if kind == "cpu" => [true, false],
        Some(kind) if kind == "gpu" => [false, true],
        Some(kind) => {
            _ = writeln!(io::stderr(), "cleat: CLEAT_DEVICES is {kind:?}, but must be cpu or gpu");
            [true, true]
        }
    }
}

/// A null handle stands for the only platform.
pub fn platform_of(handle: Handle<Platform>) -> Result<Arc<Platform>> {
    Ok(handle.optional()?.unwrap_or_else(|| PLATFORM.clone()))
}

/// Checks the arguments with which the host asks for a list of platforms or devices.
pub fn check_listing(room: cl_uint, entries: Out<*mut c_void>, count: Out<cl_uint>) -> Result {
    ensure!(
        room > 0 || entries.is_null(),
        CL_INVALID_VALUE,
        "num_entries is 0, and the list is not NULL"
    );
    ensure!(
        !entries.is_null() || !count.is_null(),
        CL_INVALID_VALUE,
        "the list and its count are both NULL"
    );
    Ok(())
}

pub fn clGetPlatformIDs(
    room: cl_uint,
    platforms: Out<cl_platform_id>,
    count: Out<cl_uint>,
) -> Result {
    check_listing(room, platforms, count)?;
    platforms.set(Handle::of(&PLATFORM).raw());
    count.set(1);
    Ok(())
}

pub fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: cl_platform_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    platform_of(platform)?;
    let result = match name {
        CL_PLATFORM_PROFILE => text(PROFILE),
        CL_PLATFORM_VERSION => text(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => answer(version(3, 0)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => text(NAME),
        CL_PLATFORM_EXTENSIONS => text(EXTENSIONS.join(" ")),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => {
            list(EXTENSIONS.iter().map(|name| Versioned(name, version(1, 0))))
        }
        CL_PLATFORM_HOST_TIMER_RESOLUTION => answer(1u64),
        CL_PLATFORM_ICD_SUFFIX_KHR => text("CLEAT"),
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}

/// The compiler's processes leave by themselves when they are idle.
pub fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> Result {
    platform.get().map(drop)
}

pub extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}

/// # Safety
/// `name` is null or a C string.
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: it is an argument of the call.
    let name = unsafe { <In<c_char> as crate::entry::Param>::wrap(name) };
    let entry = match name.c_str().map(std::ffi::CStr::to_bytes) {
        Some(b"clIcdGetPlatformIDsKHR") => TABLE.clGetPlatformIDs.map(|entry| entry as *mut c_void),
        // ocl-icd looks this one up by name too, to check a platform before it trusts the table.
        Some(b"clGetPlatformInfo") => TABLE.clGetPlatformInfo.map(|entry| entry as *mut c_void),
        name => name.and_then(super::extensions::function),
    };
    entry.unwrap_or_default()
}

/// # Safety
/// `name` is null or a C string.
pub unsafe extern "C" fn clGetExtensionFunctionAddressForPlatform(
    platform: cl_platform_id,
    name: *const c_char,
) -> *mut c_void {
    match Handle::<Platform>::new(platform).get() {
        // SAFETY: the contract is the same.
        Ok(_) => unsafe { clGetExtensionFunctionAddress(name) },
        Err(_) => std::ptr::null_mut(),
    }
}
