//! Brings in what a kernel needs from the built-in library, and leaves out the other kernels.

use std::collections::BTreeSet;

use cleat_llvm::{Context, Function, Machine, Module, Opcode, Output};
use object::{Object, ObjectSymbol};

use super::processor::Processor;

/// Retargets the program, and erases all that the kernel `name` does not reach.
pub fn isolate(module: &Module<'_>, machine: &Machine, name: &str) -> Result<Function, String> {
    let kernel =
        module.function(name).ok_or_else(|| format!("the program has no kernel {name}"))?;
    machine.adopt(module);
    for function in module.defined_functions().into_iter().filter(|&function| function != kernel) {
        function.value().internalize();
    }
    machine.run(module, "globaldce");
    // A kernel may have the name of a library function.
    let is_kernel = |function: &Function| function.metadata("kernel_arg_addr_space").is_some();
    for function in module.defined_functions().into_iter().filter(is_kernel) {
        function.value().set_name(&format!("{}.source", function.name()));
    }
    Ok(kernel)
}

/// Links until no built-in is left undefined, and gives all functions the C calling convention.
pub fn link_builtins(module: &Module<'_>, processor: &Processor) -> Result<(), String> {
    let own: Vec<_> = module.defined_functions();
    link_needed(module, processor)?;
    for function in module.functions() {
        function.set_calling_convention(0);
        if function.is_declaration() {
            continue;
        }
        if !own.contains(&function) {
            function.value().internalize();
        }
        processor.configure(function);
        let calls = function.instructions().into_iter().filter(|inst| inst.is_a(Opcode::LLVMCall));
        calls.for_each(|call| call.make_plain_call());
    }
    for variable in module.variables().into_iter().filter(|variable| !variable.is_declaration()) {
        if !variable.name().starts_with("llvm.") {
            variable.internalize();
        }
    }
    let relaxed = module.has_flag(crate::flag::RELAXED_MATH);
    for (name, answer) in
        [("__cleat_has_fma", processor.has_fma), ("__cleat_relaxed_math", relaxed)]
    {
        for call in module.function(name).iter().flat_map(|function| function.value().users()) {
            call.replace_and_erase(call.ty().constant(answer.into()));
        }
    }
    Ok(())
}

fn link_needed(module: &Module<'_>, processor: &Processor) -> Result<(), String> {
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
            processor.machine.adopt(&part);
            module.link(part)?;
        }
    }
}

/// Makes a shared object of kernels' object files and the routines that LLVM made them call.
pub fn link_objects(processor: &Processor, mut objects: Vec<Vec<u8>>) -> Result<Vec<u8>, String> {
    let mut defined = BTreeSet::new();
    let mut next = 0;
    while let Some(bytes) = objects.get(next) {
        next += 1;
        let file = object::File::parse(&bytes[..]).map_err(|error| error.to_string())?;
        let undefined = file.symbols().filter(|symbol| symbol.is_undefined());
        let mut names: Vec<String> =
            undefined.filter_map(|s| Some(s.name().ok()?.into())).collect();
        names.retain(|name| cleat_builtins::find(name).is_some() && defined.insert(name.clone()));
        for name in names {
            objects.push(compile_routine(processor, &name)?);
        }
    }
    cleat_llvm::lld::link_shared(&objects.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

fn compile_routine(processor: &Processor, name: &str) -> Result<Vec<u8>, String> {
    let context = Context::default();
    let module = context.read_bitcode(cleat_builtins::find(name).expect("the routine exists"))?;
    let routine = module.function(name).expect("its module defines it");
    processor.machine.adopt(&module);
    routine.value().externalize(false);
    processor.machine.run(&module, "globaldce");
    link_builtins(&module, processor)?;
    for function in module.defined_functions().into_iter().filter(|&function| function != routine) {
        function.value().internalize();
    }
    processor.machine.emit(&module, Output::Object)
}
