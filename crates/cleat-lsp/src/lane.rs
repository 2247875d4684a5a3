//! A thread with a compiler, which does only the newest job of each document.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use cleat_client::{Compiler, Config};

/// A stale job may run for this long, since most end sooner than a new worker would be warm.
const GRACE: Duration = Duration::from_millis(30);

type Job = Box<dyn FnOnce(&Compiler) + Send>;

pub struct Lane(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    submitted: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<(String, Job)>,
    running: Option<Running>,
}

struct Running {
    uri: String,
    start: Instant,
    is_stale: bool,
}

impl Lane {
    pub fn start(config: &Config) -> Self {
        let shared = Arc::<Shared>::default();
        let (watched, served) = (shared.clone(), shared.clone());
        let compiler = Compiler::new(config.clone()).cancellable(move || {
            let running = &watched.lock().running;
            running.as_ref().is_some_and(|job| job.is_stale && job.start.elapsed() > GRACE)
        });
        thread::spawn(move || {
            loop {
                served.next_job()(&compiler);
            }
        });
        Self(shared)
    }

    /// The newest job goes first, since it is for the document that is being edited.
    pub fn submit(&self, uri: &str, job: impl FnOnce(&Compiler) + Send + 'static) {
        self.cancel(uri);
        self.0.lock().waiting.push_front((uri.into(), Box::new(job)));
        self.0.submitted.notify_one();
    }

    pub fn cancel(&self, uri: &str) {
        let mut state = self.0.lock();
        state.waiting.retain(|(waiting, _)| waiting != uri);
        if let Some(running) = state.running.as_mut().filter(|running| running.uri == uri) {
            running.is_stale = true;
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_job(&self) -> Job {
        let mut state = self.lock();
        loop {
            if let Some((uri, job)) = state.waiting.pop_front() {
                state.running = Some(Running { uri, start: Instant::now(), is_stale: false });
                return job;
            }
            state = self.submitted.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
}
