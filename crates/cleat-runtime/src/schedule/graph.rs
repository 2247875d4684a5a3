//! The unfinished commands of the process, and what each waits for.
//!
//! Nodes lie in one array and are reused, so a command without an event allocates nothing. Nothing
//! here recurses, runs a command, calls the host or drops an object: the caller holds a lock.
//!
//! A command for a stream becomes ready twice. It is *issued* as soon as its predecessors in the same
//! lane have been, since the stream keeps their order. It ends only after they have ended.

use std::collections::VecDeque;
use std::sync::Arc;

use opencl_sys::*;
use smallvec::SmallVec;

use crate::command::Job;
use crate::discrete::Mark;
use crate::event::{Event, StatusCallback};
use crate::object::Callback;

/// An idle graph gives its memory back if it has more nodes than this.
const KEPT_NODES: usize = 1 << 14;

/// Names a command. It never comes to mean another, so it may be kept after the command's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub index: usize,
    serial: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum Stage {
    #[default]
    Blocked,
    Ready,
    /// Issued and ready, with a thread that waits for the stream. Any thread may still claim it.
    Watched,
    Running,
    /// A user event.
    Gate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    /// From an event in the wait list. Failure travels along it.
    Listed,
    /// From the order of the queue.
    Implied,
}

#[derive(Default)]
struct Node {
    /// 0 while the node is free.
    serial: u64,
    stage: Stage,
    job: Option<Job>,
    event: Option<Arc<Event>>,
    /// The unfinished predecessors, by kind of [`Edge`].
    blockers: [usize; 2],
    /// Those of them that hold up issuing.
    unissued: [usize; 2],
    /// See [`Job::lane`].
    lane: Option<usize>,
    /// Whether it has a lane, and has not been issued yet.
    to_issue: bool,
    /// The end of its work, once that has been issued with success.
    mark: Option<Arc<dyn Mark>>,
    /// An event in the wait list has failed.
    doomed: bool,
    /// A thread sleeps until this node finishes.
    awaited: bool,
    predecessors: SmallVec<[Ticket; 1]>,
    successors: SmallVec<[(Ticket, Edge); 1]>,
    callbacks: Vec<(cl_int, StatusCallback)>,
}

/// A command that a thread has taken on.
pub struct Claim {
    pub job: Job,
    pub event: Option<Arc<Event>>,
    pub doomed: bool,
    /// The job goes back to [`Graph::issued`].
    pub to_issue: bool,
}

/// What a thread that waits for a command can do for it.
pub enum Help {
    Finished,
    Run,
    First(Ticket),
    /// It is up to another thread, or to the host.
    Nothing,
}

pub struct Graph {
    nodes: Vec<Node>,
    free: Vec<usize>,
    last_serial: u64,
    /// Oldest first. It may still list commands that a waiting thread has claimed.
    ready: VecDeque<Ticket>,
    ready_count: usize,
    pub due_callbacks: VecDeque<Callback>,
}

impl Graph {
    pub const fn new() -> Self {
        Self {
            nodes: Vec::new(),
            free: Vec::new(),
            last_serial: 0,
            ready: VecDeque::new(),
            ready_count: 0,
            due_callbacks: VecDeque::new(),
        }
    }

    pub fn is_pending(&self, ticket: Ticket) -> bool {
        self.nodes.get(ticket.index).is_some_and(|node| node.serial == ticket.serial)
    }

    pub fn has_ready(&self) -> bool {
        self.ready_count > 0
    }

    pub fn is_large(&self) -> bool {
        self.nodes.len() - self.free.len() > KEPT_NODES
    }

    /// Makes sure that one more node fits, or says that memory has run out.
    pub fn reserve(&mut self) -> bool {
        !self.free.is_empty() || self.nodes.try_reserve(1).is_ok()
    }

    fn allocate(&mut self, stage: Stage, event: Option<&Event>) -> Ticket {
        let index = self.free.pop().unwrap_or_else(|| {
            self.nodes.push(Node::default());
            self.nodes.len() - 1
        });
        self.last_serial += 1;
        let ticket = Ticket { index, serial: self.last_serial };
        let node = &mut self.nodes[index];
        (node.serial, node.stage) = (ticket.serial, stage);
        (node.blockers, node.doomed, node.awaited) = ([0; 2], false, false);
        (node.unissued, node.lane, node.to_issue) = ([0; 2], None, false);
        if let Some(event) = event {
            event.ticket.get_or_init(|| ticket);
        }
        ticket
    }

