//! Streams, and waiting for them without holding a core.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use cleat_abi::kernel::KernelInfo;
use cleat_runtime::device::Fault;
use cleat_runtime::discrete::{Mark, Precision, Urgency};
use cleat_runtime::object::lock;
use cleat_runtime::system;

use crate::api::{self, Handle, Status};
use crate::gpu::{Current, Gpu, call};

/// Sleeping costs about as much as this, so a wait spins for this long, and again around the time
/// that the last wait took.
const SPIN: Duration = Duration::from_micros(400);
/// A wait sleeps for this part of what it has lasted.
const NAP_DIVISOR: u32 = 16;
const NAPS: [Duration; 2] = [Duration::from_micros(20), Duration::from_millis(2)];
/// CUDA gives times as a `float` of milliseconds from another event, so that must be recent.
const EPOCH_LIFE: Duration = Duration::from_secs(1);
/// CUDA blocks the caller once about a thousand calls are unfinished. It would then spin, and hold
/// up the host's exit, so a stream is never given more than this many.
const MOST_AHEAD: u64 = 512;
const CALLS_PER_CHECKPOINT: u64 = MOST_AHEAD / 4;

/// A point in it is known by the number of calls that gave it work before.
pub struct Stream {
    pub gpu: Arc<Gpu>,
    raw: OnceLock<Handle>,
    marks: Mutex<Marks>,
    /// It counts a call only once that has returned.
    given: AtomicU64,
    /// The last point that is known to be reached.
    reached: AtomicU64,
    last_wait_nanoseconds: AtomicU64,
}

#[derive(Default)]
struct Marks {
    /// The points that have events and may not be reached, in order.
    events: VecDeque<(u64, Arc<Event>)>,
    epoch: Option<Arc<Epoch>>,
}

/// Leave to give a stream work, which it counts when this is dropped.
pub struct Giving<'s> {
    pub current: Current<'s>,
    pub raw: Handle,
    given: &'s AtomicU64,
}

impl Drop for Giving<'_> {
    fn drop(&mut self) {
        self.given.fetch_add(1, Ordering::AcqRel);
    }
}

struct Event {
    gpu: Arc<Gpu>,
    raw: Handle,
    is_timed: bool,
}

/// An event, and the host's time of it.
struct Epoch {
    event: Event,
    nanoseconds: u64,
}

pub struct Point {
    stream: Arc<Stream>,
    number: u64,
    clock: Option<Clock>,
}

type Clock = (Arc<Event>, Arc<Epoch>);

impl Event {
    fn record(
        gpu: &Arc<Gpu>,
        current: &Current<'_>,
        stream: Handle,
        is_timed: bool,
    ) -> Result<Self, Fault> {
        let mut raw = lock(&gpu.state.events[usize::from(is_timed)]).pop().unwrap_or(Handle::NULL);
        if raw == Handle::NULL {
            let flags = if is_timed { 0 } else { api::EVENT_DISABLE_TIMING };
            // SAFETY: the pointer is writable.
            unsafe { call!(current, cuEventCreate(&mut raw, flags)) }?;
        }
        let event = Self { gpu: gpu.clone(), raw, is_timed };
        // SAFETY: both handles are live.
        unsafe { call!(current, cuEventRecord(raw, stream)) }?;
        Ok(event)
    }

