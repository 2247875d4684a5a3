//! Turns the constants that depend on a variable's address into instructions, so that the variable
//! can be given an address at run time.

use cleat_llvm::{Builder, Function, Opcode, Value};
use rustc_hash::FxHashMap;

/// Says whether a variable is one of those that move.
pub type Moves<'a> = &'a dyn Fn(Value) -> bool;

/// Whether this is a constant from which Clang initializes a private array or struct.
pub fn is_template(variable: Value) -> bool {
    variable.name().starts_with("__const.")
}

/// Whether a value is a constant that depends on the address of a variable that `moves`.
pub fn mentions(value: Value, moves: Moves<'_>) -> bool {
    let in_part = |part| mentions(part, moves);
    if value.is_global_variable() {
        return moves(value) || (is_template(value) && value.initializer().is_some_and(in_part));
    }
    value.is_constant()
        && value.as_function().is_none()
        && value.operands().into_iter().any(in_part)
}

/// Computes those constants at the start of `function`, with each variable at its `address`.
pub fn expand(
    b: &Builder<'_>,
    function: Function,
    moves: Moves<'_>,
    address: &dyn Fn(Value) -> Value,
) {
    let instructions = function.instructions();
    b.before(instructions[0]);
    let mut expander = Expander { b, moves, address, known: FxHashMap::default() };
    for instruction in instructions {
        for (index, operand) in instruction.operands().into_iter().enumerate() {
            if mentions(operand, moves) {
                instruction.set_operand(index, expander.compute(operand));
            }
        }
    }
}

struct Expander<'a> {
    b: &'a Builder<'a>,
    moves: Moves<'a>,
    address: &'a dyn Fn(Value) -> Value,
    known: FxHashMap<Value, Value>,
}

impl Expander<'_> {
    fn compute(&mut self, constant: Value) -> Value {
        if let Some(&value) = self.known.get(&constant) {
            return value;
        }
        if !mentions(constant, self.moves) {
            return constant;
        }
        let value = if constant.is_global_variable() && (self.moves)(constant) {
            (self.address)(constant)
        } else {
            let operands = constant.operands().into_iter().map(|part| self.compute(part)).collect();
            rebuild(self.b, constant, operands)
        };
        self.known.insert(constant, value);
        value
    }
}

fn rebuild(b: &Builder<'_>, constant: Value, operands: Vec<Value>) -> Value {
    if constant.is_global_variable() {
        let copy = b.alloca(constant.value_type(), constant.alignment().max(1));
        b.store(operands[0], copy, 1);
        return b.cast(Opcode::LLVMAddrSpaceCast, copy, constant.ty());
    }
    if !constant.is_constant_expression() {
        return b.compose(constant.ty(), operands);
    }
    match (constant.constant_opcode(), &operands[..]) {
        (Opcode::LLVMGetElementPtr, [pointer, indices @ ..]) => {
            b.gep(constant.gep_source_type(), *pointer, indices)
        }
        (opcode, &[only]) => b.cast(opcode, only, constant.ty()),
        (opcode, _) => b.binary(opcode, operands[0], operands[1]),
    }
}
