//! Kernel objects.

use cleat_abi::kernel::{Access, ArgInfo, ArgKind};
use cleat_runtime::kernel::ArgValue;

use super::prelude::*;

pub fn clCreateKernel(program: Handle<Program>, name: In<c_char>) -> Result<Arc<Kernel>> {
    program.get()?.kernel(&name.required_text("kernel_name")?)
}

pub fn clCreateKernelsInProgram(
    program: Handle<Program>,
    room: cl_uint,
    kernels: Out<cl_kernel>,
    count: Out<cl_uint>,
) -> Result {
    let program = program.get()?;
    let names = program.kernel_names()?;
    if !kernels.is_null() {
        let fits = names.len() <= room as usize;
        ensure!(
            fits,
            CL_INVALID_VALUE,
            "num_kernels is {room}, and the program has {}",
            names.len()
        );
        let made = names.iter().map(|name| program.kernel(name)).collect::<Result<Vec<_>>>()?;
        kernels.set_all(made.into_iter().map(|kernel| Handle::give(kernel).raw()));
    }
    count.set(names.len() as cl_uint);
    Ok(())
}

pub fn clCloneKernel(kernel: Handle<Kernel>) -> Result<Arc<Kernel>> {
    Ok(kernel.get()?.duplicate())
}

pub fn clRetainKernel(kernel: Handle<Kernel>) -> Result {
    kernel.retain()
}

pub fn clReleaseKernel(kernel: Handle<Kernel>) -> Result {
    kernel.release()
}

pub fn clSetKernelArg(
    kernel: Handle<Kernel>,
    index: cl_uint,
    size: usize,
    value: In<c_void>,
) -> Result {
    let kernel = kernel.get()?;
    let arg = kernel.arg(index)?;
    let is_buffer = matches!(arg.kind, ArgKind::Global | ArgKind::Constant);
    if !(is_buffer && value.is_null() && size == 0) {
        kernel.check_arg_size(index, size)?;
    }
    let in_arg = |error: cleat_runtime::Error| {
        error!(error.code, "for {}, {}", kernel.describe_arg(index), error.reason)
    };
    let refuse = |why| Err(in_arg(error!(CL_INVALID_ARG_VALUE, "arg_value {why}")));
    let handle = || value.cast().read().unwrap_or_default();
    let value = match arg.kind {
        ArgKind::Local if value.is_null() => ArgValue::Local(size),
        ArgKind::Local => return refuse("must be NULL"),
        ArgKind::Value if arg.size == 0 => ArgValue::Bytes(&[]),
        ArgKind::Value if value.is_null() => return refuse("is NULL"),
        ArgKind::Value => ArgValue::Bytes(value.bytes(size, "arg_value")?),
        ArgKind::Sampler => ArgValue::Sampler(Handle::new(handle()).get().map_err(in_arg)?),
        ArgKind::Global | ArgKind::Constant | ArgKind::Image(..) => {
            ArgValue::Memory(Handle::new(handle()).optional().map_err(in_arg)?)
        }
    };
    kernel.set_arg(index, value)
}

pub fn clGetKernelInfo(
    handle: Handle<Kernel>,
    name: cl_kernel_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let kernel = handle.get()?;
    let result = match name {
        CL_KERNEL_FUNCTION_NAME => text(&kernel.info().name),
        CL_KERNEL_NUM_ARGS => answer(kernel.info().args.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => answer(handle.reference_count()),
        CL_KERNEL_CONTEXT => answer(Handle::of(&kernel.program.context)),
        CL_KERNEL_PROGRAM => answer(Handle::of(&kernel.program)),
        CL_KERNEL_ATTRIBUTES => text(&kernel.info().attributes),
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}

pub fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<LogicalDevice>,
    name: cl_kernel_work_group_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let instance = kernel.on_queried(device.optional()?.as_ref())?;
    let (code, info) = (&instance.code, instance.info());
    let result = match name {
        CL_KERNEL_WORK_GROUP_SIZE => answer(code.max_group_size()),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer(code.preferred_group_multiple()),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            answer(info.required_local_size.unwrap_or_default().map(|size| size as usize))
        }
        CL_KERNEL_LOCAL_MEM_SIZE => answer(kernel.local_memory(instance)),
        CL_KERNEL_PRIVATE_MEM_SIZE => answer(info.private_bytes),
        // What registers cannot hold lies on the stack, and is not counted.
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => answer(0u64),
        CL_KERNEL_GLOBAL_WORK_SIZE => {
            return Err(error!(CL_INVALID_VALUE, "only built-in kernels have a global work size"));
        }
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}

/// The C headers make this a 64-bit field, though `opencl-sys` gives it 32 bits.
fn type_qualifier(arg: &ArgInfo) -> cl_bitfield {
    let qualifiers = [
        (arg.is_const || arg.kind == ArgKind::Constant, CL_KERNEL_ARG_TYPE_CONST),
        (arg.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
        (arg.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
    ];
    qualifiers.iter().filter(|(present, _)| *present).fold(0, |all, (_, bit)| all | u64::from(*bit))
}

pub fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let arg = kernel.queried_arg(index)?;
    let result = match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => answer(match arg.kind {
            ArgKind::Global | ArgKind::Image(..) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ArgKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ArgKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ArgKind::Value | ArgKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => answer(match arg.kind {
            ArgKind::Image(_, Access::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ArgKind::Image(_, Access::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ArgKind::Image(_, Access::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_NAME => text(&arg.type_name),
        CL_KERNEL_ARG_TYPE_QUALIFIER => answer(type_qualifier(arg)),
        CL_KERNEL_ARG_NAME => text(&arg.name),
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}
