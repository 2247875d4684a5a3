//! The background threads that run commands and callbacks when no waiting thread does.
//!
//! A runner starts when there is work and none is free. While the host keeps enqueueing, one runner
//! wakes every [`TICK`] to look for commands that were neither flushed nor waited for. Soon after
//! the host stops, all of them sleep.

use std::cell::Cell;
use std::sync::{Condvar, LazyLock, PoisonError};
use std::time::Duration;

use super::{CALLBACKS_DONE, IN_COMMAND, Locked, SCHEDULER, Scheduler, Spent, execute, in_command};
use crate::discrete::Urgency;
use crate::object::{Callback, lock};
use crate::system;

const TICK: Duration = Duration::from_millis(1);
const TICKS_AFTER_ENQUEUE: u8 = 4;
/// A host that enqueues this many commands in a tick is doing nothing else. Running them meanwhile
/// would gain nothing, and would make both threads fight over the same cache lines.
const BURST: u32 = 1000;
/// A command that is issued at once costs the host this many plain ones, and is running already.
pub(super) const ISSUED_WEIGHT: u32 = 25;

static WAKE: Condvar = Condvar::new();

thread_local! {
    static CALLING: Cell<Calling> = const { Cell::new(Calling::No) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Calling {
    No,
    /// In a callback, and holding the next one back.
    Alone,
    /// In a callback that has had to wait for a command.
    BesideOthers,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Watch {
    Off,
    /// The next free runner takes it up.
    Wanted,
    Kept,
}

pub(super) struct Runners {
    /// In neither a command nor a callback.
    free: usize,
    asleep: usize,
    in_commands: usize,
    /// Whether the ready commands are to start now.
    flushed: bool,
    watch: Watch,
    ticks_left: u8,
    enqueued_in_tick: u32,
    /// Callbacks run one at a time.
    calling: bool,
    /// The callbacks that have returned, or have let others run.
    called: u64,
    /// No thread waits for callbacks while `called` is below this.
    overdue: u64,
}

impl Runners {
    pub const NONE: Self = Self {
        free: 0,
        asleep: 0,
        in_commands: 0,
        flushed: false,
        watch: Watch::Off,
        ticks_left: 0,
        enqueued_in_tick: 0,
        calling: false,
        called: 0,
        overdue: 0,
    };

    pub fn has_called(&self, count: u64) -> bool {
        self.called >= count
    }

    pub fn give_up_on(&mut self, count: u64) {
        self.overdue = count;
    }

    fn summon(&mut self) {
        if self.asleep > 0 {
            WAKE.notify_one();
        } else if self.free == 0 {
            // If no thread can start, waiting threads still run commands, and a later call retries.
            match system::spawn("cleat-queue", serve) {
                Ok(()) => self.free += 1,
                Err(_) => self.watch = Watch::Off,
            }
        }
    }

    /// Called by a free runner that takes on work.
    fn occupy(&mut self) {
        self.free -= 1;
        if self.watch == Watch::Wanted {
            self.watch = Watch::Off;
        }
    }
}

impl Scheduler {
    /// After an enqueue: makes sure that a runner looks at the ready commands within a tick.
    pub(super) fn keep_watch(&mut self, weight: u32) {
        self.runners.ticks_left = TICKS_AFTER_ENQUEUE;
        self.runners.enqueued_in_tick = self.runners.enqueued_in_tick.saturating_add(weight);
        if self.runners.watch == Watch::Off && self.graph.has_ready() {
            self.runners.watch = Watch::Wanted;
            self.runners.summon();
        }
    }

    pub(super) fn flush(&mut self) {
        self.runners.flushed = self.graph.has_ready();
        self.dispatch();
    }

    pub(super) fn dispatch(&mut self) {
        if self.callback_is_due() || self.command_is_due() {
            self.runners.summon();
        }
    }

    fn callback_is_due(&self) -> bool {
        !self.runners.calling && !self.graph.due_callbacks.is_empty()
    }

    fn command_is_due(&self) -> bool {
        /// Enough to fill the machine with one-group launches, and to overlap on a small one.
        static MOST: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).max(4));
        let Runners { flushed, in_commands, .. } = self.runners;
        flushed && self.graph.has_ready() && (in_commands == 0 || in_commands < *MOST)
    }

    /// The value of `called` that covers the callbacks due now, if this thread should wait for it.
    pub(super) fn callbacks_to_await(&self) -> Option<u64> {
        let Runners { calling, called, overdue, .. } = self.runners;
        let outstanding = self.graph.due_callbacks.len() as u64 + u64::from(calling);
        let waits = outstanding > 0 && called >= overdue;
        (waits && CALLING.get() == Calling::No && !IN_COMMAND.get()).then(|| called + outstanding)
    }

    /// What a blocked callback waits for may depend on a later one.
    pub(super) fn let_other_callbacks_run(&mut self) {
        if CALLING.get() == Calling::Alone {
            CALLING.set(Calling::BesideOthers);
            self.runners.calling = false;
            self.runners.called += 1;
            CALLBACKS_DONE.notify_all();
        }
    }
}

fn serve() {
    let mut state = lock(&SCHEDULER);
    let mut spent = Spent::default();
    loop {
        if state.command_is_due()
            && let Some(ticket) = state.graph.oldest_ready()
        {
            state.runners.occupy();
            state.runners.in_commands += 1;
            state = execute(state, ticket, Urgency::Background, &mut spent);
            state.runners.in_commands = state.runners.in_commands.saturating_sub(1);
            state.runners.free += 1;
            state.runners.flushed = state.graph.has_ready();
        } else if spent.event.is_some() || spent.mark.is_some() {
            drop(state);
            in_command(|| spent = Spent::default());
            state = lock(&SCHEDULER);
        } else if state.callback_is_due()
            && let Some(callback) = state.graph.due_callbacks.pop_front()
        {
            state = call(state, callback);
        } else {
            state = rest(state);
        }
    }
}

fn call(mut state: Locked, callback: Callback) -> Locked {
    state.runners.occupy();
    state.runners.calling = true;
    state.flush();
    drop(state);
    CALLING.set(Calling::Alone);
    callback();
    let mut state = lock(&SCHEDULER);
    state.let_other_callbacks_run();
    CALLING.set(Calling::No);
    state.runners.free += 1;
    state
}

fn rest(mut state: Locked) -> Locked {
    state.runners.asleep += 1;
    if state.runners.watch == Watch::Wanted {
        state.runners.watch = Watch::Kept;
        state = WAKE.wait_timeout(state, TICK).unwrap_or_else(PoisonError::into_inner).0;
        if std::mem::take(&mut state.runners.enqueued_in_tick) < BURST || state.graph.is_large() {
            state.runners.flushed = state.graph.has_ready();
        }
        state.runners.ticks_left = state.runners.ticks_left.saturating_sub(1);
        state.runners.watch = if state.runners.ticks_left > 0 { Watch::Wanted } else { Watch::Off };
    } else {
        state = WAKE.wait(state).unwrap_or_else(PoisonError::into_inner);
    }
    state.runners.asleep -= 1;
    state
}
