//! How a kernel on the CPU sees images and samplers.

/// Pixel (x, y, z) lies at `data + x * pixel_bytes + y * row_pitch + z * slice_pitch`. An array's
/// layer is z, in a 1D array too. Sizes that an image does not have are 1.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ImageDescriptor {
    pub data: *mut u8,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    pub width: u32,
    pub height: u32,
    /// The depth, or the number of layers.
    pub depth: u32,
    pub pixel_bytes: u32,
    /// A `cl_channel_order`.
    pub channel_order: u32,
    /// A `cl_channel_type`.
    pub channel_type: u32,
}

/// The bits of a `sampler_t`, as Clang's `opencl-c-base.h` defines them.
pub mod sampler {
    pub const NORMALIZED_COORDS: u64 = 1;
    pub const ADDRESS_NONE: u64 = 0;
    pub const ADDRESS_CLAMP_TO_EDGE: u64 = 2;
    pub const ADDRESS_CLAMP: u64 = 4;
    pub const ADDRESS_REPEAT: u64 = 6;
    pub const ADDRESS_MIRRORED_REPEAT: u64 = 8;
    pub const FILTER_NEAREST: u64 = 0x10;
    pub const FILTER_LINEAR: u64 = 0x20;
}
