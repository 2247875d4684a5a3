//! Keeps a kernel's variables where a debugger finds them, for programs that are built with `-g`.
//!
//! A marker takes each variable's address, so that no pass moves it to a register. Code with barriers
//! is copied into regions, which loses what says where its variables are. So there a marker is
//! repeated after each barrier, and ends as a store of the address to a slot that the debugger follows.
//! Another marker starts each line. It keeps lines apart, and gives each an instruction to stop at.

use cleat_abi::code::ENTRY_PREFIX;
use cleat_llvm::{Block, Builder, Context, Declaration, Function, Module, Opcode, Place, Value};
use cleat_spmd::body::{GENERIC, OWNED, is_barrier};
use cleat_spmd::collective::Collective;

const MARKER: &str = "cleat.variable";

/// The numbers of markers that have no slot.
const PIN: i64 = -1;
const LINE: i64 = -2;

fn mark(b: &Builder<'_>, address: Value, number: i64) {
    let marker = b.module.declare(MARKER, b.context.void().function(&[], true));
    marker.add_attribute(Place::Function, "nounwind", 0);
    b.call(marker, &[address, b.i32(number)]);
}

fn markers(module: &Module<'_>) -> Vec<Value> {
    module.function(MARKER).map(|marker| marker.value().users()).unwrap_or_default()
}

fn declarations(function: Function) -> Vec<Declaration> {
    let all = function.instructions().into_iter().flat_map(Value::declarations);
    all.filter(|declaration| declaration.address.is_a(Opcode::LLVMAlloca)).collect()
}

/// For `spir64`, Clang ends the location of each variable with its address space, on which gdb
/// gives up. LLVM's C API cannot change such an expression, so this goes through text.
pub fn without_address_spaces<'c>(
    context: &'c Context,
    module: &Module<'c>,
) -> Result<Module<'c>, String> {
    let edit = |line: &str| {
        let start = line.split_once(" = ").map_or(line, |(_, rest)| rest).trim_start();
        let mut line = line.to_owned() + "\n";
        if start.starts_with("#dbg_") || start.starts_with("!DIGlobalVariableExpression") {
            for space in 0..=GENERIC {
                let steps = format!("(DW_OP_constu, {space}, DW_OP_swap, DW_OP_xderef)");
                line = line.replace(&steps, "()");
            }
        }
        line
    };
    context.read_text(&module.to_string().lines().map(edit).collect::<String>())
}

/// Comes before any optimization.
pub fn pin(module: &Module<'_>, own: &[Function]) {
    let b = Builder::new(module);
    for &function in own {
        refer_to_locals(&b, function);
        function.blocks().into_iter().for_each(|block| mark_lines(&b, block));
        for Declaration { address, .. } in declarations(function) {
            b.before(address.next_instruction().expect("a block ends with a terminator"));
            mark(&b, address, PIN);
        }
    }
}

fn mark_lines(b: &Builder<'_>, block: Block) {
    let mut last = 0;
    for instruction in block.instructions() {
        let is_code = !instruction.is_a(Opcode::LLVMPHI)
            && !instruction.is_a(Opcode::LLVMAlloca)
            && instruction.callee().is_none_or(|it| !it.name().starts_with("llvm.lifetime"));
        let line = instruction.line();
        if is_code && line != 0 && std::mem::replace(&mut last, line) != line {
            b.before(instruction);
            mark(b, b.context.pointer(0).zero(), LINE);
        }
    }
}

/// Local variables move to scratch memory, so a private reference stands in for each.
fn refer_to_locals(b: &Builder<'_>, function: Function) {
    let is_in = |user: &Value| user.opcode().is_some() && user.block().function() == function;
    let is_used = |variable: &Value| {
        variable.users().iter().any(|user| is_in(user) || user.users().iter().any(is_in))
    };
    let mut locals = b.module.variables();
    locals.retain(|variable| variable.ty().address_space() == Some(OWNED) && is_used(variable));
    let Some(first) = function.instructions().into_iter().find(|it| it.location().is_some()) else {
        return;
    };
    for variable in locals {
        b.before(first);
        let slot = b.alloca(variable.ty(), 8);
        b.store(variable, slot, 8);
        b.module.declare_reference(variable, slot, first);
    }
}

/// Comes just before the vectorizer. Returns the variables that need a slot.
pub fn follow(module: &Module<'_>, body: Function) -> Vec<Declaration> {
    let (b, instructions) = (Builder::new(module), body.instructions());
    let barriers: Vec<_> = instructions.iter().copied().filter(|&call| is_barrier(call)).collect();
    // The work-items of a sub-group share vectors, in which no debugger finds them.
    if barriers.is_empty() || instructions.iter().any(|&call| Collective::of(call).is_some()) {
        return Vec::new();
    }
    let variables = declarations(body);
    let last_alloca = instructions.iter().rfind(|instruction| instruction.is_a(Opcode::LLVMAlloca));
    for start in barriers.iter().chain(last_alloca).filter_map(|it| it.next_instruction()) {
        b.before(start);
        b.locate(None);
        (0..).zip(&variables).for_each(|(number, variable)| mark(&b, variable.address, number));
    }
    variables
}

/// Comes after all optimization, and keeps the code generator from any of its own.
pub fn finish(module: &Module<'_>, variables: &[Declaration]) {
    let b = Builder::new(module);
    let functions = module.defined_functions();
    let entry = functions.iter().find(|function| function.name().starts_with(ENTRY_PREFIX));
    let first = entry.and_then(|entry| entry.entry().first_instruction()).expect("it was emitted");
    let declare = |variable: &Declaration| {
        b.before(first);
        let slot = b.alloca(b.context.pointer(0), 8);
        variable.repeat_through(module, slot, first);
        slot
    };
    let slots: Vec<_> = variables.iter().map(declare).collect();
    let mut starts = Vec::new();
    for marker in markers(module) {
        b.before(marker);
        let number = marker.operand(1).as_int().unwrap_or(PIN);
        if number == LINE {
            let start = b.store(b.i32(0), b.alloca(b.context.int(32), 4), 4);
            start.set_volatile(true);
            starts.push(start);
        } else if let Some(&slot) = slots.get(number as usize) {
            b.store(marker.operand(0), slot, 8);
        }
        marker.erase();
    }
    // Several regions may have a copy of a line, and gdb sets one breakpoint in each scope.
    let place = |start: &Value| start.location().map(|at| (at.line(), at.column()));
    starts.sort_by_key(place);
    let copies = starts.chunk_by(|one, other| place(one) == place(other));
    for &start in copies.filter(|same| same.len() > 1 && !variables.is_empty()).flatten() {
        start.isolate_scope(module, "__stop");
    }
    for function in functions {
        function.remove_attribute(Place::Function, "alwaysinline");
        function.add_attribute(Place::Function, "noinline", 0);
        function.add_attribute(Place::Function, "optnone", 0);
    }
}
