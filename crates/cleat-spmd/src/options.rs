//! What the vectorizer is told about the processor and the launch.

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub vector_bits: u32,
    pub registers: u32,
    /// Whether masks have registers of their own, which makes masked operations nearly free.
    pub mask_registers: bool,
    /// The size of the smallest element that one instruction loads or stores under a mask.
    pub masked_bytes: Option<u64>,
    pub gather: bool,
    pub scatter: bool,
    /// The intrinsic that permutes a register's 32-bit elements by variable indices, and their count.
    pub permute: Option<(&'static str, u32)>,
}

impl Target {
    /// The 32-bit elements in a register.
    pub fn lanes(&self) -> u32 {
        self.vector_bits / 32
    }

    pub fn can_mask(&self, element_bytes: u64) -> bool {
        self.masked_bytes.is_some_and(|least| element_bytes >= least)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub target: Target,
    /// The size of every tile, if it is known.
    pub tile_size: Option<[u32; 3]>,
    /// Dimensions in which tiles are expected to be too short for a vector.
    pub short: [bool; 3],
    /// Forces the number of work-items in a vector.
    pub width: Option<u32>,
    /// The size of a sub-group, if the body has any. No row of a tile but the last may end inside
    /// one. Vectors then hold one sub-group each, whatever `width` says.
    pub sub_group: Option<u32>,
    /// Whether private variables must lie in scratch memory, where their addresses tell them apart.
    pub avoids_stack: bool,
    /// Whether an object may be too large for 32-bit offsets.
    pub large: bool,
    /// Whether outputs are too large to stay in the caches. Only for x86-64.
    pub streams: bool,
}
