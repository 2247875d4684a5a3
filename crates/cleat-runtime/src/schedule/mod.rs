//! Decides which thread runs each command, and when.
//!
//! Waking a thread costs many times more than a small launch. So a thread that waits for a command
//! runs it itself, after the commands that it depends on, and enqueueing normally wakes nobody.
//! Background threads, the [`runners`], take whatever is flushed or left lying, and call the host's
//! callbacks. No lock is held while a command or a callback runs, or while an object is dropped.

mod graph;
mod runners;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use opencl_sys::*;
use smallvec::SmallVec;

use self::graph::{Claim, Help};
pub use self::graph::{Graph, Ticket};
use self::runners::Runners;
use crate::command::Job;
use crate::discrete::{Mark, Urgency};
use crate::event::{Event, StatusCallback};
use crate::object::{Callback, lock};
use crate::queue::{Fence, Order};
use crate::{Result, error, system};

/// Programs expect an event's callbacks to have run once they have waited for it, though OpenCL
/// does not promise that. The wait is bounded, because a callback may need a lock that they hold.
const CALLBACK_GRACE: Duration = Duration::from_millis(50);

struct Scheduler {
    graph: Graph,
    runners: Runners,
    /// The threads that sleep until a command finishes.
    sleepers: usize,
}

type Locked = MutexGuard<'static, Scheduler>;

static SCHEDULER: Mutex<Scheduler> =
    Mutex::new(Scheduler { graph: Graph::new(), runners: Runners::NONE, sleepers: 0 });
/// Waiting threads are spread over these, so that the end of one command does not wake them all.
static FINISHED: [Condvar; 32] = [const { Condvar::new() }; 32];
static CALLBACKS_DONE: Condvar = Condvar::new();

thread_local! {
    /// Whether other commands may be waiting for this thread, so that host code must not run on it.
    static IN_COMMAND: Cell<bool> = const { Cell::new(false) };
    static HELD_OVER_FORK: Cell<Option<ManuallyDrop<Locked>>> = const { Cell::new(None) };
}

fn scheduler() -> Locked {
    static FORK_HANDLERS: Once = Once::new();
    FORK_HANDLERS.call_once(|| system::around_fork(before_fork, in_parent, in_child));
    lock(&SCHEDULER)
}

/// A command and what it is ordered after.
pub struct Entry<'a> {
    pub job: Job,
    pub event: Option<Arc<Event>>,
    pub wait_list: &'a [Arc<Event>],
    pub fence: Fence,
}

#[inline]
pub fn submit(mut order: MutexGuard<'_, Order>, entry: Entry<'_>, blocking: bool) -> Result {
    let mut state = scheduler();
    if !state.graph.reserve() {
        drop((state, order));
        return Err(error!(CL_OUT_OF_HOST_MEMORY, "there is no memory for another command"));
    }
    let ticket = order.append(&mut state.graph, entry.fence, |graph, barrier, loose| {
        let implied = barrier.into_iter().chain(loose.iter().copied());
        graph.add_command(entry.job, entry.event, entry.wait_list, implied)
    });
    drop(order);
    if blocking {
        wait_locked(state, [ticket]);
        return Ok(());
    }
    let is_prompt = state.graph.is_prompt(ticket);
    if is_prompt {
        let claim = state.graph.claim(ticket);
        state = issue(state, ticket, claim);
    }
    state.keep_watch(if is_prompt { runners::ISSUED_WEIGHT } else { 1 });
    Ok(())
}

/// Starts every command that is ready.
pub fn flush() {
    scheduler().flush();
}

pub fn wait(tickets: impl IntoIterator<Item = Ticket>) {
    wait_locked(scheduler(), tickets);
}

fn wait_locked(mut state: Locked, tickets: impl IntoIterator<Item = Ticket>) {
    let mut spent = Spent::default();
    // Each command on the path is a predecessor of the one before.
    let mut path = SmallVec::<[Ticket; 16]>::new();
    for target in tickets {
        path.push(target);
        while let Some(&ticket) = path.last() {
            match state.graph.help_for(ticket) {
                Help::Finished => drop(path.pop()),
                Help::First(before) => path.push(before),
                Help::Run => {
                    state = execute(state, ticket, Urgency::Prompt, &mut spent);
                    // If it was only issued, what follows it can be issued before any waiting.
                    if path.len() > 1 {
                        path.pop();
                    }
                }
                Help::Nothing => {
                    state = sleep_until_finished(state, target);
                    path.clear();
                }
            }
        }
    }
    state.flush();
    await_callbacks_locked(state);
    drop(spent);
}

fn sleep_until_finished(mut state: Locked, ticket: Ticket) -> Locked {
    state.let_other_callbacks_run();
    state.flush();
    state.sleepers += 1;
    while state.graph.is_pending(ticket) {
        state.graph.mark_awaited(ticket);
        state = finished_signal(ticket).wait(state).unwrap_or_else(PoisonError::into_inner);
    }
    state.sleepers -= 1;
    state
}

