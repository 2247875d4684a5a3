//! SPIR-V in, through `cleat-spirv`, and out, through `cleat-spirv-writer`.

use cleat_abi::protocol::{Failure, FailureKind};
use cleat_llvm::{Builder, Context, Function, Machine, Module, Type, Value, host_triple};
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
    call_for_run_time_fills(module);
    let kernels: Vec<_> = module.defined_functions().into_iter().filter(is_kernel).collect();
    cleat_spirv_writer::write(module, &kernels)
}

/// SPIR-V can fill memory only by storing a constant.
fn call_for_run_time_fills(module: &Module<'_>) {
    let is_run_time_fill = |call: &Value| {
        call.intrinsic().is_some_and(|name| name == "llvm.memset")
            && [1, 2].into_iter().any(|at| call.operand(at).as_int().is_none())
    };
    let b = Builder::new(module);
    for call in module.instructions().filter(is_run_time_fill).collect::<Vec<_>>() {
        let fill = define_fill(&b, call.operand(0).ty(), !call.operand(3).is_zero());
        b.before(call);
        b.call(fill, &call.arguments()[..3]);
        call.erase();
    }
}

fn define_fill(b: &Builder<'_>, pointer: Type, is_volatile: bool) -> Function {
    let parameters = [pointer, b.context.int(8), b.context.int(64)];
    let fill = b.module.add_function("fill", b.context.void().function(&parameters, false));
    fill.value().internalize();
    let [to, byte, len] = [0, 1, 2].map(|at| fill.params()[at]);
    b.at_end(fill.append_block());
    b.for_each_offset(len, 1, |at| b.store(byte, b.offset(to, at), 1).set_volatile(is_volatile));
    b.ret(None);
    fill
}
