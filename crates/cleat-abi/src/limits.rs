//! What a build may use. The compiler refuses a program that passes any of these.

use serde::{Deserialize, Serialize};

use crate::features::Family;

/// A program's source, and each file that it includes.
pub const SOURCE_BYTES: u64 = 256 << 20;
/// Brackets within brackets.
pub const NESTING: u32 = 2048;
/// The argument block of one kernel.
pub const ARGUMENT_BYTES: u64 = 16 << 20;
/// The `local` variables that one kernel declares.
pub const LOCAL_BYTES: u64 = 16 << 20;
/// All of a program's variables in global memory.
pub const VARIABLE_BYTES: u64 = 1 << 30;
/// The private variables of one work-item.
pub const PRIVATE_BYTES: u64 = 256 << 20;

pub fn argument_bytes(family: Family) -> u64 {
    if family == Family::Cpu { ARGUMENT_BYTES } else { crate::gpu::ARGUMENT_BYTES }
}

/// The limits that a user can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// `CLEAT_BUILD_SECONDS`: the time for one build, or for one kernel's machine code.
    pub seconds: u64,
    /// `CLEAT_BUILD_MEGABYTES`: the memory of one compiler process.
    pub megabytes: u64,
    /// `CLEAT_BUILD_TOKENS`: the tokens of a program, in its files and its macro expansions.
    pub tokens: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { seconds: 600, megabytes: 8192, tokens: 16_000_000 }
    }
}
