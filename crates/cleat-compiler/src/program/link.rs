//! Joins compiled objects and libraries.

use std::collections::HashSet;

use cleat_abi::binary::{Binary, BinaryKind};
use cleat_llvm::{Context, Function, Module};

use super::{Problem, source_name};
use crate::flag;

pub fn link<'c>(context: &'c Context, inputs: &[Binary]) -> Result<Module<'c>, Vec<Problem>> {
    let fail = |reason: String| vec![Problem::new(None, reason)];
    let modules = inputs.iter().enumerate().map(|(index, input)| {
        read(context, input).map_err(|reason| fail(format!("cannot link input {index}: {reason}")))
    });
    let modules: Vec<_> = modules.collect::<Result<_, _>>()?;
    let clashes = clashes(&modules);
    if !clashes.is_empty() {
        return Err(clashes);
    }
    let liberties = [flag::RELAXED_MATH, flag::DENORMALS_ARE_ZERO]
        .map(|name| (name, modules.iter().all(|module| module.has_flag(name))));
    let mut modules = modules.into_iter();
    let whole = modules.next().ok_or_else(|| fail("there is nothing to link".into()))?;
    modules.try_for_each(|module| whole.link(module)).map_err(fail)?;
    for (name, is_in_every_part) in liberties {
        whole.set_flag(name, is_in_every_part);
    }
    Ok(whole)
}

fn read<'c>(context: &'c Context, input: &Binary) -> Result<Module<'c>, String> {
    if input.kind() == BinaryKind::Executable {
        return Err("it is an executable".into());
    }
    let module = context.read_bitcode(input.bitcode())?;
    module.verify()?;
    Ok(module)
}

fn clashes(modules: &[Module<'_>]) -> Vec<Problem> {
    let (mut defined, mut reported) = (HashSet::new(), HashSet::new());
    let mut problems = Vec::new();
    for module in modules {
        let globals = module.functions().into_iter().map(Function::value).chain(module.variables());
        for global in globals.filter(|global| global.is_exported_definition()) {
            let name = source_name(&global.name()).to_owned();
            if !defined.insert(global.name()) && reported.insert(name.clone()) {
                let position = global.as_function().and_then(Function::position);
                problems
                    .push(Problem::new(position, format!("'{name}' is defined more than once")));
            }
        }
    }
    problems
}
