//! `cleat build`.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cleat_abi::binary::Binary;
use cleat_abi::inspection::{Inspection, View};
use cleat_abi::kernel::KernelInfo;
use cleat_analyze::{Options, Target, choose_kernels, prebuild};
use cleat_client::{Built, Compiler, Specialization};

use crate::offline::{self, Input};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The processor, of those that `cleat targets` lists [default: native]
    #[arg(long)]
    target: Option<Target>,
    /// What to make
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// Where to put it. Without this, text is printed, and a binary is only checked to build
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Make the very code that the driver described in this file, under CLEAT_DUMP
    #[arg(long, value_name = "FILE", requires = "kernel")]
    specialization: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// A program binary, for clCreateProgramWithBinary
    #[default]
    Binary,
    /// LLVM IR, as the code generator is given it
    Ir,
    /// Assembly, or PTX
    Asm,
    /// A shared object, a linked AMD code object, or PTX
    Object,
    /// A SPIR-V module, for clCreateProgramWithIL
    Spirv,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { input, emit, output, .. } = arguments;
    let (targets, options) = input.resolve(arguments.target.as_slice(), Options::default())?;
    let (compiler, target) = (offline::compiler(), &targets[0]);
    let made = arguments.specialization.as_ref().map(|path| {
        let read = || anyhow::Ok(serde_json::from_slice::<Specialization>(&fs::read(path)?)?);
        let made = read().with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(
            made.settings.processor.family() == target.family(),
            "{} is not for {target}",
            path.display()
        );
        ensure!(*emit != Emit::Binary, "--specialization needs --emit ir, asm or object");
        Ok(made)
    });
    let made = made.transpose()?;
    let is_shown = output.is_none() && io::stdout().is_terminal();
    let is_unreadable = matches!(emit, Emit::Object | Emit::Spirv);
    ensure!(!(is_shown && is_unreadable), "this is not for a terminal: name a file with -o");

    let source = input.read()?;
    let Built { binary, log } = offline::build(&compiler, &source, target, &options.build)?;
    eprint!("{log}");
    let kernels = choose_kernels(&binary, options.kernel.as_deref())?;
    input.check(&kernels)?;
    let view = match emit {
        Emit::Binary if output.is_none() => return Ok(()),
        Emit::Binary => {
            let binary = with_code(&compiler, &binary, &kernels, target, &options)?;
            return offline::write(output.as_deref(), binary.as_bytes(), input);
        }
        Emit::Spirv => {
            let text = cleat_analyze::text_of(&source).context("--emit spirv needs OpenCL C")?;
            let module = compiler.spirv(target.family(), &text, &options.build)?;
            return offline::write(output.as_deref(), &module, input);
        }
        Emit::Ir => View::Ir,
        Emit::Asm => View::Assembly,
        Emit::Object => View::Object,
    };
    let variant = |kernel| {
        made.as_ref().map_or_else(|| options.variant(kernel, target), |it| it.variant.clone())
    };
    let kernels = kernels.iter().map(|&kernel| (kernel.name.clone(), variant(kernel))).collect();
    let settings = made.map_or_else(|| target.settings(), |made| made.settings);
    let bytes = compiler.inspect(Inspection { program: binary, kernels, settings, view })?;
    offline::write(output.as_deref(), &bytes, input)
}

/// A GPU's code is made when a binary is loaded.
fn with_code(
    compiler: &Compiler,
    program: &Binary,
    kernels: &[&KernelInfo],
    target: &Target,
    options: &Options,
) -> Result<Binary> {
    if !target.architecture().is_cpu() {
        return Ok(program.clone());
    }
    let (mut progress, mut pieces) = (Progress::new(kernels.len(), "kernels"), Vec::new());
    for kernel in kernels {
        pieces.extend(prebuild::pieces(compiler, program, kernel, target, options)?);
        progress.advance(|| ());
    }
    Ok(prebuild::binary(program, target, pieces))
}
