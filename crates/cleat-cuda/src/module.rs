//! Hands PTX to NVIDIA's driver, which compiles it for the GPU and keeps the result in its own cache.

use std::ffi::{CStr, CString};
use std::sync::{Arc, mpsc};

use cleat_abi::gpu::entry_name;
use cleat_runtime::device::Fault;
use cleat_runtime::system;

use crate::api::{self, Handle};
use crate::gpu::{Gpu, call};
use crate::linux;

const LOG_BYTES: usize = 8192;

pub struct Module {
    gpu: Arc<Gpu>,
    raw: Handle,
    pub function: Handle,
    /// The shared memory that a launch may ask for, beside what the code declares.
    pub shared_room: u64,
}

impl Module {
    pub fn load(gpu: &Arc<Gpu>, kernel: &str, ptx: Vec<u8>) -> Result<Self, Fault> {
        let failed = |error: &dyn std::fmt::Display| Fault::OutOfResources(error.to_string());
        let ptx = CString::new(ptx).map_err(|error| failed(&error))?;
        let name = CString::new(entry_name(kernel)).expect("the name is plain");
        // The driver's compiler needs more stack than a thread of the host's may have.
        let (gpu, (sender, receiver)) = (gpu.clone(), mpsc::channel());
        system::spawn("cleat-load", move || _ = sender.send(Self::compile(gpu, &name, &ptx)))
            .map_err(|error| failed(&error))?;
        receiver.recv().map_err(|error| failed(&error))?
    }

    fn compile(gpu: Arc<Gpu>, name: &CStr, ptx: &CStr) -> Result<Self, Fault> {
        linux::reset_float_mode();
        let (current, mut log) = (gpu.enter()?, vec![0u8; LOG_BYTES]);
        let mut options = [api::JIT_ERROR_LOG, api::JIT_ERROR_LOG_BYTES];
        let mut values = [log.as_mut_ptr().expose_provenance(), LOG_BYTES - 1];
        let (options, values, mut raw) = (options.as_mut_ptr(), values.as_mut_ptr(), Handle::NULL);
        // SAFETY: the text is a C string, and the two options name the log and its size.
        let loaded = unsafe {
            call!(current, cuModuleLoadDataEx(&mut raw, ptx.as_ptr(), 2, options, values))
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        loaded.map_err(|fault| match log.trim() {
            "" => fault,
            log => Fault::OutOfResources(format!("NVIDIA's driver refuses the PTX: {log}")),
        })?;

        let mut module = Self { gpu: gpu.clone(), raw, function: Handle::NULL, shared_room: 0 };
        let mut declared = 0;
        // SAFETY: the module is live, and the pointers are writable.
        unsafe {
            call!(current, cuModuleGetFunction(&mut module.function, raw, name.as_ptr()))?;
            let function = module.function;
            call!(
                current,
                cuFuncGetAttribute(&mut declared, api::FUNCTION_SHARED_BYTES, function)
            )?;
            module.shared_room = gpu.limits.shared_bytes - declared as u64;
            let attribute = api::FUNCTION_MAX_DYNAMIC_SHARED_BYTES;
            call!(current, cuFuncSetAttribute(function, attribute, module.shared_room as i32))?;
        }
        Ok(module)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if let Ok(current) = self.gpu.enter() {
            // SAFETY: each launch holds its kernel until it has ended.
            _ = unsafe { call!(current, cuModuleUnload(self.raw)) };
        }
    }
}
