//! The CPU device. It loads the code that the compiler makes, and runs it on every core.

mod float_mode;
mod kernel;
mod linux;
mod local_size;
mod memory;
mod pool;
mod properties;
mod settings;
mod tiling;
mod variables;
mod variants;
mod workspace;

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use cleat_runtime::device::{
    Allocation, Device, DeviceKernel, Executable, Fault, Properties, Sharing,
};

use crate::kernel::Kernel;
use crate::linux::Machine;
use crate::pool::Threads;
use crate::settings::Configuration;

/// The whole processor. This reads the environment, and starts no thread.
pub fn device() -> Arc<dyn Device> {
    let machine = Machine::detect();
    let configuration = Configuration::read(machine.model.clone(), |name| std::env::var_os(name));
    for mistake in &configuration.mistakes {
        // Whoever set the variable should hear of it, even from a program that ignores errors.
        _ = writeln!(io::stderr(), "cleat: {mistake}");
    }
    Arc::new(Cpu {
        properties: properties::describe(machine, &configuration),
        threads: Threads { pool: configuration.threads, limit: configuration.threads },
        configuration: Arc::new(configuration),
    })
}

struct Cpu {
    properties: Properties,
    threads: Threads,
    configuration: Arc<Configuration>,
}

impl Device for Cpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn sharing(&self) -> Sharing {
        Sharing::Everything
    }

    /// A machine has one such device, which its model stands for.
    fn uuid(&self) -> Option<[u8; 16]> {
        let Properties { vendor, name, .. } = &self.properties;
        blake3::hash(format!("{vendor} {name}").as_bytes()).as_bytes().first_chunk().copied()
    }

    /// A part shares the one pool, and uses no more of its threads than it has units.
    fn partition(&self, units: Range<u32>) -> Arc<dyn Device> {
        let compute_units = units.end - units.start;
        Arc::new(Self {
            properties: Properties { compute_units, ..self.properties.clone() },
            threads: Threads { limit: compute_units, ..self.threads },
            configuration: self.configuration.clone(),
        })
    }

    fn allocate(&self, size: usize) -> Result<Box<dyn Allocation>, Fault> {
        memory::allocate(size)
            .map_err(|error| Fault::OutOfMemory(format!("cannot allocate {size} bytes: {error}")))
    }

    fn kernel(&self, executable: &Arc<Executable>, index: usize) -> Arc<dyn DeviceKernel> {
        Arc::new(Kernel::new(self, executable.clone(), index))
    }

    unsafe fn copy(&self, from: *const u8, to: *mut u8, len: usize) {
        // SAFETY: The contract is the same.
        unsafe { memory::copy(self.threads, from, to, len) }
    }

    unsafe fn fill(&self, to: *mut u8, len: usize, pattern: &[u8]) {
        // SAFETY: The contract is the same.
        unsafe { memory::fill(self.threads, to, len, pattern) }
    }
}
