//! Command queues, which turn the order of calls into dependencies between commands.

use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use smallvec::SmallVec;

use crate::context::{Context, Place};
use crate::discrete::Stream;
use crate::object::{Identity, lock};
use crate::platform::LogicalDevice;
use crate::schedule::{self, Graph, Ticket};
use crate::{Error, Result, ensure};

pub const SUPPORTED_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub struct Queue {
    pub identity: Identity,
    pub context: Arc<Context>,
    pub device: Arc<LogicalDevice>,
    pub(crate) place: Place,
    /// For a discrete device.
    pub(crate) stream: Option<Arc<dyn Stream>>,
    /// The list that the queue was created with, for queries.
    pub property_list: Vec<cl_queue_properties>,
    properties: AtomicU64,
    /// Locked before the scheduler, never after.
    pub(crate) order: Mutex<Order>,
    /// The error of a command that failed on the device, until a blocking call has returned it.
    fault: AtomicI32,
}

/// The commands that a new one may have to follow.
#[derive(Default)]
pub(crate) struct Order {
    /// Every later command follows this one. In an in-order queue it is the last command.
    barrier: Option<Ticket>,
    /// The commands that `barrier` does not follow.
    loose: Vec<Ticket>,
}

/// How a command is ordered against the rest of its queue.
#[derive(Clone, Copy)]
pub(crate) struct Fence {
    pub follows_all: bool,
    pub precedes_all: bool,
}

impl Fence {
    pub const NONE: Self = Self { follows_all: false, precedes_all: false };
    pub const FULL: Self = Self { follows_all: true, precedes_all: true };
}

impl Order {
    /// Records the command that `add` creates from its predecessors.
    #[inline]
    pub fn append(
        &mut self,
        graph: &mut Graph,
        fence: Fence,
        add: impl FnOnce(&mut Graph, Option<Ticket>, &[Ticket]) -> Ticket,
    ) -> Ticket {
        let ticket = add(graph, self.barrier, if fence.follows_all { &self.loose } else { &[] });
        if fence.follows_all {
            self.loose.clear();
        }
        if fence.precedes_all {
            self.barrier = Some(ticket);
            return ticket;
        }
        if self.loose.len() == self.loose.capacity() {
            self.loose.retain(|&ticket| graph.is_pending(ticket));
            // Leaves room, so that pruning costs a constant amount per command.
            self.loose.reserve(self.loose.len());
        }
        self.loose.push(ticket);
        ticket
    }
}

impl Queue {
    pub fn new(
        context: Arc<Context>,
        device: Arc<LogicalDevice>,
        properties: cl_command_queue_properties,
        property_list: Vec<cl_queue_properties>,
    ) -> Result<Arc<Self>> {
        context.check_device(&device)?;
        check_properties(properties)?;
        let (identity, order, fault) = Default::default();
        let (properties, place) = (properties.into(), context.place_of(&device));
        let stream = device.backend.discrete().map(|discrete| discrete.stream());
        let queue = Arc::new(Self {
            identity,
            context,
            device,
            place,
            stream,
            property_list,
            properties,
            order,
            fault,
        });
        queue.context.shared.add_queue(&queue);
        Ok(queue)
    }

    pub fn properties(&self) -> cl_command_queue_properties {
        self.properties.load(Ordering::Relaxed)
    }

    pub(crate) fn has(&self, property: cl_command_queue_properties) -> bool {
        self.properties() & property != 0
    }

    /// Returns the properties as they were. A change of order waits for the earlier commands.
    pub fn set_properties(&self, which: cl_command_queue_properties, enable: bool) -> Result<u64> {
        check_properties(which)?;
        if which & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            self.finish()?;
        }
        Ok(if enable {
            self.properties.fetch_or(which, Ordering::Relaxed)
        } else {
            self.properties.fetch_and(!which, Ordering::Relaxed)
        })
    }

    pub fn flush(&self) {
        schedule::flush();
    }

    pub fn finish(&self) -> Result {
        self.wait();
        self.take_fault()
    }

    pub(crate) fn wait(&self) {
        let tickets: SmallVec<[Ticket; 4]> = {
            let order = lock(&self.order);
            order.barrier.iter().chain(&order.loose).copied().collect()
        };
        schedule::wait(tickets);
    }

    pub(crate) fn record_fault(&self, error: &Error) {
        self.fault.store(error.code, Ordering::Relaxed);
        error.report("running a command", Some(&self.context));
    }

    pub(crate) fn take_fault(&self) -> Result {
        let code = self.fault.swap(CL_SUCCESS, Ordering::Relaxed);
        ensure!(code == CL_SUCCESS, code, "a command in command_queue failed while it ran");
        Ok(())
    }
}

fn check_properties(properties: cl_command_queue_properties) -> Result {
    const ON_DEVICE: u64 = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let extra = properties & !SUPPORTED_PROPERTIES;
    if extra == 0 {
        return Ok(());
    }
    let valid = extra & !(CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT) == 0
        && properties & ON_DEVICE == ON_DEVICE;
    ensure!(valid, CL_INVALID_VALUE, "properties {properties:#x} is not a valid combination");
    Err(crate::error!(
        CL_INVALID_QUEUE_PROPERTIES,
        "properties {properties:#x} asks for an on-device queue, which the device lacks"
    ))
}
