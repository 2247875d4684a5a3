//! What devices report of SPIR-V. The reader takes more, as `docs/spirv.md` lists.

use spirv::Capability::{self, *};

/// The minor version, after `1.`, of the newest modules that are read.
pub(crate) const NEWEST_READ: u8 = 6;

/// The minor versions that are reported.
pub const VERSIONS: [u32; 5] = [0, 1, 2, 3, 4];

pub const INSTRUCTION_SETS: [&std::ffi::CStr; 2] = [c"OpenCL.std", c"OpenCL.DebugInfo.100"];

/// The OpenCL extensions that need nothing of a device but this reader.
///
/// Khronos's suite refuses the name `cl_khr_spirv_extended_debug_info`. [`INSTRUCTION_SETS`] says
/// the same through `cl_khr_spirv_queries`.
pub const OPENCL_EXTENSIONS: [&str; 5] = [
    "cl_khr_expect_assume",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
];

/// What a module may declare, where a device has an extension or a feature of OpenCL C.
struct Grant {
    /// Empty for every device.
    feature: &'static str,
    extensions: &'static [&'static std::ffi::CStr],
    capabilities: &'static [Capability],
}

const fn grant(
    feature: &'static str,
    extensions: &'static [&'static std::ffi::CStr],
    capabilities: &'static [Capability],
) -> Grant {
    Grant { feature, extensions, capabilities }
}

const GRANTS: &[Grant] = &[
    grant("", &[], &[Addresses, Float16Buffer, Int8, Int16, Int64, Kernel, Linkage, Vector16]),
    grant("", &[c"SPV_KHR_expect_assume"], &[ExpectAssumeKHR]),
    grant("", &[c"SPV_KHR_linkonce_odr", c"SPV_KHR_no_integer_wrap_decoration"], &[]),
    grant("__opencl_c_generic_address_space", &[], &[GenericPointer]),
    grant(
        "__opencl_c_images",
        &[],
        &[ImageBasic, LiteralSampler, Sampled1D, Image1D, SampledBuffer, ImageBuffer],
    ),
    grant("__opencl_c_read_write_images", &[], &[ImageReadWrite]),
    grant("__opencl_c_subgroups", &[], &[Groups, SubgroupDispatch]),
    grant("__opencl_c_work_group_collective_functions", &[], &[Groups]),
    grant(
        "cl_ext_float_atomics",
        &[c"SPV_EXT_shader_atomic_float_add", c"SPV_EXT_shader_atomic_float_min_max"],
        &[AtomicFloat32AddEXT, AtomicFloat64AddEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT],
    ),
    grant(
        "__opencl_c_ext_fp16_global_atomic_add",
        &[c"SPV_EXT_shader_atomic_float16_add"],
        &[AtomicFloat16AddEXT],
    ),
    grant("__opencl_c_ext_fp16_global_atomic_min_max", &[], &[AtomicFloat16MinMaxEXT]),
    grant("cl_khr_extended_bit_ops", &[c"SPV_KHR_bit_instructions"], &[BitInstructions]),
    grant("cl_khr_fp16", &[], &[Float16]),
    grant("cl_khr_fp64", &[], &[Float64]),
    grant("cl_khr_int64_base_atomics", &[], &[Int64Atomics]),
    grant(
        "cl_khr_integer_dot_product",
        &[c"SPV_KHR_integer_dot_product"],
        &[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked],
    ),
    grant("cl_khr_subgroup_ballot", &[], &[GroupNonUniformBallot]),
    grant("cl_khr_subgroup_clustered_reduce", &[], &[GroupNonUniformClustered]),
    grant("cl_khr_subgroup_non_uniform_arithmetic", &[], &[GroupNonUniformArithmetic]),
    grant("cl_khr_subgroup_non_uniform_vote", &[], &[GroupNonUniform, GroupNonUniformVote]),
    grant("cl_khr_subgroup_rotate", &[c"SPV_KHR_subgroup_rotate"], &[GroupNonUniformRotateKHR]),
    grant("cl_khr_subgroup_shuffle", &[], &[GroupNonUniformShuffle]),
    grant("cl_khr_subgroup_shuffle_relative", &[], &[GroupNonUniformShuffleRelative]),
    grant(
        "cl_khr_work_group_uniform_arithmetic",
        &[c"SPV_KHR_uniform_group_instructions"],
        &[GroupUniformArithmeticKHR],
    ),
];

fn grants(has: impl Fn(&str) -> bool) -> impl Iterator<Item = &'static Grant> {
    GRANTS.iter().filter(move |grant| grant.feature.is_empty() || has(grant.feature))
}

/// SPIR-V's extensions, on a device that `has` some extensions and features of OpenCL C.
pub fn extensions(has: impl Fn(&str) -> bool) -> Vec<&'static std::ffi::CStr> {
    grants(has).flat_map(|grant| grant.extensions).copied().collect()
}

/// Likewise for capabilities.
pub fn capabilities(has: impl Fn(&str) -> bool) -> Vec<u32> {
    let mut all: Vec<_> = grants(has).flat_map(|g| g.capabilities).map(|&c| c as u32).collect();
    all.sort_unstable();
    all.dedup();
    all
}
