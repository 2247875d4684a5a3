//! What the runtime needs from a device that has memory of its own, and works through streams.
//!
//! The runtime decides what is copied where. It hands a queue's commands to the queue's stream ahead
//! of their turn, and learns of their end from marks. No method is given anything that waits for the
//! host, so a stream always drains.

use std::any::Any;
use std::sync::Arc;

use crate::device::{Allocation, DeviceKernel, Fault, LaunchShape};

pub trait Discrete: Send + Sync {
    /// Starts whatever slow preparation the device needs, without waiting for it.
    fn warm_up(&self);

    /// As [`crate::device::Device::allocate`], with undefined contents that the host cannot address.
    fn allocate(&self, size: usize) -> Result<Box<dyn Allocation>, Fault>;

    /// For a device with [`crate::device::Sharing::Mapped`]: memory of the host's and memory of its
    /// own, in that order, which have one address. [`Stream::copy`] keeps them equal.
    fn allocate_shared(&self, _size: usize) -> Result<[Box<dyn Allocation>; 2], Fault> {
        Err(Fault::OutOfResources("the device has no shared virtual memory".into()))
    }

    /// For such a device too: zeroed memory of the host's that kernels reach where it is.
    fn allocate_reachable(&self, _size: usize) -> Result<Box<dyn Allocation>, Fault> {
        Err(Fault::OutOfResources("the device cannot reach the host's memory".into()))
    }

    /// Lets the device copy from and to this memory directly, until the result is dropped.
    ///
    /// # Safety
    /// The pages around the range belong to it alone, and outlive the result.
    unsafe fn pin(&self, start: *mut u8, len: usize) -> Option<Box<dyn Any + Send + Sync>>;

    /// This is cheap, and cannot fail: the stream's first work reports what went wrong.
    fn stream(&self) -> Arc<dyn Stream>;
}

/// Does work in the order that it was given. Several threads may give it at once.
pub trait Stream: Send + Sync {
    /// Whether it can take more work before some of the earlier has ended.
    fn has_room(&self) -> bool;

    /// Whether [`Self::copy`] would return without waiting for the device.
    fn copies_promptly(&self, transfer: &Transfer) -> bool;

    /// # Safety
    /// Both ends are valid, and do not overlap, until a later mark is reached.
    unsafe fn copy(&self, transfer: &Transfer) -> Result<(), Fault>;

    /// Repeats `pattern` along each row, as [`crate::device::Device::fill`] does.
    ///
    /// # Safety
    /// The rows are device memory that is valid until a later mark is reached.
    unsafe fn fill(&self, to: Rows, size: [usize; 2], pattern: &[u8]) -> Result<(), Fault>;

    /// Whether [`Self::launch`] would return without waiting for the device.
    fn launches_promptly(&self, kernel: &dyn DeviceKernel, shape: &LaunchShape) -> bool;

    /// Starts what [`DeviceKernel::run`] does, with one of this device's kernels.
    ///
    /// # Safety
    /// The kernel, and every address in `args`, is valid until a later mark is reached.
    unsafe fn launch(
        &self,
        kernel: &dyn DeviceKernel,
        shape: &LaunchShape,
        args: &mut [u8],
    ) -> Result<(), Fault>;

    /// The point after all of the work so far.
    fn mark(self: Arc<Self>, precision: Precision) -> Result<Arc<dyn Mark>, Fault>;
}

impl dyn Stream {
    /// Waits for all of the work so far.
    pub fn drain(self: &Arc<Self>) -> Result<(), Fault> {
        self.clone().mark(Precision::Loose)?.wait(Urgency::Prompt)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Costs nothing, but waiting for it may wait for later work too.
    Loose,
    Exact,
    /// Exact, with a time, before a command.
    Start,
    /// The same after the command.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// A thread of the host's is waiting, so a short spin is worth its cost.
    Prompt,
    Background,
}

pub trait Mark: Send + Sync {
    /// Several threads may wait, any number of times.
    fn wait(&self, urgency: Urgency) -> Result<(), Fault>;

    /// When a mark with a time was reached, by [`crate::system::nanoseconds`].
    fn time(&self) -> Option<u64>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Upload,
    Download,
    Within,
}

#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub start: *mut u8,
    pub pitch: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub route: Route,
    pub from: Rows,
    pub to: Rows,
    /// The bytes in a row, and the rows. Neither is 0.
    pub size: [usize; 2],
}

impl Transfer {
    pub fn run(route: Route, from: *const u8, to: *mut u8, len: usize) -> Self {
        let [from, to] = [from.cast_mut(), to].map(|start| Rows { start, pitch: len });
        Self { route, from, to, size: [len, 1] }
    }
}
