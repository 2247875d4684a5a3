//! What divergence costs in a loop.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Layout, Value};
use rustc_hash::FxHashSet;

use super::frequency;
use crate::analysis::flow::{BlockId, Flow, LoopId};
use crate::analysis::operation::{access, inputs, is_division, is_speculatable};
use crate::analysis::shape::Shape;
use crate::analysis::shapes::Shapes;
use crate::analysis::walks::walk;
use crate::body::OWNED;
use crate::collective::Collective;

/// Whether the lanes leave a loop at times that depend on data, and so may be far apart.
pub fn parts_by_data(flow: &Flow, shapes: &Shapes, id: LoopId) -> bool {
    let this = &flow.loops[id];
    let exits =
        |block: &&BlockId| flow.successors[**block].iter().any(|to| this.exits.contains(to));
    let condition = |&block: &BlockId| flow.blocks[block].terminator().condition();
    let on_data = |condition: Value| depends_on_data(shapes, condition, &mut FxHashSet::default());
    shapes.is_divergent(id) && this.blocks.iter().filter(exits).filter_map(condition).any(on_data)
}

/// Whether a varying value comes from more than integer arithmetic on IDs.
fn depends_on_data(shapes: &Shapes, value: Value, seen: &mut FxHashSet<Value>) -> bool {
    if matches!(shapes.of(value), Shape::Uniform | Shape::Linear { .. })
        || value.opcode().is_none()
        || !seen.insert(value)
    {
        return false;
    }
    let is_integral = value.ty().int_bits().is_some() || value.ty().address_space().is_some();
    let is_plain =
        is_integral && (value.is_a(LLVMPHI) || is_speculatable(value) || is_division(value));
    !is_plain || inputs(value).into_iter().any(|input| depends_on_data(shapes, input, seen))
}

/// Whether a loop is faster for one lane after another than for all at once.
pub fn is_better_serial(layout: Layout<'_>, flow: &Flow, shapes: &Shapes, id: LoopId) -> bool {
    let blocks = &flow.loops[id].blocks;
    let mut inside = blocks.iter().flat_map(|&block| flow.blocks[block].instructions());
    if inside.any(|instruction| Collective::of(instruction).is_some()) {
        return false;
    }
    if parts_by_data(flow, shapes, id) {
        let is_gather = |inst| access(inst).is_some_and(|(p, _)| shapes.of(p) == Shape::Varying);
        return is_mostly(flow, blocks, |inst| is_gather(inst) || is_locked(shapes, inst));
    }
    // If a work-item maps a stretch of its own, the iterations make better lanes.
    let instructions = flow.blocks[blocks[0]].instructions();
    let accesses =
        instructions.iter().filter(|&&inst| access(inst).is_some() && !shapes.is_uniform(inst));
    let mut phis = instructions.iter().filter(|inst| inst.is_a(LLVMPHI));
    shapes.is_divergent(id)
        && blocks.len() == 1
        && instructions.iter().any(|inst| inst.is_a(LLVMStore))
        && accesses.into_iter().all(|&inst| walk(layout, flow, shapes, inst).is_some())
        && phis.all(|&phi| !depends_on_data(shapes, phi, &mut FxHashSet::default()))
}

/// Whether a function does little but atomics that each work-item must do for itself.
pub fn is_bound_by_atomics(flow: &Flow, shapes: &Shapes) -> bool {
    is_mostly(flow, &(0..flow.blocks.len()).collect::<Vec<_>>(), |inst| is_locked(shapes, inst))
}

fn is_locked(shapes: &Shapes, instruction: Value) -> bool {
    let address = || instruction.operand(0);
    (instruction.is_a(LLVMAtomicCmpXchg)
        || (instruction.is_a(LLVMAtomicRMW) && !shapes.is_uniform(address())))
        && address().ty().address_space() != Some(OWNED)
}

/// Whether instructions that gain nothing from lanes are a quarter of the work in some blocks.
fn is_mostly(flow: &Flow, blocks: &[BlockId], is_per_lane: impl Fn(Value) -> bool) -> bool {
    let (mut per_lane, mut work) = (0.0, 0.0);
    for &block in blocks {
        for instruction in flow.blocks[block].instructions() {
            let is_free = instruction.is_cast()
                || matches!(
                    instruction.opcode(),
                    Some(LLVMPHI | LLVMBr | LLVMRet | LLVMGetElementPtr | LLVMExtractValue)
                );
            per_lane += f64::from(is_per_lane(instruction)) * frequency(flow, block);
            work += f64::from(!is_free) * frequency(flow, block);
        }
    }
    per_lane > 0.0 && 4.0 * per_lane >= work
}
