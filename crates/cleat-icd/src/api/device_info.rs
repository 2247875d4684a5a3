//! `clGetDeviceInfo`.

use cleat_abi::features::{Family, Language};
use cleat_build_id::BUILD_ID;
use cleat_runtime::device::{MEMORY_ALIGNMENT, Properties};
use cleat_runtime::platform::Partition;
use cleat_runtime::{limits, queue};

use super::platform::{self, PLATFORM};
use super::prelude::*;
use crate::answer::{Answer, Versioned, version};

/// Larger buffers work too. Programs allocate what they are told, so the figure is modest.
const CONSTANT_BUFFER_BYTES: u64 = 16 << 20;
/// Larger variables work too.
const VARIABLE_BYTES: usize = 16 << 20;

// `opencl-sys` lacks the names of cl_ext_float_atomics.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;

/// What kernels are sure to be able to take. Programs size their arrays by it.
fn parameter_bytes(device: &Properties) -> usize {
    cleat_abi::limits::argument_bytes(device.family).min(4096) as usize
}

fn pointer_parameters(device: &Properties) -> u32 {
    (parameter_bytes(device) / size_of::<usize>()) as u32
}

pub fn clGetDeviceInfo(
    handle: Handle<LogicalDevice>,
    name: cl_device_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let device = handle.get()?;
    let properties = device.properties();
    let result = identity(properties, name)
        .or_else(|| family(handle, &device, name))
        .or_else(|| execution(properties, name))
        .or_else(|| arithmetic(properties, name))
        .or_else(|| memory(properties, name))
        .or_else(|| images(properties, name))
        .or_else(|| language(properties, name))
        .or_else(|| language_extensions(properties.family.language(), name))
        .or_else(|| super::sub_group::device_info(properties, name))
        .or_else(|| super::il::device_info(properties, name))
        .or_else(|| super::extensions::device_info(&device, name))
        .or_else(|| absent_features(name));
    result.ok_or_else(|| unknown_query(name))?.deliver(room, value, size_ret)
}

fn identity(device: &Properties, name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_TYPE => answer(device.kind),
        CL_DEVICE_NAME => text(&device.name),
        CL_DEVICE_VENDOR => text(&device.vendor),
        CL_DEVICE_VENDOR_ID => answer(device.vendor_id),
        CL_DEVICE_PLATFORM => answer(Handle::of(&PLATFORM)),
        CL_DEVICE_PROFILE => text(platform::PROFILE),
        CL_DEVICE_VERSION => text(platform::VERSION),
        CL_DEVICE_NUMERIC_VERSION => answer(version(3, 0)),
        CL_DRIVER_VERSION => {
            let suffix = cleat_runtime::debugging::version_suffix();
            text(format!("{}+{BUILD_ID}{suffix}", env!("CARGO_PKG_VERSION")))
        }
        // The form is prescribed, and the date says that none was passed.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => text("v0000-01-01-00"),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => {
            answer(true)
        }
        _ => return None,
    })
}

fn family(handle: Handle<LogicalDevice>, device: &LogicalDevice, name: u32) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_REFERENCE_COUNT => answer(handle.reference_count()),
        CL_DEVICE_PARENT_DEVICE => answer(device.parent().map_or(Handle::NULL, Handle::of)),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => answer(device.max_sub_devices()),
        CL_DEVICE_PARTITION_PROPERTIES if device.max_sub_devices() == 0 => answer(0isize),
        CL_DEVICE_PARTITION_PROPERTIES => {
            answer([CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS])
        }
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => answer(0u64),
        CL_DEVICE_PARTITION_TYPE => match device.partition() {
            None => NOTHING,
            Some(&Partition::Equally(each)) => answer([CL_DEVICE_PARTITION_EQUALLY, each, 0]),
            Some(Partition::ByCounts(counts)) => {
                let end = [CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0];
                list([&[CL_DEVICE_PARTITION_BY_COUNTS], &counts[..], &end].concat())
            }
        },
        _ => return None,
    })
}

fn execution(device: &Properties, name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => answer(device.compute_units),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => answer(device.clock_mhz),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => answer(3u32),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer(device.max_group_size),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => answer(device.max_group_extent),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer(device.preferred_group_multiple),
        CL_DEVICE_MAX_PARAMETER_SIZE => answer(parameter_bytes(device)),
        CL_DEVICE_PRINTF_BUFFER_SIZE => answer(device.printf_buffer),
        CL_DEVICE_EXECUTION_CAPABILITIES => answer(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => answer(queue::SUPPORTED_PROPERTIES),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => answer(1usize),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => answer(true),
        _ => return None,
    })
}

