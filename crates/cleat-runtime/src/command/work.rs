//! What a command does when its turn comes.

use std::sync::Arc;

use cleat_abi::launch::ALIGNMENT;
use smallvec::SmallVec;

use super::NativeKernel;
use crate::Result;
use crate::device::{Device, DeviceKernel, LaunchShape};
use crate::discrete::Route;
use crate::kernel::{ArgBytes, Held};
use crate::memory::{Area, Memory, Need};

pub(super) struct Work {
    pub action: Action,
    /// The owners of the addresses in `action` that are not the host's.
    _held: Held,
    /// Empty unless contents may have to move.
    pub needs: Vec<Need>,
}

pub(super) enum Action {
    Nothing,
    /// The two have the same number of bytes in a row, and of rows.
    Copy {
        from: Area,
        to: Area,
        /// For a discrete device.
        route: Route,
    },
    Fill {
        area: Area,
        pattern: SmallVec<[u8; 16]>,
    },
    Launch {
        kernel: Arc<dyn DeviceKernel>,
        shape: LaunchShape,
        args: ArgBytes,
    },
    Native(NativeKernel),
}

impl Work {
    pub const NONE: Self = Self::holding(Action::Nothing, Held::new_const());

    pub const fn holding(action: Action, held: Held) -> Self {
        Self { action, _held: held, needs: Vec::new() }
    }

    /// Its action is still to be set.
    pub fn on(memory: &[&Arc<Memory>]) -> Self {
        Self::holding(Action::Nothing, memory.iter().copied().cloned().collect())
    }

    pub fn await_code(&self) -> Result {
        match &self.action {
            Action::Launch { kernel, shape, .. } => Ok(kernel.await_code(shape)?),
            _ => Ok(()),
        }
    }

    pub fn run(&mut self, device: &dyn Device) -> Result {
        self.needs.iter().try_for_each(|need| need.meet(None))?;
        match &mut self.action {
            Action::Nothing => {}
            // SAFETY: each area lies in memory that is held, or that the host vouches for.
            Action::Copy { from, to, .. } => unsafe { copy(device, from, to) },
            Action::Fill { area, pattern } => {
                for (to, len) in area.runs(area.contiguity()) {
                    // SAFETY: the area lies in held memory, and its rows are whole patterns.
                    unsafe { device.fill(to, len, pattern) };
                }
            }
            Action::Launch { kernel, shape, args } => {
                // SAFETY: every buffer and image among the arguments is held.
                with_aligned_block(args, |block| unsafe { kernel.run(shape, block) })?;
            }
            Action::Native(kernel) => kernel.call(),
        }
        Ok(())
    }
}

pub(super) fn with_aligned_block<T>(args: &[u8], run: impl FnOnce(&mut [u8]) -> T) -> T {
    let mut room = SmallVec::<[u8; 4 * ALIGNMENT]>::from_elem(0, args.len() + ALIGNMENT);
    let start = room.as_ptr().align_offset(ALIGNMENT);
    let block = &mut room[start..start + args.len()];
    block.copy_from_slice(args);
    run(block)
}

/// # Safety
/// `from` is readable and `to` writable.
unsafe fn copy(device: &dyn Device, from: &Area, to: &Area) {
    // Between a 1D array and a 2D image, layers pair up with rows.
    let contiguity = if from.size == to.size { from.contiguity().min(to.contiguity()) } else { 0 };
    for ((from, len), (to, _)) in from.runs(contiguity).zip(to.runs(contiguity)) {
        // The host may read a `CL_MEM_USE_HOST_PTR` buffer into its own storage.
        match from.addr().abs_diff(to.addr()) {
            0 => {}
            // SAFETY: both runs are valid, and this copy allows overlap.
            apart if apart < len => unsafe { std::ptr::copy(from, to, len) },
            // SAFETY: both runs are valid, and they do not overlap.
            _ => unsafe { device.copy(from, to, len) },
        }
    }
}
