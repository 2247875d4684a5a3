//! The image formats that the built-in functions read and write.

use cleat_runtime::device::ImageFormat;
use opencl_sys::*;

pub fn image_formats() -> Vec<ImageFormat> {
    let bytes = [CL_UNORM_INT8, CL_SNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8];
    let real =
        [CL_UNORM_INT8, CL_SNORM_INT8, CL_UNORM_INT16, CL_SNORM_INT16, CL_HALF_FLOAT, CL_FLOAT];
    let whole = [
        CL_SIGNED_INT8,
        CL_SIGNED_INT16,
        CL_SIGNED_INT32,
        CL_UNSIGNED_INT8,
        CL_UNSIGNED_INT16,
        CL_UNSIGNED_INT32,
    ];
    let all = [real, whole].concat();
    let families: [(&[_], &[_]); 3] = [
        (&[CL_R, CL_A, CL_RG, CL_RA, CL_RGBA], &all),
        (&[CL_BGRA, CL_ARGB], &bytes),
        (&[CL_INTENSITY, CL_LUMINANCE], &real),
    ];
    let mut formats = Vec::new();
    for (orders, types) in families {
        for &order in orders {
            formats.extend(types.iter().map(|&data_type| ImageFormat { order, data_type }));
        }
    }
    formats
}
