//! Joins accesses to neighbouring fields into one of vector type, which is then moved as a record.

use cleat_llvm::{Builder, Function, Machine, Module, Value};

use crate::analysis::operation::intrinsic;

pub fn join_fields(module: &Module<'_>, machine: &Machine, function: Function) {
    machine.run_on(function, "load-store-vectorizer");
    // Where fields are missing, that pass leaves an access with a constant mask.
    let b = Builder::new(module);
    for call in function.instructions() {
        let unmask = match intrinsic(call).as_deref() {
            Some("masked.load") => unmask_load,
            Some("masked.store") => unmask_store,
            _ => continue,
        };
        b.before(call);
        unmask(&b, call);
    }
}

fn enabled(mask: Value) -> Option<Vec<u32>> {
    let elements = (0..mask.ty().vector_len()?).map(|at| Some((at, mask.constant_member(at)?)));
    let elements: Vec<_> = elements.collect::<Option<_>>()?;
    Some(
        elements
            .into_iter()
            .filter(|element| !element.1.is_zero())
            .map(|element| element.0)
            .collect(),
    )
}

/// What lies between two fields of an object can be read too.
fn unmask_load(b: &Builder<'_>, call: Value) {
    let Some(fields) = enabled(call.operand(1)).filter(|_| call.operand(2).is_undefined()) else {
        return;
    };
    let (Some(&first), Some(&last), ty) = (fields.first(), fields.last(), call.ty()) else {
        return;
    };
    let address = b.gep(ty.element(), call.operand(0), &[b.i64(first.into())]);
    let span = b.load(ty.element().vector(last - first + 1), address, alignment(b, call, 0, call));
    let elements =
        (0..ty.members().len() as u32).map(|at| b.member(span, at.clamp(first, last) - first));
    call.replace_and_erase(b.compose(ty, elements.collect::<Vec<_>>()));
}

fn unmask_store(b: &Builder<'_>, call: Value) {
    let (Some(fields), value) = (enabled(call.operand(2)), call.operand(0)) else { return };
    for run in fields.chunk_by(|a, b| a + 1 == *b) {
        let address = b.gep(value.ty().element(), call.operand(1), &[b.i64(run[0].into())]);
        b.store(b.permute(value, run.iter().copied()), address, alignment(b, call, 1, value));
    }
    call.erase();
}

/// The alignment of any one element.
fn alignment(b: &Builder<'_>, call: Value, pointer: u32, value: Value) -> u64 {
    call.argument_alignment(pointer).min(b.module.layout().size(value.ty().element()))
}
