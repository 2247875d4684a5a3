//! Programs in SPIR-V.

use cleat_runtime::device::Properties;
use cleat_spirv::support;

use super::prelude::*;
use crate::answer::{Answer, Versioned, version};

const NAME: &str = "SPIR-V";

pub fn clCreateProgramWithIL(
    context: Handle<Context>,
    il: In<c_void>,
    length: usize,
) -> Result<Arc<Program>> {
    let context = context.get()?;
    ensure!(length > 0, CL_INVALID_VALUE, "length is 0");
    Program::with_il(context, il.bytes(length, "il")?)
}

pub fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: In<c_void>,
) -> Result {
    let program = program.get()?;
    let own = program.constant_size(id)?;
    ensure!(size == own, CL_INVALID_VALUE, "spec_size is {size}, and the constant has {own} bytes");
    program.specialize(id, value.bytes(size, "spec_value")?)
}

pub fn device_info(device: &Properties, name: cl_device_info) -> Option<Answer> {
    let has = |feature: &str| device.family.language().has(feature);
    let addresses = |names: &[&'static std::ffi::CStr]| {
        list(names.iter().map(|name| name.as_ptr().expose_provenance()))
    };
    Some(match name {
        CL_DEVICE_IL_VERSION => {
            text(support::VERSIONS.map(|minor| format!("{NAME}_1.{minor}")).join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => {
            answer(support::VERSIONS.map(|minor| Versioned(NAME, version(1, minor))))
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => addresses(&support::INSTRUCTION_SETS),
        CL_DEVICE_SPIRV_EXTENSIONS => addresses(&support::extensions(has)),
        CL_DEVICE_SPIRV_CAPABILITIES => list(support::capabilities(has)),
        _ => return None,
    })
}
