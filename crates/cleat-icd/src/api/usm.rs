//! `cl_intel_unified_shared_memory`.

use cleat_runtime::device::Sharing;
use cleat_runtime::kernel::PointerKind;
use cleat_runtime::shared::Kind;

use super::enqueue::{Events, enqueue};
use super::prelude::*;
use crate::answer::Answer;

pub const NAME: &str = "cl_intel_unified_shared_memory";

const PLACEMENTS: u64 =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

/// `CL_MEM_ALLOC_FLAGS_INTEL`, which are only hints.
fn flags_in(properties: In<cl_mem_properties_intel>, kind: Kind) -> Result<u64> {
    let mut flags = 0;
    for &[name, value] in property_pairs(&properties.terminated(2), CL_INVALID_PROPERTY)? {
        let is_known = name == CL_MEM_ALLOC_FLAGS_INTEL;
        ensure!(is_known, CL_INVALID_PROPERTY, "properties has the unknown name {name:#x}");
        flags = value;
    }
    let placements = if kind == Kind::Shared { PLACEMENTS } else { 0 };
    ensure!(
        flags & !(CL_MEM_ALLOC_WRITE_COMBINED_INTEL | placements) == 0
            && flags & PLACEMENTS != PLACEMENTS,
        CL_INVALID_PROPERTY,
        "CL_MEM_ALLOC_FLAGS_INTEL {flags:#x} is not valid for this kind of allocation"
    );
    Ok(flags)
}

fn allocate(
    context: &Arc<Context>,
    (kind, device): (Kind, Option<Arc<LogicalDevice>>),
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let flags = flags_in(properties, kind)?;
    let address = context.allocate_unified(kind, device, flags, size, alignment as usize)?;
    Ok(std::ptr::with_exposed_provenance_mut(address))
}

pub fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(&context.get()?, (Kind::Host, None), properties, size, alignment)
}

pub fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<LogicalDevice>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(&context.get()?, (Kind::Device, Some(device.get()?)), properties, size, alignment)
}

pub fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<LogicalDevice>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(&context.get()?, (Kind::Shared, device.optional()?), properties, size, alignment)
}

pub fn clMemFreeINTEL(context: Handle<Context>, pointer: In<c_void>) -> Result {
    context.get()?.free_unified(pointer.addr(), false)
}

pub fn clMemBlockingFreeINTEL(context: Handle<Context>, pointer: In<c_void>) -> Result {
    context.get()?.free_unified(pointer.addr(), true)
}

pub fn clGetMemAllocInfoINTEL(
    context: Handle<Context>,
    pointer: In<c_void>,
    name: cl_mem_info_intel,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let found = context.get()?.unified_allocation(pointer.addr());
    let found = found.as_ref();
    let result = match name {
        CL_MEM_ALLOC_TYPE_INTEL => answer(match found.map(|own| own.kind) {
            Some(Kind::Host) => CL_MEM_TYPE_HOST_INTEL,
            Some(Kind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
            Some(Kind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
            _ => CL_MEM_TYPE_UNKNOWN_INTEL,
        }),
        CL_MEM_ALLOC_BASE_PTR_INTEL => answer(found.map_or(0, |own| own.start)),
        CL_MEM_ALLOC_SIZE_INTEL => answer(found.map_or(0, |own| own.size)),
        CL_MEM_ALLOC_DEVICE_INTEL => {
            answer(found.and_then(|own| own.device.as_ref()).map_or(Handle::NULL, Handle::of))
        }
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => {
            answer(found.map_or(0, |own| own.flags))
        }
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}

pub fn clSetKernelArgMemPointerINTEL(
    kernel: Handle<Kernel>,
    index: cl_uint,
    value: In<c_void>,
) -> Result {
    let kernel = kernel.get()?;
    kernel.program.context.check_sharing(Sharing::Addresses, NAME)?;
    kernel.set_pointer(index, PointerKind::Unified, value.addr())
}

pub fn clEnqueueMemFillINTEL(
    queue: Handle<Queue>,
    to: Out<c_void>,
    pattern: In<c_void>,
    pattern_size: usize,
    size: usize,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let submission = submission.needing(Sharing::Addresses, NAME)?;
        let (to, pattern) = (to.address("dst_ptr")?, pattern.bytes(pattern_size, "pattern")?);
        submission.fill_pointer(CL_COMMAND_MEMFILL_INTEL, to, pattern, size)
    })
}

/// From the extension's first revisions, which programs still look up.
pub fn clEnqueueMemsetINTEL(
    queue: Handle<Queue>,
    to: Out<c_void>,
    value: cl_int,
    size: usize,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let submission = submission.needing(Sharing::Addresses, NAME)?;
        submission.fill_pointer(
            CL_COMMAND_MEMFILL_INTEL,
            to.address("dst_ptr")?,
            &[value as u8],
            size,
        )
    })
}

pub fn clEnqueueMemcpyINTEL(
    queue: Handle<Queue>,
    blocking: cl_bool,
    to: Out<c_void>,
    from: In<c_void>,
    size: usize,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let submission = submission.needing(Sharing::Addresses, NAME)?;
        let (from, to) = (from.address("src_ptr")?, to.address("dst_ptr")?);
        let submission = submission.blocking(blocking != CL_FALSE);
        submission.copy_pointers(CL_COMMAND_MEMCPY_INTEL, from, to, size)
    })
}

pub fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    start: In<c_void>,
    size: usize,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let submission = submission.needing(Sharing::Addresses, NAME)?;
        let range = Some((start.address("ptr")?, size)).filter(|_| size > 0);
        submission.migrate_pointers(CL_COMMAND_MIGRATEMEM_INTEL, range.into_iter(), flags)
    })
}

pub fn clEnqueueMemAdviseINTEL(
    queue: Handle<Queue>,
    _: In<c_void>,
    _: usize,
    advice: cl_mem_advice_intel,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let submission = submission.needing(Sharing::Addresses, NAME)?;
        ensure!(advice == 0, CL_INVALID_VALUE, "advice is {advice:#x}, and only 0 is defined");
        submission.nothing(CL_COMMAND_MEMADVISE_INTEL)
    })
}

pub fn device_info(sharing: Sharing, name: cl_device_info) -> Option<Answer> {
    const ALONE: u64 =
        CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
    const CONCURRENT: u64 = CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
        | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
    let names =
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL;
    (sharing > Sharing::Nothing && names.contains(&name)).then(|| {
        answer(match sharing {
            Sharing::Everything => ALONE | CONCURRENT,
            _ if name == CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => ALONE,
            Sharing::Mapped if name != CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
                CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
            }
            _ => 0,
        })
    })
}
