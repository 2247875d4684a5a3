//! Turns `local` variables, which Clang makes global, into parameters, so that a target can place them.

use cleat_abi::launch::ALIGNMENT;
use cleat_llvm::{Builder, Function, Module, Opcode, Value};
use cleat_spmd::body::OWNED;
use rustc_hash::FxHashMap;

pub struct Local {
    /// Only valid until [`bind`] has run.
    pub variable: Value,
    pub bytes: std::ops::Range<u64>,
}

pub fn lay_out(module: &Module<'_>) -> Vec<Local> {
    let mut end = 0u64;
    let place = |variable: Value| {
        let start = end.next_multiple_of(variable.alignment().clamp(64, ALIGNMENT as u64));
        end = start + module.layout().size(variable.value_type());
        Local { variable, bytes: start..end }
    };
    module.variables().into_iter().filter(|&variable| is_local(variable)).map(place).collect()
}

fn is_local(value: Value) -> bool {
    value.is_global_variable() && value.ty().address_space() == Some(OWNED)
}

/// Whether a constant depends on the address of a local variable.
pub fn is_mentioned_by(value: Value) -> bool {
    if value.is_global_variable() {
        // Clang initializes a private array from a global one. A `constant` one cannot hold such an
        // address, but can hold its own.
        let is_template = value.name().starts_with("__const.");
        return is_local(value)
            || (is_template && value.initializer().is_some_and(is_mentioned_by));
    }
    value.is_constant()
        && value.as_function().is_none()
        && value.operands().into_iter().any(is_mentioned_by)
}

/// Replaces the local variables by the body's last parameters.
pub fn bind(module: &Module<'_>, body: Function, locals: &[Local]) {
    let b = Builder::new(module);
    let params = body.params().split_off(body.params().len() - locals.len());
    let mut values = locals.iter().map(|local| local.variable).zip(params).collect();
    let instructions = body.instructions();
    b.before(instructions[0]);
    for instruction in instructions {
        for (index, operand) in instruction.operands().into_iter().enumerate() {
            if is_mentioned_by(operand) {
                instruction.set_operand(index, compute(&b, operand, &mut values));
            }
        }
    }
}

/// Emits instructions that give the value of a constant.
fn compute(b: &Builder<'_>, constant: Value, known: &mut FxHashMap<Value, Value>) -> Value {
    if let Some(&value) = known.get(&constant) {
        return value;
    }
    if !is_mentioned_by(constant) {
        return constant;
    }
    let operands: Vec<_> = constant.operands().into_iter().map(|v| compute(b, v, known)).collect();
    let value = if constant.is_global_variable() {
        let copy = b.alloca(constant.value_type(), constant.alignment().max(1));
        b.store(operands[0], copy, 1);
        b.cast(Opcode::LLVMAddrSpaceCast, copy, constant.ty())
    } else if !constant.is_constant_expression() {
        b.compose(constant.ty(), operands)
    } else {
        match (constant.constant_opcode(), &operands[..]) {
            (Opcode::LLVMGetElementPtr, [pointer, indices @ ..]) => {
                b.gep(constant.gep_source_type(), *pointer, indices)
            }
            (opcode, &[only]) => b.cast(opcode, only, constant.ty()),
            (opcode, _) => b.binary(opcode, operands[0], operands[1]),
        }
    };
    known.insert(constant, value);
    value
}