    pub fn add_gate(&mut self, event: &Event) {
        self.allocate(Stage::Gate, Some(event));
    }

    #[inline]
    pub fn add_command(
        &mut self,
        job: Job,
        event: Option<Arc<Event>>,
        listed: &[Arc<Event>],
        implied: impl Iterator<Item = Ticket>,
    ) -> Ticket {
        let ticket = self.allocate(Stage::Blocked, event.as_deref());
        let node = &mut self.nodes[ticket.index];
        node.lane = job.lane();
        node.to_issue = node.lane.is_some();
        (node.job, node.event) = (Some(job), event);
        node.doomed = listed.iter().any(|event| event.status() < 0);
        for &before in listed.iter().filter_map(|event| event.ticket.get()) {
            self.connect(before, ticket, Edge::Listed);
        }
        for before in implied {
            self.connect(before, ticket, Edge::Implied);
        }
        // They are taken from the end, and the oldest should run first.
        self.nodes[ticket.index].predecessors.reverse();
        self.ready_if_unblocked(ticket);
        ticket
    }

    fn connect(&mut self, before: Ticket, after: Ticket, edge: Edge) {
        if self.is_pending(before) {
            self.nodes[before.index].successors.push((after, edge));
            let is_ahead = self.is_issued_ahead(before, after);
            let node = &mut self.nodes[after.index];
            node.predecessors.push(before);
            node.unissued[edge as usize] += usize::from(!is_ahead);
            node.blockers[edge as usize] += 1;
        }
    }

    /// Whether a stream will keep `after` behind `before`.
    fn is_issued_ahead(&self, before: Ticket, after: Ticket) -> bool {
        let [before, after] = [before, after].map(|ticket| &self.nodes[ticket.index]);
        before.mark.is_some() && before.lane == after.lane
    }

    /// A doomed command no longer waits for its list, but keeps its place in the queue.
    fn ready_if_unblocked(&mut self, ticket: Ticket) {
        let node = &mut self.nodes[ticket.index];
        let [listed, implied] = if node.to_issue { node.unissued } else { node.blockers };
        if node.stage == Stage::Blocked && implied == 0 && (listed == 0 || node.doomed) {
            node.stage = Stage::Ready;
            self.ready.push_back(ticket);
            self.ready_count += 1;
            if node.mark.is_some() {
                self.advance(ticket, CL_RUNNING);
            } else if !node.doomed {
                if let Some(event) = &node.event {
                    event.stamp(CL_SUBMITTED);
                }
                self.advance(ticket, CL_SUBMITTED);
            }
        }
    }

    fn advance(&mut self, ticket: Ticket, status: cl_int) {
        let node = &mut self.nodes[ticket.index];
        if let Some(event) = &node.event {
            event.advance(status);
        }
        if node.callbacks.is_empty() {
            return;
        }
        for (wanted, callback) in node.callbacks.extract_if(.., |(wanted, _)| status <= *wanted) {
            let told = if status < 0 { status } else { wanted };
            self.due_callbacks.push_back(Box::new(move || callback(told)));
        }
    }

    pub fn add_callback(&mut self, pending: Ticket, status: cl_int, callback: StatusCallback) {
        self.nodes[pending.index].callbacks.push((status, callback));
    }

    pub fn mark_awaited(&mut self, pending: Ticket) {
        self.nodes[pending.index].awaited = true;
    }

    pub fn help_for(&mut self, ticket: Ticket) -> Help {
        if !self.is_pending(ticket) {
            return Help::Finished;
        }
        match self.nodes[ticket.index].stage {
            Stage::Ready | Stage::Watched => Help::Run,
            Stage::Running | Stage::Gate => Help::Nothing,
            Stage::Blocked => {
                while let Some(&before) = self.nodes[ticket.index].predecessors.last() {
                    if self.is_pending(before) {
                        return Help::First(before);
                    }
                    self.nodes[ticket.index].predecessors.pop();
                }
                Help::Nothing
            }
        }
    }

