//! Command queues.

use super::prelude::*;

pub fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<LogicalDevice>,
    properties: cl_command_queue_properties,
) -> Result<Arc<Queue>> {
    let (context, device) = (context.get()?, device.get()?);
    ensure!(
        properties & (CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT) == 0,
        CL_INVALID_VALUE,
        "properties {properties:#x} has bits that only clCreateCommandQueueWithProperties takes"
    );
    Queue::new(context, device, properties, Vec::new())
}

pub fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<LogicalDevice>,
    properties: In<cl_queue_properties>,
) -> Result<Arc<Queue>> {
    let (context, device) = (context.get()?, device.get()?);
    let properties = properties.terminated(2);
    let (mut bits, mut sized) = (0, false);
    for &[name, value] in property_pairs(&properties, CL_INVALID_VALUE)? {
        match name.try_into() {
            Ok(CL_QUEUE_PROPERTIES) => bits = value,
            Ok(CL_QUEUE_SIZE) => sized = true,
            _ => return Err(error!(CL_INVALID_VALUE, "properties has the unknown name {name:#x}")),
        }
    }
    let on_device = bits & CL_QUEUE_ON_DEVICE != 0;
    ensure!(on_device || !sized, CL_INVALID_VALUE, "CL_QUEUE_SIZE is only for on-device queues");
    Queue::new(context, device, bits, properties)
}

pub fn clRetainCommandQueue(queue: Handle<Queue>) -> Result {
    queue.retain()
}

pub fn clReleaseCommandQueue(queue: Handle<Queue>) -> Result {
    queue.get()?.flush();
    queue.release()
}

pub fn clGetCommandQueueInfo(
    handle: Handle<Queue>,
    name: cl_command_queue_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let queue = handle.get()?;
    let result = match name {
        CL_QUEUE_CONTEXT => answer(Handle::of(&queue.context)),
        CL_QUEUE_DEVICE => answer(Handle::of(&queue.device)),
        CL_QUEUE_REFERENCE_COUNT => answer(handle.reference_count()),
        CL_QUEUE_PROPERTIES => answer(queue.properties()),
        CL_QUEUE_PROPERTIES_ARRAY => answer(&queue.property_list[..]),
        CL_QUEUE_DEVICE_DEFAULT => answer(Handle::<Queue>::NULL),
        CL_QUEUE_SIZE => {
            return Err(error!(CL_INVALID_COMMAND_QUEUE, "only an on-device queue has a size"));
        }
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}

pub fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    properties: cl_command_queue_properties,
    enable: cl_bool,
    old_properties: Out<cl_command_queue_properties>,
) -> Result {
    old_properties.set(queue.get()?.set_properties(properties, enable != CL_FALSE)?);
    Ok(())
}

pub fn clFlush(queue: Handle<Queue>) -> Result {
    queue.get()?.flush();
    Ok(())
}

pub fn clFinish(queue: Handle<Queue>) -> Result {
    queue.get()?.finish()
}
