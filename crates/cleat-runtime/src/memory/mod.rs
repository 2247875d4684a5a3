//! Buffers, sub-buffers and images. Each has an address in the host's memory, which stands for it
//! even while a discrete device holds the contents.

mod area;
mod flags;
mod format;
mod image;
mod residence;
mod validity;

use std::sync::{Arc, Mutex};

use cleat_check::Unwritten;
use opencl_sys::*;

pub(crate) use self::area::Area;
pub use self::area::{Address, Placement};
pub use self::flags::Flags;
pub use self::image::{Image, ImageRequest, image_kind};
use self::residence::Residence;
pub(crate) use self::residence::{Need, Use};
use crate::context::{Context, Place};
use crate::device::{Allocation, MEMORY_ALIGNMENT};
use crate::object::{Destructors, Identity, lock};
use crate::shared::{Kind, Located};
use crate::{Result, ensure, error};

pub struct Memory {
    pub identity: Identity,
    /// Comes before `parent` and `context`, whose own callbacks must run later.
    pub destructors: Destructors,
    pub flags: Flags,
    /// The list that the object was created with, for queries.
    pub properties: Vec<cl_mem_properties>,
    pub size: usize,
    pub image: Option<Image>,
    pub(crate) address: Address,
    /// For an object with storage of its own, if contents may move. It may have pinned `storage`.
    residence: Option<Residence>,
    storage: Storage,
    /// Those of the objects that share this one's storage too.
    mappings: Mutex<Vec<Mapping>>,
    /// For the checker, in a buffer that began without contents.
    unwritten: Option<Box<Unwritten>>,
    pub context: Arc<Context>,
}

enum Storage {
    Own {
        allocation: Box<dyn Allocation>,
    },
    Host,
    /// The host's memory, which every device reaches where it is.
    Reachable {
        _allocation: Box<dyn Allocation>,
    },
    /// Part of an allocation of coarse-grained shared virtual memory, which the host never sees.
    Svm {
        allocation: Arc<Memory>,
    },
    Shared {
        parent: Arc<Memory>,
        offset: usize,
    },
}

struct Mapping {
    /// The address of the mapped [`Memory`].
    owner: usize,
    area: Area,
    writes: bool,
}

/// The arguments that all ways to create a buffer or an image have.
pub struct Creation {
    pub context: Arc<Context>,
    pub flags: Flags,
    pub properties: Vec<cl_mem_properties>,
    pub host: Option<Address>,
}

/// Less than this is not worth waiting for a device that may still be starting.
const LEAST_UPLOADED_BYTES: usize = 1 << 20;

impl Creation {
    fn storage(&self, size: usize) -> Result<(Address, Storage)> {
        if let Some(host) = self.host.filter(|_| self.flags.has(CL_MEM_USE_HOST_PTR)) {
            return Ok((host, Storage::Host));
        }
        let allocation = self.context.devices()[0].backend.allocate(size)?;
        Ok((Address::of(&*allocation), Storage::Own { allocation }))
    }

    /// Of the object's `size` bytes, the host's memory holds the first `filled`.
    fn finish(
        self,
        [size, filled]: [usize; 2],
        (address, storage): (Address, Storage),
        image: Option<Image>,
    ) -> Result<Arc<Memory>> {
        let Self { context, flags, properties, host } = self;
        let first_place = match context.devices() {
            [only] if filled >= LEAST_UPLOADED_BYTES && !flags.has(CL_MEM_ALLOC_HOST_PTR) => {
                context.place_of(only)
            }
            _ => Place::HOST,
        };
        let source = host.filter(|_| matches!(storage, Storage::Own { .. }));
        let may_move = matches!(storage, Storage::Own { .. } | Storage::Host);
        let residence =
            (may_move && context.has_sites()).then(|| Residence::new(size, host.is_some()));
        let is_empty = may_move && image.is_none() && host.is_none();
        let unwritten = is_empty.then(|| Unwritten::of_new_buffer(size)).flatten();
        let (identity, destructors, mappings) = Default::default();
        let memory = Arc::new(Memory {
            identity,
            destructors,
            flags,
            properties,
            size,
            image,
            address,
            residence,
            storage,
            mappings,
            unwritten,
            context,
        });
        // Kernels can write to these by ways that the checker does not follow.
        if let Some(unwritten) = memory.unwritten()
            && (memory.image.is_some() || memory.is_exposed())
        {
            unwritten.mark_all_written();
        }
        match source {
            // SAFETY: the host vouches for its memory, and the allocation is new and large enough.
            Some(from) if first_place == Place::HOST => unsafe {
                memory.commit()?;
                memory.context.devices()[0].backend.copy(from.pointer(), address.pointer(), filled);
            },
            // SAFETY: the host vouches for its memory.
            Some(from) => unsafe { memory.upload(from, filled, first_place) }?,
            None => {}
        }
        Ok(memory)
    }

