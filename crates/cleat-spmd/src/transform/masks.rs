//! Carries masks between blocks as vectors of 32-bit integers, on processors without mask registers.
//!
//! Left alone, LLVM gives a vector of `i1` that crosses a block the narrowest legal element type,
//! and packs and unpacks it at each end. Runs last, since `instcombine` would undo it.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Block, Builder, Function, IntPredicate, Module, Value};
use rustc_hash::FxHashMap;

pub fn widen_masks(module: &Module<'_>, function: Function) {
    let is_mask = |value: &Value| {
        value.ty().vector_len().is_some() && value.ty().element().int_bits() == Some(1)
    };
    let b = Builder::new(module);
    let mut masks = Masks { b: &b, function, wide: FxHashMap::default() };
    let instructions = function.instructions();
    let logic = |instruction: &Value| is_mask(instruction) && is_logic(*instruction);
    for user in instructions.into_iter().filter(|instruction| !logic(instruction)) {
        let is_block = user.is_a(LLVMBr) || user.is_a(LLVMSwitch);
        for (index, operand) in user.operands().into_iter().enumerate().filter(|_| !is_block) {
            if is_mask(&operand) && reaches_outside(operand, user.block()) {
                let wide = masks.wide(operand);
                b.before(user);
                user.set_operand(index, b.icmp(IntPredicate::LLVMIntSLT, wide, wide.ty().zero()));
            }
        }
    }
}

fn is_logic(mask: Value) -> bool {
    matches!(
        mask.opcode(),
        Some(LLVMPHI | LLVMAnd | LLVMOr | LLVMXor | LLVMSelect | LLVMFreeze | LLVMShuffleVector)
    )
}

/// Whether a mask is, or may be combined from, one that `block` does not make itself.
fn reaches_outside(mask: Value, block: Block) -> bool {
    !mask.is_constant() && (mask.opcode().is_none() || mask.block() != block || is_logic(mask))
}

struct Masks<'a> {
    b: &'a Builder<'a>,
    function: Function,
    wide: FxHashMap<Value, Value>,
}

impl Masks<'_> {
    fn wide(&mut self, mask: Value) -> Value {
        let b = self.b;
        if let Some(&wide) = self.wide.get(&mask) {
            return wide;
        }
        let wide = match mask.opcode() {
            Some(LLVMPHI) => {
                b.before(mask);
                let phi = b.phi(mask.ty().with_element(b.context.int(32)), &[]);
                self.wide.insert(mask, phi);
                for (value, from) in mask.incoming() {
                    phi.add_incoming(self.wide(value), from);
                }
                phi
            }
            Some(opcode) if is_logic(mask) => {
                let widen = |v: Value| if v.ty().is_scalar() { v } else { self.wide(v) };
                let operands: Vec<_> = mask.operands().into_iter().map(widen).collect();
                b.before(mask);
                match (opcode, &operands[..]) {
                    (LLVMSelect, &[flag, x, y]) if flag.ty().is_scalar() => b.select(flag, x, y),
                    (LLVMSelect, &[lanes, x, y]) => {
                        b.or(b.and(lanes, b.freeze(x)), b.and(b.not(lanes), b.freeze(y)))
                    }
                    (LLVMShuffleVector, &[x, y]) => {
                        b.shuffle(x, y, mask.shuffle_mask().into_iter().map(|at| at.unwrap_or(0)))
                    }
                    (LLVMFreeze, _) => b.freeze(operands[0]),
                    _ => b.binary(opcode, operands[0], operands[1]),
                }
            }
            Some(_) => {
                b.before(mask.next_instruction().expect("a terminator follows"));
                b.resize(mask, 32, true)
            }
            None => {
                b.before(self.function.entry().first_instruction().expect("a terminator"));
                b.resize(mask, 32, true)
            }
        };
        self.wide.insert(mask, wide);
        wide
    }
}
