//! Events.

use super::prelude::*;

pub fn clCreateUserEvent(context: Handle<Context>) -> Result<Arc<Event>> {
    Ok(Event::user(context.get()?))
}

pub fn clSetUserEventStatus(event: Handle<Event>, status: cl_int) -> Result {
    event.get()?.set_user_status(status)
}

pub fn clWaitForEvents(count: cl_uint, events: Handles) -> Result {
    Event::wait_for_all(&events.some_objects(count, "event_list")?)
}

pub fn clRetainEvent(event: Handle<Event>) -> Result {
    event.retain()
}

pub fn clReleaseEvent(event: Handle<Event>) -> Result {
    event.release()
}

pub fn clGetEventInfo(
    handle: Handle<Event>,
    name: cl_event_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let event = handle.get()?;
    let result = match name {
        CL_EVENT_COMMAND_QUEUE => answer(event.queue().map_or(Handle::NULL, Handle::of)),
        CL_EVENT_CONTEXT => answer(Handle::of(event.context())),
        CL_EVENT_COMMAND_TYPE => answer(event.command_type),
        CL_EVENT_COMMAND_EXECUTION_STATUS => answer(event.poll()),
        CL_EVENT_REFERENCE_COUNT => answer(handle.reference_count()),
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}

pub fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: cl_profiling_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let event = event.get()?;
    let status = match name {
        CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
        CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
        CL_PROFILING_COMMAND_START => CL_RUNNING,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
        _ => return Err(unknown_query(name)),
    };
    answer(event.time_of(status)?).deliver(room, value, size_ret)
}

pub fn clSetEventCallback(
    handle: Handle<Event>,
    status: cl_int,
    callback: Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    data: UserData,
) -> Result {
    let (event, callback) = (handle.get()?, required_callback(callback)?);
    // The handle must be valid in the callback, even if the host has released it by then.
    let kept = event.clone();
    // SAFETY: the host registered this callback for this event, with this data.
    let call = move |status| unsafe { callback(Handle::of(&kept).raw(), status, data.get()) };
    event.on_status(status, Box::new(call))
}
