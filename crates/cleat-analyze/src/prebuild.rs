//! Program binaries that hold machine code, and so run where there is no compiler.

use cleat_abi::binary::Binary;
use cleat_abi::code::Variant;
use cleat_abi::kernel::KernelInfo;
use cleat_abi::prebuilt::{Piece, Requirements};
use cleat_client::{Compiler, Failure};

use crate::{Architecture, Options, Target};

/// A kernel's code for the usual launch, and then general code for all others.
pub fn pieces(
    compiler: &Compiler,
    program: &Binary,
    kernel: &KernelInfo,
    target: &Target,
    options: &Options,
) -> Result<Vec<Piece>, Failure> {
    let mut variants = vec![options.variant(kernel, target)];
    variants.extend([false, true].map(Variant::general));
    if kernel.uses_groups && kernel.allows_partial_groups {
        variants.push(Variant { partial: true, ..Variant::general(true) });
    }
    let settings = target.settings();
    let piece = |variant| {
        let code = compiler.generate(program, &kernel.name, &variant, &settings)?;
        Ok(Piece { kernel: kernel.name.clone(), variant, code })
    };
    variants.into_iter().map(piece).collect()
}

/// `target` is a CPU.
pub fn binary(program: &Binary, target: &Target, pieces: Vec<Piece>) -> Binary {
    let (processor, on) = (target.settings().processor, target.architecture());
    let named = processor.name.and_then(|name| cleat_llvm::processor_features(on.triple(), &name));
    let architecture = if on == Architecture::X86 { "x86_64" } else { "aarch64" }.into();
    let features = named.unwrap_or(processor.features);
    program.with_machine_code(Requirements { architecture, features }, pieces)
}
