//! Memory that programs name by its address: shared virtual memory, Intel's unified shared memory,
//! and buffers that have device addresses.
//!
//! Each allocation is a buffer that the host never sees, so its contents move as any buffer's do.
//! What is not an allocation is the host's own memory.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use cleat_abi::code::SMALL_LIMIT;
use opencl_sys::*;

use crate::context::{Context, Place};
use crate::device::{MEMORY_ALIGNMENT, Sharing};
use crate::memory::{Address, Creation, Flags, Memory};
use crate::object::lock;
use crate::platform::LogicalDevice;
use crate::queue::Queue;
use crate::{Result, ensure, error};

/// A huge page.
const MOST_SVM_ALIGNMENT: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    CoarseGrained,
    FineGrained,
    Host,
    Device,
    Shared,
}

impl Kind {
    fn is_svm(self) -> bool {
        matches!(self, Self::CoarseGrained | Self::FineGrained)
    }

    /// What a device must have to use this kind.
    pub fn needs(self) -> Sharing {
        match self {
            Self::Device => Sharing::Addresses,
            Self::CoarseGrained | Self::Host | Self::Shared => Sharing::Mapped,
            Self::FineGrained => Sharing::Everything,
        }
    }
}

#[derive(Clone)]
pub struct Allocation {
    pub kind: Kind,
    pub start: usize,
    pub size: usize,
    pub device: Option<Arc<LogicalDevice>>,
    /// `CL_MEM_ALLOC_FLAGS_INTEL`.
    pub flags: u64,
    memory: Arc<Memory>,
    /// The bytes of `memory` before `start`.
    padding: usize,
}

/// A byte of an allocation or of a buffer.
pub(crate) struct Located {
    pub memory: Arc<Memory>,
    pub offset: usize,
    /// The bytes from here to the end.
    pub rest: usize,
    /// `None` for a buffer.
    pub kind: Option<Kind>,
}

/// A context's allocations. Each keeps the context alive until it is freed, as a buffer does.
#[derive(Default)]
pub(crate) struct Registry {
    allocations: Mutex<BTreeMap<usize, Allocation>>,
    /// By each address that the host has been given.
    buffers: Mutex<BTreeMap<usize, Weak<Memory>>>,
    queues: Mutex<Vec<Weak<Queue>>>,
    has_had_large: AtomicBool,
}

impl Registry {
    pub fn add_queue(&self, queue: &Arc<Queue>) {
        let mut queues = lock(&self.queues);
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(queue));
    }

    /// Whether a pointer that a kernel finds in memory may lead to more than [`SMALL_LIMIT`] bytes.
    pub fn has_had_large(&self) -> bool {
        self.has_had_large.load(Ordering::Relaxed)
    }

    fn note_size(&self, size: usize) {
        self.has_had_large.fetch_or(size as u64 > SMALL_LIMIT, Ordering::Relaxed);
    }

    fn find(&self, address: usize) -> Option<Allocation> {
        let allocations = lock(&self.allocations);
        let (_, nearest) = allocations.range(..=address).next_back()?;
        (address - nearest.start < nearest.size).then(|| nearest.clone())
    }

    /// As [`Self::locate`], without buffers.
    pub fn allocated(&self, address: usize) -> Option<Located> {
        let Allocation { kind, start, size, memory, padding, .. } = self.find(address)?;
        let (offset, rest) = (padding + address - start, start + size - address);
        Some(Located { memory, offset, rest, kind: Some(kind) })
    }

    /// As [`Self::locate`], for a kernel's pointer, which may also lie just past the end.
    pub fn locate_or_end(&self, address: usize) -> Option<Located> {
        self.locate(address).or_else(|| {
            let last = self.locate(address.checked_sub(1)?)?;
            Some(Located { offset: last.offset + 1, rest: 0, ..last })
        })
    }

    pub fn locate(&self, address: usize) -> Option<Located> {
        if let Some(found) = self.allocated(address) {
            return Some(found);
        }
        let live = |(start, buffer): (&usize, &Weak<Memory>)| Some((*start, buffer.upgrade()?));
        let (start, memory) = lock(&self.buffers).range(..=address).rev().find_map(live)?;
        let offset = address - start;
        let rest = memory.size.checked_sub(offset).filter(|&rest| rest > 0)?;
        Some(Located { memory, offset, rest, kind: None })
    }

    /// The allocations that a device with `sharing` can use, apart from shared virtual memory.
    pub fn unified(&self, sharing: Sharing) -> Vec<Arc<Memory>> {
        let allocations = lock(&self.allocations);
        let usable = allocations.values().filter(|a| !a.kind.is_svm() && a.kind.needs() <= sharing);
        usable.map(|allocation| allocation.memory.clone()).collect()
    }
}

