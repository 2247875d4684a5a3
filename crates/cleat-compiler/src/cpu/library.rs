//! Links a kernel with the built-in functions, and with the routines that its machine code calls.

use std::collections::BTreeSet;

use cleat_llvm::{Context, Module, Output};
use object::{Object, ObjectSymbol};

use super::processor::Processor;

pub fn link_builtins(module: &Module<'_>, processor: &Processor) -> Result<(), String> {
    crate::lowering::library::link_builtins(module, &processor.machine, processor.has_fma)?;
    module.defined_functions().into_iter().for_each(|function| processor.configure(function));
    Ok(())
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
