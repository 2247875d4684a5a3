//! Programs.

use cleat_abi::binary::{Binary, BinaryKind};
use cleat_runtime::program::Build;

use super::prelude::*;
use crate::answer::check_room;

pub fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: cl_uint,
    strings: Out<*const c_char>,
    lengths: In<usize>,
) -> Result<Arc<Program>> {
    let context = context.get()?;
    let strings = strings.as_input().nested().filled_list(count, "strings")?;
    let mut lengths = lengths.items(count as usize).into_iter().flatten();
    let mut source = Vec::new();
    for (index, string) in strings.enumerate() {
        ensure!(!string.is_null(), CL_INVALID_VALUE, "strings[{index}] is NULL");
        let counted = string.cast::<c_void>();
        let part = match lengths.next() {
            None | Some(0) => string.c_str().unwrap_or_default().to_bytes(),
            Some(length) => counted.bytes(length, "a string")?,
        };
        let reserved = source.try_reserve(part.len()).is_ok();
        ensure!(reserved, CL_OUT_OF_HOST_MEMORY, "strings[{index}] has {} bytes", part.len());
        source.extend_from_slice(part);
    }
    Ok(Program::with_source(context, source))
}

fn devices_in(context: &Context, count: cl_uint, list: Handles) -> Result<Vec<Arc<LogicalDevice>>> {
    let devices = list.some_objects(count, "device_list")?;
    devices.iter().try_for_each(|device| context.check_device(device))?;
    Ok(devices)
}

pub fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: cl_uint,
    devices: Handles,
    lengths: In<usize>,
    binaries: Out<*const u8>,
    statuses: Out<cl_int>,
) -> Result<Arc<Program>> {
    let context = context.get()?;
    let devices = devices_in(&context, count, devices)?;
    let lengths = lengths.filled_list(count, "lengths")?;
    let binaries = binaries.as_input().nested().filled_list(count, "binaries")?;
    let parse = |((binary, length), device): ((In<u8>, usize), &Arc<LogicalDevice>)| {
        ensure!(length > 0, CL_INVALID_VALUE, "an entry of lengths is 0");
        Program::parse_binary(
            device,
            binary.cast::<c_void>().bytes(length, "an entry of binaries")?,
        )
    };
    let parsed: Vec<_> = binaries.zip(lengths).zip(&devices).map(parse).collect();
    statuses.set_all(parsed.iter().map(|one| one.as_ref().map_or_else(|e| e.code, |_| CL_SUCCESS)));
    Ok(Program::with_binaries(context, &devices, parsed.into_iter().collect::<Result<_>>()?))
}

pub fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: Handles,
    names: In<c_char>,
) -> Result<Arc<Program>> {
    devices_in(&*context.get()?, count, devices)?;
    let names = names.required_text("kernel_names")?;
    Err(error!(CL_INVALID_VALUE, "kernel_names is {names:?}, and no device has built-in kernels"))
}

pub fn clRetainProgram(program: Handle<Program>) -> Result {
    program.retain()
}

pub fn clReleaseProgram(program: Handle<Program>) -> Result {
    program.release()
}

/// Calls the host back if the build took place, whether or not it succeeded.
fn notify(
    program: Handle<Program>,
    outcome: &Result,
    callback: Option<HandleCallback>,
    data: UserData,
) {
    const FAILURES: [cl_int; 3] =
        [CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE];
    let refused = outcome.as_ref().is_err_and(|error| !FAILURES.contains(&error.code));
    if let Some(callback) = callback.filter(|_| !refused) {
        program.callback(callback, data)();
    }
}

pub fn clBuildProgram(
    handle: Handle<Program>,
    count: cl_uint,
    devices: Handles,
    options: In<c_char>,
    callback: Option<HandleCallback>,
    data: UserData,
) -> Result {
    let program = handle.get()?;
    let devices = devices.objects(count, "device_list")?;
    data.check_has_callback(&callback)?;
    let outcome = program.build(devices.as_deref(), &options.text().unwrap_or_default());
    notify(handle, &outcome, callback, data);
    outcome
}

