//! Ends counted loops in the form whose turns NVIDIA's assembler can count.
//!
//! `ptxas` unrolls a loop that repeats while two integers differ, and not one that leaves when they
//! are equal. LLVM writes the latter, and inverts it only if the exit happens to be the next block.

use cleat_llvm::{Builder, IntPredicate, Module, Opcode};
use rustc_hash::FxHashSet;

pub fn repeat_while_unequal(module: &Module<'_>) {
    let b = Builder::new(module);
    for function in module.defined_functions() {
        let mut earlier = FxHashSet::default();
        for block in function.reverse_post_order() {
            earlier.insert(block);
            let branch = block.terminator();
            if let Some(test) = branch.condition().filter(|test| test.is_a(Opcode::LLVMICmp))
                && test.int_predicate() == IntPredicate::LLVMIntEQ
                && test.users().len() == 1
                && let [exit, header] = branch.successors()[..]
                && earlier.contains(&header)
                && !earlier.contains(&exit)
            {
                b.before(test);
                branch.invert(b.ne(test.operand(0), test.operand(1)));
                test.erase();
            }
        }
    }
}
