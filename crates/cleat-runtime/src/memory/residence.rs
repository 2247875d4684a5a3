//! Moves an object's contents between the host and the discrete devices of its context.
//!
//! Each place has a whole copy, allocated when a command first needs it. Bytes move only when a
//! command needs them where they are not current.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use cleat_abi::image::ImageDescriptor;
use opencl_sys::*;

use super::validity::Validity;
use super::{Address, Area, Memory, Storage};
use crate::Result;
use crate::context::Place;
use crate::device::{Allocation, MEMORY_ALIGNMENT};
use crate::discrete::{Route, Rows, Stream, Transfer};
use crate::object::lock;

/// The host's allocations of this size have pages of their own, so they can be pinned.
const LEAST_PINNED_BYTES: usize = 2 << 20;

/// Allocations on devices, with their places.
#[derive(Default)]
pub(super) struct Copies(Mutex<Vec<(Place, Box<dyn Allocation>)>>);

impl Copies {
    fn find(&self, place: Place) -> Option<Address> {
        lock(&self.0).iter().find(|(own, _)| *own == place).map(|(_, copy)| Address::of(&**copy))
    }

    fn get_or_make(
        &self,
        place: Place,
        make: impl FnOnce() -> Result<Box<dyn Allocation>>,
    ) -> Result<Address> {
        if let Some(address) = self.find(place) {
            return Ok(address);
        }
        let made = make()?;
        // If two threads race, the first copy is the one that everyone finds.
        lock(&self.0).push((place, made));
        Ok(self.find(place).expect("it was just added"))
    }
}

pub(super) struct Residence {
    /// No place holds bytes that were never written.
    validity: Mutex<Validity>,
    copies: Copies,
    pin: Mutex<Option<Box<dyn Any + Send + Sync>>>,
}

impl Residence {
    pub fn new(size: usize, is_on_host: bool) -> Self {
        let holders = if is_on_host { Place::HOST.bit() } else { 0 };
        let (copies, pin) = Default::default();
        Self { validity: Mutex::new(Validity::new(size, holders)), copies, pin }
    }
}

/// What a command does with bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Change,
    /// Every one of them is written before it is read.
    Replace,
}

impl Use {
    /// For a command that writes all of `area`, and nothing in its gaps.
    pub(crate) fn filling(area: &Area) -> Self {
        if area.contiguity() == 2 { Self::Replace } else { Self::Change }
    }
}

/// Bytes that a command needs in a place.
pub(crate) struct Need {
    pub memory: Arc<Memory>,
    /// In the host's copy.
    pub start: Address,
    pub len: usize,
    pub place: Place,
    pub usage: Use,
}

impl Memory {
    fn offset_in_root(&self, address: Address) -> usize {
        address.pointer().addr() - self.root().address.pointer().addr()
    }

    /// Where the byte at `address` in the host's copy lies in `place`.
    pub(crate) fn translate(&self, address: Address, place: Place) -> Result<Address> {
        let root = self.root();
        let Some(residence) = root.residence.as_ref().filter(|_| place != Place::HOST) else {
            return Ok(address);
        };
        let allocate = || Ok(self.context.site(place).device().allocate(root.size)?);
        Ok(residence.copies.get_or_make(place, allocate)?.plus(self.offset_in_root(address)))
    }

    /// Gives a new object its copy in `place`.
    pub(super) fn adopt_copy(&self, place: Place, copy: Box<dyn Allocation>) -> Result {
        let residence = self.residence.as_ref().expect("the context has a discrete device");
        residence.copies.get_or_make(place, || Ok(copy)).map(drop)
    }

    pub(crate) fn has_copy_in(&self, place: Place) -> bool {
        self.root().residence.as_ref().is_some_and(|own| own.copies.find(place).is_some())
    }

    /// Whether its copies on devices start at a multiple of [`MEMORY_ALIGNMENT`].
    pub(crate) fn is_aligned_on_devices(&self) -> bool {
        self.offset_in_root(self.address).is_multiple_of(MEMORY_ALIGNMENT)
    }

    /// What a kernel in a device's `place` receives for this object.
    pub(crate) fn argument_in(&self, place: Place) -> Result<Address> {
        let data = self.translate(self.address, place)?;
        let Some(image) = &self.image else { return Ok(data) };
        image.descriptors.get_or_make(place, || {
            let site = self.context.site(place);
            let descriptor = ImageDescriptor { data: data.pointer(), ..*image.descriptor() };
            let (from, len) = (std::ptr::from_ref(&descriptor).cast(), size_of_val(&descriptor));
            let copy = site.device().allocate(len)?;
            // SAFETY: both ends are valid until the stream has drained.
            unsafe {
                site.stream.copy(&Transfer::run(Route::Upload, from, copy.address().as_ptr(), len))
            }?;
            site.stream.drain()?;
            Ok(copy)
        })
    }