pub fn clCompileProgram(
    handle: Handle<Program>,
    count: cl_uint,
    devices: Handles,
    options: In<c_char>,
    header_count: cl_uint,
    headers: Handles,
    header_names: Out<*const c_char>,
    callback: Option<HandleCallback>,
    data: UserData,
) -> Result {
    let program = handle.get()?;
    let devices = devices.objects(count, "device_list")?;
    data.check_has_callback(&callback)?;
    let names = header_names.as_input().nested().list(header_count, "header_include_names")?;
    let headers = headers.objects(header_count, "input_headers")?.unwrap_or_default();
    let named =
        |(name, header): (In<c_char>, _)| Ok((name.required_text("a header's name")?, header));
    let headers = names.into_iter().flatten().zip(headers).map(named).collect::<Result<_>>()?;
    let outcome = program.compile(devices.as_deref(), &options.text().unwrap_or_default(), headers);
    notify(handle, &outcome, callback, data);
    outcome
}

pub fn clLinkProgram(
    context: Handle<Context>,
    count: cl_uint,
    devices: Handles,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: Handles,
    callback: Option<HandleCallback>,
    data: UserData,
) -> Result<(Handle<Program>, Result)> {
    let context = context.get()?;
    let devices = devices.objects(count, "device_list")?;
    data.check_has_callback(&callback)?;
    let inputs = inputs.some_objects(input_count, "input_programs")?;
    let options = options.text().unwrap_or_default();
    let (program, outcome) = Program::link(&context, devices.as_deref(), &options, &inputs)?;
    let program = Handle::give(program);
    notify(program, &outcome, callback, data);
    Ok((program, outcome))
}

fn bytes_of(build: &Build) -> &[u8] {
    build.binary().map_or(&[], Binary::as_bytes)
}

/// `CL_PROGRAM_BINARIES` is the one query whose `value` is read: it says where the results go.
fn copy_binaries(
    program: &Program,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let builds = program.builds();
    let size = builds.len() * size_of::<*mut u8>();
    check_room(size, room, value)?;
    for (place, build) in value.as_input().cast().destinations(builds.len()).zip(&builds) {
        place.set_all(bytes_of(build).iter().copied());
    }
    size_ret.set(size);
    Ok(())
}

pub fn clGetProgramInfo(
    handle: Handle<Program>,
    name: cl_program_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let program = handle.get()?;
    let result = match name {
        CL_PROGRAM_REFERENCE_COUNT => answer(handle.reference_count()),
        CL_PROGRAM_CONTEXT => answer(Handle::of(&program.context)),
        CL_PROGRAM_NUM_DEVICES => answer(program.devices.len() as cl_uint),
        CL_PROGRAM_DEVICES => list(program.devices.iter().map(Handle::of)),
        CL_PROGRAM_SOURCE => text(program.source().unwrap_or_default()),
        CL_PROGRAM_IL => bytes(program.il().unwrap_or_default()),
        CL_PROGRAM_BINARY_SIZES => list(program.builds().iter().map(|build| bytes_of(build).len())),
        CL_PROGRAM_BINARIES => return copy_binaries(&program, room, value, size_ret),
        CL_PROGRAM_NUM_KERNELS => answer(program.kernel_names()?.len()),
        CL_PROGRAM_KERNEL_NAMES => text(program.kernel_names()?.join(";")),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            program.kernel_names().map(|_| answer(false))?
        }
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}

pub fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<LogicalDevice>,
    name: cl_program_build_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let build = program.get()?.build_for(&device.get()?)?;
    let result = match name {
        CL_PROGRAM_BUILD_STATUS => answer(build.status),
        CL_PROGRAM_BUILD_OPTIONS => text(&*build.options),
        CL_PROGRAM_BUILD_LOG => text(&*build.log),
        CL_PROGRAM_BINARY_TYPE => answer(match build.binary().map(Binary::kind) {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(BinaryKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(BinaryKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(BinaryKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            let kernel = build.binary().and_then(|binary| binary.kernels().first());
            answer(kernel.map_or(0, |kernel| kernel.variable_bytes as usize))
        }
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}
