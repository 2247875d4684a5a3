//! Shared virtual memory, device addresses of buffers, and kernels' pointers of every kind.

use cleat_runtime::device::Sharing;
use cleat_runtime::kernel::{Indirection, PointerKind};

use super::enqueue::{Events, enqueue};
use super::prelude::*;
use crate::entry::{creator, status};

const SVM: &str = "shared virtual memory";
pub const DEVICE_ADDRESSES: &str = "cl_ext_buffer_device_address";

type FreeCallback = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);

/// The two calls that have no error code. The reason for an error is reported all the same.
pub mod without_status {
    use super::*;

    pub extern "C" fn clSVMAlloc(
        context: cl_context,
        flags: cl_svm_mem_flags,
        size: usize,
        alignment: cl_uint,
    ) -> *mut c_void {
        let entry = const { creator(super::clSVMAlloc).unwrap() };
        // SAFETY: the handle is looked up, not followed, and `errcode_ret` may be null.
        unsafe { entry(context, flags, size, alignment, std::ptr::null_mut()) }
    }

    pub extern "C" fn clSVMFree(context: cl_context, pointer: *mut c_void) {
        let entry = const { status(super::clSVMFree).unwrap() };
        // SAFETY: both arguments are looked up, not followed.
        unsafe { entry(context, pointer.addr()) };
    }
}

fn clSVMAlloc(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let address = context.get()?.allocate_svm(flags, size, alignment as usize)?;
    Ok(std::ptr::with_exposed_provenance_mut(address))
}

fn clSVMFree(context: Handle<Context>, address: usize) -> Result {
    context.get()?.free_svm(address)
}

pub fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    pointer_count: cl_uint,
    pointers: Out<*mut c_void>,
    callback: Option<FreeCallback>,
    data: UserData,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let submission = submission.needing(Sharing::Mapped, SVM)?;
        let pointers = pointers.as_input().cast::<usize>().list(pointer_count, "svm_pointers")?;
        let mut pointers: Vec<_> = pointers.into_iter().flatten().collect();
        let (context, queue) = (queue.get()?.context.clone(), queue.raw().expose_provenance());
        submission.call_host(CL_COMMAND_SVM_FREE, move || match callback {
            Some(callback) => {
                let queue = std::ptr::with_exposed_provenance_mut(queue);
                // SAFETY: the host asked for this call, with the list that it gave.
                unsafe { callback(queue, pointer_count, pointers.as_mut_ptr().cast(), data.get()) };
            }
            None => {
                for error in pointers.iter().filter_map(|&start| context.free_svm(start).err()) {
                    error.report("clEnqueueSVMFree", Some(&context));
                }
            }
        })
    })
}

pub fn clEnqueueSVMMemcpy(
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
        let submission = submission.needing(Sharing::Mapped, SVM)?.blocking(blocking != CL_FALSE);
        let (from, to) = (from.address("src_ptr")?, to.address("dst_ptr")?);
        submission.copy_pointers(CL_COMMAND_SVM_MEMCPY, from, to, size)
    })
}

pub fn clEnqueueSVMMemFill(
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
        let submission = submission.needing(Sharing::Mapped, SVM)?;
        let (to, pattern) = (to.address("svm_ptr")?, pattern.bytes(pattern_size, "pattern")?);
        submission.fill_pointer(CL_COMMAND_SVM_MEMFILL, to, pattern, size)
    })
}

pub fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    start: Out<c_void>,
    size: usize,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let submission = submission.needing(Sharing::Mapped, SVM)?.blocking(blocking != CL_FALSE);
        submission.map_pointer(start.address("svm_ptr")?, size, flags)
    })
}

pub fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    start: Out<c_void>,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        submission.needing(Sharing::Mapped, SVM)?.unmap_pointer(start.address("svm_ptr")?)
    })
}

pub fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    pointer_count: cl_uint,
    pointers: Out<*const c_void>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    wait_list: Handles,
    event: Out<cl_event>,
) -> Result {
    enqueue(queue, Events(count, wait_list, event), |submission| {
        let submission = submission.needing(Sharing::Mapped, SVM)?;
        let pointers =
            pointers.as_input().cast::<In<u8>>().filled_list(pointer_count, "svm_pointers")?;
        let starts = pointers.map(|pointer| pointer.address("an entry of svm_pointers"));
        let starts = starts.collect::<Result<Vec<_>>>()?;
        let sizes = sizes.items(starts.len()).into_iter().flatten().chain(std::iter::repeat(0));
        submission.migrate_pointers(
            CL_COMMAND_SVM_MIGRATE_MEM,
            starts.into_iter().zip(sizes),
            flags,
        )
    })
}

pub fn clSetKernelArgSVMPointer(
    kernel: Handle<Kernel>,
    index: cl_uint,
    value: In<c_void>,
) -> Result {
    let kernel = kernel.get()?;
    kernel.program.context.check_sharing(Sharing::Mapped, SVM)?;
    kernel.set_pointer(index, PointerKind::Svm, value.addr())
}

pub fn clSetKernelArgDevicePointerEXT(
    kernel: Handle<Kernel>,
    index: cl_uint,
    value: u64,
) -> Result {
    let kernel = kernel.get()?;
    kernel.program.context.check_sharing(Sharing::Addresses, DEVICE_ADDRESSES)?;
    kernel.set_pointer(index, PointerKind::Buffers, value as usize)
}

pub fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<c_void>,
) -> Result {
    let kernel = kernel.get()?;
    let context = &kernel.program.context;
    let set_list = |list, needed, what| {
        context.check_sharing(needed, what)?;
        let bytes = if size == 0 { &[] } else { value.bytes(size, "param_value")? };
        let (pointers, rest) = bytes.as_chunks();
        ensure!(rest.is_empty(), CL_INVALID_VALUE, "param_value_size {size} is not whole pointers");
        kernel.set_pointer_list(list, pointers.iter().copied().map(usize::from_ne_bytes).collect());
        Ok(())
    };
    let set_flag = |indirection, needed, what| {
        let wanted = size_of::<cl_bool>();
        ensure!(size == wanted, CL_INVALID_VALUE, "param_value_size is {size}, not {wanted}");
        let is_on = value.cast::<cl_bool>().required("param_value")? != CL_FALSE;
        if is_on {
            context.check_sharing(needed, what)?;
        }
        kernel.set_indirection(indirection, is_on);
        Ok(())
    };
    let usm = super::usm::NAME;
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => set_list(PointerKind::Svm, Sharing::Mapped, SVM),
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            set_list(PointerKind::Unified, Sharing::Addresses, usm)
        }
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            set_list(PointerKind::Buffers, Sharing::Addresses, DEVICE_ADDRESSES)
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            set_flag(Indirection::System, Sharing::Everything, "fine-grained system memory")
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => {
            set_flag(Indirection::Host, Sharing::Addresses, usm)
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => {
            set_flag(Indirection::Device, Sharing::Addresses, usm)
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
            set_flag(Indirection::Shared, Sharing::Addresses, usm)
        }
        _ => Err(error!(CL_INVALID_VALUE, "param_name {name:#x} is unknown")),
    }
}

/// `CL_DEVICE_SVM_CAPABILITIES`.
pub fn capabilities(sharing: Sharing) -> cl_device_svm_capabilities {
    const FINE: u64 =
        CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM | CL_DEVICE_SVM_ATOMICS;
    match sharing {
        Sharing::Nothing | Sharing::Addresses => 0,
        Sharing::Mapped => CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
        Sharing::Everything => CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | FINE,
    }
}
