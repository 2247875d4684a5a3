//! Links the built-in functions, with a GPU's own versions where it has them.

use cleat_llvm::{Builder, Module, Opcode, Type, TypeKind, Value};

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
    module.instructions().filter(|instruction| {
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

/// NVPTX has no library to call for 128-bit integers. This comes late, since most of them shrink.
pub fn call_for_wide_integers(module: &Module<'_>, processor: &Processor) -> Result<(), String> {
    let (b, mut has_called) = (Builder::new(module), false);
    let is_half = |ty: Type| ty.kind() == TypeKind::Float(16);
    let widened = |ty: Type| if is_half(ty) { b.context.float() } else { ty };
    for operation in module.instructions() {
        let Some(name) = wide_routine(operation) else { continue };
        b.before(operation);
        let widen = |x: Value| b.cast(Opcode::LLVMFPExt, x, widened(x.ty()));
        let arguments: Vec<_> = operation.operands().into_iter().map(widen).collect();
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        let routine = module.declare(&name, widened(operation.ty()).function(&types, false));
        let result = b.call(routine, &arguments);
        operation.replace_and_erase(b.cast(Opcode::LLVMFPTrunc, result, operation.ty()));
        has_called = true;
    }
    if has_called {
        let kernels = module.defined_functions().into_iter();
        let conventions: Vec<_> = kernels.map(|it| (it, it.calling_convention())).collect();
        library::link_builtins(module, &processor.machine, true)?;
        conventions.into_iter().for_each(|(it, convention)| it.set_calling_convention(convention));
        processor.machine.run(module, "globaldce");
    }
    Ok(())
}

/// The function of `wide_integers.cl` that does what an instruction does.
fn wide_routine(operation: Value) -> Option<String> {
    let is_wide = |value: Value| value.ty().int_bits() == Some(128);
    let mode = |value: Value| if value.ty().kind() == TypeKind::Float(64) { "df" } else { "sf" };
    Some(match operation.opcode()? {
        Opcode::LLVMUDiv if is_wide(operation) => "__udivti3".into(),
        Opcode::LLVMURem if is_wide(operation) => "__umodti3".into(),
        Opcode::LLVMSDiv if is_wide(operation) => "__divti3".into(),
        Opcode::LLVMSRem if is_wide(operation) => "__modti3".into(),
        Opcode::LLVMFPToSI if is_wide(operation) => {
            format!("__fix{}ti", mode(operation.operand(0)))
        }
        Opcode::LLVMFPToUI if is_wide(operation) => {
            format!("__fixuns{}ti", mode(operation.operand(0)))
        }
        Opcode::LLVMSIToFP if is_wide(operation.operand(0)) => {
            format!("__floatti{}", mode(operation))
        }
        Opcode::LLVMUIToFP if is_wide(operation.operand(0)) => {
            format!("__floatunti{}", mode(operation))
        }
        _ => return None,
    })
}
