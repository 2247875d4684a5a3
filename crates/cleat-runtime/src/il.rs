//! A program's SPIR-V, with the specialization constants that the host has set.

use std::sync::Mutex;

use cleat_spirv::Module;
use opencl_sys::*;

use crate::object::lock;
use crate::{Result, error};

pub struct Il {
    /// As the host gave them.
    pub bytes: Vec<u8>,
    specialized: Mutex<Module>,
}

impl Il {
    /// Checks only that the module is whole. The build finds what is wrong inside it.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let module = Module::parse(bytes)
            .map_err(|reason| error!(CL_INVALID_VALUE, "il is not a SPIR-V module: {reason}"))?;
        Ok(Self { bytes: bytes.to_vec(), specialized: Mutex::new(module) })
    }

    pub fn constant_size(&self, id: u32) -> Result<usize> {
        let size = lock(&self.specialized).constant_size(id);
        size.ok_or_else(|| {
            error!(CL_INVALID_SPEC_ID, "the module has no constant with SpecId {id}")
        })
    }

    pub fn specialize(&self, id: u32, value: &[u8]) {
        lock(&self.specialized).specialize(id, value);
    }

    /// What the compiler is given, which it tells from source by the magic number.
    pub fn specialized(&self) -> Vec<u8> {
        lock(&self.specialized).to_bytes()
    }
}
