//! The threads that share one job, and how they divide it.
//!
//! Each thread has a seat, which holds a run of units on a cache line of its own. It takes chunks
//! from the front of that. When its seat is empty, it moves the back half of another's into it.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::{Body, spin_until};
use crate::linux;

// The fields of `Team::state`.
const HELPER: u32 = 1;
const HELPERS: u32 = 0x7fff * HELPER;
const VACANCY: u32 = 1 << 15;
const VACANCIES: u32 = 0x7fff * VACANCY;
const LEADER_ASLEEP: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    body: Body<'a>,
    first: u64,
    end: u64,
    /// Seats count in 32 bits, so they count steps of this many units.
    step: u64,
    /// The most steps to take at a time.
    chunk: u32,
}

impl<'a> Job<'a> {
    pub fn new(body: Body<'a>, units: Range<u64>, chunk: u64) -> Self {
        let step = (units.end - units.start).div_ceil(u32::MAX.into());
        let chunk = (chunk / step).clamp(1, u32::MAX.into()) as u32;
        Self { body, first: units.start, end: units.end, step, chunk }
    }

    fn units(&self, steps: Range<u32>) -> Range<u64> {
        let unit =
            |at: u32| self.first.saturating_add(self.step.saturating_mul(at.into())).min(self.end);
        unit(steps.start)..unit(steps.end)
    }
}

pub struct Team {
    led: AtomicBool,
    /// The helpers at work, and how many more may join.
    state: AtomicU32,
    /// Written by the leader while no helper is at work or can join.
    job: UnsafeCell<Option<Job<'static>>>,
    patience: Duration,
    seats: Box<[CachePadded<Seat>]>,
}

// SAFETY: `led` and `state` guard `job`, whose body is `Sync`.
unsafe impl Sync for Team {}

impl Team {
    /// The leader spins for `patience` before it sleeps.
    pub fn new(seats: u32, patience: Duration) -> Self {
        Self {
            led: AtomicBool::new(false),
            state: AtomicU32::new(0),
            job: UnsafeCell::new(None),
            patience,
            seats: (0..seats).map(|_| CachePadded::default()).collect(),
        }
    }

    /// Takes the lead, unless another thread has it, and lets `members - 1` helpers join.
    ///
    /// # Safety
    /// The job's body lives until [`Self::dismiss`] returns.
    pub unsafe fn lead(&self, job: Job, members: u32) -> Option<Member<'_>> {
        if self.led.load(Relaxed) || self.led.swap(true, Acquire) {
            return None;
        }
        // SAFETY: Only the lifetime changes, and the caller vouches for that.
        let job = unsafe { std::mem::transmute::<Job, Job<'static>>(job) };
        // SAFETY: The last leader saw its helpers out, and there is no vacancy yet.
        unsafe { *self.job.get() = Some(job) };

        // A full team starts with the same part on the same thread every time, which finds its data
        // in that core's cache. Who joins a smaller one is not known.
        let steps = (job.end - job.first).div_ceil(job.step);
        let parts = if members as usize == self.seats.len() { members.into() } else { 1 };
        for (part, seat) in (0..parts).zip(&self.seats) {
            seat.put((steps * part / parts) as u32..(steps * (part + 1) / parts) as u32);
        }
        self.state.store((members - 1) * VACANCY, Release);
        Some(Member { team: self, seat: 0, job })
    }

    /// Works on the job from `seat`, if there is a vacancy. Returns whether there was.
    pub fn help(&self, seat: usize) -> bool {
        let join = |state| (state & VACANCIES != 0).then(|| state - VACANCY + HELPER);
        if self.state.fetch_update(Acquire, Relaxed, join).is_err() {
            return false;
        }
        // SAFETY: The leader wrote the job before it offered the vacancy, and waits for this thread.
        if let Some(job) = unsafe { *self.job.get() } {
            (job.body)(&mut Member { team: self, seat, job });
        }
        if self.state.fetch_sub(HELPER, Release) == LEADER_ASLEEP | HELPER {
            linux::wake(&self.state, 1);
        }
        true
    }

    /// Waits for the helpers and gives up the lead. The leader has run out of chunks.
    pub fn dismiss(&self) {
        self.close();
        if !spin_until(self.patience, || self.state.load(Acquire) == 0) {
            loop {
                let state = self.state.fetch_or(LEADER_ASLEEP, AcqRel);
                if state & HELPERS == 0 {
                    break;
                }
                linux::sleep_while(&self.state, state | LEADER_ASLEEP);
            }
        }
        self.led.store(false, Release);
    }

    fn close(&self) {
        if self.state.load(Relaxed) & VACANCIES != 0 {
            self.state.fetch_and(!VACANCIES, Relaxed);
        }
    }
}

/// One thread's chunks.
pub struct Member<'a> {
    team: &'a Team,
    seat: usize,
    job: Job<'static>,
}

impl Iterator for Member<'_> {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        let (before, rest) = self.team.seats.split_at(self.seat);
        let (own, after) = rest.split_first()?;
        loop {
            if let Some(steps) = own.take_front(self.job.chunk) {
                return Some(self.job.units(steps));
            }
            let Some(steps) = after.iter().chain(before).find_map(|seat| seat.take_back_half())
            else {
                self.team.close();
                return None;
            };
            if steps.len() == 1 {
                return Some(self.job.units(steps));
            }
            own.put(steps);
        }
    }
}

/// A range of steps in one word. Only its own thread fills it, and only when it is empty.
#[derive(Default)]
struct Seat(AtomicU64);

impl Seat {
    fn put(&self, steps: Range<u32>) {
        self.0.store(pack(steps), Relaxed);
    }

    /// Chunks shrink towards the end, so that the threads finish together.
    fn take_front(&self, most: u32) -> Option<Range<u32>> {
        self.take(|Range { start, end }| {
            let cut = start + most.min((end - start).div_ceil(2));
            (start..cut, cut..end)
        })
    }

    fn take_back_half(&self) -> Option<Range<u32>> {
        self.take(|Range { start, end }| {
            let cut = start + (end - start) / 2;
            (cut..end, start..cut)
        })
    }

    /// `split` gives the steps to take and the steps to leave.
    fn take(&self, split: impl Fn(Range<u32>) -> (Range<u32>, Range<u32>)) -> Option<Range<u32>> {
        let leave = |word| Some(unpack(word)).filter(|s| !s.is_empty()).map(|s| pack(split(s).1));
        self.0.fetch_update(Relaxed, Relaxed, leave).ok().map(|word| split(unpack(word)).0)
    }
}

fn pack(steps: Range<u32>) -> u64 {
    u64::from(steps.end) << 32 | u64::from(steps.start)
}

fn unpack(word: u64) -> Range<u32> {
    word as u32..(word >> 32) as u32
}