impl Context {
    /// The most that any of its devices can share.
    pub fn sharing(&self) -> Sharing {
        self.devices().iter().map(|device| device.sharing()).max().unwrap_or(Sharing::Nothing)
    }

    pub fn check_sharing(&self, needed: Sharing, what: &str) -> Result {
        let has = self.sharing() >= needed;
        ensure!(has, CL_INVALID_OPERATION, "no device of the context supports {what}");
        Ok(())
    }

    /// `clSVMAlloc`.
    pub fn allocate_svm(self: &Arc<Self>, flags: u64, size: usize, align: usize) -> Result<usize> {
        const ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
        Flags::new(flags & ACCESS)?;
        let kind = match flags & !ACCESS {
            0 => Kind::CoarseGrained,
            rest if rest & !CL_MEM_SVM_ATOMICS == CL_MEM_SVM_FINE_GRAIN_BUFFER => Kind::FineGrained,
            _ => {
                return Err(error!(
                    CL_INVALID_VALUE,
                    "flags {flags:#x} is not a valid combination"
                ));
            }
        };
        self.check_sharing(kind.needs(), "such shared virtual memory")?;
        check_alignment(align, MOST_SVM_ALIGNMENT)?;
        self.allocate(kind, None, 0, size, align)
    }

    /// The three allocating calls of `cl_intel_unified_shared_memory`.
    pub fn allocate_unified(
        self: &Arc<Self>,
        kind: Kind,
        device: Option<Arc<LogicalDevice>>,
        flags: u64,
        size: usize,
        alignment: usize,
    ) -> Result<usize> {
        if let Some(device) = &device {
            self.check_device(device)?;
            device.check_sharing(kind.needs(), "this kind of allocation")?;
        }
        self.check_sharing(kind.needs(), "this kind of allocation")?;
        check_alignment(alignment, MEMORY_ALIGNMENT)?;
        self.allocate(kind, device, flags, size, alignment)
    }

    fn allocate(
        self: &Arc<Self>,
        kind: Kind,
        device: Option<Arc<LogicalDevice>>,
        flags: u64,
        size: usize,
        alignment: usize,
    ) -> Result<usize> {
        let spare = if size > 0 { alignment.saturating_sub(MEMORY_ALIGNMENT) } else { 0 };
        let (context, properties) = (self.clone(), Vec::new());
        let creation = Creation { context, flags: Flags::new(0)?, properties, host: None };
        let is_mapped = |device: &&Arc<LogicalDevice>| device.sharing() == Sharing::Mapped;
        let mapping = self.devices().iter().find(is_mapped).map(|device| self.place_of(device));
        let padded = size.saturating_add(spare);
        let made = match (kind, mapping) {
            (Kind::CoarseGrained, Some(place)) => creation.shared_buffer(padded, place),
            (Kind::Host | Kind::Shared, Some(place)) => creation.reachable_buffer(padded, place),
            _ => creation.buffer(padded),
        };
        let memory = made.map_err(|error| match error.code {
            CL_MEM_OBJECT_ALLOCATION_FAILURE => error!(CL_OUT_OF_RESOURCES, "{}", error.reason),
            _ => error,
        })?;
        if kind == Kind::FineGrained {
            memory.commit()?;
        }
        // The host never follows a device allocation's pointer, so that is the device's own address.
        let owner = device.as_ref().filter(|_| kind == Kind::Device);
        let place = owner.map_or(Place::HOST, |device| self.place_of(device));
        let base = memory.translate(memory.address, place)?.pointer().expose_provenance();
        let start = base.next_multiple_of(alignment.max(1));
        let padding = start - base;
        let allocation = Allocation { kind, start, size, device, flags, memory, padding };
        self.shared.note_size(size);
        lock(&self.shared.allocations).insert(start, allocation);
        Ok(start)
    }