    fn has_happened(&self, current: &Current<'_>) -> Result<bool, Fault> {
        // SAFETY: the handle is live.
        is_done(current, unsafe { (self.gpu.api.cuEventQuery)(self.raw) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        lock(&self.gpu.state.events[usize::from(self.is_timed)]).push(self.raw);
    }
}

fn is_done(current: &Current<'_>, status: Status) -> Result<bool, Fault> {
    match status {
        api::NOT_READY => Ok(false),
        _ => current.gpu.check(status, "waiting for the GPU").map(|()| true),
    }
}

impl Epoch {
    /// Uses the context's default stream, which nothing else does.
    fn now(gpu: &Arc<Gpu>, current: &Current<'_>) -> Result<Self, Fault> {
        let event = Event::record(gpu, current, Handle::NULL, true)?;
        while !event.has_happened(current)? {
            std::thread::yield_now();
        }
        Ok(Self { event, nanoseconds: system::nanoseconds() })
    }
}

impl Stream {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        let (raw, marks, given, reached, last_wait_nanoseconds) = Default::default();
        Self { gpu, raw, marks, given, reached, last_wait_nanoseconds }
    }

    /// Enters the context, and gives CUDA's stream.
    fn enter(&self) -> Result<(Current<'_>, Handle), Fault> {
        let current = self.gpu.enter()?;
        if let Some(&raw) = self.raw.get() {
            return Ok((current, raw));
        }
        let _only_creator = lock(&self.marks);
        let mut made = Handle::NULL;
        if self.raw.get().is_none() {
            // SAFETY: the pointer is writable.
            unsafe { call!(current, cuStreamCreate(&mut made, api::STREAM_NON_BLOCKING)) }?;
        }
        Ok((current, *self.raw.get_or_init(|| made)))
    }

    /// Whether [`Self::give`] would return at once.
    pub fn has_room(&self) -> bool {
        self.has_reached(self.given().saturating_sub(MOST_AHEAD)).unwrap_or(true)
    }

    pub fn give(&self) -> Result<Giving<'_>, Fault> {
        if self.given().is_multiple_of(CALLS_PER_CHECKPOINT) {
            self.checkpoint()?;
        }
        self.wait(self.given().saturating_sub(MOST_AHEAD), Urgency::Background)?;
        self.enter().map(|(current, raw)| Giving { current, raw, given: &self.given })
    }

    fn given(&self) -> u64 {
        self.given.load(Ordering::Acquire)
    }

    fn is_past(&self, number: u64) -> bool {
        self.reached.load(Ordering::Acquire) >= number
    }

