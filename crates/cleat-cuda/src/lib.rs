//! A device for each of NVIDIA's GPUs. It needs their driver at run time, and no CUDA toolkit.

mod api;
mod code;
mod detect;
mod gpu;
mod grids;
mod host;
mod kernel;
mod linux;
mod memory;
mod module;
mod print;
mod shared;
mod stream;
mod transfer;
mod variables;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use cleat_runtime::device::{
    Allocation, Device, DeviceKernel, Executable, Fault, LaunchShape, Properties, Sharing,
};
use cleat_runtime::discrete::{self, Discrete, Mark, Precision, Rows, Transfer};
use cleat_runtime::system;

use crate::code::Source;
use crate::gpu::Gpu;
use crate::host::{Pin, Reachable, Reserved};
use crate::kernel::Kernel;
use crate::memory::Block;
use crate::stream::Stream;

/// None without a GPU or its driver. This creates no context. `host` is the CPU's device.
pub fn devices(host: &Arc<dyn Device>) -> Vec<Arc<dyn Device>> {
    let found = detect::all(host).unwrap_or_default().into_iter();
    found.map(|(gpu, properties)| Arc::new(Cuda { gpu: gpu.into(), properties }) as _).collect()
}

struct Cuda {
    gpu: Arc<Gpu>,
    properties: Properties,
}

impl Device for Cuda {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn discrete(&self) -> Option<&dyn Discrete> {
        Some(self)
    }

    fn sharing(&self) -> Sharing {
        self.gpu.sharing
    }

    fn uuid(&self) -> Option<[u8; 16]> {
        Some(self.gpu.uuid)
    }

    fn partition(&self, _: Range<u32>) -> Arc<dyn Device> {
        unreachable!("the runtime does not divide a discrete device")
    }

    fn allocate(&self, size: usize) -> Result<Box<dyn Allocation>, Fault> {
        if size < linux::HUGE_PAGE {
            return self.gpu.host.allocate(size);
        }
        Ok(Box::new(Reserved::new(size)?))
    }

    fn kernel(&self, executable: &Arc<Executable>, index: usize) -> Arc<dyn DeviceKernel> {
        let info = executable.binary.kernels()[index].clone().into();
        Arc::new(Kernel::new(Source {
            gpu: self.gpu.clone(),
            executable: executable.clone(),
            info,
        }))
    }

    unsafe fn copy(&self, from: *const u8, to: *mut u8, len: usize) {
        // SAFETY: the contract is the same.
        unsafe { self.gpu.host.copy(from, to, len) }
    }

    unsafe fn fill(&self, to: *mut u8, len: usize, pattern: &[u8]) {
        // SAFETY: the contract is the same.
        unsafe { self.gpu.host.fill(to, len, pattern) }
    }
}

impl Discrete for Cuda {
    /// Creating the context takes as long as building a first program, so the two overlap.
    fn warm_up(&self) {
        if !self.gpu.has_context() {
            let gpu = self.gpu.clone();
            _ = system::spawn("cleat-start", move || _ = gpu.enter());
        }
    }

    fn allocate(&self, size: usize) -> Result<Box<dyn Allocation>, Fault> {
        Ok(Box::new(Block::new(&self.gpu, size)?))
    }

    fn allocate_shared(&self, size: usize) -> Result<[Box<dyn Allocation>; 2], Fault> {
        let memory = shared::Twin::new(&self.gpu, size)?;
        Ok([Box::new(memory.clone()), Box::new(memory)])
    }

    fn allocate_reachable(&self, size: usize) -> Result<Box<dyn Allocation>, Fault> {
        Ok(Box::new(Reachable::new(&self.gpu, size)?))
    }

    unsafe fn pin(&self, start: *mut u8, len: usize) -> Option<Box<dyn Any + Send + Sync>> {
        // SAFETY: the contract is the same.
        Some(Box::new(unsafe { Pin::new(&self.gpu, start, len) }.ok()?))
    }

    fn stream(&self) -> Arc<dyn discrete::Stream> {
        Arc::new(Stream::new(self.gpu.clone()))
    }
}

fn own(kernel: &dyn DeviceKernel) -> &Kernel {
    (kernel as &dyn Any).downcast_ref().expect("a stream gets its own device's kernels")
}

impl discrete::Stream for Stream {
    fn has_room(&self) -> bool {
        self.has_room()
    }

    fn copies_promptly(&self, transfer: &Transfer) -> bool {
        self.is_direct(transfer)
    }

    unsafe fn copy(&self, transfer: &Transfer) -> Result<(), Fault> {
        // SAFETY: the contract is the same.
        unsafe { self.transfer(transfer) }
    }

    unsafe fn fill(&self, to: Rows, size: [usize; 2], pattern: &[u8]) -> Result<(), Fault> {
        // SAFETY: the contract is the same.
        unsafe { self.repeat(to, size, pattern) }
    }

    fn launches_promptly(&self, kernel: &dyn DeviceKernel, shape: &LaunchShape) -> bool {
        !own(kernel).prints(shape)
    }

    unsafe fn launch(
        &self,
        kernel: &dyn DeviceKernel,
        shape: &LaunchShape,
        args: &mut [u8],
    ) -> Result<(), Fault> {
        // SAFETY: the contract is the same.
        unsafe { own(kernel).launch(self, shape, args) }
    }

    fn mark(self: Arc<Self>, precision: Precision) -> Result<Arc<dyn Mark>, Fault> {
        Ok(Arc::new(self.point(precision)?))
    }
}
