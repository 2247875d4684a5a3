//! Links the built-in functions, with a GPU's own versions where it has them.

use cleat_llvm::{Builder, Module, Opcode, TypeKind, Value};

use super::processor::Processor;
use crate::flag;
use crate::lowering::library;
use crate::lowering::query::Query;

/// Takes the buffer, then what [`Query::Print`] does.
pub const PRINT: &str = "__cleat_gpu_print";

/// What OpenCL allows a single-precision division.
const DIVISION_ULPS: f64 = 2.5;

pub fn link(module: &Module<'_>, processor: &Processor) -> Result<(), String> {
    let rounds = module.has_flag(flag::ROUNDS_DIVIDE_SQRT);
    // The library's own divisions, which come later, stay exact.
    if !rounds && !module.has_flag(flag::RELAXED_MATH) {
        divisions(module).for_each(|division| division.allow_error(DIVISION_ULPS));
    }
    let prefixes: &[_] = if processor.is_nvidia() { &["nvidia_", "gpu_"] } else { &["gpu_"] };
    for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
        let symbol = function.name();
        let mut own = prefixes.iter().filter_map(|prefix| with_prefix(&symbol, prefix));
        if let Some(own) = own.find(|own| cleat_builtins::find(own).is_some()) {
            function.value().set_name(&own);
        }
    }
    if Query::Print.is_made_in(module) {
        let context = module.context();
        let [private, global, constant] = [0, 1, 2].map(|space| context.pointer(space));
        let int = context.int(32);
        module.declare(PRINT, int.function(&[global, constant, private, int], false));
    }
    library::link_builtins(module, &processor.machine, true)?;
    library::answer(module, "__cleat_rounds_divide_sqrt", rounds);
    Ok(())
}

/// The mangled name of the same overload of another function.
fn with_prefix(symbol: &str, prefix: &str) -> Option<String> {
    let rest = symbol.strip_prefix("_Z")?;
    let (len, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    Some(format!("_Z{}{prefix}{rest}", len.parse::<usize>().ok()? + prefix.len()))
}

fn divisions(module: &Module<'_>) -> impl Iterator<Item = Value> {
    let instructions = module.defined_functions().into_iter().flat_map(|f| f.instructions());
    instructions.filter(|instruction| {
        instruction.is_a(Opcode::LLVMFDiv)
            && instruction.ty().element().kind() == TypeKind::Float(32)
    })
}

/// NVPTX ignores the error that a division allows. This comes last, since it hides them from LLVM.
pub fn approximate_divisions(module: &Module<'_>) {
    let b = Builder::new(module);
    for division in divisions(module).filter(|division| division.allows_error()) {
        b.before(division);
        let divide = |x, y| b.call(module.intrinsic("llvm.nvvm.div.full", &[]), &[x, y]);
        let (x, y) = (division.operand(0), division.operand(1));
        division.replace_and_erase(match division.ty().vector_len() {
            None => divide(x, y),
            Some(len) => b.compose(
                division.ty(),
                (0..len).map(|at| divide(b.member(x, at), b.member(y, at))),
            ),
        });
    }
}
