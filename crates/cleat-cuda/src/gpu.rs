//! One GPU's context, and what its errors mean.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::{Arc, Mutex, OnceLock};

use cleat_abi::code::Settings;
use cleat_abi::kernel::KernelInfo;
use cleat_backend::specialize::When;
use cleat_runtime::device::{Device, Fault, Sharing};
use cleat_runtime::object::lock;

use crate::api::{self, Api, Handle, Status};
use crate::grids::Limits;
use crate::linux::{self, Permit};
use crate::memory::Pools;
use crate::print::PrintBuffer;

/// What the device, and its streams, kernels and allocations, share.
pub struct Gpu {
    pub api: &'static Api,
    pub device: c_int,
    pub uuid: [u8; 16],
    pub sharing: Sharing,
    /// It allocates, copies and fills the host's memory.
    pub host: Arc<dyn Device>,
    pub settings: Settings,
    pub specialize: When,
    pub limits: Limits,
    pub state: State,
}

#[derive(Default)]
pub struct State {
    /// Cleat's own, so that a kernel's fault spares the host's other users of CUDA.
    context: OnceLock<Result<Handle, Status>>,
    /// Why the context no longer works.
    lost: OnceLock<String>,
    /// The launches that may still be running: the stream, its next mark then, and the kernel.
    suspects: Mutex<VecDeque<(usize, u64, Arc<KernelInfo>)>>,
    pub pools: Pools,
    /// Spare events, without and with times.
    pub events: [Mutex<Vec<Handle>>; 2],
    /// Kernels that print take turns with it.
    pub print_buffer: Mutex<Option<PrintBuffer>>,
}

/// Makes the context current, and puts the host's own back afterwards.
pub struct Current<'g> {
    pub gpu: &'g Gpu,
    _permit: Permit,
}

/// Calls a function of [`Api`], and turns its status into a [`Fault`].
macro_rules! call {
    ($current:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let gpu = $current.gpu;
        gpu.check((gpu.api.$function)($($argument),*), stringify!($function))
    }};
}
pub(crate) use call;

impl Gpu {
    pub fn enter(&self) -> Result<Current<'_>, Fault> {
        let permit = Permit::take().map_err(|reason| Fault::OutOfResources(reason.into()))?;
        if let Some(reason) = self.state.lost.get() {
            return Err(Fault::OutOfResources(reason.clone()));
        }
        let status = match *self.state.context.get_or_init(|| self.create_context()) {
            // SAFETY: the context is never destroyed.
            Ok(context) => unsafe { (self.api.cuCtxPushCurrent_v2)(context) },
            Err(status) => status,
        };
        self.check(status, "starting the GPU")?;
        Ok(Current { gpu: self, _permit: permit })
    }

    fn create_context(&self) -> Result<Handle, Status> {
        let flags = api::CONTEXT_BLOCKS_IN_WAITS | api::CONTEXT_KEEPS_LOCAL_MEMORY;
        let mut context = Handle::NULL;
        // SAFETY: the pointer is writable. A new context is current, so there is one to pop.
        let status = cleat_runtime::system::without_signals(|| unsafe {
            match (self.api.cuCtxCreate_v2)(&mut context, flags, self.device) {
                api::SUCCESS => (self.api.cuCtxPopCurrent_v2)(&mut context),
                failure => failure,
            }
        });
        linux::watch_exit();
        if status == api::SUCCESS { Ok(context) } else { Err(status) }
    }

    pub fn has_context(&self) -> bool {
        self.state.context.get().is_some()
    }

    #[inline]
    pub fn check(&self, status: Status, doing: &str) -> Result<(), Fault> {
        if status == api::SUCCESS { Ok(()) } else { Err(self.fault(status, doing)) }
    }

    #[cold]
    fn fault(&self, status: Status, doing: &str) -> Fault {
        let reason = self.api.describe(status);
        if api::is_fatal(status) {
            let lost = || {
                let culprit = self.culprit();
                format!("{culprit} faulted on the GPU ({reason}), and the GPU's buffers are lost")
            };
            Fault::OutOfResources(self.state.lost.get_or_init(lost).clone())
        } else if status == api::OUT_OF_MEMORY {
            Fault::OutOfMemory(format!("the GPU's memory is full ({doing}: {reason})"))
        } else {
            Fault::OutOfResources(format!("{doing}: {reason}"))
        }
    }

    /// CUDA does not say which of the unfinished kernels it was.
    fn culprit(&self) -> String {
        let mut names = Vec::new();
        for (.., kernel) in lock(&self.state.suspects).iter() {
            if !names.contains(&kernel.name) {
                names.push(kernel.name.clone());
            }
        }
        match &names[..] {
            [] => "a command".into(),
            [only] => format!("kernel {only}"),
            all => format!("one of the kernels {}", all.join(", ")),
        }
    }

    pub fn suspect(&self, stream: usize, mark: u64, kernel: &Arc<KernelInfo>) {
        let mut suspects = lock(&self.state.suspects);
        let is_same = |(own, _, name): &&mut (usize, u64, Arc<KernelInfo>)| {
            *own == stream && Arc::ptr_eq(name, kernel)
        };
        match suspects.iter_mut().find(is_same) {
            Some((_, latest, _)) => *latest = mark,
            None => suspects.push_back((stream, mark, kernel.clone())),
        }
    }

    /// Says that `stream` has reached `mark` without a fault.
    pub fn acquit(&self, stream: usize, mark: u64) {
        lock(&self.state.suspects).retain(|&(own, latest, _)| own != stream || latest > mark);
    }
}

impl Drop for Current<'_> {
    fn drop(&mut self) {
        // SAFETY: the pointer is writable, and this thread pushed a context.
        unsafe { (self.gpu.api.cuCtxPopCurrent_v2)(&mut { Handle::NULL }) };
    }
}
