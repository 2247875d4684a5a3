//! Spreads numbered units of work over the cores.
//!
//! The calling thread leads. It starts alone, and calls for helpers only once the rest of the work
//! looks long enough to repay them: at once if the cost of a unit is known, or else when the clock
//! says so. It never waits for a helper to arrive, only for one that holds work. Any number of
//! threads may lead at once.

mod team;
mod workers;

use std::ops::Range;
use std::time::{Duration, Instant};

use team::{Job, Member, Team};
use workers::Workers;

/// Nanoseconds of work that repay one more thread.
const WORTH_A_THREAD: f32 = 6_000.0;

/// Nanoseconds of work that a thread takes at a time. Nobody can relieve it of a chunk it has taken.
const CHUNK: f32 = 25_000.0;

/// A shorter time says more about cold caches than about the work.
const TELLING_TIME: Duration = Duration::from_micros(3);

/// The ranges of units that fall to one thread.
pub type Chunks<'a> = &'a mut dyn Iterator<Item = Range<u64>>;

/// What each thread runs. It takes every chunk, or none if it cannot work.
pub type Body<'a> = &'a (dyn Fn(Chunks) + Sync);

/// The threads that a device may use.
#[derive(Clone, Copy, Debug)]
pub struct Threads {
    /// The size of the process's pool, a leader included. The first use fixes it.
    pub pool: u32,
    /// The most that may share one piece of work.
    pub limit: u32,
}

impl Threads {
    /// Has `body` work through `0..units`, at an expected `cost` in nanoseconds a unit. Returns the
    /// cost that it measured, if any. If `body` takes no chunk on this thread, nothing runs.
    pub fn run(self, units: u64, cost: Option<f32>, body: Body) -> Option<f32> {
        if units == 1 || self.limit == 1 {
            body(&mut std::iter::once(0..units));
            return None;
        }
        let mut leader =
            Leader { threads: self, body, rest: 0..units, cost, clock: None, done: 0, team: None };
        body(&mut leader);
        leader.cost
    }
}

struct Leader<'a> {
    threads: Threads,
    body: Body<'a>,
    /// The units that are neither done nor given to a team.
    rest: Range<u64>,
    cost: Option<f32>,
    clock: Option<Instant>,
    /// The units that this thread has taken since the clock started.
    done: u64,
    team: Option<(&'static Team, Member<'static>)>,
}

impl Leader<'_> {
    fn next_alone(&mut self) -> Option<Range<u64>> {
        if self.rest.is_empty() {
            return None;
        }
        let trusted = match self.clock.map(|start| start.elapsed()) {
            Some(elapsed) if elapsed < TELLING_TIME => false,
            Some(elapsed) => {
                self.measured(elapsed);
                true
            }
            None => true,
        };
        if trusted && let Some(team) = self.call_for_help() {
            (self.clock, self.done) = (Some(Instant::now()), 0);
            return self.team.insert(team).1.next();
        }
        // The cost may be out of date, so look at the clock early and then now and again.
        let parts = if self.clock.is_none() { 16 } else { 4 };
        self.clock.get_or_insert_with(Instant::now);
        let start = self.rest.start;
        self.rest.start += self.rest.end.div_ceil(parts).min(self.rest.end - start);
        Some(start..self.rest.start)
    }

    fn call_for_help(&mut self) -> Option<(&'static Team, Member<'static>)> {
        let units = self.rest.end - self.rest.start;
        let repaid =
            self.cost.map_or(u64::MAX, |cost| (cost * units as f32 / WORTH_A_THREAD) as u64);
        let members = repaid.min(units).min(self.threads.limit.into());
        if members < 2 {
            return None;
        }
        let chunk = match self.cost {
            Some(cost) => ((CHUNK / cost) as u64).min(units / (8 * members)),
            None => units / (64 * members),
        };
        let job = Job::new(self.body, self.rest.clone(), chunk);
        // SAFETY: Dropping `self` dismisses the team, and `self` borrows the body.
        unsafe { Workers::get(self.threads.pool).assemble(job, members as u32) }
    }

    fn measured(&mut self, elapsed: Duration) {
        self.cost = Some(elapsed.as_nanos() as f32 / self.done as f32);
    }
}

impl Iterator for Leader<'_> {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        let chunk = match &mut self.team {
            Some((_, member)) => member.next(),
            None => self.next_alone(),
        };
        match (&chunk, self.clock) {
            (Some(chunk), _) => self.done += chunk.end - chunk.start,
            (None, Some(start)) if self.done > 0 => self.measured(start.elapsed()),
            (None, _) => {}
        }
        chunk
    }
}

impl Drop for Leader<'_> {
    fn drop(&mut self) {
        if let Some((team, _)) = self.team {
            team.dismiss();
        }
    }
}

/// Spins for at most `patience`, and returns whether `ready` came true.
fn spin_until(patience: Duration, ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..16 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() >= patience {
            return false;
        }
    }
}

#[cfg(test)]
mod tests;
