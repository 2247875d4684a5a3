//! Modules to program binaries: linking, and the checks that make a successful build mean that every
//! kernel can run.

mod extract;
mod kernels;
mod link;
mod problem;
mod reach;
pub mod variables;

use cleat_abi::binary::{Binary, BinaryKind};
use cleat_abi::features::Family;
use cleat_llvm::{Function, Module};

pub use self::extract::{extract, extract_with_variables};
pub use self::link::link;
pub use self::problem::{Problem, report};
use self::reach::Reach;
use crate::cpu;

const FUNCTION_CONVENTION: u32 = 75;
const KERNEL_CONVENTION: u32 = 76;

/// `spir64`'s address spaces.
mod space {
    pub const GLOBAL: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOCAL: u32 = 3;
}

pub fn package(
    module: &Module<'_>,
    family: Family,
    kind: BinaryKind,
) -> Result<Binary, Vec<Problem>> {
    if kind != BinaryKind::Executable {
        return Ok(Binary::new(family, kind, Vec::new(), &module.bitcode()));
    }
    let mut reach = Reach::new(module, family);
    let mut problems = Vec::new();
    if let Some(reason) =
        reach::refusal_of_assembly(family).filter(|_| module.has_file_scope_assembly())
    {
        problems.push(Problem::new(None, reason));
    }
    // Clang makes kernels of them.
    for constructor in variables::constructors(module) {
        constructor.set_calling_convention(FUNCTION_CONVENTION);
        reach.needs_of(constructor, &mut problems);
    }
    let mut kernels = Vec::new();
    for kernel in module.defined_functions().into_iter().filter(is_kernel) {
        let needs = reach.needs_of(kernel, &mut problems);
        match kernels::describe(module, family, kernel, &needs) {
            Ok(info) => kernels.push(info),
            Err(reason) => problems.push(Problem::new(kernel.position(), reason)),
        }
    }
    if !problems.is_empty() {
        return Err(problems);
    }
    hide_all_but_kernels(module);
    if module.functions().into_iter().any(|function| !reach.has_seen(function)) {
        module.remove_unused();
    }
    let (bytes, limit) = (variables::lay_out(module).1, cleat_abi::limits::VARIABLE_BYTES);
    if bytes > limit {
        let reason =
            format!("the program has {bytes} bytes of variables, and the limit is {limit}");
        return Err(vec![Problem::new(None, reason)]);
    }
    if family.language().has(variables::FEATURE) {
        kernels.iter_mut().for_each(|kernel| kernel.variable_bytes = bytes);
    }
    Ok(Binary::new(family, kind, kernels, &module.bitcode()))
}

pub fn is_kernel(function: &Function) -> bool {
    function.calling_convention() == KERNEL_CONVENTION
}

/// Whether the back end has a definition for `symbol`.
fn is_built_in(symbol: &str) -> bool {
    cpu::provides(symbol) || cleat_builtins::find(symbol).is_some()
}

fn hide_all_but_kernels(module: &Module<'_>) {
    let functions = module.functions().into_iter().filter(|function| !is_kernel(function));
    for global in functions.map(Function::value).chain(module.variables()) {
        let name = global.name();
        if global.is_declaration() || name.starts_with("llvm.") {
            continue;
        }
        global.internalize();
        // A program's own `memset` must not be taken for the one that LLVM's code calls.
        if is_built_in(&name) {
            global.set_name(&format!("{name}.own"));
        }
    }
}

/// The name that the source gave to a function.
pub fn source_name(symbol: &str) -> &str {
    let symbol = symbol.strip_prefix("__clang_ocl_kern_imp_").unwrap_or(symbol);
    let demangled = || {
        let rest = symbol.strip_prefix("_Z")?;
        let rest = rest.strip_prefix('L').unwrap_or(rest);
        let (len, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.get(..len.parse().ok()?)
    };
    demangled().unwrap_or(symbol)
}
