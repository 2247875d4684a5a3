//! Handles, and the table that they point into.
//!
//! A handle is the address of a [`Slot`], and is compared with the table's bounds before it is
//! followed. Slots are never freed, so the loader finds a dispatch pointer in a dead handle too.
//!
//! The host's references are counted apart from the runtime's. A handle stays valid while anything
//! keeps its object alive, since a query can return it, but cannot be released more often than it
//! was retained.

use std::any::Any;
use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use cleat_runtime::context::Context;
use cleat_runtime::event::Event;
use cleat_runtime::kernel::Kernel;
use cleat_runtime::memory::Memory;
use cleat_runtime::object::{Callback, Identity, lock};
use cleat_runtime::platform::{LogicalDevice, Platform};
use cleat_runtime::program::Program;
use cleat_runtime::queue::Queue;
use cleat_runtime::sampler::Sampler;
use cleat_runtime::{Result, ensure, error, system};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::dispatch::TABLE;
use crate::entry::Param;
use crate::pointer::{In, UserData};

/// A dead handle's address is not used again until this many others have died after it.
const QUARANTINE: usize = 8192;
/// Each block of slots is twice as large as the one before.
const FIRST_BLOCK: usize = 256;

static BLOCKS: [OnceLock<Box<[Slot]>>; 32] = [const { OnceLock::new() }; 32];
static SUPPLY: Mutex<Supply> = Mutex::new(Supply { blocks: 0, unused: &[], dead: VecDeque::new() });

thread_local! {
    static HELD_OVER_FORK: Cell<Option<ManuallyDrop<MutexGuard<'static, Supply>>>> =
        const { Cell::new(None) };
}

type Shared = dyn Any + Send + Sync;

#[repr(C)]
struct Slot {
    dispatch: &'static cl_icd_dispatch,
    tenant: Mutex<Tenant>,
}

enum Tenant {
    None,
    /// Only the runtime keeps the object alive.
    Unretained(Weak<Shared>),
    Retained {
        object: Arc<Shared>,
        count: u32,
    },
}

struct Supply {
    blocks: usize,
    unused: &'static [Slot],
    dead: VecDeque<&'static Slot>,
}

impl Supply {
    fn take(&mut self) -> &'static Slot {
        if self.dead.len() > QUARANTINE
            && let Some(slot) = self.dead.pop_front()
        {
            return slot;
        }
        if self.unused.is_empty() {
            let empty = |_| Slot { dispatch: &TABLE, tenant: Mutex::new(Tenant::None) };
            let count = FIRST_BLOCK << self.blocks;
            self.unused = BLOCKS[self.blocks].get_or_init(|| (0..count).map(empty).collect());
            self.blocks += 1;
        }
        self.unused.split_off_first().expect("a block has slots")
    }
}

impl Slot {
    fn at(address: usize) -> Option<&'static Self> {
        BLOCKS.iter().map_while(OnceLock::get).find_map(|block| {
            let offset = address.wrapping_sub(block.as_ptr().addr());
            block.get(offset / size_of::<Self>()).filter(|_| offset % size_of::<Self>() == 0)
        })
    }

    fn object(&self) -> Option<Arc<Shared>> {
        match &*lock(&self.tenant) {
            Tenant::None => None,
            Tenant::Unretained(object) => object.upgrade(),
            Tenant::Retained { object, .. } => Some(object.clone()),
        }
    }

    fn retire(address: usize) {
        if let Some(slot) = Self::at(address) {
            *lock(&slot.tenant) = Tenant::None;
            lock(&SUPPLY).dead.push_back(slot);
        }
    }
}

/// Keeps a `fork` from copying the table while another thread is changing it.
pub fn guard_against_fork() {
    extern "C" fn before() {
        HELD_OVER_FORK.set(Some(ManuallyDrop::new(lock(&SUPPLY))));
    }
    extern "C" fn after() {
        drop(HELD_OVER_FORK.take().map(ManuallyDrop::into_inner));
    }
    system::around_fork(before, after, after);
}

/// How many objects of each type the host has yet to release.
pub fn retained() -> Vec<(&'static str, usize)> {
    fn count<T: Object>() -> (&'static str, usize) {
        let slots = BLOCKS.iter().map_while(OnceLock::get).flatten();
        let holds = |slot: &&Slot| matches!(&*lock(&slot.tenant), Tenant::Retained { object, .. } if object.is::<T>());
        (T::NAME, slots.filter(holds).count())
    }
    let counts = [
        count::<Context>(),
        count::<Queue>(),
        count::<Memory>(),
        count::<Sampler>(),
        count::<Program>(),
        count::<Kernel>(),
        count::<Event>(),
    ];
    counts.into_iter().filter(|&(_, count)| count > 0).collect()
}

/// A type that the host knows by a handle.
pub trait Object: Any + Send + Sync {
    const NAME: &str;
    /// The error for a handle that is not one of these.
    const INVALID: cl_int;

    fn identity(&self) -> &Identity;
}

macro_rules! objects {
    ($($object:ty, $name:literal, $invalid:expr;)*) => {$(
        impl Object for $object {
            const NAME: &str = $name;
            const INVALID: cl_int = $invalid;

            fn identity(&self) -> &Identity {
                &self.identity
            }
        }
    )*};
}

