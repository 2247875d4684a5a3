//! SPIR-V in, through `cleat-spirv`, and out, through `cleat-spirv-writer`.

use cleat_abi::protocol::{Failure, FailureKind};
use cleat_llvm::{Context, Machine, Module, host_triple};
use cleat_options::CompileOptions;
use cleat_spirv::Math;

use crate::flag;
use crate::program::is_kernel;

pub fn read<'c>(
    context: &'c Context,
    bytes: &[u8],
    options: &CompileOptions,
) -> Result<Module<'c>, Failure> {
    let math = Math {
        no_signed_zeros: options.math.no_signed_zeros,
        finite_only: options.math.finite_only,
        unsafe_optimizations: options.math.unsafe_optimizations,
    };
    let read = || {
        let translation = cleat_spirv::Module::parse(bytes)
            .and_then(|module| cleat_spirv::translate(&module, math))
            .map_err(|error| error.to_string())?;
        let module = context.read_text(&translation.ir)?;
        module.verify()?;
        match translation.keep_lines {
            Some(ending) => context.read_text(&(translation.ir + ending)),
            None => Ok(module),
        }
    };
    let module = read().map_err(|reason| {
        let reason = format!("cannot read the SPIR-V module: {}", reason.trim_end());
        Failure::new(FailureKind::Program, reason)
    })?;
    module.set_flag(flag::FOREIGN, true);
    if options.uniform_groups {
        for function in module.defined_functions() {
            function.set_option("uniform-work-group-size", "true");
        }
    }
    Ok(module)
}

/// `module` is as Clang made it. Fails with what it has that SPIR-V cannot say.
pub fn write(module: &Module<'_>) -> Result<Vec<u8>, String> {
    module.strip_debug_info();
    // Images and samplers cannot be kept in variables.
    Machine::new(&host_triple(), "", "")?.run(module, "function(mem2reg)");
    let kernels: Vec<_> = module.defined_functions().into_iter().filter(is_kernel).collect();
    cleat_spirv_writer::write(module, &kernels)
}
