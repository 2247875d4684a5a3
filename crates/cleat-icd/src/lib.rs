//! `libcleat.so`: OpenCL's C interface, as the ICD loader calls it.
//!
//! The functions in [`api`] decode their arguments, and leave the rules to `cleat-runtime`. They
//! are safe Rust: [`entry`] wraps each C pointer in a type from [`pointer`] or [`handle`], contains
//! panics, reports the reason for an error and returns its code.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "OpenCL sets the signatures")]

mod answer;
mod api;
mod dispatch;
mod entry;
mod exit;
mod handle;
mod pointer;

use std::ffi::{c_char, c_void};

use opencl_sys::*;

use crate::dispatch::TABLE;

/// # Safety
/// The arguments are as `cl_khr_icd` requires.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    num_entries: cl_uint,
    platforms: *mut cl_platform_id,
    num_platforms: *mut cl_uint,
) -> cl_int {
    let entry = const { TABLE.clGetPlatformIDs.unwrap() };
    // SAFETY: the contract is the same.
    unsafe { entry(num_entries, platforms, num_platforms) }
}

/// # Safety
/// The arguments are as OpenCL requires.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformInfo(
    platform: cl_platform_id,
    name: cl_platform_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let entry = const { TABLE.clGetPlatformInfo.unwrap() };
    // SAFETY: the contract is the same.
    unsafe { entry(platform, name, size, value, size_ret) }
}

/// # Safety
/// `name` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    let entry = const { TABLE.clGetExtensionFunctionAddress.unwrap() };
    // SAFETY: the contract is the same.
    unsafe { entry(name) }
}
