//! Finds the GPUs, and what they say about themselves.

use std::ffi::{CStr, c_int};
use std::sync::Arc;

use cleat_abi::code::{Processor, Settings};
use cleat_abi::features::Family;
use cleat_abi::gpu::MAX_BLOCK;
use cleat_backend::formats::image_formats;
use cleat_backend::specialize::When;
use cleat_runtime::device::{Device, Properties, Sharing};
use cleat_runtime::system;
use opencl_sys::CL_DEVICE_TYPE_GPU;

use crate::api::{Api, Attribute, SUCCESS};
use crate::gpu::{Gpu, State};
use crate::grids::{Limits, WARP};
use crate::{linux, print};

const NVIDIA_PCI_ID: u32 = 0x10de;

/// The targets that code is made for, each with the first version of CUDA that takes its PTX. A GPU
/// runs PTX for any earlier target, and LLVM writes the oldest version of PTX that a target allows.
/// Before `sm_70`, the threads of a warp do not make progress on their own.
const TARGETS: [(u64, c_int); 8] = [
    (70, 9000),
    (75, 10000),
    (80, 11000),
    (86, 11010),
    (89, 11080),
    (90, 11080),
    (100, 12080),
    (120, 12080),
];

/// CUDA leaves out those that `CUDA_VISIBLE_DEVICES` hides.
pub fn all(host: &Arc<dyn Device>) -> Option<Vec<(Gpu, Properties)>> {
    let api = &*Box::leak(Box::new(Api::load()?));
    let (mut count, mut version) = (0, 0);
    // SAFETY: the pointers are writable. CUDA's threads must not take the host's signals.
    let works = unsafe {
        system::without_signals(|| (api.cuInit)(0)) == SUCCESS
            && (api.cuDeviceGetCount)(&mut count) == SUCCESS
            && (api.cuDriverGetVersion)(&mut version) == SUCCESS
    };
    works.then(linux::watch_process)?;
    Some((0..count).filter_map(|ordinal| describe(api, ordinal, version, host)).collect())
}

fn describe(
    api: &'static Api,
    ordinal: c_int,
    version: c_int,
    host: &Arc<dyn Device>,
) -> Option<(Gpu, Properties)> {
    let (mut device, mut name, mut memory) = (0, [0u8; 256], 0);
    let mut uuid = [0; 16];
    // SAFETY: the pointers are writable, and the name has room for one more byte.
    let known = unsafe {
        (api.cuDeviceGet)(&mut device, ordinal) == SUCCESS
            && (api.cuDeviceGetName)(name.as_mut_ptr().cast(), 255, device) == SUCCESS
            && (api.cuDeviceGetUuid)(&mut uuid, device) == SUCCESS
            && (api.cuDeviceTotalMem_v2)(&mut memory, device) == SUCCESS
    };
    let ask = |attribute| {
        let mut value = 0;
        // SAFETY: the pointer is writable.
        unsafe { (api.cuDeviceGetAttribute)(&mut value, attribute, device) };
        value as u64
    };
    let capability = 10 * ask(Attribute::CapabilityMajor) + ask(Attribute::CapabilityMinor);
    let target = target_for(capability, version).filter(|_| known)?;
    let multiprocessors = ask(Attribute::Multiprocessors);
    let limits = Limits {
        block: [Attribute::MaxBlockX, Attribute::MaxBlockY, Attribute::MaxBlockZ].map(ask),
        grid: [Attribute::MaxGridX, Attribute::MaxGridY, Attribute::MaxGridZ].map(ask),
        multiprocessors,
        resident_threads: multiprocessors * ask(Attribute::ThreadsPerMultiprocessor),
        shared_bytes: ask(Attribute::MaxSharedBytes),
        pitch: ask(Attribute::MaxPitch) as usize,
    };
    let properties = Properties {
        kind: CL_DEVICE_TYPE_GPU,
        name: CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned(),
        // A client that reads NVIDIA's name here assumes lock-step warps and private queries.
        vendor: "Cleat".into(),
        vendor_id: NVIDIA_PCI_ID,
        family: Family::Nvidia,
        compute_units: multiprocessors as u32,
        clock_mhz: (ask(Attribute::ClockKilohertz) / 1000) as u32,
        vector_bytes: 4,
        has_fma: true,
        max_group_size: MAX_BLOCK as usize,
        max_group_extent: limits.block.map(|size| size as usize),
        corrects_errors: ask(Attribute::EccEnabled) != 0,
        preferred_group_multiple: WARP as usize,
        global_memory: memory as u64,
        max_allocation: memory as u64 / 2,
        cache: ask(Attribute::L2Bytes),
        cache_line: 128,
        local_memory: limits.shared_bytes,
        printf_buffer: print::BUFFER_BYTES,
        image_formats: image_formats(),
    };
    let processor = Processor { name: Some(format!("sm_{target}")), ..Processor::default() };
    // `CLEAT_WIDTH=1` keeps each thread to one work-item.
    let width = std::env::var_os("CLEAT_WIDTH").is_some_and(|width| width == "1").then_some(1);
    let settings = Settings { processor, width, ..Settings::default() };
    // The CPU device reports a bad value.
    let specialize = When::parse(std::env::var_os("CLEAT_SPECIALIZE")).unwrap_or(When::Hot);
    let (host, state) = (host.clone(), State::default());
    let manages_addresses = ask(Attribute::ManagesAddresses) != 0;
    let sharing = if manages_addresses { Sharing::Mapped } else { Sharing::Addresses };
    Some((
        Gpu { api, device, uuid, sharing, host, settings, specialize, limits, state },
        properties,
    ))
}

fn target_for(capability: u64, version: c_int) -> Option<u64> {
    let usable =
        TARGETS.iter().filter(|&&(target, least)| target <= capability && least <= version);
    usable.map(|&(target, _)| target).max()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_target_follows_the_gpu_and_the_driver() {
        let asked = [(90, 13000), (90, 11040), (87, 12000), (130, 14000), (61, 12000)];
        let targets = asked.map(|(capability, version)| super::target_for(capability, version));
        assert_eq!(targets, [Some(90), Some(86), Some(86), Some(120), None]);
    }
}
