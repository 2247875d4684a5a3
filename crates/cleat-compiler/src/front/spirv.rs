//! SPIR-V in, through `cleat-spirv`, and out, through LLVM's own target.

use cleat_abi::protocol::{Failure, FailureKind};
use cleat_llvm::{Context, Machine, Module, Output, TypeKind};
use cleat_options::CompileOptions;
use cleat_spirv::Math;

/// The newest version that every device with OpenCL 3.1 reads.
const TRIPLE: &str = "spirv64v1.4-unknown-unknown";

/// A module declares only those that it uses.
const EXTENSIONS: &str = "-spirv-ext=+SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,\
    +SPV_KHR_linkonce_odr,+SPV_KHR_subgroup_rotate,+SPV_KHR_uniform_group_instructions,\
    +SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max";

/// Optimizing is left to the driver that reads the module.
const TIDY: &str = "always-inline,function(sroa,instsimplify,adce),globaldce";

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
    if options.uniform_groups {
        for function in module.defined_functions() {
            function.set_option("uniform-work-group-size", "true");
        }
    }
    Ok(module)
}

/// `module` is as Clang made it.
pub fn write(module: &Module<'_>) -> Result<Vec<u8>, String> {
    cleat_llvm::set_options(&[EXTENSIONS]);
    let machine = Machine::new(TRIPLE, "", "")?;
    machine.adopt(module);
    module.strip_debug_info();
    machine.run(module, TIDY);
    keep_contraction(module);
    machine.emit(module, Output::Object)
}

/// The target would split each `fmuladd` in two, and forbid fusing them again. `mad` means the same.
fn keep_contraction(module: &Module<'_>) {
    for function in module.functions() {
        if function.intrinsic().as_deref() != Some("llvm.fmuladd") {
            continue;
        }
        let ty = function.params()[0].ty();
        let element = match ty.element().kind() {
            TypeKind::Float(16) => "Dh",
            TypeKind::Float(32) => "f",
            _ => "d",
        };
        function.value().set_name(&match ty.vector_len() {
            Some(len) => format!("_Z3madDv{len}_{element}S_S_"),
            None => format!("_Z3mad{}", element.repeat(3)),
        });
    }
}
