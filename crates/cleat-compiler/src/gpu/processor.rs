//! The GPU that code is made for, and what differs between the two makers'.

use cleat_abi::features::Family;
use cleat_abi::gpu::{SPARSE_THREADS, SUB_GROUP};
use cleat_llvm::{Builder, Function, Machine, Module, Value};

pub struct Processor {
    pub machine: Machine,
    pub family: Family,
    /// Whether a block's shared memory starts at address 0. From `sm_80` on, CUDA has the start.
    pub(super) shares_from_zero: bool,
}

const NVPTX: &str = "nvptx64-nvidia-cuda";
const AMDGPU: &str = "amdgcn-amd-amdhsa";

/// The address space of a block's shared memory, on both.
pub const SHARED: u32 = 3;

/// Who must see an atomic access or a fence.
#[derive(Clone, Copy)]
pub enum Scope {
    Group,
    Device,
}

impl Processor {
    /// The features may hold the newest version of PTX that the driver takes, as in `ptx87`.
    pub fn new(wanted: &cleat_abi::code::Processor) -> Result<Processor, String> {
        let name = wanted.name.as_deref().unwrap_or_default();
        let family = wanted.family();
        let triple = if family == Family::Nvidia { NVPTX } else { AMDGPU };
        cleat_llvm::processor_features(triple, name)
            .ok_or_else(|| format!("{name:?} is not a GPU that LLVM knows"))?;
        let features: Vec<_> = wanted.features.iter().map(|name| format!("+{name}")).collect();
        let machine = Machine::new(triple, name, &features.join(","))?;
        Ok(Processor { machine, family, shares_from_zero: name.starts_with("sm_7") })
    }

    pub fn is_nvidia(&self) -> bool {
        self.family == Family::Nvidia
    }

    /// Moves a module from `spir64`'s address spaces: private, global, constant, local, generic.
    pub fn renumber_spaces(&self, module: &Module<'_>) {
        if self.is_nvidia() {
            // Constant memory proper is only for variables, and only up to 64 KiB of them.
            module.renumber_spaces([0, 1, 1, SHARED, 0], [1, 1, 1, SHARED, 1]);
        } else {
            // Pointers to shared memory have 32 bits, which would change the layout of structs.
            module.renumber_spaces([0, 1, 4, 0, 0], [1, 1, 4, SHARED, 1]);
        }
    }

    /// Makes `function` a kernel for blocks of the given shape, or of at most `most` threads.
    pub fn make_kernel(
        &self,
        function: Function,
        shape: Option<[u32; 3]>,
        most: u64,
        is_sparse: bool,
    ) {
        const PTX_KERNEL: u32 = 71;
        const AMDGPU_KERNEL: u32 = 91;
        function.set_calling_convention(if self.is_nvidia() { PTX_KERNEL } else { AMDGPU_KERNEL });
        let most = shape.map_or(most, |shape| shape.iter().map(|&n| u64::from(n)).product());
        match shape {
            _ if !self.is_nvidia() => {
                function.set_option("amdgpu-flat-work-group-size", &format!("1,{most}"));
            }
            Some([x, y, z]) => function.set_option("nvvm.reqntid", &format!("{x},{y},{z}")),
            None => function.set_option("nvvm.maxntid", &most.to_string()),
        }
        // Left alone, NVIDIA's assembler saves registers for threads that will not come.
        if is_sparse && self.is_nvidia() {
            let blocks = SPARSE_THREADS.div_ceil(most.max(SUB_GROUP.into()));
            function.set_option("nvvm.minctasm", &blocks.to_string());
        }
    }

    pub fn thread_id(&self, b: &Builder<'_>, dimension: usize) -> Value {
        self.id(b, ["llvm.nvvm.read.ptx.sreg.tid", "llvm.amdgcn.workitem.id"], dimension)
    }

    pub fn block_id(&self, b: &Builder<'_>, dimension: usize) -> Value {
        self.id(b, ["llvm.nvvm.read.ptx.sreg.ctaid", "llvm.amdgcn.workgroup.id"], dimension)
    }

    fn id(&self, b: &Builder<'_>, [nvidia, amd]: [&str; 2], dimension: usize) -> Value {
        let name = if self.is_nvidia() { nvidia } else { amd };
        b.call(b.module.intrinsic(&format!("{name}.{}", ["x", "y", "z"][dimension]), &[]), &[])
    }

    pub fn scope(&self, scope: Scope) -> &'static str {
        let names = if self.is_nvidia() { ["block", "device"] } else { ["workgroup", "agent"] };
        names[scope as usize]
    }

    pub fn barrier(&self, b: &Builder<'_>) {
        if self.is_nvidia() {
            let barrier = b.module.intrinsic("llvm.nvvm.barrier.cta.sync.aligned.all", &[]);
            b.call(barrier, &[b.i32(0)]);
        } else {
            b.fence(self.scope(Scope::Group));
            b.call(b.module.intrinsic("llvm.amdgcn.s.barrier", &[]), &[]);
            b.fence(self.scope(Scope::Group));
        }
    }
}
