//! Addresses, and boxes of bytes laid out in rows and slices.

use std::ffi::c_void;
use std::ops::Range;

use opencl_sys::*;

use crate::{Result, ensure, error};

/// A pointer that threads may share. OpenCL leaves it to the host to avoid races on memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(*mut u8);

// SAFETY: an address is only a number until an unsafe block follows it.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

impl Address {
    /// `None` for a null pointer.
    ///
    /// # Safety
    /// The memory is as large, and lives as long, as OpenCL requires for the call that it is
    /// passed to.
    pub unsafe fn from_host(pointer: *mut c_void) -> Option<Self> {
        (!pointer.is_null()).then_some(Self(pointer.cast()))
    }

    pub(super) fn of(allocation: &dyn crate::device::Allocation) -> Self {
        Self(allocation.address().as_ptr())
    }

    pub fn pointer(self) -> *mut u8 {
        self.0
    }

    pub(crate) fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

/// Where a box lies in a buffer or in host memory, as the rectangular calls give it.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub origin: [usize; 3],
    /// 0 means tightly packed.
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// A box whose rows do not overlap, and whose end does not wrap around.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Area {
    pub start: Address,
    /// The bytes in a row, the rows in a slice, and the slices.
    pub size: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Area {
    pub fn packed(start: Address, size: [usize; 3]) -> Self {
        Self { start, size, row_pitch: size[0], slice_pitch: size[0] * size[1] }
    }

    /// The box at `placement` in the `limit` bytes at `base`. Arguments are named after `side`.
    pub fn place(
        base: Address,
        limit: usize,
        placement: Placement,
        size: [usize; 3],
        side: &str,
    ) -> Result<Self> {
        ensure!(!size.contains(&0), CL_INVALID_VALUE, "region {size:?} is empty");
        let Placement { origin, row_pitch, slice_pitch } = placement;
        let outside = || {
            error!(
                CL_INVALID_VALUE,
                "region {size:?} at {side}_origin {origin:?} with pitches {row_pitch} and \
                 {slice_pitch} does not fit in {limit} bytes"
            )
        };
        let row_pitch = if row_pitch == 0 { size[0] } else { row_pitch };
        ensure!(
            row_pitch >= size[0],
            CL_INVALID_VALUE,
            "{side}_row_pitch {row_pitch} is less than a row of {} bytes",
            size[0]
        );
        let slice = row_pitch.checked_mul(size[1]).ok_or_else(outside)?;
        let slice_pitch = if slice_pitch == 0 { slice } else { slice_pitch };
        ensure!(
            slice_pitch >= slice,
            CL_INVALID_VALUE,
            "{side}_slice_pitch {slice_pitch} is less than a slice of {slice} bytes"
        );
        let offset = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
        };
        let start = offset(origin).ok_or_else(outside)?;
        let span = offset([size[0], size[1] - 1, size[2] - 1]);
        let end = span.and_then(|span| span.checked_add(start));
        end.filter(|&end| end <= limit).ok_or_else(outside)?;
        Ok(Self { start: base.plus(start), size, row_pitch, slice_pitch })
    }

    /// As [`Self::place`], in host memory of unknown size.
    pub fn on_host(base: Address, placement: Placement, size: [usize; 3]) -> Result<Self> {
        Self::place(base, (isize::MAX as usize).min(!base.0.addr()), placement, size, "host")
    }

    /// The rectangular buffer calls require this, and the image calls do not.
    pub fn check_whole_rows(self, side: &str) -> Result<Self> {
        let Self { row_pitch, slice_pitch, .. } = self;
        ensure!(
            slice_pitch % row_pitch == 0,
            CL_INVALID_VALUE,
            "{side}_slice_pitch {slice_pitch} is not a multiple of the row pitch {row_pitch}"
        );
        Ok(self)
    }

    pub fn bytes(&self) -> usize {
        self.size.iter().product()
    }

    /// From the first byte to the last, gaps included.
    pub fn span(&self) -> usize {
        let [width, rows, slices] = self.size;
        (slices - 1) * self.slice_pitch + (rows - 1) * self.row_pitch + width
    }

    /// How many of the rows and slices have no gap between them: 0 for neither, 2 for both.
    pub fn contiguity(&self) -> usize {
        let [width, rows, slices] = self.size;
        let rows_touch = rows == 1 || self.row_pitch == width;
        let slices_touch = slices == 1 || self.slice_pitch == width * rows;
        usize::from(rows_touch) + usize::from(rows_touch && slices_touch)
    }

    /// The start and length of each run of bytes, in rising order, at a `contiguity` that it has.
    pub fn runs(self, contiguity: usize) -> impl Iterator<Item = (*mut u8, usize)> {
        let [width, rows, slices] = self.size;
        let [len, rows, slices] = match contiguity {
            0 => self.size,
            1 => [width * rows, 1, slices],
            _ => [width * rows * slices, 1, 1],
        };
        (0..slices).flat_map(move |z| {
            let slice = self.start.plus(z * self.slice_pitch);
            (0..rows).map(move |y| (slice.plus(y * self.row_pitch).0, len))
        })
    }

    /// Whether the two have a byte in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        let range = |(start, len): (*mut u8, usize)| start.addr()..start.addr() + len;
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start) < a.end.min(b.end);
        if !meet(&range((self.start.0, self.span())), &range((other.start.0, other.span()))) {
            return false;
        }
        let mut others = other.runs(other.contiguity()).map(range).peekable();
        self.runs(self.contiguity()).map(range).any(|run| {
            while others.next_if(|other| other.end <= run.start).is_some() {}
            others.peek().is_some_and(|other| meet(&run, other))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn bytes_of(area: &Area, contiguity: usize) -> Vec<usize> {
        area.runs(contiguity).flat_map(|(start, len)| start.addr()..start.addr() + len).collect()
    }

    #[test]
    fn runs_and_overlap_agree_with_the_sets_of_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut area = || {
            let size = [(); 3].map(|()| random.usize(1..4));
            let row_pitch = size[0] + random.usize(..3);
            let slice_pitch = row_pitch * size[1] + random.usize(..3);
            let origin = [random.usize(..24), 0, 0];
            let placement = Placement { origin, row_pitch, slice_pitch };
            Area::on_host(Address(std::ptr::dangling_mut()), placement, size).unwrap()
        };
        for _ in 0..20_000 {
            let (a, b) = (area(), area());
            assert_eq!(bytes_of(&a, a.contiguity()), bytes_of(&a, 0), "{a:?}");
            let taken: HashSet<_> = bytes_of(&a, 0).into_iter().collect();
            let shared = bytes_of(&b, 0).iter().any(|byte| taken.contains(byte));
            assert_eq!(a.overlaps(&b), shared, "{a:?} {b:?}");
        }
    }
}
