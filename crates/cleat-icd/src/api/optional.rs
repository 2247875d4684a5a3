//! The calls of optional features that Cleat lacks. Each answers as the specification prescribes.

use super::prelude::*;
use crate::handle::Object;

/// Checks the object that the call is about, then refuses.
fn lacking<T: Object, Made>(subject: Handle<T>, feature: &str) -> Result<Made> {
    subject.get()?;
    Err(error!(CL_INVALID_OPERATION, "the device does not support {feature}"))
}

pub fn clCreatePipe(
    context: Handle<Context>,
    _: cl_mem_flags,
    _: cl_uint,
    _: cl_uint,
    _: In<cl_pipe_properties>,
) -> Result<Arc<Memory>> {
    lacking(context, "pipes")
}

pub fn clGetPipeInfo(
    _: Handle<Memory>,
    _: cl_pipe_info,
    _: usize,
    _: Out<c_void>,
    _: Out<usize>,
) -> Result {
    Err(error!(CL_INVALID_MEM_OBJECT, "pipe is not a pipe: the device does not support them"))
}

pub fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<LogicalDevice>,
    _: Handle<Queue>,
) -> Result {
    context.get()?.check_device(&device.get()?)?;
    lacking(context, "on-device queues")
}

pub fn clSetProgramReleaseCallback(
    program: Handle<Program>,
    _: Option<HandleCallback>,
    _: UserData,
) -> Result {
    lacking(program, "destructors of global variables")
}
