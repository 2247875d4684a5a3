//! The analyzer: what a kernel becomes on a target, and what it costs there.
//!
//! It compiles through the driver's own [`Compiler`], so the two cannot disagree, and a compiler that
//! crashes or runs away costs only a log. [`perform`] is the half that runs in the worker.

mod options;
pub mod prebuild;
pub mod project;
mod ptxas;
pub mod render;
pub mod report;
mod target;
mod worker;

use cleat_abi::binary::Binary;
use cleat_abi::inspection::{Inspection, View};
use cleat_abi::kernel::KernelInfo;
use cleat_client::{Built, Compiler, Failure, FailureKind};

pub use self::options::{Options, argument_bits};
use self::report::{KernelReport, TargetReport};
pub use self::target::{Architecture, Target, UnknownTarget};
pub use self::worker::perform;

/// `clBuildProgram` for a device of the target's kind, with its verdict and its log.
pub fn build(
    compiler: &Compiler,
    source: &[u8],
    target: &Target,
    options: &str,
) -> Result<Built, Failure> {
    compiler.build(target.family(), text_of(source).as_deref().unwrap_or(source), options)
}

/// OpenCL C as the driver takes it, which is without NULs. SPIR-V and binaries are no text.
pub fn text_of(input: &[u8]) -> Option<Vec<u8>> {
    let is_text = !cleat_spirv::has_magic_number(input) && Binary::from_bytes(input).is_err();
    is_text.then(|| input.iter().copied().filter(|&byte| byte != 0).collect())
}

/// Builds `source`, and analyzes its kernels.
pub fn analyze(
    compiler: &Compiler,
    source: &[u8],
    target: &Target,
    options: &Options,
) -> Result<TargetReport, Failure> {
    let Built { binary, log } = build(compiler, source, target, &options.build)?;
    let kernels = choose_kernels(&binary, options.kernel.as_deref())?.into_iter();
    let kernels = kernels.map(|kernel| analyze_kernel(compiler, &binary, kernel, target, options));
    let kernels = kernels.collect::<Result<_, _>>()?;
    Ok(TargetReport { kernels, ..TargetReport::new(target, &log) })
}

/// Analyzes one kernel of a program that [`build`] made for the same target.
pub fn analyze_kernel(
    compiler: &Compiler,
    program: &Binary,
    kernel: &KernelInfo,
    target: &Target,
    options: &Options,
) -> Result<KernelReport, Failure> {
    let inspection = Inspection {
        program: program.clone(),
        kernels: vec![(kernel.name.clone(), options.variant(kernel, target))],
        settings: target.settings(),
        view: View::Analysis(options.scenario(kernel)?),
    };
    let json = compiler.inspect(inspection.clone())?;
    let mut report = serde_json::from_slice(&json)
        .map_err(|error| Failure::new(FailureKind::Compiler, error))?;
    if target.architecture() == Architecture::Nvidia {
        let ptx = || compiler.inspect(Inspection { view: View::Assembly, ..inspection });
        ptxas::describe(&mut report, target, options.local_size_of(kernel), ptx)?;
    }
    Ok(report)
}

/// The kernel `name`, or all.
pub fn choose_kernels<'a>(
    program: &'a Binary,
    name: Option<&str>,
) -> Result<Vec<&'a KernelInfo>, Failure> {
    let Some(name) = name else { return Ok(program.kernels().iter().collect()) };
    program.kernel(name).map(|kernel| vec![kernel]).ok_or_else(|| {
        Failure::new(FailureKind::Options, format!("the program has no kernel {name:?}"))
    })
}
