//! Contexts.

use std::ffi::CString;

use cleat_runtime::context::Listener;

use super::platform::PLATFORM;
use super::prelude::*;

type Notify = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);

fn checked_properties(properties: In<cl_context_properties>) -> Result<Vec<isize>> {
    let properties = properties.terminated(2);
    for &[name, value] in property_pairs(&properties, CL_INVALID_PROPERTY)? {
        match name {
            CL_CONTEXT_PLATFORM => drop(Handle::<Platform>::new(value as cl_platform_id).get()?),
            CL_CONTEXT_INTEROP_USER_SYNC => ensure!(
                matches!(value, 0 | 1),
                CL_INVALID_PROPERTY,
                "CL_CONTEXT_INTEROP_USER_SYNC is {value}, which is not a cl_bool"
            ),
            _ => {
                return Err(error!(
                    CL_INVALID_PROPERTY,
                    "properties has the unknown name {name:#x}"
                ));
            }
        }
    }
    Ok(properties)
}

fn create(
    properties: In<cl_context_properties>,
    notify: Option<Notify>,
    data: UserData,
    devices: impl FnOnce() -> Result<Vec<Arc<LogicalDevice>>>,
) -> Result<Arc<Context>> {
    data.check_has_callback(&notify)?;
    let listener = notify.map(|notify| -> Listener {
        Arc::new(move |message| {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            // SAFETY: the host registered this callback with this data.
            unsafe { notify(message.as_ptr(), std::ptr::null(), 0, data.get()) };
        })
    });
    let context = checked_properties(properties)
        .and_then(|properties| Context::new(&PLATFORM, devices()?, properties, listener.clone()));
    // The callback hears of errors during the creation too.
    context.inspect_err(|error| listener.iter().for_each(|tell| tell(&error.to_string())))
}

pub fn clCreateContext(
    properties: In<cl_context_properties>,
    count: cl_uint,
    devices: Handles,
    notify: Option<Notify>,
    data: UserData,
) -> Result<Arc<Context>> {
    create(properties, notify, data, || devices.some_objects(count, "devices"))
}

pub fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    device_type: cl_device_type,
    notify: Option<Notify>,
    data: UserData,
) -> Result<Arc<Context>> {
    create(properties, notify, data, || PLATFORM.devices(device_type))
}

pub fn clRetainContext(context: Handle<Context>) -> Result {
    context.retain()
}

pub fn clReleaseContext(context: Handle<Context>) -> Result {
    context.release()
}

pub fn clGetContextInfo(
    handle: Handle<Context>,
    name: cl_context_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let context = handle.get()?;
    let result = match name {
        CL_CONTEXT_REFERENCE_COUNT => answer(handle.reference_count()),
        CL_CONTEXT_NUM_DEVICES => answer(context.devices().len() as cl_uint),
        CL_CONTEXT_DEVICES => list(context.devices().iter().map(Handle::of)),
        CL_CONTEXT_PROPERTIES => answer(&context.properties[..]),
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}

pub fn clSetContextDestructorCallback(
    context: Handle<Context>,
    callback: Option<HandleCallback>,
    data: UserData,
) -> Result {
    context.get()?.destructors.push(context.callback(required_callback(callback)?, data));
    Ok(())
}
