//! Commands: checking them, putting them in a queue, and carrying them out.

mod issue;
mod job;
mod launch;
mod observe;
mod pointers;
mod transfer;
mod work;

use std::sync::Arc;

use opencl_sys::*;

pub(crate) use self::job::Job;
pub use self::launch::{NativeKernel, WorkRange};
pub use self::transfer::{Direction, HostTransfer};
use self::work::Work;
use crate::context::Place;
use crate::event::Event;
use crate::kernel::Kernel;
use crate::memory::{Area, Memory, Need, Use};
use crate::object::lock;
use crate::queue::{Fence, Queue};
use crate::schedule::{self, Entry};
use crate::{Result, ensure};

/// The command's event, if one was asked for.
pub type Enqueued = Result<Option<Arc<Event>>>;

/// The arguments that every `clEnqueue…` call has. Each method enqueues one kind of command.
pub struct Submission<'a> {
    queue: &'a Arc<Queue>,
    wait_list: &'a [Arc<Event>],
    wants_event: bool,
    blocking: bool,
    /// What is launched, for a profile.
    kernel: Option<&'a Kernel>,
}

impl<'a> Submission<'a> {
    pub fn new(
        queue: &'a Arc<Queue>,
        wait_list: &'a [Arc<Event>],
        wants_event: bool,
    ) -> Result<Self> {
        for event in wait_list {
            queue.context.check_same(event.context(), "an event in the wait list")?;
        }
        Ok(Self { queue, wait_list, wants_event, blocking: false, kernel: None })
    }

    pub fn blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }

    pub fn marker(self) -> Enqueued {
        let fence = Fence { follows_all: self.wait_list.is_empty(), precedes_all: false };
        self.submit_fenced(CL_COMMAND_MARKER, Work::NONE, fence)
    }

    pub fn barrier(self) -> Enqueued {
        let fence = Fence { follows_all: self.wait_list.is_empty(), precedes_all: true };
        self.submit_fenced(CL_COMMAND_BARRIER, Work::NONE, fence)
    }

    /// Notes that `work` uses an area in `place`, and returns where the area lies there.
    fn claim(
        &self,
        work: &mut Work,
        (memory, area): (&Arc<Memory>, Area),
        place: Place,
        usage: Use,
    ) -> Result<Area> {
        if usage != Use::Read {
            memory.mark_written(&area);
        }
        if !self.queue.context.has_sites() {
            return Ok(area);
        }
        let (start, len) = (area.start, area.span());
        work.needs.push(Need { memory: memory.clone(), start, len, place, usage });
        Ok(Area { start: memory.translate(start, place)?, ..area })
    }

    #[inline]
    fn submit(self, command_type: cl_command_type, work: Work) -> Enqueued {
        self.submit_fenced(command_type, work, Fence::NONE)
    }

    #[inline]
    fn submit_fenced(self, command_type: cl_command_type, work: Work, fence: Fence) -> Enqueued {
        let Self { queue, wait_list, wants_event, blocking, kernel } = self;
        let event = (wants_event || blocking).then(|| Event::for_command(queue, command_type));
        let in_order = !queue.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let fence = if in_order { Fence::FULL } else { fence };
        let describe =
            || observe::describe(command_type, &work.action, kernel, queue.device.properties());
        let label = cleat_profile::record::is_on().then(describe).flatten().map(Box::new);
        let job = Job::new(work, queue.clone(), label);
        let entry = Entry { job, event: event.clone(), wait_list, fence };
        schedule::submit(lock(&queue.order), entry, blocking)?;
        if let Some(status) = event.as_ref().filter(|_| blocking).map(|event| event.status()) {
            let earlier = queue.take_fault();
            ensure!(status == CL_COMPLETE, status, "the command, or an event in its list, failed");
            // Not that command's own code: PyOpenCL repeats a call that ran out of resources, and
            // would then take the stale bytes for a result.
            ensure!(
                earlier.is_ok(),
                CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                "an earlier command in command_queue failed while it ran"
            );
        }
        Ok(event.filter(|_| wants_event))
    }
}
