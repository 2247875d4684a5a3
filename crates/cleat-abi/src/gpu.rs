//! How a GPU calls a compiled kernel.
//!
//! [`Code::object`](crate::code::Code::object) is PTX, or a linked AMD code object. Its one kernel,
//! [`entry_name`], takes a [`Grid`] and then each argument that has a size. A `local` argument is an
//! offset into the launch's shared memory, of which the code itself uses the first `scratch_fixed`
//! bytes. Its upper half is the distance between the copies of the groups that share a block.
//!
//! Code that merges groups runs in blocks of any shape with up to [`MERGED_BLOCK`] threads, and a
//! thread takes `width` work-items in `dimension`. For other code, a block is `width` neighbouring
//! work-groups in dimension 0, and each group that is left over at the end has a block to itself.

/// The most threads in a block.
pub const MAX_BLOCK: u64 = 1024;
/// The same, for code that merges groups.
pub const MERGED_BLOCK: u64 = 256;
/// The most threads for each multiprocessor in a [sparse](crate::code::Variant::sparse) launch.
pub const SPARSE_THREADS: u64 = 512;
/// The work-items in a full sub-group, unless the kernel requires fewer.
pub const SUB_GROUP: u32 = 32;
/// The most bytes of arguments: with the [`Grid`] and padding, what every GPU takes.
pub const ARGUMENT_BYTES: u64 = 3840;

/// What all threads of one grid share. A launch that passes the hardware's limits takes several.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grid {
    /// The global ID of the first block's first work-item.
    pub first_item: [u64; 3],
    /// The group ID of the first block.
    pub first_group: [u64; 3],
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    /// The shape of this grid's blocks.
    pub local_size: [u64; 3],
    pub enqueued_local_size: [u64; 3],
    pub group_count: [u64; 3],
    pub dimensions: u64,
    /// The address of the buffer for `printf`, whose layout `gpu_print.cl` gives.
    pub print_buffer: u64,
    /// See [`crate::kernel::KernelInfo::variable_bytes`].
    pub variables: u64,
}

/// A kernel's name in the form that PTX allows.
pub fn entry_name(kernel: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    "kernel_".chars().chain(kernel.chars().map(plain)).collect()
}