    /// The allocation of unified shared memory that `address` points into.
    pub fn unified_allocation(&self, address: usize) -> Option<Allocation> {
        self.shared.find(address).filter(|allocation| !allocation.kind.is_svm())
    }

    pub fn is_svm(&self, address: usize) -> bool {
        self.shared.find(address).is_some_and(|allocation| allocation.kind.is_svm())
    }

    pub fn free_svm(&self, address: usize) -> Result {
        self.take(address, true).map(drop)
    }

    /// Commands that were given the pointer itself keep the memory until they end. `waits` is for
    /// those that may have found it elsewhere.
    pub fn free_unified(&self, address: usize, waits: bool) -> Result {
        let freed = self.take(address, false)?;
        if waits && freed.is_some() {
            let queues = lock(&self.shared.queues).clone();
            queues.iter().filter_map(Weak::upgrade).for_each(|queue| queue.wait());
        }
        Ok(())
    }

    /// `None` for a null pointer.
    fn take(&self, address: usize, is_svm: bool) -> Result<Option<Allocation>> {
        let mut allocations = lock(&self.shared.allocations);
        ensure!(
            address == 0 || allocations.get(&address).is_some_and(|a| a.kind.is_svm() == is_svm),
            CL_INVALID_VALUE,
            "{address:#x} is not the start of a live allocation of this kind in the context"
        );
        Ok(allocations.remove(&address))
    }
}

impl LogicalDevice {
    pub fn sharing(&self) -> Sharing {
        self.backend.sharing()
    }

    pub(crate) fn check_sharing(&self, needed: Sharing, what: &str) -> Result {
        ensure!(
            self.sharing() >= needed,
            CL_INVALID_OPERATION,
            "the device does not support {what}"
        );
        Ok(())
    }
}

impl Memory {
    fn has_device_addresses(&self) -> bool {
        let pairs = self.parent().map_or(self, Arc::as_ref).properties.as_chunks().0;
        pairs.iter().any(|&[name, value]| name == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT && value != 0)
    }

    /// `CL_MEM_USES_SVM_POINTER`.
    pub fn uses_svm(&self) -> bool {
        self.host_address().is_some_and(|host| self.context.is_svm(host.pointer().addr()))
    }

    /// Whether a kernel can reach the contents other than through the argument that is this object.
    pub(crate) fn is_exposed(&self) -> bool {
        let is_shared = |host: Address| self.context.shared.find(host.pointer().addr()).is_some();
        self.has_device_addresses() || self.host_address().is_some_and(is_shared)
    }

    /// `CL_MEM_DEVICE_ADDRESS_EXT`: one for each of the context's devices, or 0 where it has none.
    pub fn device_addresses(self: &Arc<Self>) -> Result<Vec<u64>> {
        ensure!(
            self.image.is_none() && self.has_device_addresses(),
            CL_INVALID_OPERATION,
            "memobj was not created with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
        );
        let (context, root) = (&self.context, self.parent().unwrap_or(self));
        context.shared.note_size(root.size);
        let address = |device: &Arc<LogicalDevice>| {
            if device.sharing() < Sharing::Addresses {
                return Ok(0);
            }
            let start = root.translate(root.address, context.place_of(device))?;
            let start = start.pointer().expose_provenance();
            let mut buffers = lock(&context.shared.buffers);
            if buffers.len().is_power_of_two() {
                buffers.retain(|_, buffer| buffer.strong_count() > 0);
            }
            buffers.insert(start, Arc::downgrade(root));
            Ok((start + self.offset()) as u64)
        };
        context.devices().iter().map(address).collect()
    }
}

fn check_alignment(alignment: usize, most: usize) -> Result {
    ensure!(
        alignment == 0 || (alignment.is_power_of_two() && alignment <= most),
        CL_INVALID_VALUE,
        "alignment {alignment} is not 0 or a power of two up to {most}"
    );
    Ok(())
}
