//! Commands on memory that is named by its address, and such memory in launches.

use opencl_sys::*;

use super::work::{Action, Work};
use super::{Direction, Enqueued, HostTransfer, NativeKernel, Submission, transfer};
use crate::context::Place;
use crate::device::{MEMORY_ALIGNMENT, Sharing};
use crate::discrete::Route;
use crate::kernel::{Bound, Pointer, PointerKind};
use crate::memory::{Address, Area, Need, Use};
use crate::shared::{Kind, Located};
use crate::{Result, ensure};

const SYSTEM_MEMORY: &str = "pointers to the host's own memory";

fn bytes(start: Address, size: usize) -> Area {
    Area::packed(start, [size, 1, 1])
}

impl Located {
    fn area(&self, size: usize) -> Area {
        bytes(self.memory.address.plus(self.offset), size)
    }
}

impl Submission<'_> {
    /// Refuses a device that has less than `needed`.
    pub fn needing(self, needed: Sharing, what: &str) -> Result<Self> {
        self.queue.device.check_sharing(needed, what).map(|()| self)
    }

    /// The allocation that holds `size` bytes at the argument `name`. `None` for the host's memory.
    fn locate(&self, start: Address, size: usize, name: &str) -> Result<Option<Located>> {
        let address = start.pointer().addr();
        let found = self.queue.context.shared.locate(address);
        let room = found.as_ref().map_or((isize::MAX as usize).saturating_sub(address), |f| f.rest);
        ensure!(size <= room, CL_INVALID_VALUE, "size is {size}, and {name} has only {room} bytes");
        Ok(found)
    }

    /// The same, unless the device and the host work on the very same bytes.
    fn locate_movable(&self, start: Address, size: usize, name: &str) -> Result<Option<Located>> {
        let moves =
            |found: &Located| found.kind.is_none_or(|kind| kind.needs() < Sharing::Everything);
        Ok(self.locate(start, size, name)?.filter(|f| self.queue.place == Place::HOST || moves(f)))
    }

    pub fn copy_pointers(
        self,
        command_type: cl_command_type,
        from: Address,
        to: Address,
        size: usize,
    ) -> Enqueued {
        let src = self.locate_movable(from, size, "src_ptr")?;
        let dst = self.locate_movable(to, size, "dst_ptr")?;
        ensure!(
            from.pointer().addr().abs_diff(to.pointer().addr()) >= size,
            CL_MEM_COPY_OVERLAP,
            "the {size} bytes at src_ptr overlap those at dst_ptr"
        );
        let (direction, own, host) = match (src, dst) {
            (Some(src), Some(dst)) => {
                let (from, to) = ((&src.memory, src.area(size)), (&dst.memory, dst.area(size)));
                return self.copy(command_type, from, to);
            }
            (Some(src), None) => (Direction::Read, src, to),
            (None, Some(dst)) => (Direction::Write, dst, from),
            (None, None) if self.queue.place == Place::HOST => {
                let (from, to, route) = (bytes(from, size), bytes(to, size), Route::Within);
                let work = Work::holding(Action::Copy { from, to, route }, Default::default());
                return self.submit(command_type, work);
            }
            (None, None) => {
                // SAFETY: the host vouches for both ends, and they do not overlap.
                let copy =
                    move || unsafe { from.pointer().copy_to_nonoverlapping(to.pointer(), size) };
                return self.call_host(command_type, copy);
            }
        };
        let area = own.area(size);
        let ends = HostTransfer { direction, memory: own.memory, host };
        self.transfer(ends, area, bytes(host, size), [command_type; 2])
    }

    pub fn fill_pointer(
        self,
        command_type: cl_command_type,
        to: Address,
        pattern: &[u8],
        size: usize,
    ) -> Enqueued {
        let unit = Self::check_pattern_size(pattern.len())?;
        ensure!(
            to.pointer().addr().is_multiple_of(unit) && size.is_multiple_of(unit),
            CL_INVALID_VALUE,
            "the pointer {:?} and size {size} are not both multiples of pattern_size {unit}",
            to.pointer()
        );
        if let Some(own) = self.locate_movable(to, size, "the allocation")? {
            return self.fill(command_type, (&own.memory, own.area(size)), pattern);
        }
        self.queue.device.check_sharing(Sharing::Everything, SYSTEM_MEMORY)?;
        let action = Action::Fill { area: bytes(to, size), pattern: pattern.into() };
        self.submit(command_type, Work::holding(action, Default::default()))
    }

    /// The coarse-grained allocation at `start`, if its contents may be away from the host.
    fn locate_mapped(&self, start: Address, size: usize) -> Result<Option<Located>> {
        let is_coarse = |found: &Located| found.kind == Some(Kind::CoarseGrained);
        let found = self.locate(start, size, "svm_ptr")?;
        Ok(found.filter(|found| is_coarse(found) && self.queue.context.has_sites()))
    }

    pub fn map_pointer(self, start: Address, size: usize, flags: cl_map_flags) -> Enqueued {
        ensure!(size > 0, CL_INVALID_VALUE, "size is 0");
        transfer::check_map_flags(flags)?;
        match self.locate_mapped(start, size)? {
            Some(own) => Ok(self.map(CL_COMMAND_SVM_MAP, &own.memory, own.area(size), flags)?.1),
            None => self.submit(CL_COMMAND_SVM_MAP, Work::NONE),
        }
    }

    pub fn unmap_pointer(self, start: Address) -> Enqueued {
        match self.locate_mapped(start, 0)? {
            Some(own) => self.end_mapping(CL_COMMAND_SVM_UNMAP, &own.memory, start.pointer()),
            None => self.submit(CL_COMMAND_SVM_UNMAP, Work::NONE),
        }
    }

    /// A size of 0 stands for a whole allocation.
    pub fn migrate_pointers(
        self,
        command_type: cl_command_type,
        ranges: impl Iterator<Item = (Address, usize)>,
        flags: cl_mem_migration_flags,
    ) -> Enqueued {
        let (place, usage) = self.migration(flags)?;
        let mut work = Work::NONE;
        for (start, size) in ranges {
            if let Some(own) = self.locate_movable(start, size, "an allocation")? {
                let area = if size == 0 { own.memory.whole() } else { own.area(size) };
                self.claim(&mut work, (&own.memory, area), place, usage)?;
            }
        }
        self.submit(command_type, work)
    }

    /// A command that only takes its place in the order.
    pub fn nothing(self, command_type: cl_command_type) -> Enqueued {
        self.submit(command_type, Work::NONE)
    }

    pub fn call_host(
        self,
        command_type: cl_command_type,
        mut function: impl FnMut() + Send + 'static,
    ) -> Enqueued {
        let native = NativeKernel::without_arguments(Box::new(move |_| function()));
        self.submit(command_type, Work::holding(Action::Native(native), Default::default()))
    }

    /// Adds what a kernel's pointers lead to, to what `bound` holds. Returns what must be on the
    /// device, and whether each pointer argument is aligned as a buffer is.
    pub(super) fn follow_pointers(&self, bound: &mut Bound) -> Result<(Vec<Need>, bool)> {
        let Some(pointers) = bound.pointers.take() else { return Ok((Vec::new(), true)) };
        let (context, device, place) = (&self.queue.context, &self.queue.device, self.queue.place);
        let (mut reached, mut is_aligned) = (Vec::new(), true);
        let arguments = pointers.arguments.iter().map(|&(slot, pointer)| (Some(slot), pointer));
        let listed = pointers.access.listed().map(|pointer| (None, pointer));
        for (slot, Pointer { kind: given_as, address }) in arguments.chain(listed) {
            is_aligned &= slot.is_none() || address.is_multiple_of(MEMORY_ALIGNMENT);
            let Some(Located { memory, offset, kind, .. }) = context.shared.locate_or_end(address)
            else {
                // The extensions allow any pointer, as long as the kernel does not follow it.
                if given_as == PointerKind::Svm {
                    device.check_sharing(Sharing::Everything, SYSTEM_MEMORY)?;
                }
                continue;
            };
            let needed = kind.map_or(Sharing::Addresses, Kind::needs);
            device.check_sharing(needed, "the kind of memory that the kernel was given")?;
            if let Some(slot) = slot {
                let there = memory.translate(memory.address.plus(offset), place)?;
                let there = there.pointer().expose_provenance().to_ne_bytes();
                bound.bytes[slot as usize..][..there.len()].copy_from_slice(&there);
            }
            reached.push(memory);
        }
        let mut needs = Vec::new();
        if context.has_sites() {
            if pointers.access.is_indirect() {
                reached.extend(context.shared.unified(device.sharing()));
            }
            needs.extend(reached.iter().map(|memory| Need::of_whole(memory, place, Use::Change)));
        }
        bound.held.extend(reached);
        Ok((needs, is_aligned))
    }
}