    /// Pins the host's copy for the device in `place`, if mapping `len` bytes makes that worthwhile.
    pub(crate) fn pin_for_mapping(&self, place: Place, len: usize) {
        let root = self.root();
        let (Some(residence), Storage::Own { .. }) = (&root.residence, &root.storage) else {
            return;
        };
        let is_wanted = root.flags.has(CL_MEM_ALLOC_HOST_PTR) || len >= root.size / 2;
        let mut pin = lock(&residence.pin);
        let is_possible = place != Place::HOST && root.size >= LEAST_PINNED_BYTES;
        if pin.is_none() && is_possible && is_wanted && root.commit().is_ok() {
            // SAFETY: the allocation has its own pages, and the pin is dropped before it.
            *pin =
                unsafe { self.context.site(place).device().pin(root.address.pointer(), root.size) };
        }
    }

    /// Gives a new object its first `len` bytes, straight from the host's memory.
    ///
    /// # Safety
    /// `from` is readable for `len` bytes.
    pub(super) unsafe fn upload(
        self: &Arc<Self>,
        from: Address,
        len: usize,
        place: Place,
    ) -> Result {
        let (to, stream) = (self.translate(self.address, place)?, &self.context.site(place).stream);
        Need { memory: self.clone(), start: self.address, len, place, usage: Use::Replace }
            .meet(None)?;
        self.time_move(Route::Upload, place, len, || {
            // SAFETY: both ends are valid until the stream has drained.
            unsafe {
                stream.copy(&Transfer::run(Route::Upload, from.pointer(), to.pointer(), len))
            }?;
            Ok(stream.drain()?)
        })
    }

    /// Does a transfer that no command has asked for by name, and enters it in a profile.
    fn time_move<T>(&self, route: Route, place: Place, len: usize, work: impl FnOnce() -> T) -> T {
        let describe = || {
            let name = if route == Route::Upload { "move to device" } else { "move to host" };
            let device = self.context.site(place).owner.properties().in_profile();
            Some((name.into(), cleat_profile::Activity::Transfer { device, bytes: len as u64 }))
        };
        cleat_profile::record::timed(describe, work)
    }
}

impl Need {
    pub fn of_whole(memory: &Arc<Memory>, place: Place, usage: Use) -> Self {
        let Area { start, size: [len, ..], .. } = memory.whole();
        Self { memory: memory.clone(), start, len, place, usage }
    }

    /// Makes the bytes current in their place. A command on a discrete device gives its `lane`, the
    /// place and the stream, where earlier commands may still be running. All others have ended.
    pub fn meet(&self, lane: Option<(Place, &Arc<dyn Stream>)>) -> Result {
        let root = self.memory.root();
        let Some(residence) = &root.residence else { return Ok(()) };
        if self.place == Place::HOST {
            root.commit()?;
        }
        let start = self.memory.offset_in_root(self.start);
        let (bytes, wanted) = (start..start + self.len, self.place.bit());
        let mut validity = lock(&residence.validity);
        if self.usage != Use::Replace {
            let stale = validity.runs(bytes.clone()).filter(|(_, holders)| holders & wanted == 0);
            for (run, holders) in stale.collect::<Vec<_>>() {
                let holders = self.bring(root, run.clone(), holders, lane)?;
                validity.set(run, holders | wanted);
            }
        }
        if self.usage != Use::Read {
            validity.set(bytes, wanted);
        }
        Ok(())
    }

    /// Copies one run from its `holders`, through the host. Returns who else holds it now.
    fn bring(
        &self,
        root: &Memory,
        run: Range<usize>,
        mut holders: u64,
        lane: Option<(Place, &Arc<dyn Stream>)>,
    ) -> Result<u64> {
        let on_host = root.address.plus(run.start);
        let own_stream = |place| lane.filter(|&(own, _)| own == place).map(|(_, stream)| stream);
        let transfer = |route, place, stream: &Arc<dyn Stream>, from: Address, to: Address| {
            root.time_move(route, place, run.len(), || {
                // SAFETY: the run lies inside both copies, which outlive the wait.
                unsafe {
                    stream.copy(&Transfer::run(route, from.pointer(), to.pointer(), run.len()))
                }?;
                stream.drain()
            })
        };
        if holders != 0 && holders & Place::HOST.bit() == 0 {
            root.commit()?;
            let source = Place::first_of(holders);
            let stream = own_stream(source).unwrap_or(&root.context.site(source).stream);
            transfer(Route::Download, source, stream, root.translate(on_host, source)?, on_host)?;
            holders |= Place::HOST.bit();
        }
        if self.place == Place::HOST {
            return Ok(holders);
        }
        let (to, shared) =
            (root.translate(on_host, self.place)?, &root.context.site(self.place).stream);
        if holders != 0 {
            transfer(Route::Upload, self.place, shared, on_host, to)?;
            return Ok(holders);
        }
        // New memory reads as zeros, as on the host. Whoever uses changed bytes waits for the
        // command, so only bytes that are merely read must be ready for other streams at once.
        let own = own_stream(self.place).filter(|_| self.usage == Use::Change);
        let rows = Rows { start: to.pointer(), pitch: run.len() };
        // SAFETY: the run lies inside the copy, which the command holds until it ends.
        unsafe { own.unwrap_or(shared).fill(rows, [run.len(), 1], &[0]) }?;
        own.map_or_else(|| shared.drain(), |_| Ok(()))?;
        Ok(0)
    }
}
