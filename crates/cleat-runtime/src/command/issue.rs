//! Hands a command's work to a discrete device's stream.

use std::sync::Arc;

use super::work::{Action, Work, with_aligned_block};
use crate::Result;
use crate::context::Place;
use crate::discrete::{Route, Rows, Stream, Transfer};
use crate::memory::Area;

impl Work {
    /// Whether [`Self::issue`] would return without waiting for the stream's earlier work.
    pub fn is_prompt(&self, stream: &dyn Stream) -> bool {
        match &self.action {
            Action::Copy { from, to, route } => {
                transfers(*route, from, to).all(|transfer| stream.copies_promptly(&transfer))
            }
            Action::Launch { kernel, shape, .. } => stream.launches_promptly(&**kernel, shape),
            _ => self.needs.iter().all(|need| need.place != Place::HOST),
        }
    }

    /// The caller keeps this work alive until a later mark is reached.
    pub fn issue(&mut self, place: Place, stream: &Arc<dyn Stream>) -> Result {
        self.needs.iter().try_for_each(|need| need.meet(Some((place, stream))))?;
        match &self.action {
            Action::Nothing => {}
            Action::Copy { from, to, route } => {
                // SAFETY: each area lies in memory that is held, or that the host vouches for.
                transfers(*route, from, to).try_for_each(|one| unsafe { stream.copy(&one) })?;
            }
            Action::Fill { area, pattern } => {
                for (to, size) in planes(area, area.contiguity()) {
                    // SAFETY: the area lies in held memory, and its rows are whole patterns.
                    unsafe { stream.fill(to, size, pattern) }?;
                }
            }
            Action::Launch { kernel, shape, args } => {
                // SAFETY: the kernel is held, and so is every buffer and image among the arguments.
                with_aligned_block(args, |block| unsafe {
                    stream.launch(&**kernel, shape, block)
                })?;
            }
            Action::Native(_) => unreachable!("the host's functions take no stream"),
        }
        Ok(())
    }
}

/// An area as few sets of evenly spaced rows, at a `contiguity` that it has.
fn planes(area: &Area, contiguity: usize) -> impl Iterator<Item = (Rows, [usize; 2])> {
    let [width, rows, slices] = area.size;
    let (size, pitch, count) = match contiguity {
        0 => ([width, rows], area.row_pitch, slices),
        1 => ([width * rows, slices], area.slice_pitch, 1),
        _ => ([area.bytes(), 1], area.bytes(), 1),
    };
    (0..count).filter(move |_| size[0] > 0).map(move |z| {
        (Rows { start: area.start.plus(z * area.slice_pitch).pointer(), pitch }, size)
    })
}

fn transfers(route: Route, from: &Area, to: &Area) -> impl Iterator<Item = Transfer> {
    // Between a 1D array and a 2D image, layers pair up with rows.
    let flatten = |area: &Area| match area.size {
        [width, 1, layers] if from.size != to.size => {
            Area { size: [width, layers, 1], row_pitch: area.slice_pitch, ..*area }
        }
        _ => *area,
    };
    let (from, to) = (flatten(from), flatten(to));
    let contiguity = from.contiguity().min(to.contiguity());
    let pairs: Vec<_> = planes(&from, contiguity).zip(planes(&to, contiguity)).collect();
    pairs.into_iter().map(move |((from, size), (to, _))| Transfer { route, from, to, size })
}
