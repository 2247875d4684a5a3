//! The language that a device offers. The same table answers queries and configures Clang.

pub struct Language {
    /// Extensions that kernels can see.
    pub extensions: &'static [&'static str],
    /// Optional features of OpenCL C 3.0.
    pub features: &'static [&'static str],
}

pub const CPU: Language = Language {
    extensions: &[
        "cl_khr_3d_image_writes",
        "cl_khr_byte_addressable_store",
        "cl_khr_fp64",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics",
        "cl_khr_image2d_from_buffer",
        "cl_khr_int64_base_atomics",
        "cl_khr_int64_extended_atomics",
        "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
    ],
    features: &[
        "__opencl_c_3d_image_writes",
        "__opencl_c_fp64",
        "__opencl_c_images",
        "__opencl_c_int64",
    ],
};
