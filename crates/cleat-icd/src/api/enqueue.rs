//! What every enqueueing call does, and the calls for kernels, markers and barriers.

use cleat_runtime::command::{Enqueued, Submission, WorkRange};

use super::prelude::*;

/// The last three arguments of an enqueueing call.
pub struct Events(pub cl_uint, pub Handles, pub Out<cl_event>);

pub fn enqueue(
    queue: Handle<Queue>,
    Events(count, wait_list, event): Events,
    command: impl FnOnce(Submission<'_>) -> Enqueued,
) -> Result {
    let queue = queue.get()?;
    let wait_list = wait_list
        .objects(count, "event_wait_list")
        .map_err(|error| error!(CL_INVALID_EVENT_WAIT_LIST, "{}", error.reason))?;
    let wait_list = wait_list.as_deref().unwrap_or_default();
    if let Some(made) = command(Submission::new(&queue, wait_list, !event.is_null())?)? {
        event.set(Handle::give(made).raw());
    }
    Ok(())
}

fn work_range(
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result<WorkRange> {
    ensure!(
        (1..=3).contains(&dimensions),
        CL_INVALID_WORK_DIMENSION,
        "work_dim is {dimensions}, not 1, 2 or 3"
    );
    let read = |sizes: In<usize>, unused| {
        let mut sizes = sizes.items(dimensions as usize)?;
        Some([(); 3].map(|()| sizes.next().map_or(unused, |size| size as u64)))
    };
    Ok(WorkRange {
        dimensions,
        offset: read(offset, 0).unwrap_or_default(),
        global: read(global, 1).unwrap_or_default(),
        local: read(local, 1),
    })
}

pub fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    suggested: Out<usize>,
) -> Result {
    let (queue, kernel) = (queue.get()?, kernel.get()?);
    let range = work_range(dimensions, offset, global, In::NULL)?;
    let size = Submission::new(&queue, &[], false)?.suggest_local_size(&kernel, range)?;
    suggested.require("suggested_local_work_size")?;
    suggested.set_all(size[..dimensions as usize].iter().map(|&items| items as usize));
    Ok(())
}

pub fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let kernel = kernel.get()?;
        let range = work_range(dimensions, offset, global, local)?;
        submission.launch(CL_COMMAND_NDRANGE_KERNEL, &kernel, range)
    })
}

pub fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let range =
            WorkRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        submission.launch(CL_COMMAND_TASK, &*kernel.get()?, range)
    })
}

pub fn clEnqueueNativeKernel(
    queue: Handle<Queue>,
    function: Option<unsafe extern "C" fn(*mut c_void)>,
    args: Out<c_void>,
    size: usize,
    buffer_count: cl_uint,
    buffers: Handles,
    places: Out<*const c_void>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let (function, args) = (required_callback(function)?, args.as_input());
        ensure!(args.is_null() || size > 0, CL_INVALID_VALUE, "cb_args is 0, and args is not NULL");
        let bytes = if size == 0 { Vec::new() } else { args.bytes(size, "args")?.to_vec() };
        let places = places.as_input().list(buffer_count, "args_mem_loc")?.into_iter().flatten();
        let offsets = places.map(|place| place.addr().wrapping_sub(args.addr()));
        let buffers = buffers.objects(buffer_count, "mem_list")?.unwrap_or_default();
        // SAFETY: the host asked for this function to be called with a copy of its arguments.
        let call = move |args: *mut u8| unsafe { function(args.cast()) };
        submission.native_kernel(Box::new(call), bytes, offsets.zip(buffers).collect())
    })
}

pub fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| submission.marker())
}

pub fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| submission.barrier())
}

pub fn clEnqueueMarker(queue: Handle<Queue>, event: Out<cl_event>) -> Result {
    queue.get()?;
    event.require("event")?;
    clEnqueueMarkerWithWaitList(queue, 0, In::NULL, event)
}

pub fn clEnqueueBarrier(queue: Handle<Queue>) -> Result {
    Submission::new(&queue.get()?, &[], false)?.barrier().map(drop)
}

pub fn clEnqueueWaitForEvents(queue: Handle<Queue>, count: cl_uint, events: Handles) -> Result {
    let queue = queue.get()?;
    Submission::new(&queue, &events.some_objects(count, "event_list")?, false)?.barrier().map(drop)
}