fn finished_signal(ticket: Ticket) -> &'static Condvar {
    &FINISHED[ticket.index % FINISHED.len()]
}

/// What a command leaves that cannot be dropped under the lock.
#[derive(Default)]
struct Spent {
    event: Option<Arc<Event>>,
    mark: Option<Arc<dyn Mark>>,
}

/// Takes a ready command one step: issues it, or sees it to its end.
fn execute(mut state: Locked, ticket: Ticket, urgency: Urgency, spent: &mut Spent) -> Locked {
    if let Some(mark) = state.graph.watch(ticket) {
        state.flush();
        drop(state);
        // The job reports a failure.
        _ = mark.wait(urgency);
        in_command(|| spent.mark = Some(mark));
        state = lock(&SCHEDULER);
        if !state.graph.is_watched(ticket) {
            return state;
        }
    }
    let claim = state.graph.claim(ticket);
    if claim.to_issue {
        if !claim.job.is_prompt() {
            state.flush();
        }
        return issue(state, ticket, claim);
    }
    let Claim { job, event, doomed, .. } = claim;
    state.flush();
    drop(state);
    // The job lets go of its buffers before anyone can see that it has finished.
    let status = in_command(|| {
        spent.event = event;
        if doomed {
            drop(job);
            return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        }
        job.run(spent.event.as_deref())
    });
    let mut state = lock(&SCHEDULER);
    state.finish(ticket, status);
    state
}

fn issue(state: Locked, ticket: Ticket, Claim { mut job, event, doomed, .. }: Claim) -> Locked {
    drop(state);
    let mark = if doomed { None } else { in_command(|| job.issue(event.as_deref())) };
    drop(event);
    let mut state = lock(&SCHEDULER);
    state.graph.issued(ticket, job, mark);
    // A thread that found the command running counts on others to take it from here.
    if state.sleepers > 0 {
        state.flush();
    }
    state
}

fn in_command<T>(body: impl FnOnce() -> T) -> T {
    let outer = IN_COMMAND.replace(true);
    let result = body();
    IN_COMMAND.set(outer);
    result
}

impl Scheduler {
    fn finish(&mut self, ticket: Ticket, status: cl_int) {
        if self.graph.finish(ticket, status) {
            finished_signal(ticket).notify_all();
        }
    }
}

pub fn add_gate(event: &Event) {
    scheduler().graph.add_gate(event);
}

/// Ends a user event, unless it has ended before.
pub fn open_gate(event: &Event, status: cl_int) -> bool {
    let mut state = scheduler();
    let Some(&ticket) = event.ticket.get().filter(|&&ticket| state.graph.is_pending(ticket)) else {
        return false;
    };
    event.advance(status);
    state.finish(ticket, status);
    state.flush();
    true
}

/// Gives the callback back if the event has reached `status` already.
pub fn add_callback(
    event: &Event,
    status: i32,
    callback: StatusCallback,
) -> Option<StatusCallback> {
    let mut state = scheduler();
    let Some(&ticket) = event.ticket.get().filter(|_| event.status() > status) else {
        return Some(callback);
    };
    state.graph.add_callback(ticket, status, callback);
    state.flush();
    None
}

/// Runs the host's code at once or, if that could hold up a command, soon on a runner.
pub fn call_host(callback: Callback) {
    if IN_COMMAND.get() {
        let mut state = scheduler();
        state.graph.due_callbacks.push_back(callback);
        state.dispatch();
    } else {
        callback();
    }
}

/// Gives the callbacks that are due a short while to run.
pub fn await_callbacks() {
    await_callbacks_locked(scheduler());
}

fn await_callbacks_locked(state: Locked) {
    let Some(goal) = state.callbacks_to_await() else { return };
    let (mut state, outcome) = CALLBACKS_DONE
        .wait_timeout_while(state, CALLBACK_GRACE, |state| !state.runners.has_called(goal))
        .unwrap_or_else(PoisonError::into_inner);
    if outcome.timed_out() {
        state.runners.give_up_on(goal);
    }
}

extern "C" fn before_fork() {
    HELD_OVER_FORK.set(Some(ManuallyDrop::new(lock(&SCHEDULER))));
}

extern "C" fn in_parent() {
    drop(HELD_OVER_FORK.take().map(ManuallyDrop::into_inner));
}

/// The other threads are gone, so the commands that they were running fail.
extern "C" fn in_child() {
    if let Some(mut state) = HELD_OVER_FORK.take().map(ManuallyDrop::into_inner) {
        (state.runners, state.sleepers) = (Runners::NONE, 0);
        for ticket in state.graph.running() {
            state.graph.finish(ticket, CL_OUT_OF_RESOURCES);
        }
    }
}
