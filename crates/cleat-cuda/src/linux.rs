//! Ranges of addresses, and when the process may call CUDA: not in the child of a `fork`, and not
//! while CUDA is shutting down.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{io, ptr};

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

/// A new thread has its parent's rounding mode and traps, which NVIDIA's compiler does not expect.
pub fn reset_float_mode() {
    unsafe extern "C" {
        fn fesetenv(environment: *const libc::c_void) -> libc::c_int;
    }
    // SAFETY: this address is `FE_DFL_ENV`.
    unsafe { fesetenv(ptr::without_provenance(usize::MAX)) };
}

pub fn page_bytes() -> usize {
    // SAFETY: this only reads a constant.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub const HUGE_PAGE: usize = 2 << 20;

/// Addresses that count as memory in use only once they are committed.
pub struct AddressRange {
    start: usize,
    len: usize,
}

impl AddressRange {
    pub fn new(len: usize) -> io::Result<Self> {
        // SAFETY: a mapping at an address of the system's choice disturbs nothing.
        let start = unsafe { map(ptr::null_mut(), len, libc::PROT_NONE, 0) }?;
        Ok(Self { start: start.expose_provenance(), len })
    }

    pub fn start(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.start)
    }

    /// Makes it writable. It starts as zeros.
    pub fn commit(&self) -> io::Result<()> {
        let start = self.start().cast();
        // SAFETY: the range is this one's own. The advice changes no contents and may be refused.
        let status = unsafe {
            libc::madvise(start, self.len, libc::MADV_HUGEPAGE);
            libc::mprotect(start, self.len, libc::PROT_READ | libc::PROT_WRITE)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

impl Drop for AddressRange {
    fn drop(&mut self) {
        // SAFETY: the range is this one's own.
        unsafe { libc::munmap(self.start().cast(), self.len) };
    }
}

/// Puts new zeroed memory in the place of a range, or leaves only its addresses.
///
/// # Safety
/// The range is mapped, and the caller may discard it.
pub unsafe fn replace_pages(start: *mut u8, len: usize, is_usable: bool) -> io::Result<()> {
    let protection = if is_usable { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE };
    // SAFETY: the contract is the same.
    unsafe { map(start, len, protection, libc::MAP_FIXED) }.map(drop)
}

/// # Safety
/// As for `mmap`.
unsafe fn map(at: *mut u8, len: usize, protection: i32, flags: i32) -> io::Result<*mut u8> {
    let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the contract is the same.
    match unsafe { libc::mmap(at.cast(), len, protection, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start.cast()),
    }
}
