//! Limits that are the same on every device.

/// The width and height of a 2D image, and the width of a 1D image.
pub const IMAGE_2D_SIZE: usize = 16384;
pub const IMAGE_3D_SIZE: usize = 2048;
pub const IMAGE_LAYERS: usize = 2048;
/// The pixels of a 1D image made from a buffer.
pub const IMAGE_BUFFER_SIZE: usize = 1 << 27;
/// The pattern of `clEnqueueFillBuffer`, in bytes.
pub const PATTERN_SIZE: usize = 128;
