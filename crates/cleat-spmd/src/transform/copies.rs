//! Turns copies and fills of private memory into loads and stores, so that it can be interleaved.
//!
//! A long copy becomes a loop, which keeps the code's size independent of the data's.

use cleat_llvm::{Builder, Machine, Module, Opcode, Place, Type, Value};

use crate::analysis::operation::intrinsic;

/// The bytes that one step moves. The widener transposes records of this size in registers.
const STEP: i64 = 16;
const MAX_UNROLLED_STEPS: i64 = 4;

/// Whether [`expand`] takes this instruction.
pub fn can_expand(instruction: Value) -> bool {
    matches!(intrinsic(instruction).as_deref(), Some("memcpy" | "memset"))
}

pub fn expand(module: &Module<'_>, machine: &Machine, calls: &[Value]) {
    let b = Builder::new(module);
    for &call in calls {
        // The C API cannot split a block, but the inliner can.
        let arguments = [0, 1, 2].map(|index| call.operand(index));
        let signature = b.context.void().function(&arguments.map(Value::ty), false);
        let function = module.add_function("copy", signature);
        function.value().internalize();
        function.add_attribute(Place::Function, "alwaysinline", 0);
        b.at_end(function.append_block());
        b.locate(None);
        emit(&b, call, &function.params());
        b.before(call);
        b.call(function, &arguments);
        call.erase();
    }
    if !calls.is_empty() {
        machine.run(module, "always-inline");
    }
}

/// The low bits that are sure to be zero. A loop that LLVM has made a copy of has its count scaled.
fn trailing_zeros(number: Value) -> u32 {
    match number.opcode() {
        Some(Opcode::LLVMShl) => number.operand(1).as_int().map_or(0, |by| by.min(64) as u32),
        Some(Opcode::LLVMMul | Opcode::LLVMAnd) => {
            number.operand(1).as_int().map_or(0, i64::trailing_zeros)
        }
        Some(Opcode::LLVMZExt | Opcode::LLVMSExt) => trailing_zeros(number.operand(0)),
        _ => 0,
    }
}

fn emit(b: &Builder<'_>, call: Value, params: &[Value]) {
    let (to, from) = (params[0], params[1]);
    let transfer = |ty: Type, offset: Value, multiple_of: u64| {
        let alignment = |argument| call.argument_alignment(argument).min(multiple_of);
        let value = if from.ty().address_space().is_some() {
            b.load(ty, b.offset(from, offset), alignment(1))
        } else {
            b.bitcast(b.splat(from, b.module.layout().store_size(ty) as u32), ty)
        };
        b.store(value, b.offset(to, offset), alignment(0));
    };
    let Some(len) = call.operand(2).as_int() else {
        let unit = 1 << trailing_zeros(call.operand(2)).min(2);
        b.for_each_offset(b.resize(params[2], 64, false), unit.into(), |offset| {
            transfer(b.context.int(8 * unit).vector(1), offset, unit.into());
        });
        return b.ret(None);
    };
    let step_type = b.context.int(32).vector(STEP as u32 / 4);

    let mut done = 0;
    if len / STEP > MAX_UNROLLED_STEPS {
        done = len - len % STEP;
        let (before, step, after) = (b.block(), b.new_block(), b.new_block());
        b.jump(step);
        b.at_end(step);
        let offset = b.phi(b.context.int(64), &[(b.i64(0), before)]);
        transfer(step_type, offset, STEP as u64);
        let next = b.add_nsw(offset, b.i64(STEP));
        offset.add_incoming(next, step);
        b.branch(b.eq(next, b.i64(done)), after, step);
        b.at_end(after);
    }
    let word = b.context.int(32).vector(1);
    for ty in [step_type, word, b.context.int(16).vector(1), b.context.int(8).vector(1)] {
        let size = b.module.layout().store_size(ty);
        while len - done >= size as i64 {
            transfer(ty, b.i64(done), size);
            done += size as i64;
        }
    }
    b.ret(None);
}
