//! The process's helper threads. They live until the process ends, and hold no lock.

use std::ptr;
use std::sync::Once;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::spin_until;
use super::team::{Job, Member, Team};
use crate::linux;

/// How long a thread spins before it sleeps: about what it costs to sleep and be woken.
const PATIENCE: Duration = Duration::from_micros(100);

/// Leaders beyond this many work alone until a team is free.
const TEAMS: usize = 8;

static WORKERS: AtomicPtr<Workers> = AtomicPtr::new(ptr::null_mut());

pub struct Workers {
    threads: u32,
    patience: Duration,
    teams: [CachePadded<Team>; TEAMS],
    /// Counts the calls for help. Idle workers watch it, and then sleep on it.
    calls: CachePadded<AtomicU32>,
    spinning: AtomicU32,
    sleeping: AtomicU32,
}

impl Workers {
    /// The pool, which the first call starts with `threads - 1` workers.
    pub fn get(threads: u32) -> &'static Self {
        // SAFETY: A pool that was published is never freed.
        unsafe { WORKERS.load(Acquire).as_ref() }.unwrap_or_else(|| Self::start(threads))
    }

    #[cold]
    fn start(threads: u32) -> &'static Self {
        /// The child of a fork has none of the threads, so it starts its own when it needs them.
        extern "C" fn forget() {
            WORKERS.store(ptr::null_mut(), Relaxed);
        }
        static WATCH_FORKS: Once = Once::new();
        WATCH_FORKS.call_once(|| linux::after_fork_in_child(forget));

        // With more threads than cores, one that spins keeps out one that has work.
        let crowded = threads > crate::settings::usable_cores();
        let patience = if crowded { Duration::ZERO } else { PATIENCE };
        let new = Box::into_raw(Box::new(Self {
            threads,
            patience,
            teams: std::array::from_fn(|_| Team::new(threads, patience).into()),
            calls: CachePadded::default(),
            spinning: AtomicU32::new(0),
            sleeping: AtomicU32::new(0),
        }));
        if WORKERS.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire).is_err() {
            // SAFETY: Another thread was first, so nothing else has seen this box.
            drop(unsafe { Box::from_raw(new) });
            return Self::get(threads);
        }
        let workers = Self::get(threads);
        for seat in 1..threads as usize {
            // The others take over the seat of a thread that the system refuses.
            _ = cleat_runtime::system::spawn(&format!("cleat-{seat}"), move || workers.serve(seat));
        }
        workers
    }

    /// Makes this thread the leader of a free team of up to `members`, if there is one.
    ///
    /// # Safety
    /// The job's body lives until [`Team::dismiss`] returns.
    pub unsafe fn assemble(&self, job: Job, members: u32) -> Option<(&Team, Member<'_>)> {
        let members = members.min(self.threads);
        // SAFETY: The caller vouches for the body.
        let led = self
            .teams
            .iter()
            .find_map(|team| Some((&**team, unsafe { team.lead(job, members) }?)))?;
        self.calls.fetch_add(1, SeqCst);
        // A spinning worker may answer another leader's call instead.
        let alone = ptr::eq(led.0, &*self.teams[0]);
        let awake = if alone { self.spinning.load(SeqCst) } else { 0 };
        let missing = (members - 1).saturating_sub(awake);
        if missing > 0 && self.sleeping.load(SeqCst) > 0 {
            linux::wake(&self.calls, missing);
        }
        Some(led)
    }

    fn serve(&self, seat: usize) -> ! {
        let mut last_work = Instant::now();
        loop {
            let answered = self.calls.load(SeqCst);
            if self.teams.iter().any(|team| team.help(seat)) {
                last_work = Instant::now();
                continue;
            }
            // Calls that others answer must not keep this thread awake.
            let patience = self.patience.saturating_sub(last_work.elapsed());
            self.spinning.fetch_add(1, SeqCst);
            let called = spin_until(patience, || self.calls.load(Relaxed) != answered);
            self.spinning.fetch_sub(1, SeqCst);
            if !called {
                self.sleeping.fetch_add(1, SeqCst);
                linux::sleep_while(&self.calls, answered);
                self.sleeping.fetch_sub(1, SeqCst);
                // If it woke too late for this call, it is likely to be in time for the next.
                last_work = Instant::now();
            }
        }
    }
}