fn arithmetic(device: &Properties, name: cl_device_info) -> Option<Answer> {
    const FLOAT: cl_device_fp_config = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    let has = |extension| device.family.language().extensions.contains(&extension);
    let fma = if device.has_fma { CL_FP_FMA } else { 0 };
    let native = |bytes: u32| answer((device.vector_bytes / bytes).clamp(1, 16));
    Some(match name {
        CL_DEVICE_SINGLE_FP_CONFIG => answer(FLOAT | fma | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG if has("cl_khr_fp64") => {
            answer(FLOAT | CL_FP_FMA | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF)
        }
        CL_DEVICE_HALF_FP_CONFIG if has("cl_khr_fp16") => answer(FLOAT),
        CL_DEVICE_DOUBLE_FP_CONFIG | CL_DEVICE_HALF_FP_CONFIG => answer(0u64),
        // Vectors are filled with work-items, so scalar kernels do best.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT => answer(1u32),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => answer(u32::from(has("cl_khr_fp64"))),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => answer(u32::from(has("cl_khr_fp16"))),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => native(1),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => native(2),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => native(4),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => native(8),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE if has("cl_khr_fp64") => native(8),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF if has("cl_khr_fp16") => native(2),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => answer(0u32),
        _ => return None,
    })
}

fn memory(device: &Properties, name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => answer(usize::BITS),
        CL_DEVICE_ENDIAN_LITTLE => answer(true),
        CL_DEVICE_HOST_UNIFIED_MEMORY => answer(device.family == Family::Cpu),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => answer(device.corrects_errors),
        CL_DEVICE_GLOBAL_MEM_SIZE => answer(device.global_memory),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer(device.max_allocation),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => answer(MEMORY_ALIGNMENT as u32 * u8::BITS),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => answer(MEMORY_ALIGNMENT as u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => answer(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => answer(device.cache),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => answer(device.cache_line),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => answer(CONSTANT_BUFFER_BYTES),
        CL_DEVICE_MAX_CONSTANT_ARGS => answer(pointer_parameters(device)),
        CL_DEVICE_LOCAL_MEM_TYPE => {
            answer(if device.family == Family::Cpu { CL_GLOBAL } else { CL_LOCAL })
        }
        CL_DEVICE_LOCAL_MEM_SIZE => answer(device.local_memory),
        // 0 stands for each type's own alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => answer(0u32),
        _ => return None,
    })
}

fn images(device: &Properties, name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => answer(!device.image_formats.is_empty()),
        CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_SAMPLERS => {
            answer(pointer_parameters(device))
        }
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            answer(if has_read_write_images(device) { pointer_parameters(device) } else { 0 })
        }
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => answer(limits::IMAGE_2D_SIZE),
        CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_DEPTH => answer(limits::IMAGE_3D_SIZE),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => answer(limits::IMAGE_BUFFER_SIZE),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer(limits::IMAGE_LAYERS),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => answer(1u32),
        _ => return None,
    })
}

pub fn has_read_write_images(device: &Properties) -> bool {
    device.family.language().features.contains(&"__opencl_c_read_write_images")
}

fn language(device: &Properties, name: cl_device_info) -> Option<Answer> {
    let features = device.family.language().features;
    let has = |feature| features.contains(&feature);
    let beyond_minimum = [
        ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
        ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
        ("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
    ];
    let atomics = beyond_minimum.into_iter().filter(|&(feature, _)| has(feature)).fold(
        CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP,
        |all, (_, capability)| all | capability,
    );
    Some(match name {
        // Only a device with all of OpenCL C 2.0 may name a later version here.
        CL_DEVICE_OPENCL_C_VERSION => text("OpenCL C 1.2 Cleat"),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => answer(
            [(1, 0), (1, 1), (1, 2), (3, 0)]
                .map(|(major, minor)| Versioned("OpenCL C", version(major, minor))),
        ),
        CL_DEVICE_OPENCL_C_FEATURES => {
            list(features.iter().map(|name| Versioned(name, version(3, 0))))
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => answer(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            // A work-item orders its own writes and reads of an image with a fence.
            let own =
                if has_read_write_images(device) { CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM } else { 0 };
            answer(atomics | own | CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
        }
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => answer(has("__opencl_c_generic_address_space")),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            answer(has("__opencl_c_work_group_collective_functions"))
        }
        _ => return None,
    })
}

fn language_extensions(language: &Language, name: cl_device_info) -> Option<Answer> {
    let float_atomics = |bits: u32| {
        let spaces = [("global", 0), ("local", 16)].into_iter();
        let capabilities = spaces.flat_map(|(space, shift)| {
            (0..).zip(["load_store", "add", "min_max"]).map(move |(bit, operation)| {
                // Only halves need the extension to be loaded and stored.
                let has =
                    language.has(&format!("__opencl_c_ext_fp{bits}_{space}_atomic_{operation}"));
                u64::from(has || (bit == 0 && bits > 16)) << (bit + shift)
            })
        });
        language.has("cl_ext_float_atomics").then(|| answer(capabilities.sum::<u64>()))
    };
    let has_dot = language.has("cl_khr_integer_dot_product");
    Some(match name {
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => answer(language.has_partial_groups),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            let has_variables = language.has("__opencl_c_program_scope_global_variables");
            answer(if has_variables { VARIABLE_BYTES } else { 0 })
        }
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(16)?,
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(32)?,
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(64)?,
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES if has_dot => answer(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT
                | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        ),
        // No form is faster than the same products written out.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED
            if has_dot =>
        {
            answer([false; 6])
        }
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT if language.has("cl_ext_cxx_for_opencl") => {
            answer(version(1, 0))
        }
        _ => return None,
    })
}

/// The answers that the specification prescribes for optional features that a device lacks.
fn absent_features(name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_BUILT_IN_KERNELS => text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => NOTHING,
        CL_DEVICE_PIPE_SUPPORT => answer(false),
        CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS => answer(0u32),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            answer(0u64)
        }
        _ => return None,
    })
}