    fn check_buffer_size(&self, size: usize) -> Result {
        let most = self.context.max_allocation();
        ensure!(
            (1..=most).contains(&(size as u64)),
            CL_INVALID_BUFFER_SIZE,
            "size {size} is not between 1 and CL_DEVICE_MAX_MEM_ALLOC_SIZE, {most}"
        );
        Ok(())
    }

    pub fn buffer(self, size: usize) -> Result<Arc<Memory>> {
        self.check_buffer_size(size)?;
        self.flags.check_host_ptr(self.host.is_some())?;
        let used = self.host.filter(|_| self.flags.has(CL_MEM_USE_HOST_PTR));
        let within = used.and_then(|host| self.context.shared.allocated(host.pointer().addr()));
        if let Some(Located { memory, offset, rest, kind }) = within {
            ensure!(
                size <= rest,
                CL_INVALID_BUFFER_SIZE,
                "size is {size}, and host_ptr's allocation has {rest} bytes left"
            );
            // Pointers into the allocation and the buffer must lead to one copy on a device.
            if kind == Some(Kind::CoarseGrained) {
                let place = (memory.address.plus(offset), Storage::Svm { allocation: memory });
                return self.finish([size; 2], place, None);
            }
        }
        let place = self.storage(size)?;
        self.finish([size; 2], place, None)
    }

    /// A buffer whose copy in a device's `place` has the same address as the host's.
    pub(crate) fn shared_buffer(self, size: usize, place: Place) -> Result<Arc<Memory>> {
        self.check_buffer_size(size)?;
        let [on_host, on_device] = self.context.site(place).device().allocate_shared(size)?;
        let storage = (Address::of(&*on_host), Storage::Own { allocation: on_host });
        let memory = self.finish([size; 2], storage, None)?;
        memory.adopt_copy(place, on_device)?;
        Ok(memory)
    }

    /// A buffer that stays in the host's memory, even for the device in `place`.
    pub(crate) fn reachable_buffer(self, size: usize, place: Place) -> Result<Arc<Memory>> {
        self.check_buffer_size(size)?;
        let allocation = self.context.site(place).device().allocate_reachable(size)?;
        let storage = (Address::of(&*allocation), Storage::Reachable { _allocation: allocation });
        self.finish([size; 2], storage, None)
    }
}

impl Memory {
    pub fn sub_buffer(
        self: &Arc<Self>,
        flags: Flags,
        origin: usize,
        size: usize,
    ) -> Result<Arc<Self>> {
        self.check_buffer("buffer")?;
        ensure!(self.parent().is_none(), CL_INVALID_MEM_OBJECT, "buffer is itself a sub-buffer");
        let address = self.bytes(origin, size, "buffer")?.start;
        let flags = flags.inherit(self.flags)?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the region's size is 0");
        ensure!(
            origin.is_multiple_of(MEMORY_ALIGNMENT),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "the region's origin {origin} is not a multiple of {MEMORY_ALIGNMENT}"
        );
        let creation =
            Creation { context: self.context.clone(), flags, properties: Vec::new(), host: None };
        let storage = Storage::Shared { parent: self.clone(), offset: origin };
        creation.finish([size; 2], (address, storage), None)
    }

    pub fn object_type(&self) -> cl_mem_object_type {
        self.image.as_ref().map_or(CL_MEM_OBJECT_BUFFER, |image| image.object_type)
    }

    /// The object that a sub-buffer or an image was made from.
    pub fn parent(&self) -> Option<&Arc<Self>> {
        match &self.storage {
            Storage::Shared { parent, .. } => Some(parent),
            _ => None,
        }
    }

    pub fn offset(&self) -> usize {
        match self.storage {
            Storage::Shared { offset, .. } => offset,
            _ => 0,
        }
    }

    pub fn host_address(&self) -> Option<Address> {
        self.flags.has(CL_MEM_USE_HOST_PTR).then_some(self.address)
    }

