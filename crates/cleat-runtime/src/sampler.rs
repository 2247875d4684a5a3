//! Samplers.

use std::sync::Arc;

use cleat_abi::image::sampler as bits;
use opencl_sys::*;

use crate::context::Context;
use crate::object::Identity;
use crate::{Result, error};

pub struct Sampler {
    pub identity: Identity,
    pub context: Arc<Context>,
    pub mode: SamplerMode,
    /// The list that the sampler was created with, for queries.
    pub properties: Vec<cl_sampler_properties>,
    /// What a kernel receives.
    pub(crate) bits: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct SamplerMode {
    pub normalized_coords: cl_bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
}

impl Default for SamplerMode {
    fn default() -> Self {
        Self { normalized_coords: CL_TRUE, addressing: CL_ADDRESS_CLAMP, filter: CL_FILTER_NEAREST }
    }
}

impl Sampler {
    pub fn new(
        context: Arc<Context>,
        mode: SamplerMode,
        properties: Vec<cl_sampler_properties>,
    ) -> Result<Arc<Self>> {
        let invalid = |name, value| Err(error!(CL_INVALID_VALUE, "{name} {value:#x} is not valid"));
        let normalized = match mode.normalized_coords {
            CL_FALSE => 0,
            CL_TRUE => bits::NORMALIZED_COORDS,
            other => return invalid("normalized_coords", other),
        };
        let addressing = match mode.addressing {
            CL_ADDRESS_NONE => bits::ADDRESS_NONE,
            CL_ADDRESS_CLAMP_TO_EDGE => bits::ADDRESS_CLAMP_TO_EDGE,
            CL_ADDRESS_CLAMP => bits::ADDRESS_CLAMP,
            CL_ADDRESS_REPEAT => bits::ADDRESS_REPEAT,
            CL_ADDRESS_MIRRORED_REPEAT => bits::ADDRESS_MIRRORED_REPEAT,
            other => return invalid("addressing_mode", other),
        };
        let filter = match mode.filter {
            CL_FILTER_NEAREST => bits::FILTER_NEAREST,
            CL_FILTER_LINEAR => bits::FILTER_LINEAR,
            other => return invalid("filter_mode", other),
        };
        let bits = normalized | addressing | filter;
        Ok(Arc::new(Self { identity: Identity::default(), context, mode, properties, bits }))
    }
}
