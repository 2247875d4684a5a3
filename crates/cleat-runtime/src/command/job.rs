//! A checked command, from its turn to its end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cleat_profile::record::{self, Label};
use opencl_sys::*;

use super::work::{Action, Work};
use crate::discrete::{Mark, Precision, Stream, Urgency};
use crate::event::Event;
use crate::queue::Queue;
use crate::{Error, Result};

/// It keeps alive everything that it needs.
pub(crate) struct Job {
    work: Work,
    queue: Arc<Queue>,
    /// Set once the work has been given to a stream.
    flight: Option<Box<Flight>>,
    /// Its name in a profile, if one is being made.
    label: Option<Box<Label>>,
}

struct Flight {
    start: Option<Arc<dyn Mark>>,
    end: Result<Arc<dyn Mark>>,
}

impl Job {
    pub(super) fn new(work: Work, queue: Arc<Queue>, label: Option<Box<Label>>) -> Self {
        Self { work, queue, flight: None, label }
    }

    fn stream(&self) -> Option<&Arc<dyn Stream>> {
        self.queue.stream.as_ref().filter(|_| !matches!(self.work.action, Action::Native(_)))
    }

    /// Equal for the jobs that one stream puts in order. Such a job is issued, and later run.
    pub fn lane(&self) -> Option<usize> {
        self.stream().map(|stream| Arc::as_ptr(stream).addr())
    }

    /// Whether issuing is so quick that the thread that enqueues may as well do it.
    pub fn is_prompt(&self) -> bool {
        self.stream().is_some_and(|stream| stream.has_room() && self.work.is_prompt(&**stream))
    }

    /// Starts the work, and returns the mark of its end. [`Self::run`] reports a failure.
    pub fn issue(&mut self, event: Option<&Event>) -> Option<Arc<dyn Mark>> {
        let stream = self.stream()?.clone();
        let is_timed = event.is_some_and(Event::is_timed) || self.label.is_some();
        let mut start = None;
        let end = contain(|| {
            start = is_timed.then(|| stream.clone().mark(Precision::Start)).transpose()?;
            self.work.issue(self.queue.place, &stream)?;
            let untimed = if event.is_some() { Precision::Exact } else { Precision::Loose };
            Ok(stream.clone().mark(if is_timed { Precision::End } else { untimed })?)
        });
        if end.is_err() {
            // Part of the work may have started, and it uses memory that the job holds.
            _ = stream.drain();
        }
        self.flight.insert(Box::new(Flight { start, end })).end.clone().ok()
    }

    /// Does the work, or sees issued work to its end. Returns the command's final status.
    #[inline]
    pub fn run(mut self, event: Option<&Event>) -> cl_int {
        let outcome = match self.flight.take() {
            Some(flight) => flight.land(event, self.label.take()),
            None => {
                let stamp = |status| event.inspect(|event| event.stamp(status));
                let is_timed = event.is_some_and(Event::is_timed) || self.label.is_some();
                let compiled = if is_timed { contain(|| self.work.await_code()) } else { Ok(()) };
                stamp(CL_RUNNING);
                let device = &*self.queue.device.backend;
                let run = || compiled.and_then(|()| contain(|| self.work.run(device)));
                let outcome = record::timed(|| self.label.take().map(|label| *label), run);
                stamp(CL_COMPLETE);
                outcome
            }
        };
        match outcome {
            Ok(()) => CL_COMPLETE,
            Err(error) => {
                self.queue.record_fault(&error);
                error.code
            }
        }
    }
}

impl Flight {
    fn land(self, event: Option<&Event>, label: Option<Box<Label>>) -> Result {
        let end = self.end?;
        end.wait(Urgency::Prompt)?;
        if let Some((label, start)) = label.zip(self.start.as_ref())
            && let Some((start, end)) = start.time().zip(end.time())
        {
            record::add(*label, start..end);
        }
        if let (Some(event), Some(start)) = (event.filter(|event| event.is_timed()), self.start) {
            event.stamp_run(start.time().unwrap_or(0), end.time().unwrap_or(0));
        }
        Ok(())
    }
}

fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(panic)))
}
