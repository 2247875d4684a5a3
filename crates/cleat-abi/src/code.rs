//! Machine code for one kernel: what it is made for, and how to run it.

use serde::{Deserialize, Serialize};

use crate::check::Checks;
use crate::features::Family;
use crate::launch::ALIGNMENT;

/// The processor and the choices that hold for every kernel of a process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Settings {
    pub processor: Processor,
    /// `CLEAT_WIDTH`: the work-items in a vector, a power of two up to [`MAX_WIDTH`].
    pub width: Option<u32>,
    /// `CLEAT_STRICT`: a kernel that the vectorizer fails on is an error.
    pub strict: bool,
    /// `CLEAT_CHECK`.
    pub checks: Checks,
}

pub const MAX_WIDTH: u32 = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Processor {
    /// `CLEAT_CPU`: one of LLVM's processor names, to compile for instead of the host.
    pub name: Option<String>,
    /// The host's model, which separates the cache entries of differently tuned code.
    pub model: String,
    /// The features that the host process sees, by LLVM's names: `avx2`, `fma`, `avx512f`.
    pub features: Vec<String>,
}

impl Processor {
    pub fn family(&self) -> Family {
        self.name.as_deref().map_or(Family::Cpu, Family::of_processor)
    }
}

/// What the code may assume about the launches that use it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Variant {
    /// The size of every group. `None` serves any.
    pub local_size: Option<[u32; 3]>,
    /// Serves the groups at the edges of a range that the local size does not divide. They are
    /// smaller than [`crate::launch::Launch::local_size`], and than the kernel's required size.
    pub partial: bool,
    /// Serves launches in which a global ID, or the size of a buffer or image in bytes, passes
    /// [`SMALL_LIMIT`]. Other code keeps IDs and offsets in 32 bits.
    pub large: bool,
    /// No two of the kernel's buffers and images overlap.
    pub disjoint: bool,
    /// The dimensions in which the range is too short to fill vectors: all, for one work-item.
    /// On a GPU, this promises that the global size is 1 there.
    pub short: [bool; 3],
    /// The dimensions in which the range has size 1. Only checked code asks.
    #[serde(default)]
    pub flat: [bool; 3],
    /// A buffer is too large for the caches. On a GPU: the launch fills it several times over.
    /// This only guides the compiler.
    pub streams: bool,
    /// On a GPU: the launch is far from filling it, so a thread may have many registers.
    /// This only guides the compiler.
    pub sparse: bool,
    /// On a GPU: every buffer's address is a multiple of [`ALIGNMENT`].
    pub aligned: bool,
    /// Integer arguments, by their index, that have these bits.
    pub constants: Vec<(u32, u64)>,
}

impl Variant {
    /// The variant that assumes only what `large` says.
    pub fn general(large: bool) -> Self {
        Self { large, ..Self::default() }
    }
}

pub const SMALL_LIMIT: u64 = (1 << 31) - (1 << 24);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Code {
    /// An ELF shared object with no imports. Its one export, named after the kernel with
    /// [`ENTRY_PREFIX`] in front, is a [`crate::launch::Entry`]. For GPUs, see [`crate::gpu`].
    #[serde(with = "serde_bytes")]
    pub object: Vec<u8>,
    pub scratch_fixed: u64,
    pub scratch_per_item: u64,
    /// Whether a tile may be any box of the range, with no regard to groups.
    pub merges_groups: bool,
    /// The dimension along which work-items share a vector.
    pub dimension: u8,
    /// The most work-items that run together. Tiles do best with a multiple of it in `dimension`.
    pub width: u32,
    /// On a GPU: whether the code needs a buffer for `printf`.
    pub prints: bool,
    pub remarks: Vec<Remark>,
}

pub const ENTRY_PREFIX: &str = "kernel.";

impl Code {
    /// The scratch memory that the code itself uses for a group of `items`. The `local` arguments
    /// follow it. Code that merges groups needs nothing per item.
    pub fn scratch_bytes(&self, items: u64) -> u64 {
        self.scratch_per_item
            .saturating_mul(items.next_multiple_of(ALIGNMENT as u64))
            .saturating_add(self.scratch_fixed)
    }
}

/// A decision of the compiler's that a kernel's author may want to know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Remark {
    /// The source line, or 0 for the kernel as a whole.
    pub line: u32,
    pub text: String,
}
