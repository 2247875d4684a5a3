//! Cleat's compiler. It works in two steps, with a program binary between them.
//!
//! Building turns source into `spir64` bitcode (`front`), then links, checks and describes it
//! (`program`). Every error that a user can cause appears there. [`cpu`] and [`gpu`] make one
//! kernel's machine code from that bitcode.

pub mod cpu;
mod front;
pub mod gpu;
mod lowering;
mod program;

use cleat_abi::binary::{Binary, BinaryKind};
use cleat_abi::features::Family;
use cleat_abi::limits::Limits;
use cleat_abi::protocol::{Built, Failure, FailureKind, Job, Product, Response, Reuse, Source};
use cleat_llvm::Context;
use cleat_options::LinkOptions;

pub use self::program::extract;

/// Module flags that carry a program's options to the back end.
pub mod flag {
    /// `-cl-fast-relaxed-math` or `-cl-unsafe-math-optimizations`, in every part of the program.
    pub const RELAXED_MATH: &str = "cleat.relaxed-math";
    /// `-cl-denorms-are-zero`, in every part.
    pub const DENORMALS_ARE_ZERO: &str = "cleat.denormals-are-zero";
    /// `-cl-fp32-correctly-rounded-divide-sqrt`, in any part. A CPU always rounds so.
    pub const ROUNDS_DIVIDE_SQRT: &str = "cleat.rounds-divide-sqrt";
    /// `-cl-opt-disable` or `-O0`, in any part.
    pub const OPTIMIZATION_DISABLED: &str = "cleat.optimization-disabled";
    /// Some part is SPIR-V, which another compiler may have optimized.
    pub const FOREIGN: &str = "cleat.foreign";
    /// `-g`, in any part.
    pub const DEBUG: &str = "cleat.debug";
    /// `-g` for a CPU, with no `-O` level above 0, in any part.
    pub const VARIABLES: &str = "cleat.variables";
}

/// The most tokens that a source may expand to, and how the process ends when one has more.
#[derive(Clone, Copy)]
pub struct TokenLimit {
    pub tokens: u64,
    pub abandon: fn(Failure) -> !,
}

/// Does one job. `#include` paths start at the working directory.
pub fn perform(job: &Job, limit: TokenLimit) -> Response {
    let (built, reuse) = match job {
        Job::Build(source) => from_source(source, BinaryKind::Executable, limit)?,
        Job::Compile(source) => from_source(source, BinaryKind::Object, limit)?,
        Job::Link { inputs, options } => (link(inputs, options)?, Reuse::While(Vec::new())),
        Job::WriteSpirv(source) => return front::write_spirv(source, limit).map(Product::Listing),
        Job::Inspect(_) => return Err(Failure::new(FailureKind::Compiler, "no analyzer is here")),
        Job::Generate { bitcode, kernel, variant, settings } => {
            let code = match settings.processor.family() {
                Family::Cpu => cpu::generate(bitcode, kernel, variant, settings),
                _ => gpu::generate(cpu::Job { bitcode, kernel, variant, settings }),
            };
            return code.map(Product::Code).map_err(|reason| {
                let reason = format!("no code for kernel '{}': {reason}", kernel.name);
                Failure::new(FailureKind::Compiler, reason)
            });
        }
    };
    Ok(Product::Program(built, reuse))
}

/// Builds an executable in this process, for callers that trust the source not to run away.
pub fn build(family: Family, text: &[u8], options: &str) -> Result<Built, Failure> {
    let source = Source { family, text: text.into(), options: options.into(), headers: Vec::new() };
    let limit = TokenLimit { tokens: Limits::default().tokens, abandon: |why| panic!("{why}") };
    Ok(from_source(&source, BinaryKind::Executable, limit)?.0)
}

fn from_source(
    source: &Source,
    kind: BinaryKind,
    limit: TokenLimit,
) -> Result<(Built, Reuse), Failure> {
    let context = Context::default();
    let unit = front::compile(&context, source, kind == BinaryKind::Executable, limit)?;
    match program::package(&unit.module, source.family, kind) {
        Ok(binary) => Ok((Built { binary, log: unit.log }, unit.files.reuse())),
        Err(problems) => {
            let errors = program::report(&problems, |file| unit.files.text(file));
            Err(Failure { kind: FailureKind::Program, log: unit.log + &errors })
        }
    }
}

fn link(inputs: &[Binary], options: &str) -> Result<Built, Failure> {
    let options =
        LinkOptions::parse(options).map_err(|error| Failure::new(FailureKind::Options, error))?;
    let kind = if options.create_library { BinaryKind::Library } else { BinaryKind::Executable };
    let context = Context::default();
    let linked = program::link(&context, inputs)
        .and_then(|module| program::package(&module, inputs[0].family(), kind));
    linked.map(|binary| Built { binary, log: String::new() }).map_err(|problems| Failure {
        kind: FailureKind::Program,
        log: program::report(&problems, |_| None),
    })
}
