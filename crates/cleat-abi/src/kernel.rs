//! What the front end learns about a kernel, before any machine code exists.

use serde::{Deserialize, Serialize};

use crate::features::Family;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelInfo {
    pub name: String,
    pub args: Vec<ArgInfo>,
    /// The size of the argument block, in which each argument lies at its `offset`.
    pub args_size: u32,
    /// The answer to `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    pub required_local_size: Option<[u32; 3]>,
    /// The `local` variables that the kernel and its callees declare.
    pub local_bytes: u64,
    /// The private variables of one work-item.
    pub private_bytes: u64,
    /// Whether the kernel can tell how its range is cut into groups: through local memory, local or
    /// group IDs, the local size, barriers or collectives.
    pub uses_groups: bool,
    /// `-cl-denorms-are-zero`: the processor is told to read and write denormal numbers as zero.
    #[serde(default)]
    pub flushes_denormals: bool,
    /// The attribute `intel_reqd_sub_group_size`.
    #[serde(default)]
    pub required_sub_group_size: Option<u32>,
    /// Whether the local size need not divide the global size.
    #[serde(default)]
    pub allows_partial_groups: bool,
    /// The size of the block that holds the whole program's variables. A device allocates it once
    /// for the program, as zeros aligned to a page, and runs [`INITIALIZER`] before any other kernel.
    #[serde(default)]
    pub variable_bytes: u64,
}

/// A kernel that every executable has and does not list. It takes no arguments and one work-item.
pub const INITIALIZER: &str = "cleat.initialize";

impl KernelInfo {
    pub fn initializer() -> Self {
        Self { name: INITIALIZER.into(), ..Self::default() }
    }

    /// The work-items in each of the kernel's full sub-groups, if `family` has any.
    pub fn sub_group_size(&self, family: Family) -> Option<u32> {
        self.required_sub_group_size.or(family.language().usual_sub_group_size)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgInfo {
    pub name: String,
    pub type_name: String,
    pub kind: ArgKind,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    /// The position in the argument block, aligned for the type. The block is aligned to 128 bytes.
    pub offset: u32,
    /// The bytes taken in the argument block: `sizeof` for a value, and 8 for every other kind.
    pub size: u32,
}

/// An argument's kind, and so what the argument block holds for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// The value's own bytes.
    Value,
    /// The buffer's address, or null.
    Global,
    /// The buffer's address, or null.
    Constant,
    /// An offset into the scratch memory, as a `u64`. See [`crate::code::Code::scratch_bytes`].
    Local,
    /// The address of an [`crate::image::ImageDescriptor`].
    Image(ImageKind, Access),
    /// The `CLK_*` bits of [`crate::image::sampler`], as a `u64`.
    Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageKind {
    Image1d,
    Image1dArray,
    Image1dBuffer,
    Image2d,
    Image2dArray,
    Image3d,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}
