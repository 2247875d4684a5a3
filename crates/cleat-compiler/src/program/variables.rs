//! Program-scope variables, which outlive a launch and are shared by a program's kernels.
//!
//! Each kernel gets machine code of its own, so these cannot be part of it. They lie in one block
//! that the device allocates and `__cleat_variables()` finds. The block starts as zeros, and the
//! hidden kernel [`INITIALIZER`] gives it its values and calls the constructors.
//!
//! The layout follows from the program's bitcode, in which they are still plain globals.

use cleat_abi::kernel::INITIALIZER;
use cleat_llvm::{Builder, Function, Module, Opcode, TypeKind, Value};
use rustc_hash::FxHashSet;

use super::space;
use crate::lowering::constants::{self, is_template};
use crate::lowering::primitive::Primitive;

pub const FEATURE: &str = "__opencl_c_program_scope_global_variables";

const CONSTRUCTORS: &str = "llvm.global_ctors";

/// Followed by the variable's offset and its own name, it names a variable between [`mark`] and [`bind`].
const MARK: &str = "cleat.variable.";

pub fn is_writable(variable: Value) -> bool {
    variable.ty().address_space() == Some(space::GLOBAL)
        && !variable.is_read_only_variable()
        && !variable.name().starts_with("llvm.")
}

/// Each variable of the block with its offset, and the block's size.
pub fn lay_out(module: &Module<'_>) -> (Vec<(Value, u64)>, u64) {
    let mut variables = module.variables();
    variables
        .retain(|variable| !variable.is_declaration() && !variable.name().starts_with("llvm."));
    let mut moved: FxHashSet<_> = variables.iter().copied().filter(|&v| is_writable(v)).collect();
    // A constant moves too if it holds an address in the block, or if the block holds its own.
    let mut count = 0;
    while std::mem::replace(&mut count, moved.len()) != moved.len() {
        for &variable in variables.iter().filter(|&&variable| !is_template(variable)) {
            let mut held = Vec::new();
            variable.initializer().into_iter().for_each(|value| addresses_in(value, &mut held));
            if moved.contains(&variable) {
                moved.extend(held);
            } else if held.iter().any(|other| moved.contains(other)) {
                moved.insert(variable);
            }
        }
    }
    let (layout, mut end) = (module.layout(), 0u64);
    let place = |variable: Value| {
        let ty = variable.value_type();
        let start = end.next_multiple_of(variable.alignment().max(layout.alignment(ty)));
        end = start.saturating_add(layout.size(ty).max(1)).min(u64::MAX / 2);
        (variable, start)
    };
    let placed = variables.into_iter().filter(|variable| moved.contains(variable)).map(place);
    (placed.collect(), end)
}

fn addresses_in(constant: Value, found: &mut Vec<Value>) {
    if constant.is_global_variable() {
        found.push(constant);
    } else if constant.is_compound_constant() {
        constant.operands().into_iter().for_each(|part| addresses_in(part, found));
    }
}

/// The functions that finish initializing the variables, in the order in which they run.
pub fn constructors(module: &Module<'_>) -> Vec<Function> {
    let list = module.variable(CONSTRUCTORS).and_then(Value::initializer);
    let mut entries = list.map(Value::operands).unwrap_or_default();
    entries.retain(|entry| entry.is_compound_constant());
    entries.sort_by_key(|entry| entry.operand(0).as_int());
    entries.into_iter().filter_map(|entry| entry.operand(1).as_function()).collect()
}

/// Notes each variable's offset in a whole program, so that a part can be taken from it.
pub fn mark(program: &Module<'_>) {
    for (variable, offset) in lay_out(program).0 {
        variable.set_name(&format!("{MARK}{offset}.{}", variable.name()));
    }
    program.variable(CONSTRUCTORS).into_iter().for_each(Value::erase_variable);
}

fn offset(variable: Value) -> Option<i64> {
    variable.name().strip_prefix(MARK)?.split('.').next()?.parse().ok()
}

/// Replaces the variables that were marked by addresses in the block.
pub fn bind(module: &Module<'_>) {
    let moves = |variable| offset(variable).is_some();
    if !module.variables().into_iter().any(moves) {
        return;
    }
    let b = Builder::new(module);
    let block = module.declare(
        Primitive::Variables.symbol(),
        b.context.pointer(space::GLOBAL).function(&[], false),
    );
    for attribute in ["memory", "nounwind", "willreturn"] {
        block.add_attribute(cleat_llvm::Place::Function, attribute, 0);
    }
    let address = |variable: Value| {
        let address = b.offset_by(b.call(block, &[]), offset(variable).unwrap_or_default());
        b.cast(Opcode::LLVMAddrSpaceCast, address, variable.ty())
    };
    for function in module.defined_functions() {
        constants::expand(&b, function, &moves, &address);
    }
}

/// Adds the kernel [`INITIALIZER`] to a whole program.
pub fn add_initializer(program: &Module<'_>) {
    let b = Builder::new(program);
    let kernel = program.add_function(INITIALIZER, b.context.void().function(&[], false));
    b.at_end(kernel.append_block());
    for (variable, _) in lay_out(program).0 {
        variable.initializer().into_iter().for_each(|value| write(&b, value, variable));
    }
    for constructor in constructors(program) {
        b.call(constructor, &[]);
    }
    b.ret(None);
    program.strip_debug_info();
}

/// Stores a constant in memory that holds zeros. What has no addresses in it is copied as bytes.
fn write(b: &Builder<'_>, value: Value, to: Value) {
    if value.is_zero() || value.is_undefined() {
        return;
    }
    let (layout, ty, mut held) = (b.module.layout(), value.ty(), Vec::new());
    addresses_in(value, &mut held);
    let offset = |index: u32| match ty.kind() {
        TypeKind::Array(element, _) => u64::from(index) * layout.size(element),
        _ => layout.member_offset(ty, index),
    };
    if ty.element().is_scalar() {
        b.store(value, to, 1);
    } else if held.is_empty() {
        let (from, size) = (b.module.add_constant(value, space::CONSTANT), layout.size(ty) as i64);
        let memcpy = b.module.intrinsic("llvm.memcpy", &[to.ty(), from.ty(), b.context.int(64)]);
        b.call(memcpy, &[to, from, b.i64(size), b.bool(false)]);
    } else {
        for (index, member) in (0..).zip(value.operands()) {
            write(b, member, b.offset_by(to, offset(index) as i64));
        }
    }
}
