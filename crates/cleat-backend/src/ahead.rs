//! Makes a kernel's code on another thread, while the host goes on to its next kernel.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, OnceLock};
use std::{process, thread};

use cleat_runtime::device::Fault;
use cleat_runtime::system;

/// The threads at work. A host that would start more than there are cores compiles by itself.
static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

pub struct Ahead<T> {
    /// The child of a `fork` lacks the thread, and must not wait for it.
    process: u32,
    outcome: OnceLock<Result<T, Fault>>,
    has_reported: AtomicBool,
}

impl<T: Send + Sync + 'static> Ahead<T> {
    /// Gives nothing if no core or no thread is to be had.
    pub fn start(make: impl FnOnce() -> Result<T, Fault> + Send + 'static) -> Option<Arc<Self>> {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
        UNDER_WAY
            .fetch_update(Relaxed, Relaxed, |busy| (busy < *CORES).then_some(busy + 1))
            .ok()?;
        let (outcome, has_reported) = Default::default();
        let ahead = Arc::new(Self { process: process::id(), outcome, has_reported });
        let shared = ahead.clone();
        let started = system::spawn("cleat-compile", move || {
            let panicked = |_| Err(Fault::OutOfResources("making a kernel's code panicked".into()));
            let outcome = catch_unwind(AssertUnwindSafe(make)).unwrap_or_else(panicked);
            UNDER_WAY.fetch_sub(1, Relaxed);
            _ = shared.outcome.set(outcome);
        });
        started.inspect_err(|_| _ = UNDER_WAY.fetch_sub(1, Relaxed)).ok().map(|()| ahead)
    }
}

impl<T> Ahead<T> {
    pub fn made(&self) -> Option<&T> {
        self.outcome.get()?.as_ref().ok()
    }

    pub fn is_under_way(&self) -> bool {
        self.outcome.get().is_none() && self.process == process::id()
    }

    /// The outcome. A failure is given once, since its cause may pass.
    pub fn wait(&self) -> Option<Result<&T, Fault>> {
        match if self.is_under_way() { self.outcome.wait() } else { self.outcome.get()? } {
            Ok(made) => Some(Ok(made)),
            Err(fault) => (!self.has_reported.swap(true, Relaxed)).then(|| Err(fault.clone())),
        }
    }
}
