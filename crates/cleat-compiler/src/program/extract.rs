//! Takes one kernel out of an executable.

use cleat_abi::kernel::INITIALIZER;
use cleat_llvm::{Context, Module};

use super::variables;

/// A module with the kernel `name` and what it uses. No other function's body is read, so that the
/// kernels of a large program do not each pay for all of it.
pub fn extract<'c>(context: &'c Context, bitcode: &[u8], name: &str) -> Result<Module<'c>, String> {
    extract_with_variables(context, bitcode, name).inspect(variables::bind)
}

/// The same, but the program's variables are left for the caller to [`variables::bind`].
pub fn extract_with_variables<'c>(
    context: &'c Context,
    bitcode: &[u8],
    name: &str,
) -> Result<Module<'c>, String> {
    let program = if name == INITIALIZER {
        context.read_bitcode(bitcode).inspect(variables::add_initializer)?
    } else {
        context.read_bitcode_lazily(bitcode)?
    };
    variables::mark(&program);
    let kernel = program.function(name);
    for function in program.defined_functions() {
        if Some(function) != kernel {
            function.value().internalize();
        }
    }
    let module = context.read_text("")?;
    module.link(program)?;
    Ok(module)
}
