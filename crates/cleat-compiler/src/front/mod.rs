//! OpenCL C or SPIR-V to a `spir64` module.
//!
//! The module is as Clang emits it for `-O2`, before any pass, except that images, samplers and
//! events are `ptr addrspace(1)`, `printf` is `__cleat_print`, and `inline` functions are internal.

mod arguments;
mod files;
mod printf;
mod spirv;

use cleat_abi::protocol::{Failure, FailureKind, Source};
use cleat_llvm::clang::{self, Input};
use cleat_llvm::{Context, Module, Opcode, Value};
use cleat_options::CompileOptions;

use self::files::{Files, MAIN_FILE};
use crate::{TokenLimit, flag};

pub struct Unit<'c, 's> {
    pub module: Module<'c>,
    /// The warnings.
    pub log: String,
    pub files: Files<'s>,
}

pub fn compile<'c, 's>(
    context: &'c Context,
    source: &'s Source,
    is_whole_program: bool,
    limit: TokenLimit,
) -> Result<Unit<'c, 's>, Failure> {
    let options = parse_options(source)?;
    let mut files = Files::new(source, limit);
    let (module, log) = if cleat_spirv::has_magic_number(&source.text) {
        (spirv::read(context, &source.text, &options)?, String::new())
    } else {
        let (module, log) = run_clang(context, source, &options, is_whole_program, &mut files)?;
        let module = with_plain_pointers(module)
            .map_err(|reason| Failure::new(FailureKind::Compiler, reason))?;
        (module, log)
    };
    printf::lower(&module);
    // In C, an `inline` function needs a definition elsewhere too. No OpenCL driver asks for one.
    for function in module.functions() {
        if function.value().is_available_externally() {
            function.value().internalize();
        }
    }
    module.set_flag(flag::RELAXED_MATH, options.math.unsafe_optimizations);
    module.set_flag(flag::DENORMALS_ARE_ZERO, options.denormals_are_zero);
    module.set_flag(flag::OPTIMIZATION_DISABLED, options.optimization_disabled);
    module.set_flag(flag::ROUNDS_DIVIDE_SQRT, options.rounds_divide_sqrt);
    module.set_flag(flag::DEBUG, options.debug);
    module.set_flag(flag::VARIABLES, arguments::shows_variables(source.family, &options));
    Ok(Unit { module, log, files })
}

/// OpenCL C to a SPIR-V module.
pub fn write_spirv(source: &Source, limit: TokenLimit) -> Result<Vec<u8>, Failure> {
    if cleat_spirv::has_magic_number(&source.text) {
        return Ok(source.text.clone());
    }
    let (context, options) = (Context::default(), parse_options(source)?);
    let (module, _) = run_clang(&context, source, &options, true, &mut Files::new(source, limit))?;
    spirv::write(&module).map_err(|reason| {
        Failure::new(FailureKind::Program, format!("cannot write this as SPIR-V: {reason}"))
    })
}

fn parse_options(source: &Source) -> Result<CompileOptions, Failure> {
    CompileOptions::parse(&source.options)
        .map_err(|error| Failure::new(FailureKind::Options, error))
}

/// The module and the warnings.
fn run_clang<'c>(
    context: &'c Context,
    source: &Source,
    options: &CompileOptions,
    is_whole_program: bool,
    files: &mut Files<'_>,
) -> Result<(Module<'c>, String), Failure> {
    let arguments = arguments::for_clang(source.family, options, !source.headers.is_empty());
    let text = files.main_text();
    let input = Input { arguments: &arguments, name: MAIN_FILE, text: &text, is_whole_program };
    let (module, log) = clang::compile(context, &input, files);
    match module.filter(|_| files.refusals().is_empty()) {
        Some(module) => Ok((module, log)),
        None => {
            Err(Failure { kind: FailureKind::Program, log: files.refusals().to_owned() + &log })
        }
    }
}

/// Replaces every `target("spirv.…")` type. LLVM cannot change types in place, so this goes through
/// the module's text, where a quotation mark inside a string is always escaped.
fn with_plain_pointers(module: Module<'_>) -> Result<Module<'_>, String> {
    if !has_target_types(&module) {
        return Ok(module);
    }
    let (context, text) = (module.context(), module.to_string());
    drop(module);
    let mut pieces = text.split("target(\"spirv.");
    let mut plain = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (_, after) = piece.split_once(')').expect("a type's parameters end");
        plain.extend(["ptr addrspace(1)", after]);
    }
    context.read_text(&plain)
}

fn has_target_types(module: &Module<'_>) -> bool {
    let has_one = |value: &Value| value.ty().is_target_specific();
    let mentions_one = |instruction: &Value| match instruction.opcode() {
        Some(Opcode::LLVMAlloca) => instruction.allocated_type().is_target_specific(),
        Some(Opcode::LLVMGetElementPtr) => instruction.gep_source_type().is_target_specific(),
        Some(Opcode::LLVMStore) => has_one(&instruction.operand(0)),
        _ => has_one(instruction),
    };
    module.functions().into_iter().any(|function| {
        function.params().iter().any(has_one) || function.instructions().iter().any(mentions_one)
    })
}
