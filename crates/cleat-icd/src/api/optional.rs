//! The calls of optional features that Cleat lacks. Each answers as the specification prescribes.

use super::prelude::*;
use crate::handle::Object;

/// Checks the object that the call is about, then refuses.
fn lacking<T: Object, Made>(subject: Handle<T>, feature: &str) -> Result<Made> {
    subject.get()?;
    Err(error!(CL_INVALID_OPERATION, "the device does not support {feature}"))
}

const SVM: &str = "shared virtual memory";

pub extern "C" fn clSVMAlloc(
    _: cl_context,
    _: cl_svm_mem_flags,
    _: usize,
    _: cl_uint,
) -> *mut c_void {
    std::ptr::null_mut()
}

pub extern "C" fn clSVMFree(_: cl_context, _: *mut c_void) {}

pub fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    _: cl_uint,
    _: Out<*mut c_void>,
    _: Option<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void)>,
    _: UserData,
    _: cl_uint,
    _: Handles,
    _: Out<cl_event>,
) -> Result {
    lacking(queue, SVM)
}

pub fn clEnqueueSVMMemcpy(
    queue: Handle<Queue>,
    _: cl_bool,
    _: Out<c_void>,
    _: In<c_void>,
    _: usize,
    _: cl_uint,
    _: Handles,
    _: Out<cl_event>,
) -> Result {
    lacking(queue, SVM)
}

pub fn clEnqueueSVMMemFill(
    queue: Handle<Queue>,
    _: Out<c_void>,
    _: In<c_void>,
    _: usize,
    _: usize,
    _: cl_uint,
    _: Handles,
    _: Out<cl_event>,
) -> Result {
    lacking(queue, SVM)
}

pub fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    _: cl_bool,
    _: cl_map_flags,
    _: Out<c_void>,
    _: usize,
    _: cl_uint,
    _: Handles,
    _: Out<cl_event>,
) -> Result {
    lacking(queue, SVM)
}

pub fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    _: Out<c_void>,
    _: cl_uint,
    _: Handles,
    _: Out<cl_event>,
) -> Result {
    lacking(queue, SVM)
}

pub fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    _: cl_uint,
    _: Out<*const c_void>,
    _: In<usize>,
    _: cl_mem_migration_flags,
    _: cl_uint,
    _: Handles,
    _: Out<cl_event>,
) -> Result {
    lacking(queue, SVM)
}

pub fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>, _: cl_uint, _: In<c_void>) -> Result {
    lacking(kernel, SVM)
}

pub fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    _: usize,
    _: In<c_void>,
) -> Result {
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            lacking(kernel, SVM)
        }
        _ => kernel.get().and(Err(error!(CL_INVALID_VALUE, "param_name {name:#x} is unknown"))),
    }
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