    pub fn oldest_ready(&mut self) -> Option<Ticket> {
        while let Some(ticket) = self.ready.pop_front() {
            if self.is_pending(ticket) && self.nodes[ticket.index].stage == Stage::Ready {
                return Some(ticket);
            }
        }
        None
    }

    /// Whether a new command can be issued at once, and quickly.
    pub fn is_prompt(&self, ticket: Ticket) -> bool {
        let node = &self.nodes[ticket.index];
        node.to_issue && node.stage == Stage::Ready && node.job.as_ref().is_some_and(Job::is_prompt)
    }

    fn leave_ready(&mut self, ticket: Ticket, stage: Stage) {
        if std::mem::replace(&mut self.nodes[ticket.index].stage, stage) != Stage::Ready {
            return;
        }
        self.ready_count -= 1;
        if self.ready_count == 0 {
            self.ready.clear();
        } else if self.ready.back() == Some(&ticket) {
            self.ready.pop_back();
        }
    }

    /// What to wait for before claiming a ready command, if it has been issued.
    pub fn watch(&mut self, ready: Ticket) -> Option<Arc<dyn Mark>> {
        let mark = self.nodes[ready.index].mark.clone()?;
        self.leave_ready(ready, Stage::Watched);
        Some(mark)
    }

    pub fn is_watched(&self, ticket: Ticket) -> bool {
        self.is_pending(ticket) && self.nodes[ticket.index].stage == Stage::Watched
    }

    #[inline]
    pub fn claim(&mut self, ready: Ticket) -> Claim {
        self.leave_ready(ready, Stage::Running);
        let node = &mut self.nodes[ready.index];
        let job = node.job.take().expect("a ready node has a job");
        let (doomed, to_issue) = (node.doomed, node.to_issue);
        let claim = Claim { job, event: node.event.clone(), doomed, to_issue };
        if !doomed && !to_issue {
            self.advance(ready, CL_RUNNING);
        }
        claim
    }

    /// Takes back a job, with the `mark` of its end unless it could not be issued.
    pub fn issued(&mut self, ticket: Ticket, job: Job, mark: Option<Arc<dyn Mark>>) {
        let node = &mut self.nodes[ticket.index];
        (node.job, node.mark, node.to_issue, node.stage) = (Some(job), mark, false, Stage::Blocked);
        for (after, edge) in node.successors.clone() {
            if self.is_pending(after) && self.is_issued_ahead(ticket, after) {
                self.nodes[after.index].unissued[edge as usize] -= 1;
                self.ready_if_unblocked(after);
            }
        }
        self.ready_if_unblocked(ticket);
    }

    /// Ends a running command or a gate, and says whether a thread sleeps until then. The caller
    /// holds references to the event and the mark, so that they are not destroyed here.
    pub fn finish(&mut self, ticket: Ticket, status: cl_int) -> bool {
        if !self.is_pending(ticket) {
            return false;
        }
        self.advance(ticket, status);
        let node = &mut self.nodes[ticket.index];
        (node.serial, node.event, node.predecessors) = (0, None, SmallVec::new());
        let awaited = node.awaited;
        for (after, edge) in std::mem::take(&mut node.successors) {
            if self.is_pending(after) {
                let was_ahead = self.is_issued_ahead(ticket, after);
                let node = &mut self.nodes[after.index];
                node.unissued[edge as usize] -= usize::from(!was_ahead);
                node.blockers[edge as usize] -= 1;
                node.doomed |= status < 0 && edge == Edge::Listed;
                self.ready_if_unblocked(after);
            }
        }
        self.nodes[ticket.index].mark = None;
        self.free.push(ticket.index);
        if self.nodes.len() > KEPT_NODES && self.free.len() == self.nodes.len() {
            (self.nodes, self.free) = Default::default();
        }
        awaited
    }

    pub fn running(&self) -> Vec<Ticket> {
        let nodes = self.nodes.iter().enumerate();
        let running = nodes.filter(|(_, node)| node.serial != 0 && node.stage == Stage::Running);
        running.map(|(index, node)| Ticket { index, serial: node.serial }).collect()
    }
}
