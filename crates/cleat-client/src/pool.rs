//! Shares workers between threads, and starts them when they are needed.

use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use cleat_abi::protocol::{self, Request, Response};

use crate::IsCancelled;
use crate::config::Config;
use crate::worker::{Fault, Worker};

/// The workers of one process. The child of a `fork` must not talk to its parent's workers, and may
/// find the lock held by a thread that it lacks, so it appends a pool of its own.
#[derive(Default)]
pub struct Pool {
    owner: OnceLock<u32>,
    state: Mutex<State>,
    freed: Condvar,
    successor: OnceLock<Box<Pool>>,
}

#[derive(Default)]
struct State {
    idle: Vec<Worker>,
    busy: usize,
}

/// The right to use one worker.
struct Turn<'a> {
    pool: &'a Pool,
    worker: Option<Worker>,
}

impl Pool {
    pub fn ask(
        &self,
        config: &Config,
        request: &Request,
        is_cancelled: Option<&IsCancelled>,
    ) -> Result<Response, Fault> {
        let message = protocol::encode(request);
        let mut turn = self.of_this_process().wait_for_turn(config.workers);
        loop {
            let waiting = turn.worker.take();
            let is_new = waiting.is_none();
            let mut worker = waiting.map_or_else(|| Worker::start(config), Ok)?;
            match worker.ask(&message, &request.limits, is_cancelled) {
                Ok(response) => {
                    turn.worker = Some(worker);
                    return Ok(response);
                }
                Err(Fault::Gone) if !is_new => {}
                Err(fault) => return Err(fault),
            }
        }
    }

    fn of_this_process(&self) -> &Self {
        let process = std::process::id();
        let mut pool = self;
        while *pool.owner.get_or_init(|| process) != process {
            pool = pool.successor.get_or_init(Box::default);
        }
        pool
    }

    fn wait_for_turn(&self, workers: usize) -> Turn<'_> {
        let state = self.freed.wait_while(self.lock(), |state| state.busy >= workers);
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        state.busy += 1;
        Turn { pool: self, worker: state.idle.pop() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.pool.lock();
        state.idle.extend(self.worker.take());
        state.busy -= 1;
        self.pool.freed.notify_one();
    }
}
