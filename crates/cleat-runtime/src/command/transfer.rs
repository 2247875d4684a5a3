//! Commands that read, write, copy, fill, map or migrate memory.

use std::sync::Arc;

use opencl_sys::*;

use super::work::{Action, Work};
use super::{Enqueued, Submission};
use crate::context::Place;
use crate::discrete::Route;
use crate::event::Event;
use crate::memory::{Address, Area, Memory, Placement, Use};
use crate::{Result, ensure, error, limits};

type Point = [usize; 3];
type Mapped = Result<(Address, Option<Arc<Event>>)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// The two ends of a read or a write.
pub struct HostTransfer {
    pub direction: Direction,
    pub memory: Arc<Memory>,
    pub host: Address,
}

impl Submission<'_> {
    fn check_context(&self, memory: &Memory, name: &str) -> Result {
        self.queue.context.check_same(&memory.context, name)
    }

    pub fn transfer_bytes(self, ends: HostTransfer, offset: usize, size: usize) -> Enqueued {
        self.check_context(&ends.memory, "buffer")?;
        let area = ends.memory.bytes(offset, size, "buffer")?;
        let host = Area::packed(ends.host, area.size);
        self.transfer(ends, area, host, [CL_COMMAND_READ_BUFFER, CL_COMMAND_WRITE_BUFFER])
    }

    pub fn transfer_rectangle(
        self,
        ends: HostTransfer,
        in_buffer: Placement,
        on_host: Placement,
        region: Point,
    ) -> Enqueued {
        self.check_context(&ends.memory, "buffer")?;
        let area = ends.memory.rectangle(in_buffer, region, "buffer")?;
        let host = Area::on_host(ends.host, on_host, region)?.check_whole_rows("host")?;
        self.transfer(ends, area, host, [CL_COMMAND_READ_BUFFER_RECT, CL_COMMAND_WRITE_BUFFER_RECT])
    }

    pub fn transfer_pixels(
        self,
        ends: HostTransfer,
        origin: Point,
        region: Point,
        host_pitches: [usize; 2],
    ) -> Enqueued {
        self.check_context(&ends.memory, "image")?;
        let area = ends.memory.pixels(origin, region, "image")?;
        let host = ends.memory.as_image("image")?.host_area(ends.host, &area, host_pitches)?;
        self.transfer(ends, area, host, [CL_COMMAND_READ_IMAGE, CL_COMMAND_WRITE_IMAGE])
    }

    pub(super) fn transfer(
        self,
        ends: HostTransfer,
        area: Area,
        host: Area,
        [read, write]: [cl_command_type; 2],
    ) -> Enqueued {
        let flags = ends.memory.flags;
        let (mut work, place) = (Work::on(&[&ends.memory]), self.queue.place);
        let mut claim = |usage| self.claim(&mut work, (&ends.memory, area), place, usage);
        let (command_type, action) = match ends.direction {
            Direction::Read => {
                flags.check_host_read()?;
                (read, Action::Copy { from: claim(Use::Read)?, to: host, route: Route::Download })
            }
            Direction::Write => {
                flags.check_host_write()?;
                let to = claim(Use::filling(&area))?;
                (write, Action::Copy { from: host, to, route: Route::Upload })
            }
        };
        work.action = action;
        self.submit(command_type, work)
    }

    pub fn copy_bytes(
        self,
        (src, src_offset): (&Arc<Memory>, usize),
        (dst, dst_offset): (&Arc<Memory>, usize),
        size: usize,
    ) -> Enqueued {
        self.check_ends(src, dst)?;
        let from = src.bytes(src_offset, size, "src_buffer")?;
        let to = dst.bytes(dst_offset, size, "dst_buffer")?;
        self.copy(CL_COMMAND_COPY_BUFFER, (src, from), (dst, to))
    }

    pub fn copy_rectangle(
        self,
        (src, src_place): (&Arc<Memory>, Placement),
        (dst, dst_place): (&Arc<Memory>, Placement),
        region: Point,
    ) -> Enqueued {
        self.check_ends(src, dst)?;
        let from = src.rectangle(src_place, region, "src")?;
        let to = dst.rectangle(dst_place, region, "dst")?;
        let pitches = [from, to].map(|area| [area.row_pitch, area.slice_pitch]);
        ensure!(
            !Arc::ptr_eq(src, dst) || pitches[0] == pitches[1],
            CL_INVALID_VALUE,
            "src_buffer is dst_buffer, and their pitches differ: {pitches:?}"
        );
        self.copy(CL_COMMAND_COPY_BUFFER_RECT, (src, from), (dst, to))
    }

    pub fn copy_pixels(
        self,
        (src, src_origin): (&Arc<Memory>, Point),
        (dst, dst_origin): (&Arc<Memory>, Point),
        region: Point,
    ) -> Enqueued {
        self.check_ends(src, dst)?;
        let formats = [src.as_image("src_image")?.format, dst.as_image("dst_image")?.format];
        ensure!(
            formats[0] == formats[1],
            CL_IMAGE_FORMAT_MISMATCH,
            "src_image and dst_image have the formats {formats:x?}"
        );
        let from = src.pixels(src_origin, region, "src_image")?;
        let to = dst.pixels(dst_origin, region, "dst_image")?;
        self.copy(CL_COMMAND_COPY_IMAGE, (src, from), (dst, to))
    }

    /// Copies between an image and packed pixels in a buffer. `direction` is seen from the image.
    pub fn copy_packed_pixels(
        self,
        direction: Direction,
        (image, origin): (&Arc<Memory>, Point),
        (buffer, offset): (&Arc<Memory>, usize),
        region: Point,
    ) -> Enqueued {
        self.check_context(image, "the image")?;
        self.check_context(buffer, "the buffer")?;
        ensure!(
            image.object_type() != CL_MEM_OBJECT_IMAGE1D_BUFFER
                || image.parent().is_none_or(|parent| !Arc::ptr_eq(parent, buffer)),
            CL_INVALID_MEM_OBJECT,
            "the image was created from the buffer"
        );
        let pixels = image.pixels(origin, region, "the image")?;
        let start = buffer.bytes(offset, pixels.bytes(), "the buffer")?.start;
        let (image, buffer) = ((image, pixels), (buffer, Area::packed(start, pixels.size)));
        match direction {
            Direction::Read => self.copy(CL_COMMAND_COPY_IMAGE_TO_BUFFER, image, buffer),
            Direction::Write => self.copy(CL_COMMAND_COPY_BUFFER_TO_IMAGE, buffer, image),
        }
    }

    fn check_ends(&self, src: &Memory, dst: &Memory) -> Result {
        self.check_context(src, "the source")?;
        self.check_context(dst, "the destination")
    }

    pub(super) fn copy(
        self,
        command_type: cl_command_type,
        (src, from): (&Arc<Memory>, Area),
        (dst, to): (&Arc<Memory>, Area),
    ) -> Enqueued {
        ensure!(
            !(std::ptr::eq(src.root(), dst.root()) && from.overlaps(&to)),
            CL_MEM_COPY_OVERLAP,
            "the source and the destination share storage, and their regions overlap"
        );
        let (mut work, place) = (Work::on(&[src, dst]), self.queue.place);
        let from = self.claim(&mut work, (src, from), place, Use::Read)?;
        let to = self.claim(&mut work, (dst, to), place, Use::filling(&to))?;
        work.action = Action::Copy { from, to, route: Route::Within };
        self.submit(command_type, work)
    }

    pub(super) fn fill(
        self,
        command_type: cl_command_type,
        to: (&Arc<Memory>, Area),
        pattern: &[u8],
    ) -> Enqueued {
        let mut work = Work::on(&[to.0]);
        let area = self.claim(&mut work, to, self.queue.place, Use::filling(&to.1))?;
        work.action = Action::Fill { area, pattern: pattern.into() };
        self.submit(command_type, work)
    }

    pub fn fill_bytes(
        self,
        buffer: &Arc<Memory>,
        pattern: &[u8],
        offset: usize,
        size: usize,
    ) -> Enqueued {
        self.check_context(buffer, "buffer")?;
        let area = buffer.bytes(offset, size, "buffer")?;
        let unit = Self::check_pattern_size(pattern.len())?;
        ensure!(
            offset.is_multiple_of(unit) && size.is_multiple_of(unit),
            CL_INVALID_VALUE,
            "offset {offset} and size {size} are not both multiples of pattern_size {unit}"
        );
        self.fill(CL_COMMAND_FILL_BUFFER, (buffer, area), pattern)
    }

    pub fn check_pattern_size(size: usize) -> Result<usize> {
        ensure!(
            size.is_power_of_two() && size <= limits::PATTERN_SIZE,
            CL_INVALID_VALUE,
            "pattern_size {size} is not a power of two up to {}",
            limits::PATTERN_SIZE
        );
        Ok(size)
    }

    /// `color` holds the bits of four floats or integers, as the image's format calls for.
    pub fn fill_pixels(
        self,
        image: &Arc<Memory>,
        color: [u32; 4],
        origin: Point,
        region: Point,
    ) -> Enqueued {
        self.check_context(image, "image")?;
        let area = image.pixels(origin, region, "image")?;
        let pattern = image.as_image("image")?.format.encode(color);
        self.fill(CL_COMMAND_FILL_IMAGE, (image, area), &pattern)
    }

    pub fn map_bytes(self, buffer: &Arc<Memory>, flags: u64, offset: usize, size: usize) -> Mapped {
        self.check_context(buffer, "buffer")?;
        let area = buffer.bytes(offset, size, "buffer")?;
        ensure!(size > 0, CL_INVALID_VALUE, "size is 0");
        self.map(CL_COMMAND_MAP_BUFFER, buffer, area, flags)
    }

    pub fn map_pixels(
        self,
        image: &Arc<Memory>,
        flags: u64,
        origin: Point,
        region: Point,
    ) -> Mapped {
        self.check_context(image, "image")?;
        self.map(CL_COMMAND_MAP_IMAGE, image, image.pixels(origin, region, "image")?, flags)
    }

    pub(super) fn map(
        self,
        command_type: cl_command_type,
        memory: &Arc<Memory>,
        area: Area,
        flags: cl_map_flags,
    ) -> Mapped {
        check_map_flags(flags)?;
        let writes = flags & !CL_MAP_READ != 0;
        if flags & CL_MAP_READ != 0 {
            memory.flags.check_host_read()?;
        }
        if writes {
            memory.flags.check_host_write()?;
        }
        let usage = match flags {
            CL_MAP_WRITE_INVALIDATE_REGION => Use::filling(&area),
            _ if writes => Use::Change,
            _ => Use::Read,
        };
        let mut work = Work::on(&[memory]);
        self.claim(&mut work, (memory, area), Place::HOST, usage)?;
        memory.pin_for_mapping(self.queue.place, area.span());
        memory.add_mapping(area, writes)?;
        match self.submit(command_type, work) {
            Ok(event) => Ok((area.start, event)),
            Err(error) => memory.remove_mapping(area.start.pointer()).and(Err(error)),
        }
    }

    pub fn unmap(self, memory: &Arc<Memory>, pointer: *mut u8) -> Enqueued {
        self.check_context(memory, "memobj")?;
        self.end_mapping(CL_COMMAND_UNMAP_MEM_OBJECT, memory, pointer)
    }

    pub(super) fn end_mapping(
        self,
        command_type: cl_command_type,
        memory: &Arc<Memory>,
        pointer: *mut u8,
    ) -> Enqueued {
        let (mut work, place) = (Work::on(&[memory]), self.queue.place);
        let written = memory.remove_mapping(pointer)?;
        if let Some(area) = written.filter(|_| self.queue.context.has_sites()) {
            // A kernel may have used the rest of the object meanwhile, and taken these bytes along.
            for (start, len) in area.runs(area.contiguity()) {
                let start = area.start.plus(start.addr() - pointer.addr());
                let run = Area::packed(start, [len, 1, 1]);
                self.claim(&mut work, (memory, run), Place::HOST, Use::Replace)?;
            }
            if memory.has_copy_in(place) {
                self.claim(&mut work, (memory, area), place, Use::Read)?;
            }
        }
        self.submit(command_type, work)
    }

    /// Where a migration takes contents, and what becomes of them.
    pub(super) fn migration(&self, flags: cl_mem_migration_flags) -> Result<(Place, Use)> {
        if flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) != 0 {
            return Err(error!(CL_INVALID_VALUE, "flags {flags:#x} has unknown bits"));
        }
        let has = |flag| flags & flag != 0;
        let place = if has(CL_MIGRATE_MEM_OBJECT_HOST) { Place::HOST } else { self.queue.place };
        let usage =
            if has(CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) { Use::Replace } else { Use::Read };
        Ok((place, usage))
    }

    pub fn migrate(self, objects: Vec<Arc<Memory>>, flags: cl_mem_migration_flags) -> Enqueued {
        for memory in &objects {
            self.check_context(memory, "an object in mem_objects")?;
        }
        let (place, usage) = self.migration(flags)?;
        let mut work = Work::on(&objects.iter().collect::<Vec<_>>());
        for memory in &objects {
            self.claim(&mut work, (memory, memory.whole()), place, usage)?;
        }
        self.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, work)
    }
}

pub(super) fn check_map_flags(flags: cl_map_flags) -> Result {
    ensure!(
        flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION,
        CL_INVALID_VALUE,
        "map_flags {flags:#x} is not a valid combination"
    );
    Ok(())
}
