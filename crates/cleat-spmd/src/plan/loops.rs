//! What divergence costs in a loop.

use cleat_llvm::Opcode::*;
use cleat_llvm::Value;

use super::frequency;
use crate::analysis::flow::{BlockId, Flow, LoopId};
use crate::analysis::operation::{access, inputs};
use crate::analysis::shape::Shape;
use crate::analysis::shapes::Shapes;

/// Whether the lanes leave a loop at times that depend on data, and so may be far apart.
pub fn parts_by_data(flow: &Flow, shapes: &Shapes, id: LoopId) -> bool {
    let this = &flow.loops[id];
    let exits =
        |block: &&BlockId| flow.successors[**block].iter().any(|to| this.exits.contains(to));
    let condition = |&block: &BlockId| flow.blocks[block].terminator().condition();
    let on_data = |condition: Value| {
        !condition.is_a(LLVMICmp)
            || inputs(condition).iter().any(|&v| shapes.of(v) == Shape::Varying)
    };
    shapes.is_divergent(id) && this.blocks.iter().filter(exits).filter_map(condition).any(on_data)
}

/// Whether a loop is faster for one lane after another than for all at once.
pub fn is_better_serial(flow: &Flow, shapes: &Shapes, id: LoopId) -> bool {
    if !parts_by_data(flow, shapes, id) {
        return false;
    }
    let (mut gathers, mut work) = (0.0, 0.0);
    for &block in &flow.loops[id].blocks {
        for instruction in flow.blocks[block].instructions() {
            let is_free = instruction.is_cast()
                || matches!(instruction.opcode(), Some(LLVMPHI | LLVMBr | LLVMGetElementPtr));
            let is_gather =
                access(instruction).is_some_and(|(p, _)| shapes.of(p) == Shape::Varying);
            // Lanes that retry an exchange together mostly undo each other's work.
            let weight = if instruction.is_a(LLVMAtomicCmpXchg) { 4 } else { is_gather.into() };
            gathers += f64::from(weight) * frequency(flow, block);
            work += f64::from(!is_free) * frequency(flow, block);
        }
    }
    4.0 * gathers >= work
}
