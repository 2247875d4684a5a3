//! Makes one GPU thread run several work-items in lockstep.
//!
//! A thread with one load in flight leaves most of the memory's bandwidth unused. In lockstep it has
//! several, and what the work-items share, such as loads, barriers and loops, is done once.
//!
//! Each instruction is repeated for each copy, unless all copies agree on its operands. Where they
//! may part at a branch, they take turns until its paths meet again. A branch on IDs, such as the
//! test for an edge, first asks whether they agree after all.
//!
//! Values that cross blocks are put in memory first, so copying blocks needs no care for phis.

mod emit;
mod variance;

use cleat_llvm::{Function, Machine, Module, Opcode, Value};

use self::variance::Variance;
use crate::analysis::flow::Flow;
use crate::transform::normalize;

/// The widths to try, each with the most instructions that it is worth for.
const WIDTHS: [(u32, usize); 2] = [(4, 160), (2, 320)];

const GLOBAL_SPACE: u32 = 1;

pub struct Jam {
    /// Takes the body's parameters once for each copy. Its source locations are the body's.
    pub function: Function,
    pub width: u32,
}

/// `varying` lists the parameters in which the copies differ. `None` where nothing would be gained.
/// The body keeps its meaning, and needs `sroa` afterwards.
pub fn jam(
    module: &Module<'_>,
    machine: &Machine,
    body: Function,
    varying: &[usize],
) -> Option<Jam> {
    let instructions = body.instructions();
    let (width, _) = WIDTHS.into_iter().find(|&(_, most)| instructions.len() <= most)?;
    if instructions.into_iter().any(needs_own_thread) {
        return None;
    }
    normalize(machine, body);
    machine.run_on(body, "reg2mem");
    let flow = Flow::new(body);
    let variance = Variance::of(body, &flow, varying)?;
    pays(&flow, &variance)
        .then(|| Jam { function: emit::copies(module, body, &flow, &variance, width), width })
}

/// Private arrays would multiply, and a work-item that waits for another would wait for ever.
fn needs_own_thread(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMAlloca) => true,
        Some(Opcode::LLVMAtomicRMW) => instruction.is_used(),
        Some(Opcode::LLVMCall) => instruction.intrinsic().is_none(),
        Some(Opcode::LLVMLoad | Opcode::LLVMStore) if instruction.is_volatile() => true,
        _ => instruction.has_scope(),
    }
}

/// A kernel that loads in a loop has loads in flight already, so it gains only from sharing some.
fn pays(flow: &Flow, variance: &Variance) -> bool {
    let is_global_load = |instruction: &Value| {
        instruction.is_a(Opcode::LLVMLoad)
            && instruction.operand(0).ty().address_space() == Some(GLOBAL_SPACE)
    };
    let loads = |in_loops: bool| {
        let blocks =
            flow.blocks.iter().zip(&flow.loop_of).filter(move |(_, of)| of.is_some() == in_loops);
        blocks.flat_map(|(block, _)| block.instructions()).filter(is_global_load)
    };
    let has_barrier =
        flow.blocks.iter().flat_map(|block| block.instructions()).any(variance::is_collective);
    match loads(true).next() {
        Some(_) => !has_barrier && loads(true).any(|load| !variance.varies(load)),
        None => loads(false).any(|load| variance.varies(load)),
    }
}
