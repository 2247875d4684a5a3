//! The steps from a program's bitcode to one kernel's code that every target takes.

pub mod arithmetic;
pub mod constants;
pub mod inlining;
pub mod library;
pub mod locals;
pub mod primitive;
pub mod query;

use cleat_abi::code::{Settings, Variant};
use cleat_abi::kernel::KernelInfo;
use cleat_llvm::{Module, Value};

use crate::flag::RELAXED_MATH;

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

/// A kernel's arguments, with the values that `variant` fixes.
pub fn arguments_with_constants(
    module: &Module<'_>,
    given: &[Value],
    variant: &Variant,
) -> Vec<Value> {
    let mut arguments = given.to_vec();
    // Relaxed math would round differently once loops are unrolled for the constants.
    for &(index, bits) in variant.constants.iter().filter(|_| !module.has_flag(RELAXED_MATH)) {
        let argument = &mut arguments[index as usize];
        if argument.ty().int_bits().is_some() {
            *argument = argument.ty().constant(bits as i64);
        }
    }
    arguments
}
