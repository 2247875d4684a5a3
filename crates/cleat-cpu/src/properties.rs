//! What the device says about itself.

use cleat_abi::features::Family;
use cleat_abi::launch::MAX_GROUP_SIZE;
use cleat_backend::formats::image_formats;
use cleat_backend::print;
use cleat_runtime::device::Properties;
use opencl_sys::*;

use crate::linux::Machine;
use crate::settings::Configuration;

const LOCAL_MEMORY: u64 = 1 << 20;

pub fn describe(machine: Machine, configuration: &Configuration) -> Properties {
    Properties {
        kind: if configuration.as_gpu { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU },
        name: machine.name,
        // Clients take a chip maker's name to mean its driver, and work around that one's faults.
        vendor: "Cleat".into(),
        vendor_id: machine.vendor_id,
        family: Family::Cpu,
        compute_units: configuration.threads,
        clock_mhz: machine.clock_mhz,
        vector_bytes: configuration.vector_bytes(),
        has_fma: configuration.has_fma(),
        max_group_size: MAX_GROUP_SIZE as usize,
        max_group_extent: [MAX_GROUP_SIZE as usize; 3],
        corrects_errors: false,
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
