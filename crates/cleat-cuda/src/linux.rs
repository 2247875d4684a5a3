//! When the process may call CUDA: not in the child of a `fork`, and not while CUDA is shutting down.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use cleat_runtime::system;

/// The longest that `exit` waits for other threads' calls, such as one that compiles.
const EXIT_GRACE: Duration = Duration::from_secs(20);

static IS_FORKED: AtomicBool = AtomicBool::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static CALLERS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static EXITS: Cell<bool> = const { Cell::new(false) };
}

/// Called after `cuInit`, so that our handler for `exit` runs before CUDA's own.
pub fn watch_process() {
    extern "C" fn nothing() {}
    extern "C" fn in_child() {
        IS_FORKED.store(true, SeqCst);
    }
    system::around_fork(nothing, nothing, in_child);
    watch_exit();
}

/// Also called after a context is created, which may give CUDA more handlers.
pub fn watch_exit() {
    extern "C" fn at_exit() {
        EXITS.set(true);
        IS_EXITING.store(true, SeqCst);
        let start = Instant::now();
        while !IS_FORKED.load(SeqCst) && CALLERS.load(SeqCst) > 0 && start.elapsed() < EXIT_GRACE {
            std::thread::sleep(Duration::from_micros(200));
        }
    }
    // SAFETY: the handler is a safe function, and the driver is never unloaded.
    unsafe { libc::atexit(at_exit) };
}

/// Leave to call CUDA, for as long as it lives.
pub struct Permit(());

impl Permit {
    pub fn take() -> Result<Self, &'static str> {
        CALLERS.fetch_add(1, SeqCst);
        let permit = Self(());
        if IS_FORKED.load(SeqCst) {
            Err("CUDA does not work in the child of a fork")
        } else if IS_EXITING.load(SeqCst) && !EXITS.get() {
            Err("the process is exiting")
        } else {
            Ok(permit)
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        CALLERS.fetch_sub(1, SeqCst);
    }
}

pub fn page_bytes() -> usize {
    // SAFETY: this only reads a constant.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
