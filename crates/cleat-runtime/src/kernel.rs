//! Kernel objects and their arguments.

use std::sync::{Arc, Mutex, Weak};

use cleat_abi::kernel::{Access, ArgInfo, ArgKind, KernelInfo};
use cleat_check::Reach;
use opencl_sys::*;
use smallvec::SmallVec;

use crate::context::Context;
use crate::device::{DeviceKernel, Executable};
use crate::memory::Memory;
use crate::object::{Identity, lock};
use crate::platform::LogicalDevice;
use crate::program::Program;
use crate::sampler::Sampler;
use crate::{Result, ensure, error};

/// An argument block. That of a usual kernel needs no allocation.
pub(crate) type ArgBytes = SmallVec<[u8; 64]>;
pub(crate) type Held = SmallVec<[Arc<Memory>; 6]>;

pub struct Kernel {
    pub identity: Identity,
    pub program: Arc<Program>,
    definition: Arc<Definition>,
    args: Mutex<Args>,
}

/// A kernel as it was built. While one exists, its program cannot be built again.
pub(crate) struct Definition {
    /// At least one. They take the same arguments.
    pub instances: Vec<Instance>,
    pub has_arg_info: bool,
    pub _attachment: Arc<()>,
}

/// A kernel as it was built for one device.
pub struct Instance {
    pub(crate) device: Arc<LogicalDevice>,
    pub(crate) executable: Arc<Executable>,
    pub(crate) index: usize,
    pub code: Arc<dyn DeviceKernel>,
}

impl Instance {
    pub fn family(&self) -> cleat_abi::features::Family {
        self.executable.binary.family()
    }

    pub fn info(&self) -> &KernelInfo {
        &self.executable.binary.kernels()[self.index]
    }
}

#[derive(Clone)]
struct Args {
    bytes: ArgBytes,
    states: Vec<ArgState>,
    access: PointerAccess,
}

/// What `clSetKernelExecInfo` has said of the pointers that a kernel finds in memory.
#[derive(Clone, Default)]
pub(crate) struct PointerAccess {
    lists: [Vec<usize>; 3],
    indirections: [bool; 4],
}

/// The family of calls that a pointer was given through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PointerKind {
    Svm,
    Unified,
    Buffers,
}

#[derive(Clone, Copy)]
pub struct Pointer {
    pub kind: PointerKind,
    pub address: usize,
}

/// A kind of memory, all of which a kernel may use.
#[derive(Clone, Copy)]
pub enum Indirection {
    System,
    Host,
    Device,
    Shared,
}

impl PointerAccess {
    pub fn listed(&self) -> impl Iterator<Item = Pointer> {
        let kinds = [PointerKind::Svm, PointerKind::Unified, PointerKind::Buffers];
        let all = kinds.into_iter().flat_map(|kind| {
            self.lists[kind as usize].iter().map(move |&address| Pointer { kind, address })
        });
        all.filter(|pointer| pointer.address != 0)
    }

    pub fn is_indirect(&self) -> bool {
        self.indirections.contains(&true)
    }

    fn is_empty(&self) -> bool {
        self.lists.iter().all(Vec::is_empty) && !self.is_indirect()
    }
}

/// The memory that a launch names by its address.
pub(crate) struct Pointers {
    /// Each with its offset in the argument block.
    pub arguments: Vec<(u32, Pointer)>,
    pub access: PointerAccess,
}

impl Args {
    fn local_memory(&self, instance: &Instance) -> u64 {
        self.states.iter().fold(instance.info().local_bytes, |sum, state| match state {
            ArgState::Local(size) => sum.saturating_add(*size),
            _ => sum,
        })
    }
}

#[derive(Clone)]
enum ArgState {
    Unset,
    Plain,
    Local(u64),
    /// OpenCL forbids a kernel to keep its arguments alive.
    Memory(Weak<Memory>),
    /// An address other than null.
    Pointer(Pointer),
}

impl ArgState {
    /// What the checker lets a kernel reach through the argument.
    fn reach(&self, context: &Context) -> Reach {
        let within = |memory: &Memory, start: usize, rest: usize| {
            Reach::new(start, start + rest, !memory.flags.has(CL_MEM_READ_ONLY))
        };
        let whole = |memory: Arc<Memory>| {
            let reach = within(&memory, 0, memory.size);
            memory.unwritten().map_or(reach, |it| reach.following(it, memory.offset()))
        };
        match self {
            Self::Memory(memory) => memory.upgrade().map(whole).unwrap_or_default(),
            Self::Pointer(pointer) => (context.shared.locate_or_end(pointer.address))
                .map_or(Reach::ANYWHERE, |at| within(&at.memory, at.offset, at.rest)),
            Self::Unset | Self::Plain | Self::Local(_) => Reach::default(),
        }
    }
}