    pub(crate) fn are_disjoint(all: &[Arc<Self>]) -> bool {
        let start = |memory: &Self| memory.address.pointer().addr();
        let bytes = |memory: &Self| start(memory)..start(memory) + memory.size;
        all.iter().map(|memory| bytes(memory)).enumerate().all(|(index, one)| {
            let mut earlier = all[..index].iter().map(|memory| bytes(memory));
            earlier.all(|other| one.end <= other.start || other.end <= one.start)
        })
    }

    /// All of the contents.
    pub(crate) fn whole(&self) -> Area {
        Area::packed(self.address, [self.image.as_ref().map_or(self.size, Image::span), 1, 1])
    }

    pub(crate) fn root(&self) -> &Self {
        match &self.storage {
            Storage::Shared { parent: whole, .. } | Storage::Svm { allocation: whole } => {
                whole.root()
            }
            Storage::Own { .. } | Storage::Host | Storage::Reachable { .. } => self,
        }
    }

    /// See [`Allocation::commit`].
    pub(crate) fn commit(&self) -> Result {
        match &self.root().storage {
            Storage::Own { allocation } => Ok(allocation.commit()?),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_buffer(&self, name: &str) -> Result {
        ensure!(self.image.is_none(), CL_INVALID_MEM_OBJECT, "{name} is an image, not a buffer");
        Ok(())
    }

    pub fn as_image(&self, name: &str) -> Result<&Image> {
        let refusal = || error!(CL_INVALID_MEM_OBJECT, "{name} is a buffer, not an image");
        self.image.as_ref().ok_or_else(refusal)
    }

    /// A range of the buffer that is the argument `name`.
    pub(crate) fn bytes(&self, offset: usize, size: usize, name: &str) -> Result<Area> {
        self.check_buffer(name)?;
        ensure!(
            offset.checked_add(size).is_some_and(|end| end <= self.size),
            CL_INVALID_VALUE,
            "offset {offset} and size {size} pass the end of {name}, which has {} bytes",
            self.size
        );
        Ok(Area::packed(self.address.plus(offset), [size, 1, 1]))
    }

    /// A box in a buffer. Arguments are named after `side`.
    pub(crate) fn rectangle(&self, at: Placement, size: [usize; 3], side: &str) -> Result<Area> {
        self.check_buffer(side)?;
        Area::place(self.address, self.size, at, size, side)?.check_whole_rows(side)
    }

    fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub(crate) fn unwritten(&self) -> Option<&Unwritten> {
        self.root().unwritten.as_deref()
    }

    /// Tells the checker that a command gives contents to `area`.
    pub(crate) fn mark_written(&self, area: &Area) {
        let Some(unwritten) = self.unwritten() else { return };
        for (start, len) in area.runs(area.contiguity()) {
            let start = start.addr() - self.root().address.pointer().addr();
            unwritten.mark_written(start..start + len);
        }
    }

    pub fn map_count(&self) -> usize {
        lock(&self.root().mappings).iter().filter(|mapping| mapping.owner == self.key()).count()
    }

    /// `None` if none of its bytes are mapped.
    pub(crate) fn is_mapped_for_writing(&self) -> Option<bool> {
        let (own, mappings) =
            (Area::packed(self.address, [self.size, 1, 1]), lock(&self.root().mappings));
        mappings.iter().filter(|it| it.area.overlaps(&own)).map(|it| it.writes).max()
    }

    pub(crate) fn add_mapping(&self, area: Area, writes: bool) -> Result {
        let mut mappings = lock(&self.root().mappings);
        ensure!(
            !(writes && mappings.iter().any(|other| other.writes && other.area.overlaps(&area))),
            CL_INVALID_OPERATION,
            "the region overlaps one that is still mapped for writing"
        );
        mappings.push(Mapping { owner: self.key(), area, writes });
        Ok(())
    }

    /// Returns the area, if the host may have written it.
    pub(crate) fn remove_mapping(&self, pointer: *mut u8) -> Result<Option<Area>> {
        let mut mappings = lock(&self.root().mappings);
        // One pointer may stand for several mappings. Ending the one that writes refuses least.
        let matching = mappings.iter().enumerate().filter(|(_, mapping)| {
            mapping.owner == self.key() && mapping.area.start.pointer() == pointer
        });
        let Some((index, _)) = matching.max_by_key(|(_, mapping)| mapping.writes) else {
            return Err(error!(CL_INVALID_VALUE, "mapped_ptr {pointer:?} is not mapped in memobj"));
        };
        let Mapping { area, writes, .. } = mappings.swap_remove(index);
        Ok(writes.then_some(area))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        lock(&self.root().mappings).retain(|mapping| mapping.owner != self.key());
    }
}
