//! The language that a device offers. The same table answers queries and configures Clang.

use serde::{Deserialize, Serialize};

use crate::gpu::SUB_GROUP;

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
        [&CPU, &NVIDIA, &AMD][self as usize]
    }
}

pub struct Language {
    /// Extensions that kernels can see.
    pub extensions: &'static [&'static str],
    /// Optional features of OpenCL C 3.0.
    pub features: &'static [&'static str],
    /// The sizes that a kernel may require of its sub-groups, and the one that it gets otherwise.
    pub sub_group_sizes: &'static [u32],
    pub usual_sub_group_size: Option<u32>,
    /// Whether work-groups may be non-uniform.
    pub has_partial_groups: bool,
}

impl Language {
    /// Whether it has this extension or feature.
    pub fn has(&self, name: &str) -> bool {
        self.extensions.contains(&name) || self.features.contains(&name)
    }
}

/// What every device has, and `more`.
macro_rules! extensions {
    ($($more:literal),*) => {
        &[
            "cl_ext_cxx_for_opencl",
            "cl_ext_float_atomics",
            "cl_intel_required_subgroup_size",
            "cl_khr_3d_image_writes",
            "cl_khr_byte_addressable_store",
            "cl_khr_extended_bit_ops",
            "cl_khr_fp16",
            "cl_khr_fp64",
            "cl_khr_global_int32_base_atomics",
            "cl_khr_global_int32_extended_atomics",
            "cl_khr_image2d_from_buffer",
            "cl_khr_int64_base_atomics",
            "cl_khr_int64_extended_atomics",
            "cl_khr_integer_dot_product",
            "cl_khr_local_int32_base_atomics",
            "cl_khr_local_int32_extended_atomics",
            "cl_khr_subgroup_ballot",
            "cl_khr_subgroup_clustered_reduce",
            "cl_khr_subgroup_extended_types",
            "cl_khr_subgroup_non_uniform_arithmetic",
            "cl_khr_subgroup_non_uniform_vote",
            "cl_khr_subgroup_rotate",
            "cl_khr_subgroup_shuffle",
            "cl_khr_subgroup_shuffle_relative",
            $($more),*
        ]
    };
}

pub const CPU: Language = Language {
    extensions: extensions!(),
    features: &[
        "__opencl_c_3d_image_writes",
        "__opencl_c_atomic_order_acq_rel",
        "__opencl_c_atomic_order_seq_cst",
        "__opencl_c_atomic_scope_all_devices",
        "__opencl_c_atomic_scope_device",
        "__opencl_c_ext_fp16_global_atomic_add",
        "__opencl_c_ext_fp16_global_atomic_load_store",
        "__opencl_c_ext_fp16_global_atomic_min_max",
        "__opencl_c_ext_fp16_local_atomic_add",
        "__opencl_c_ext_fp16_local_atomic_load_store",
        "__opencl_c_ext_fp16_local_atomic_min_max",
        "__opencl_c_ext_fp32_global_atomic_add",
        "__opencl_c_ext_fp32_global_atomic_min_max",
        "__opencl_c_ext_fp32_local_atomic_add",
        "__opencl_c_ext_fp32_local_atomic_min_max",
        "__opencl_c_ext_fp64_global_atomic_add",
        "__opencl_c_ext_fp64_global_atomic_min_max",
        "__opencl_c_ext_fp64_local_atomic_add",
        "__opencl_c_ext_fp64_local_atomic_min_max",
        "__opencl_c_fp64",
        "__opencl_c_generic_address_space",
        "__opencl_c_images",
        "__opencl_c_int64",
        "__opencl_c_integer_dot_product_input_4x8bit",
        "__opencl_c_integer_dot_product_input_4x8bit_packed",
        "__opencl_c_program_scope_global_variables",
        "__opencl_c_read_write_images",
        "__opencl_c_subgroups",
        "__opencl_c_work_group_collective_functions",
    ],
    sub_group_sizes: &[4, 8, 16, 32, 64],
    // One register with AVX-512. The same everywhere, so that results do not depend on the processor.
    usual_sub_group_size: Some(16),
    has_partial_groups: true,
};

const AMD: Language =
    Language { sub_group_sizes: &[SUB_GROUP], usual_sub_group_size: Some(SUB_GROUP), ..CPU };

/// The extension demands that sub-groups make progress independently, as warps do.
const NVIDIA: Language = Language {
    extensions: extensions!("cl_khr_subgroups"),
    sub_group_sizes: &[4, 8, 16, SUB_GROUP],
    ..AMD
};