objects! {
    Platform, "cl_platform_id", CL_INVALID_PLATFORM;
    LogicalDevice, "cl_device_id", CL_INVALID_DEVICE;
    Context, "cl_context", CL_INVALID_CONTEXT;
    Queue, "cl_command_queue", CL_INVALID_COMMAND_QUEUE;
    Memory, "cl_mem", CL_INVALID_MEM_OBJECT;
    Sampler, "cl_sampler", CL_INVALID_SAMPLER;
    Program, "cl_program", CL_INVALID_PROGRAM;
    Kernel, "cl_kernel", CL_INVALID_KERNEL;
    Event, "cl_event", CL_INVALID_EVENT;
}

/// Any number that the host claims is a handle for a `T`.
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Object> Param for Handle<T> {
    type Raw = *mut c_void;

    unsafe fn wrap(raw: *mut c_void) -> Self {
        Self::new(raw)
    }

    fn context(raw: *mut c_void) -> Option<Arc<Context>> {
        let object = Slot::at(raw.addr())?.object()?;
        let any = &*object;
        let context = None
            .or(any.downcast_ref().map(|queue: &Queue| &queue.context))
            .or(any.downcast_ref().map(|memory: &Memory| &memory.context))
            .or(any.downcast_ref().map(|sampler: &Sampler| &sampler.context))
            .or(any.downcast_ref().map(|program: &Program| &program.context))
            .or(any.downcast_ref().map(|kernel: &Kernel| &kernel.program.context))
            .or(any.downcast_ref().map(Event::context));
        context.cloned().or_else(|| object.downcast().ok())
    }
}

impl<T: Object> Handle<T> {
    pub const NULL: Self = Self(0, PhantomData);

    pub fn new(raw: *mut c_void) -> Self {
        Self(raw.addr(), PhantomData)
    }

    /// The object's handle, without a new reference.
    pub fn of(object: &Arc<T>) -> Self {
        let assign = || {
            let slot = lock(&SUPPLY).take();
            *lock(&slot.tenant) = Tenant::Unretained(Arc::downgrade(object) as Weak<Shared>);
            std::ptr::from_ref(slot).expose_provenance()
        };
        Self(object.identity().get_or_assign(assign, Slot::retire), PhantomData)
    }

    /// The object's handle, with a reference for the host to release.
    pub fn give(object: Arc<T>) -> Self {
        let handle = Self::of(&object);
        if let Some(slot) = Slot::at(handle.0) {
            match &mut *lock(&slot.tenant) {
                Tenant::Retained { count, .. } => *count = count.saturating_add(1),
                tenant => *tenant = Tenant::Retained { object, count: 1 },
            }
        }
        handle
    }

    pub fn raw(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    pub fn get(self) -> Result<Arc<T>> {
        let refuse = |why| error!(T::INVALID, "the {} {:#x} {why}", T::NAME, self.0);
        let slot = Slot::at(self.0).ok_or_else(|| refuse("is not a handle of Cleat's"))?;
        let object = slot.object().ok_or_else(|| refuse("has been released"))?;
        object.downcast().map_err(|_| refuse("is an object of another type"))
    }

    /// `None` for a null handle.
    pub fn optional(self) -> Result<Option<Arc<T>>> {
        (self.0 != 0).then(|| self.get()).transpose()
    }

    pub fn retain(self) -> Result {
        Self::give(self.get()?);
        Ok(())
    }

    pub fn release(self) -> Result {
        // This outlives the lock, because ending the object may call the host.
        let object = self.get()?;
        let Some(slot) = Slot::at(self.0) else { return Ok(()) };
        let mut tenant = lock(&slot.tenant);
        let held = matches!(*tenant, Tenant::Retained { .. });
        ensure!(held, T::INVALID, "the {} {:#x} has been released", T::NAME, self.0);
        match &mut *tenant {
            Tenant::Retained { count: count @ 2.., .. } => *count -= 1,
            _ => *tenant = Tenant::Unretained(Arc::downgrade(&object) as Weak<Shared>),
        }
        Ok(())
    }

    /// A call of one of the host's functions with this handle.
    pub fn callback(self, function: HandleCallback, data: UserData) -> Callback {
        // SAFETY: the host registered this function for this handle, with this data.
        Box::new(move || unsafe { function(self.raw(), data.get()) })
    }

    /// The host's references. An object that only the runtime keeps alive reports one.
    pub fn reference_count(self) -> cl_uint {
        let count = |slot: &Slot| match *lock(&slot.tenant) {
            Tenant::Retained { count, .. } => count,
            _ => 1,
        };
        Slot::at(self.0).map_or(0, count)
    }
}

/// A function of the host's that receives a handle and its user data.
pub type HandleCallback = unsafe extern "C" fn(*mut c_void, *mut c_void);

/// A list of handles from the host.
pub type Handles = In<*mut c_void>;

impl Handles {
    /// `None` for a null list with a count of 0.
    pub fn objects<T: Object>(self, count: cl_uint, name: &str) -> Result<Option<Vec<Arc<T>>>> {
        self.list(count, name)?.map(|list| look_up(list, name)).transpose()
    }

    /// A list of at least one.
    pub fn some_objects<T: Object>(self, count: cl_uint, name: &str) -> Result<Vec<Arc<T>>> {
        look_up(self.filled_list(count, name)?, name)
    }
}

fn look_up<T: Object>(list: impl Iterator<Item = *mut c_void>, name: &str) -> Result<Vec<Arc<T>>> {
    let object = |(index, raw)| {
        let found = Handle::new(raw).get();
        found.map_err(|error| error!(error.code, "in {name}[{index}], {}", error.reason))
    };
    // The count is not trusted with an allocation.
    let mut objects = Vec::new();
    for entry in list.enumerate() {
        objects.push(object(entry)?);
    }
    Ok(objects)
}