/// The value for an argument, in the form that its [`ArgKind`] calls for.
pub enum ArgValue<'a> {
    Bytes(&'a [u8]),
    Local(usize),
    Memory(Option<Arc<Memory>>),
    Sampler(Arc<Sampler>),
}

/// The arguments as they were at an enqueue.
pub(crate) struct Bound {
    pub bytes: ArgBytes,
    pub held: Held,
    /// The index of each of `held` among the arguments.
    pub positions: SmallVec<[u32; 6]>,
    pub pointers: Option<Box<Pointers>>,
    pub local_memory: u64,
}

impl Kernel {
    pub(crate) fn new(program: Arc<Program>, definition: Definition) -> Arc<Self> {
        let info = definition.instances[0].info();
        let args = Mutex::new(Args {
            bytes: ArgBytes::from_elem(0, info.args_size as usize),
            states: vec![ArgState::Unset; info.args.len()],
            access: PointerAccess::default(),
        });
        Arc::new(Self {
            identity: Identity::default(),
            program,
            definition: definition.into(),
            args,
        })
    }

    /// A new kernel with the same arguments.
    pub fn duplicate(&self) -> Arc<Self> {
        Arc::new(Self {
            identity: Identity::default(),
            program: self.program.clone(),
            definition: self.definition.clone(),
            args: Mutex::new(lock(&self.args).clone()),
        })
    }

    pub fn info(&self) -> &KernelInfo {
        self.definition.instances[0].info()
    }

    pub(crate) fn on(&self, device: &Arc<LogicalDevice>) -> Result<&Instance> {
        let found = self.definition.instances.iter().find(|one| Arc::ptr_eq(&one.device, device));
        found.ok_or_else(|| {
            let name = &self.info().name;
            error!(CL_INVALID_PROGRAM_EXECUTABLE, "kernel {name} is not built for the device")
        })
    }

    /// The kernel on `device`, which may be left out if there is only one.
    pub fn on_queried(&self, device: Option<&Arc<LogicalDevice>>) -> Result<&Instance> {
        match (device, &self.definition.instances[..]) {
            (Some(device), _) => {
                self.on(device).map_err(|error| error!(CL_INVALID_DEVICE, "{}", error.reason))
            }
            (None, [only]) => Ok(only),
            (None, all) => {
                Err(error!(CL_INVALID_DEVICE, "device is NULL, and the kernel has {}", all.len()))
            }
        }
    }

    pub fn arg(&self, index: u32) -> Result<&ArgInfo> {
        let KernelInfo { name, args, .. } = self.info();
        args.get(index as usize).ok_or_else(|| {
            let count = args.len();
            error!(CL_INVALID_ARG_INDEX, "arg_index is {index}, and {name} has {count} arguments")
        })
    }

    /// An argument, for `clGetKernelArgInfo`.
    pub fn queried_arg(&self, index: u32) -> Result<&ArgInfo> {
        let arg = self.arg(index)?;
        ensure!(
            self.definition.has_arg_info,
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
            "the program was built without -cl-kernel-arg-info"
        );
        Ok(arg)
    }

    /// Names an argument in a reason.
    pub fn describe_arg(&self, index: u32) -> String {
        let KernelInfo { name: kernel, args, .. } = self.info();
        let ArgInfo { type_name, name, .. } = &args[index as usize];
        format!("argument {index} ({type_name} {name}) of {kernel}")
    }

    /// Checks `arg_size`, before the value is read.
    pub fn check_arg_size(&self, index: u32, size: usize) -> Result {
        let arg = self.arg(index)?;
        let (fits, wanted) = match arg.kind {
            ArgKind::Local => (size > 0, &"more" as &dyn std::fmt::Display),
            // An empty struct has no bytes in C, and one in C++.
            ArgKind::Value if arg.size == 0 => (size <= 1, &arg.size as _),
            _ => (size == arg.size as usize, &arg.size as _),
        };
        let describe = || self.describe_arg(index);
        ensure!(fits, CL_INVALID_ARG_SIZE, "arg_size is {size}, and {} needs {wanted}", describe());
        Ok(())
    }

    pub fn set_arg(&self, index: u32, value: ArgValue<'_>) -> Result {
        let arg = self.arg(index)?;
        let word;
        let (bytes, state) = match value {
            ArgValue::Bytes(bytes) => (bytes, ArgState::Plain),
            ArgValue::Local(size) => {
                word = size.to_ne_bytes();
                (&word[..], ArgState::Local(size as u64))
            }
            ArgValue::Memory(None) => {
                let nullable = !matches!(arg.kind, ArgKind::Image(..));
                ensure!(nullable, CL_INVALID_MEM_OBJECT, "{} is NULL", self.describe_arg(index));
                (&[0; 8][..], ArgState::Plain)
            }
            ArgValue::Memory(Some(memory)) => {
                word = self.address_for(index, arg.kind, &memory)?.to_ne_bytes();
                (&word[..], ArgState::Memory(Arc::downgrade(&memory)))
            }
            ArgValue::Sampler(sampler) => {
                self.program.context.check_same(&sampler.context, "the sampler")?;
                word = sampler.bits.to_ne_bytes();
                (&word[..], ArgState::Plain)
            }
        };
        self.store_arg(index, bytes, state);
        Ok(())
    }

