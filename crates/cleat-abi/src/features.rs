//! The language that a device offers. The same table answers queries and configures Clang.

use serde::{Deserialize, Serialize};

/// Devices that have one language, and so can share program binaries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Family {
    #[default]
    Cpu,
    Nvidia,
    Amd,
}

impl Family {
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Nvidia, Self::Amd];

    /// The family of a processor that LLVM knows by this name.
    pub fn of_processor(name: &str) -> Self {
        match name {
            _ if name.starts_with("sm_") => Self::Nvidia,
            _ if name.starts_with("gfx") => Self::Amd,
            _ => Self::Cpu,
        }
    }

    /// As program binaries spell it.
    pub fn name(self) -> &'static str {
        ["cpu", "nvidia", "amd"][self as usize]
    }

    pub fn language(self) -> &'static Language {
        &CPU
    }
}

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