    fn identity(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Notes that the kernel about to be launched may be the cause of a fault.
    pub fn suspect(&self, kernel: &Arc<KernelInfo>) {
        self.gpu.suspect(self.identity(), self.given() + 1, kernel);
    }

    pub fn point(self: Arc<Self>, precision: Precision) -> Result<Point, Fault> {
        let (number, clock) = match precision {
            Precision::Loose => (self.given(), None),
            Precision::Exact => (self.checkpoint()?, None),
            Precision::Start | Precision::End => self.stamp(precision == Precision::Start)?,
        };
        Ok(Point { stream: self, number, clock })
    }

    /// The point after the work so far, for a [`Self::wait`] that must not wait for later work.
    pub fn checkpoint(&self) -> Result<u64, Fault> {
        let number = self.given();
        if self.is_past(number) {
            return Ok(number);
        }
        let ((current, raw), mut marks) = (self.enter()?, lock(&self.marks));
        if marks.events.back().is_none_or(|&(last, _)| last < number) {
            let event = Event::record(&self.gpu, &current, raw, false)?;
            marks.events.push_back((number, event.into()));
        }
        Ok(number)
    }

    /// Taking the time is work, so its point is never one that has been reached.
    fn stamp(&self, is_start: bool) -> Result<(u64, Option<Clock>), Fault> {
        let ((current, raw), mut marks) = (self.enter()?, lock(&self.marks));
        let is_recent = |epoch: &Arc<Epoch>| {
            system::nanoseconds() - epoch.nanoseconds < EPOCH_LIFE.as_nanos() as u64
        };
        if is_start && !marks.epoch.as_ref().is_some_and(is_recent) {
            marks.epoch = Some(Arc::new(Epoch::now(&self.gpu, &current)?));
        }
        // Others' work may be counted meanwhile, so the event stands only for what came before.
        let before = self.given();
        let event = Arc::new(Event::record(&self.gpu, &current, raw, true)?);
        let number = self.given.fetch_add(1, Ordering::AcqRel) + 1;
        marks.events.push_back((if number == before + 1 { number } else { before }, event.clone()));
        Ok((number, marks.epoch.clone().map(|epoch| (event, epoch))))
    }

    pub fn drain(&self) -> Result<(), Fault> {
        self.wait(self.given(), Urgency::Prompt)
    }

    fn has_reached(&self, number: u64) -> Result<bool, Fault> {
        if self.is_past(number) {
            return Ok(true);
        }
        let (current, raw) = self.enter()?;
        let marks = lock(&self.marks);
        let next = marks.events.partition_point(|&(own, _)| own < number);
        let event = marks.events.get(next).cloned();
        drop(marks);
        let reached = match event {
            Some((own, event)) => event.has_happened(&current)?.then_some(own),
            None if self.given() == number => {
                // SAFETY: the handle is live.
                let status = unsafe { (self.gpu.api.cuStreamQuery)(raw) };
                is_done(&current, status)?.then_some(number)
            }
            // A stream that keeps getting work is never idle.
            None => self.checkpoint().map(|_| None)?,
        };
        if let Some(reached) = reached {
            self.reached.fetch_max(reached, Ordering::Release);
            let mut marks = lock(&self.marks);
            let past = marks.events.partition_point(|&(own, _)| own <= reached);
            marks.events.drain(..past);
            self.gpu.acquit(self.identity(), reached);
        }
        Ok(reached.is_some())
    }

    pub fn wait(&self, number: u64, urgency: Urgency) -> Result<(), Fault> {
        if self.has_reached(number)? {
            return Ok(());
        }
        let start = Instant::now();
        let expected = Duration::from_nanos(self.last_wait_nanoseconds.load(Ordering::Relaxed));
        while !self.has_reached(number)? {
            match nap(start.elapsed(), expected, urgency) {
                Duration::ZERO => std::hint::spin_loop(),
                time => std::thread::sleep(time),
            }
        }
        if urgency == Urgency::Prompt && start.elapsed() > SPIN {
            self.last_wait_nanoseconds.store(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        }
        Ok(())
    }
}

fn nap(elapsed: Duration, expected: Duration, urgency: Urgency) -> Duration {
    let usual = (elapsed / NAP_DIVISOR).clamp(NAPS[0], NAPS[1]);
    match urgency {
        Urgency::Prompt if elapsed < SPIN => Duration::ZERO,
        Urgency::Prompt if elapsed < expected + SPIN => {
            usual.min(expected.saturating_sub(SPIN + elapsed))
        }
        _ => usual,
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(&raw) = self.raw.get()
            && let Ok(current) = self.gpu.enter()
        {
            // SAFETY: the handle is live, and nothing uses it after this.
            _ = unsafe { call!(current, cuStreamDestroy_v2(raw)) };
        }
    }
}

impl Mark for Point {
    fn wait(&self, urgency: Urgency) -> Result<(), Fault> {
        self.stream.wait(self.number, urgency)
    }

    fn time(&self) -> Option<u64> {
        let ((event, epoch), current) = (self.clock.as_ref()?, self.stream.gpu.enter().ok()?);
        let mut milliseconds = 0.0;
        // SAFETY: both events are live, and the pointer is writable.
        unsafe {
            call!(current, cuEventElapsedTime(&mut milliseconds, epoch.event.raw, event.raw))
        }
        .ok()?;
        Some(epoch.nanoseconds + (f64::from(milliseconds) * 1e6) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time spent spinning, the naps, and when the end is noticed.
    fn simulate(length: Duration, expected: Duration) -> (Duration, u32, Duration) {
        let (mut spun, mut naps, mut now) = (Duration::ZERO, 0, Duration::ZERO);
        while now < length {
            let (time, poll) = (nap(now, expected, Urgency::Prompt), Duration::from_micros(1));
            (spun, naps) = if time.is_zero() { (spun + poll, naps) } else { (spun, naps + 1) };
            now += time.max(poll);
        }
        (spun, naps, now)
    }

    #[test]
    fn a_long_wait_sleeps_and_a_repeated_one_ends_on_time() {
        let second = Duration::from_secs(1);
        let (spun, naps, noticed) = simulate(second, second / 2);
        assert!(spun <= 3 * SPIN + NAPS[0] && naps < 600, "{spun:?} {naps}");
        assert!(noticed <= second + NAPS[1]);
        let usual = Duration::from_millis(7);
        assert!(simulate(usual, usual).2 - usual <= Duration::from_micros(1));
    }
}