    fn store_arg(&self, index: u32, bytes: &[u8], state: ArgState) {
        let (arg, mut args) = (&self.info().args[index as usize], lock(&self.args));
        args.bytes[arg.offset as usize..][..arg.size as usize].copy_from_slice(bytes);
        args.states[index as usize] = state;
    }

    pub fn set_pointer(&self, index: u32, kind: PointerKind, address: usize) -> Result {
        let code = match kind {
            PointerKind::Buffers => CL_INVALID_ARG_INDEX,
            PointerKind::Svm | PointerKind::Unified => CL_INVALID_ARG_VALUE,
        };
        let is_pointer = matches!(self.arg(index)?.kind, ArgKind::Global | ArgKind::Constant);
        ensure!(is_pointer, code, "{} cannot take a pointer", self.describe_arg(index));
        let state = if address == 0 {
            ArgState::Plain
        } else {
            ArgState::Pointer(Pointer { kind, address })
        };
        self.store_arg(index, &address.to_ne_bytes(), state);
        Ok(())
    }

    pub fn set_pointer_list(&self, kind: PointerKind, addresses: Vec<usize>) {
        lock(&self.args).access.lists[kind as usize] = addresses;
    }

    pub fn set_indirection(&self, indirection: Indirection, is_on: bool) {
        lock(&self.args).access.indirections[indirection as usize] = is_on;
    }

    fn address_for(&self, index: u32, kind: ArgKind, memory: &Memory) -> Result<usize> {
        self.program.context.check_same(&memory.context, "the memory object")?;
        let describe = || self.describe_arg(index);
        match (kind, &memory.image) {
            (ArgKind::Global | ArgKind::Constant, None) => {
                Ok(memory.address.pointer().expose_provenance())
            }
            (ArgKind::Image(kind, access), Some(image)) if kind == image.kind => {
                let forbidding = match access {
                    Access::ReadOnly => CL_MEM_WRITE_ONLY,
                    Access::WriteOnly => CL_MEM_READ_ONLY,
                    Access::ReadWrite => CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
                };
                ensure!(
                    !memory.flags.has(forbidding),
                    CL_INVALID_ARG_VALUE,
                    "{} is {access:?}, and the image has flags {:#x}",
                    describe(),
                    memory.flags.bits()
                );
                Ok(std::ptr::from_ref(image.descriptor()).expose_provenance())
            }
            _ => Err(error!(
                CL_INVALID_MEM_OBJECT,
                "{} cannot take an object of type {:#x}",
                describe(),
                memory.object_type()
            )),
        }
    }

    /// The `local` variables, and the `local` arguments as far as they are set.
    pub fn local_memory(&self, instance: &Instance) -> u64 {
        lock(&self.args).local_memory(instance)
    }

    /// The buffers and images among the arguments, by their index.
    pub(crate) fn memory_arguments(&self) -> Vec<(u32, Arc<Memory>)> {
        let memory = |(index, state): (u32, &ArgState)| match state {
            ArgState::Memory(memory) => Some((index, memory.upgrade()?)),
            _ => None,
        };
        (0..).zip(&lock(&self.args).states).filter_map(memory).collect()
    }

    pub(crate) fn bind(&self, instance: &Instance) -> Result<Bound> {
        // Declared first, so that on an error the lock is released before a buffer is.
        let (mut held, mut positions) = (Held::new(), SmallVec::new());
        let mut arguments = Vec::new();
        let args = lock(&self.args);
        for (index, state) in (0..).zip(&args.states) {
            let refuse = |why| error!(CL_INVALID_KERNEL_ARGS, "{} {why}", self.describe_arg(index));
            match state {
                ArgState::Unset => return Err(refuse("is not set")),
                ArgState::Memory(memory) => {
                    held.push(memory.upgrade().ok_or_else(|| refuse("has been released"))?);
                    positions.push(index);
                }
                ArgState::Pointer(pointer) => {
                    arguments.push((self.info().args[index as usize].offset, *pointer));
                }
                ArgState::Plain | ArgState::Local(_) => {}
            }
        }
        let mut bytes = ArgBytes::from_slice(&args.bytes);
        if cleat_check::checks_kernels() {
            let reach = |state: &ArgState| state.reach(&self.program.context);
            cleat_check::append_reaches(&mut bytes, args.states.iter().map(reach));
        }
        let pointers = (!arguments.is_empty() || !args.access.is_empty())
            .then(|| Box::new(Pointers { arguments, access: args.access.clone() }));
        Ok(Bound { bytes, held, positions, pointers, local_memory: args.local_memory(instance) })
    }
}
