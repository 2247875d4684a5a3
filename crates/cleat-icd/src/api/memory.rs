//! Creating buffers, and the calls that buffers and images share.

use cleat_runtime::device::Sharing;
use cleat_runtime::memory::{Creation, Flags};

use super::prelude::*;

pub fn creation(
    context: Handle<Context>,
    properties: Option<In<cl_mem_properties>>,
    flags: cl_mem_flags,
    host_ptr: Out<c_void>,
) -> Result<Creation> {
    let context = context.get()?;
    let properties = properties.map(|list| list.terminated(2)).unwrap_or_default();
    for &[name, value] in property_pairs(&properties, CL_INVALID_PROPERTY)? {
        let is_known = name == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT;
        ensure!(is_known, CL_INVALID_PROPERTY, "properties has the unknown name {name:#x}");
        ensure!(
            value <= 1,
            CL_INVALID_PROPERTY,
            "the property {name:#x} is {value}, not a cl_bool"
        );
        context.check_sharing(Sharing::Addresses, super::svm::DEVICE_ADDRESSES)?;
    }
    Ok(Creation { context, flags: Flags::new(flags)?, properties, host: host_ptr.host() })
}

pub fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host_ptr: Out<c_void>,
) -> Result<Arc<Memory>> {
    creation(context, None, flags, host_ptr)?.buffer(size)
}

pub fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host_ptr: Out<c_void>,
) -> Result<Arc<Memory>> {
    creation(context, Some(properties), flags, host_ptr)?.buffer(size)
}

pub fn clCreateSubBuffer(
    buffer: Handle<Memory>,
    flags: cl_mem_flags,
    create_type: cl_buffer_create_type,
    info: In<c_void>,
) -> Result<Arc<Memory>> {
    let buffer = buffer.get()?;
    ensure!(
        create_type == CL_BUFFER_CREATE_TYPE_REGION,
        CL_INVALID_VALUE,
        "buffer_create_type {create_type:#x} is not CL_BUFFER_CREATE_TYPE_REGION"
    );
    let cl_buffer_region { origin, size } = info.cast().required("buffer_create_info")?;
    buffer.sub_buffer(Flags::new(flags)?, origin, size)
}

pub fn clRetainMemObject(memory: Handle<Memory>) -> Result {
    memory.retain()
}

pub fn clReleaseMemObject(memory: Handle<Memory>) -> Result {
    memory.release()
}

pub fn clSetMemObjectDestructorCallback(
    memory: Handle<Memory>,
    callback: Option<HandleCallback>,
    data: UserData,
) -> Result {
    memory.get()?.destructors.push(memory.callback(required_callback(callback)?, data));
    Ok(())
}

pub fn clGetMemObjectInfo(
    handle: Handle<Memory>,
    name: cl_mem_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let memory = handle.get()?;
    let result = match name {
        CL_MEM_TYPE => answer(memory.object_type()),
        CL_MEM_FLAGS => answer(memory.flags.bits()),
        CL_MEM_SIZE => answer(memory.size),
        CL_MEM_HOST_PTR => answer(memory.host_address().map_or(0, |host| host.pointer().addr())),
        CL_MEM_MAP_COUNT => answer(memory.map_count() as cl_uint),
        CL_MEM_REFERENCE_COUNT => answer(handle.reference_count()),
        CL_MEM_CONTEXT => answer(Handle::of(&memory.context)),
        CL_MEM_ASSOCIATED_MEMOBJECT => answer(memory.parent().map_or(Handle::NULL, Handle::of)),
        CL_MEM_OFFSET => answer(memory.offset()),
        CL_MEM_USES_SVM_POINTER => answer(memory.uses_svm()),
        CL_MEM_DEVICE_ADDRESS_EXT => list(memory.device_addresses()?),
        CL_MEM_PROPERTIES => answer(&memory.properties[..]),
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}
