//! What the device says about itself.

use cleat_abi::features;
use cleat_runtime::device::{ImageFormat, Properties};
use opencl_sys::*;

use crate::linux::Machine;
use crate::print;
use crate::settings::Configuration;

pub const MAX_GROUP_SIZE: u64 = 4096;

const LOCAL_MEMORY: u64 = 1 << 20;

pub fn describe(machine: Machine, configuration: &Configuration) -> Properties {
    Properties {
        kind: if configuration.as_gpu { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU },
        name: machine.name,
        // Clients take a chip maker's name to mean its driver, and work around that one's faults.
        vendor: "Cleat".into(),
        vendor_id: machine.vendor_id,
        language: &features::CPU,
        compute_units: configuration.threads,
        clock_mhz: machine.clock_mhz,
        vector_bytes: configuration.vector_bytes(),
        has_fma: configuration.has_fma(),
        max_group_size: MAX_GROUP_SIZE as usize,
        preferred_group_multiple: configuration.lanes() as usize,
        global_memory: machine.memory,
        max_allocation: machine.memory / 2,
        cache: machine.cache,
        cache_line: machine.cache_line,
        local_memory: LOCAL_MEMORY,
        printf_buffer: print::MAX_BYTES,
        image_formats: image_formats(),
    }
}

fn image_formats() -> Vec<ImageFormat> {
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
