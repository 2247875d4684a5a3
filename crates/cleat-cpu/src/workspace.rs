//! The stack and scratch memory that a thread runs kernels in, kept from one launch to the next.

use std::cell::Cell;
use std::io;

use cleat_abi::launch::{SCRATCH_MARGIN, STACK_BYTES};

use crate::float_mode::DefaultFloatMode;
use crate::linux::Mapping;

/// For the frames above a kernel, `printf`'s below it, and the host's signal handlers.
const STACK_ALLOWANCE: usize = 256 << 10;

/// Scratch memory beyond this goes back to the system after the launch.
const MOST_KEPT_SCRATCH: usize = 64 << 20;

struct Workspace {
    stack: Mapping,
    scratch: Mapping,
}

thread_local! {
    static KEPT: Cell<Option<Workspace>> = const { Cell::new(None) };
}

/// Calls `body` with `scratch_bytes` of scratch memory, under the conditions that
/// [`cleat_abi::launch::Entry`] asks for. A panic in `body` aborts the process.
pub fn enter(
    scratch_bytes: usize,
    flushes_denormals: bool,
    body: impl FnOnce(*mut u8),
) -> io::Result<()> {
    let needed = scratch_bytes.saturating_add(2 * SCRATCH_MARGIN);
    // A thread's locals are gone by the time that `atexit` handlers run, and those may launch too.
    let workspace = match KEPT.try_with(Cell::take).ok().flatten() {
        Some(kept) if kept.scratch.len() >= needed => kept,
        Some(Workspace { stack, .. }) => Workspace { stack, scratch: new_scratch(needed)? },
        None => Workspace {
            stack: Mapping::new(STACK_BYTES + STACK_ALLOWANCE)?,
            scratch: new_scratch(needed)?,
        },
    };

    let scratch = workspace.scratch.start().as_ptr().wrapping_add(SCRATCH_MARGIN);
    let mode = DefaultFloatMode::enter();
    if flushes_denormals {
        mode.flush_denormals();
    }
    // SAFETY: The stack is page-aligned, guarded, and used by nothing else during the call.
    unsafe {
        psm::on_stack(workspace.stack.start().as_ptr(), workspace.stack.len(), || body(scratch));
    }
    drop(mode);

    if needed <= MOST_KEPT_SCRATCH {
        _ = KEPT.try_with(|kept| kept.set(Some(workspace)));
    }
    Ok(())
}

/// A masked access whose idle lanes reach into a page that was never touched takes hundreds of
/// cycles, every time. So the margins are touched.
fn new_scratch(bytes: usize) -> io::Result<Mapping> {
    const LEAST_PAGE: usize = 4096;
    let scratch = Mapping::new(bytes)?;
    let margin = (0..SCRATCH_MARGIN).step_by(LEAST_PAGE);
    for offset in margin.flat_map(|offset| [offset, bytes - 1 - offset]) {
        // SAFETY: The new mapping holds both margins.
        unsafe { scratch.start().add(offset).write_volatile(0) };
    }
    Ok(scratch)
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use cleat_abi::launch::ALIGNMENT;

    use super::*;

    fn scratch_address(bytes: usize) -> usize {
        let mut address = 0;
        enter(bytes, false, |scratch| {
            // SAFETY: The scratch memory and both margins are this thread's.
            unsafe { scratch.sub(SCRATCH_MARGIN).write_bytes(1, bytes + 2 * SCRATCH_MARGIN) };
            address = scratch.addr();
        })
        .unwrap();
        address
    }

    #[test]
    fn scratch_grows_and_is_reused() {
        assert_eq!(scratch_address(10) % ALIGNMENT, 0);
        assert_eq!(scratch_address(3 << 20), scratch_address(1 << 20));
    }

    #[test]
    fn too_much_scratch_is_an_error() {
        assert!(enter(usize::MAX - 5, false, |_| unreachable!()).is_err());
    }

    #[test]
    fn a_thread_with_a_small_stack_gets_a_large_one() {
        #[inline(never)]
        fn deep() -> u8 {
            let mut frame = [1u8; STACK_BYTES / 2];
            black_box(&mut frame)[0]
        }
        let small = std::thread::Builder::new().stack_size(64 << 10);
        let thread = small.spawn(|| enter(0, false, |_| assert_eq!(deep(), 1)));
        thread.unwrap().join().unwrap().unwrap();
    }
}
