//! Samplers.

use cleat_runtime::sampler::SamplerMode;

use super::prelude::*;

pub fn clCreateSampler(
    context: Handle<Context>,
    normalized_coords: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
) -> Result<Arc<Sampler>> {
    Sampler::new(context.get()?, SamplerMode { normalized_coords, addressing, filter }, Vec::new())
}

pub fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    properties: In<cl_sampler_properties>,
) -> Result<Arc<Sampler>> {
    let context = context.get()?;
    let properties = properties.terminated(2);
    let mut mode = SamplerMode::default();
    for &[name, value] in property_pairs(&properties, CL_INVALID_VALUE)? {
        let invalid =
            || error!(CL_INVALID_VALUE, "properties has {name:#x} with the value {value:#x}");
        let field = match name.try_into() {
            Ok(CL_SAMPLER_NORMALIZED_COORDS) => &mut mode.normalized_coords,
            Ok(CL_SAMPLER_ADDRESSING_MODE) => &mut mode.addressing,
            Ok(CL_SAMPLER_FILTER_MODE) => &mut mode.filter,
            _ => return Err(invalid()),
        };
        *field = value.try_into().map_err(|_| invalid())?;
    }
    Sampler::new(context, mode, properties)
}

pub fn clRetainSampler(sampler: Handle<Sampler>) -> Result {
    sampler.retain()
}

pub fn clReleaseSampler(sampler: Handle<Sampler>) -> Result {
    sampler.release()
}

pub fn clGetSamplerInfo(
    handle: Handle<Sampler>,
    name: cl_sampler_info,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    let sampler = handle.get()?;
    let result = match name {
        CL_SAMPLER_REFERENCE_COUNT => answer(handle.reference_count()),
        CL_SAMPLER_CONTEXT => answer(Handle::of(&sampler.context)),
        CL_SAMPLER_NORMALIZED_COORDS => answer(sampler.mode.normalized_coords),
        CL_SAMPLER_ADDRESSING_MODE => answer(sampler.mode.addressing),
        CL_SAMPLER_FILTER_MODE => answer(sampler.mode.filter),
        CL_SAMPLER_PROPERTIES => answer(&sampler.properties[..]),
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}
