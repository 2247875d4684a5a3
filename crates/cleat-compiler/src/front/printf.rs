//! Turns each `printf` into a call that has a fixed signature.
//!
//! `__cleat_print(format, args, count)` takes an array of [`PrintArg`], which says what each argument
//! really is. So a format that does not match its arguments cannot make the host misread memory.

use std::collections::HashMap;
use std::mem::offset_of;

use cleat_abi::print::{self, PrintArg};
use cleat_llvm::{Builder, Function, Module, Opcode, TypeKind, Value};

const CONSTANT_SPACE: u32 = 2;
const DATA_BYTES: u64 = (size_of::<PrintArg>() - offset_of!(PrintArg, data)) as u64;

pub fn lower(module: &Module<'_>) {
    let Some(printf) = module.function("printf").filter(|printf| printf.is_declaration()) else {
        return;
    };
    let context = module.context();
    let (int, format_type) = (context.int(32), context.pointer(CONSTANT_SPACE));
    let is_printf = |call: &Value| {
        call.callee() == Some(printf)
            && call.ty() == int
            && call.arguments().first().is_some_and(|format| format.ty().address_space().is_some())
    };
    let mut calls = HashMap::<Function, Vec<Value>>::new();
    for call in printf.value().users().into_iter().filter(is_printf) {
        calls.entry(call.block().function()).or_default().push(call);
    }

    let ty = int.function(&[format_type, context.pointer(0), int], false);
    let print = module.declare("__cleat_print", ty);
    let builder = Builder::new(module);
    for calls in calls.into_values() {
        let most = calls.iter().map(|call| call.arguments().len() - 1).max().unwrap_or(0);
        builder.before(calls[0]);
        let array = match most * size_of::<PrintArg>() {
            0 => context.pointer(0).zero(),
            bytes => {
                builder.alloca(context.int(8).array(bytes as u64), align_of::<PrintArg>() as u64)
            }
        };
        for call in calls {
            builder.before(call);
            let mut arguments = call.arguments();
            let mut format = arguments.remove(0);
            if format.ty() != format_type {
                format = builder.cast(Opcode::LLVMAddrSpaceCast, format, format_type);
            }
            for (index, &argument) in arguments.iter().enumerate() {
                describe(module, &builder, argument, array, index * size_of::<PrintArg>());
            }
            let count = builder.i32(arguments.len() as i64);
            call.replace_and_erase(builder.call(print, &[format, array, count]));
        }
    }
    if !printf.value().is_used() {
        printf.erase();
    }
}

/// Fills the [`PrintArg`] at `start` in `array`.
fn describe(module: &Module<'_>, builder: &Builder<'_>, value: Value, array: Value, start: usize) {
    let (layout, short) = (module.layout(), module.context().int(16));
    // What no conversion can print, such as a vector of 32 longs, is passed as 0.
    let is_printable = value.ty().element().is_scalar() && layout.size(value.ty()) <= DATA_BYTES;
    let value = if is_printable { value } else { builder.i32(0) };
    let element = value.ty().element();
    let class = match element.kind() {
        TypeKind::Float(_) => print::FLOAT,
        TypeKind::Pointer(_) => print::POINTER,
        _ => print::INTEGER,
    };
    let elements = value.ty().vector_len().unwrap_or(1);
    let fields = [
        (offset_of!(PrintArg, class), builder.i32(class.into()), 4),
        (offset_of!(PrintArg, element_bytes), short.constant(layout.size(element) as i64), 2),
        (offset_of!(PrintArg, elements), short.constant(elements.into()), 2),
        (offset_of!(PrintArg, data), value, 8),
    ];
    for (offset, value, alignment) in fields {
        builder.store(value, builder.offset_by(array, (start + offset) as i64), alignment);
    }
}
