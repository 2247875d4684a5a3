//! Brings in what a kernel needs from the built-in library.

use std::collections::BTreeSet;

use cleat_abi::check::TABLE_SYMBOL;
use cleat_llvm::{Function, Machine, Module, Opcode};

/// Retargets what [`crate::program::extract`] gave for the kernel `name`.
pub fn adopt(module: &Module<'_>, machine: &Machine, name: &str) -> Result<Function, String> {
    let kernel =
        module.function(name).ok_or_else(|| format!("the program has no kernel {name}"))?;
    machine.adopt(module);
    machine.run(module, "globaldce");
    // A kernel may have the name of a library function.
    let is_kernel = |function: &Function| function.metadata("kernel_arg_addr_space").is_some();
    for function in module.defined_functions().into_iter().filter(is_kernel) {
        function.value().set_name(&format!("{}.source", function.name()));
    }
    Ok(kernel)
}

/// Links until no built-in is left undefined, and gives all functions the C calling convention.
pub fn link_builtins(module: &Module<'_>, machine: &Machine, has_fma: bool) -> Result<(), String> {
    let own: Vec<_> = module.defined_functions();
    link_needed(module, machine)?;
    for function in module.functions() {
        function.set_calling_convention(0);
        if function.is_declaration() {
            continue;
        }
        if !own.contains(&function) {
            function.value().internalize();
        }
        let calls = function.instructions().into_iter().filter(|inst| inst.is_a(Opcode::LLVMCall));
        calls.for_each(|call| call.make_plain_call());
    }
    for variable in module.variables().into_iter().filter(|variable| !variable.is_declaration()) {
        if !variable.name().starts_with("llvm.") && variable.name() != TABLE_SYMBOL {
            variable.internalize();
        }
    }
    answer(module, "__cleat_has_fma", has_fma);
    answer(module, "__cleat_relaxed_math", module.has_flag(crate::flag::RELAXED_MATH));
    Ok(())
}

/// Replaces the calls with which the library asks a `question` about the program or the target.
pub fn answer(module: &Module<'_>, question: &str, answer: bool) {
    for call in module.function(question).iter().flat_map(|function| function.value().users()) {
        call.replace_and_erase(call.ty().constant(answer.into()));
    }
}

fn link_needed(module: &Module<'_>, machine: &Machine) -> Result<(), String> {
    let mut tried = BTreeSet::new();
    loop {
        let globals = module.functions().into_iter().map(Function::value).chain(module.variables());
        let undefined =
            globals.filter(|global| global.is_declaration()).map(|global| global.name());
        let new: Vec<_> = undefined.filter(|name| tried.insert(name.clone())).collect();
        let mut parts: Vec<_> = new.iter().filter_map(|name| cleat_builtins::find(name)).collect();
        let mut seen = BTreeSet::new();
        parts.retain(|part| seen.insert(part.as_ptr()));
        if parts.is_empty() {
            return Ok(());
        }
        for part in parts {
            let part = module.context().read_bitcode_lazily(part)?;
            machine.adopt(&part);
            module.link(part)?;
        }
    }
}
