//! Reads SPIR-V for the OpenCL environment, and writes the `spir64` IR that Clang would have.
//!
//! The IR is text, so this crate needs no LLVM and no `unsafe`: the driver uses [`Module`] to check
//! and specialize what it is given, and the compiler calls [`translate`]. Built-in functions are
//! called by Clang's mangled names. Images, samplers and events are `ptr addrspace(1)`.
//!
//! Any input gives IR or an [`Error`]. Rules that LLVM has too, such as that a definition dominates
//! its uses, are left to its parser and verifier, which the caller must run.

#![forbid(unsafe_code)]

macro_rules! bail {
    ($($reason:tt)*) => { return Err($crate::Error(format!($($reason)*))) };
}

macro_rules! ensure {
    ($condition:expr, $($reason:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            bail!($($reason)*);
        }
    };
}

mod annotations;
mod binary;
mod function;
mod kernel;
mod mangle;
mod output;
mod program;
pub mod support;
mod types;
mod value;

pub use binary::{Module, has_magic_number};
use output::Output;
use program::Program;

/// Why a module is malformed, or what it needs that Cleat lacks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T = ()> = std::result::Result<T, Error>;

/// The number by which instructions refer to each other.
type Id = u32;

/// The liberties that build options give to all floating-point instructions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Math {
    pub no_signed_zeros: bool,
    pub finite_only: bool,
    pub unsafe_optimizations: bool,
}

pub struct Translation {
    pub ir: String,
    /// If the module has source lines, the text to append to `ir` so that LLVM keeps them. LLVM ends
    /// the process on reading invalid IR that has this text, so verify without it first.
    pub keep_lines: Option<&'static str>,
}

pub fn translate(module: &Module, math: Math) -> Result<Translation> {
    let mut output = Output::default();
    let program = Program::read(module, math, &mut output)?;
    for function in &program.functions {
        function::translate(&program, function, &mut output)?;
    }
    kernel::define_all(&program, &mut output)?;
    Ok(output.finish())
}
