//! Events: the visible state of a command, or a gate that the host opens.

use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use opencl_sys::*;

use crate::context::Context;
use crate::object::Identity;
use crate::queue::Queue;
use crate::schedule::{self, Ticket};
use crate::{Result, ensure, error, system};

/// Receives the status that it was registered for, or the event's error.
pub type StatusCallback = Box<dyn FnOnce(cl_int) + Send>;

pub struct Event {
    pub identity: Identity,
    pub command_type: cl_command_type,
    owner: Owner,
    /// Changes only under the scheduler's lock.
    status: AtomicI32,
    /// When each status from `CL_COMPLETE` to `CL_QUEUED` was reached, if the queue profiles.
    times: Option<[AtomicU64; 4]>,
    pub(crate) ticket: OnceLock<Ticket>,
}

enum Owner {
    Queue(Arc<Queue>),
    User(Arc<Context>),
}

impl Event {
    pub fn user(context: Arc<Context>) -> Arc<Self> {
        let event = Self::new(CL_COMMAND_USER, Owner::User(context), false, CL_SUBMITTED);
        schedule::add_gate(&event);
        event
    }

    pub(crate) fn for_command(queue: &Arc<Queue>, command_type: cl_command_type) -> Arc<Self> {
        let profiled = queue.has(CL_QUEUE_PROFILING_ENABLE);
        Self::new(command_type, Owner::Queue(queue.clone()), profiled, CL_QUEUED)
    }

    fn new(command_type: cl_command_type, owner: Owner, profiled: bool, status: i32) -> Arc<Self> {
        let (identity, ticket) = Default::default();
        let times = profiled.then(Default::default);
        let event = Self { identity, command_type, owner, status: status.into(), times, ticket };
        event.stamp(status);
        Arc::new(event)
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.owner {
            Owner::Queue(queue) => &queue.context,
            Owner::User(context) => context,
        }
    }

    /// `None` for a user event.
    pub fn queue(&self) -> Option<&Arc<Queue>> {
        match &self.owner {
            Owner::Queue(queue) => Some(queue),
            Owner::User(_) => None,
        }
    }

    pub(crate) fn status(&self) -> cl_int {
        self.status.load(Ordering::Acquire)
    }

    /// The status, for a host that may be about to ask again until it changes.
    pub fn poll(&self) -> cl_int {
        let status = self.status();
        if status > CL_COMPLETE {
            schedule::flush();
        }
        status
    }

    pub(crate) fn advance(&self, status: cl_int) {
        self.status.store(status, Ordering::Release);
    }

    /// Notes the time for `status`, before the event advances to it.
    pub(crate) fn stamp(&self, status: cl_int) {
        if let Some(times) = &self.times {
            times[status as usize].store(system::nanoseconds(), Ordering::Relaxed);
        }
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.times.is_some()
    }

    /// Notes times from a device's clock, which may be a little behind the host's.
    pub(crate) fn stamp_run(&self, start: u64, end: u64) {
        if let Some([complete, running, submitted, _]) = &self.times {
            let delay = submitted.load(Ordering::Relaxed).saturating_sub(start);
            running.store(start + delay, Ordering::Relaxed);
            complete.store(end.max(start) + delay, Ordering::Relaxed);
        }
    }

    /// When the command reached `status`, in nanoseconds.
    pub fn time_of(&self, status: cl_int) -> Result<u64> {
        const CODE: cl_int = CL_PROFILING_INFO_NOT_AVAILABLE;
        ensure!(self.queue().is_some(), CODE, "event is a user event");
        let Some(times) = &self.times else {
            return Err(error!(CODE, "the event's queue lacks CL_QUEUE_PROFILING_ENABLE"));
        };
        let now = self.poll();
        ensure!(now == CL_COMPLETE, CODE, "event has status {now}, not CL_COMPLETE");
        Ok(times[status as usize].load(Ordering::Relaxed))
    }

    pub fn set_user_status(&self, status: cl_int) -> Result {
        ensure!(self.queue().is_none(), CL_INVALID_EVENT, "event is not a user event");
        ensure!(
            status <= CL_COMPLETE,
            CL_INVALID_VALUE,
            "execution_status {status} is neither CL_COMPLETE nor negative"
        );
        let opened = schedule::open_gate(self, status);
        ensure!(opened, CL_INVALID_OPERATION, "event already has status {}", self.status());
        schedule::await_callbacks();
        Ok(())
    }

    /// If the event has already reached `status`, the callback runs before this returns.
    pub fn on_status(&self, status: cl_int, callback: StatusCallback) -> Result {
        ensure!(
            matches!(status, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE),
            CL_INVALID_VALUE,
            "command_exec_callback_type {status} is not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
        );
        if let Some(overdue) = schedule::add_callback(self, status, callback) {
            let now = self.status();
            overdue(if now < 0 { now } else { status });
        }
        Ok(())
    }

    pub fn wait_for_all(events: &[Arc<Self>]) -> Result {
        for event in events {
            events[0].context().check_same(event.context(), "an event in event_list")?;
        }
        schedule::wait(events.iter().filter_map(|event| event.ticket.get().copied()));
        for (index, status) in events.iter().map(|event| event.status()).enumerate() {
            ensure!(
                status == CL_COMPLETE,
                CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                "event_list[{index}] failed with status {status}"
            );
        }
        // A read that follows a failed launch has its bytes, but not the right ones.
        events.iter().filter_map(|event| event.queue()).try_for_each(|queue| queue.take_fault())
    }
}

impl Drop for Event {
    /// Nothing can set a released user event any more, so what waits for it fails.
    fn drop(&mut self) {
        if self.queue().is_none() && self.status() == CL_SUBMITTED {
            schedule::open_gate(self, CL_INVALID_EVENT);
        }
    }
}
