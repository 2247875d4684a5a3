//! How the CPU device calls a compiled kernel.

use std::ffi::{c_char, c_void};

use crate::check::Watch;
use crate::print::PrintArg;

/// Runs every work-item of `tile`. `args` is the argument block, and `scratch` is memory that no
/// other thread uses during the call. Its contents need not be kept between calls.
///
/// The caller provides [`STACK_BYTES`] of stack and the default floating-point mode, except for
/// [`crate::kernel::KernelInfo::flushes_denormals`].
pub type Entry = unsafe extern "C" fn(
    args: *const u8,
    launch: *const Launch,
    tile: *const Tile,
    scratch: *mut u8,
);

/// The most work-items in a group. The compiler derives the ranges of IDs from it.
pub const MAX_GROUP_SIZE: u64 = 4096;

pub const STACK_BYTES: usize = 8 << 20;

/// The alignment of the scratch memory, of each `local` argument in it, and of the argument block.
pub const ALIGNMENT: usize = 128;

/// Vector code reads and rewrites whole vectors around a local or private object, so this many
/// bytes before the scratch memory and after its last `local` argument must be the thread's own.
pub const SCRATCH_MARGIN: usize = 8192;

/// What all work-items of a launch share. Unused dimensions have size 1 and offset 0.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
    pub group_count: [u64; 3],
    pub dimensions: u64,
    /// Carries out one `printf` and returns its result. Several threads may call it at once.
    pub print: unsafe extern "C" fn(
        state: *const c_void,
        format: *const c_char,
        args: *const PrintArg,
        count: u32,
    ) -> i32,
    pub print_state: *const c_void,
    /// See [`crate::kernel::KernelInfo::variable_bytes`].
    pub variables: *mut u8,
    /// Where in the scratch memory the `local` arguments start, and where they end.
    pub local_arguments: u64,
    pub scratch_bytes: u64,
    /// For code that was compiled with checks. Each thread has its own.
    pub watch: *mut Watch,
}

/// A box of work-items: one work-group or, if the code
/// [merges groups](crate::code::Code::merges_groups), any part of the range.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Tile {
    /// The global ID of the first work-item, the global offset included.
    pub first: [u64; 3],
    /// At least 1 in each dimension.
    pub size: [u64; 3],
    /// Not read by code that merges groups.
    pub group_id: [u64; 3],
}
