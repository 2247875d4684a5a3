//! The steps from a program's bitcode to one kernel's code that every target takes.

pub mod arithmetic;
pub mod inlining;
pub mod library;
pub mod locals;
pub mod query;

use cleat_abi::code::{Settings, Variant};
use cleat_abi::kernel::KernelInfo;

/// Tidies each function, so that inlining copies little and its sizes are near the truth.
///
/// Local variables are still globals here, which LLVM would load ahead of their conditions. Such a
/// load can race, and all work-items are taken to agree on what they load from one address.
pub const BEFORE_INLINING: &str = "function(sroa,early-cse,simplifycfg<no-speculate-blocks>)";

/// One kernel, and what it is compiled for.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub bitcode: &'a [u8],
    pub kernel: &'a KernelInfo,
    pub variant: &'a Variant,
    pub settings: &'a Settings,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// The IR that the code generator is given.
    Ir,
    Assembly,
}
