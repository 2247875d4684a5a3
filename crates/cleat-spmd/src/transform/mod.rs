//! Rewrites of scalar code before it is widened, and of vector code after.

pub mod barriers;
pub mod copies;
pub mod ids;
pub mod masks;
pub mod owned;
pub mod prefetch;
pub mod private;
pub mod records;
pub mod region;
pub mod streams;

use cleat_llvm::{Function, Machine};

use crate::analysis::flow::Flow;

/// Gives a function the form that the analyses need: two-way branches, one return, reducible loops
/// with a preheader, one latch and exits of their own, and a phi for each value that leaves a loop.
pub fn normalize(machine: &Machine, function: Function) {
    machine.run_on(function, "lower-switch,unreachableblockelim,mergereturn");
    if !Flow::is_reducible(function) {
        // LLVM 22's pass loses the inputs of phis in nested cycles, so it is shown none.
        machine.run_on(function, "reg2mem,fix-irreducible,mem2reg");
    }
    machine.run_on(function, "loop-simplify,lcssa");
}

/// Splits operations on vector types, so that each element has a shape of its own.
pub fn scalarize(machine: &Machine, function: Function) {
    if function.instructions().iter().any(|instruction| instruction.ty().vector_len().is_some()) {
        let tidy = "early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm),adce,simplifycfg";
        machine.run_on(function, &format!("scalarizer,{tidy}"));
    }
}
