//! Accesses that move through memory as their loop goes round.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Layout, Value};

use super::address::Offset;
use super::flow::{Flow, LoopId};
use super::operation::access;
use super::shapes::Shapes;

/// The size of an access in an innermost loop by which each lane walks through its own stretch of shared memory.
pub fn walk(layout: Layout<'_>, flow: &Flow, shapes: &Shapes, instruction: Value) -> Option<u64> {
    let (pointer, value) = access(instruction)?;
    let (id, size) = (flow.loop_of[flow.id(instruction.block())]?, layout.size(value.ty()));
    let are_apart =
        shapes.of(pointer).stride().is_none_or(|stride| stride.unsigned_abs() > 4 * size);
    let is_innermost = flow.loops.iter().all(|other| other.parent != Some(id));
    // A walk that only stores is most often the tail that writes out results.
    let depth = |id: LoopId| flow.loops_around(flow.loops[id].header).count();
    let matters =
        value == instruction || (0..flow.loops.len()).all(|other| depth(other) <= depth(id));
    let is_private = pointer.ty().address_space() == Some(0);
    (are_apart
        && is_innermost
        && matters
        && !is_private
        && size > 0
        && advance(layout, flow, id, pointer, 8)? == size as i64)
        .then_some(size)
}

/// What each iteration of a loop adds to a value. It ignores overflow, and so is only a guide.
fn advance(layout: Layout<'_>, flow: &Flow, id: LoopId, value: Value, depth: u32) -> Option<i64> {
    if value.opcode().is_none()
        || flow.loops_around(flow.id(value.block())).all(|around| around != id)
    {
        return Some(0);
    }
    let of = |input: Value| advance(layout, flow, id, input, depth.checked_sub(1)?);
    let operand = |index| value.operand(index);
    match value.opcode()? {
        LLVMPHI => value.operands().into_iter().find_map(|next| match next.opcode()? {
            LLVMAdd if next.operand(0) == value => next.operand(1).as_int(),
            LLVMGetElementPtr if next.operand(0) == value => {
                Some(Offset::of_gep(layout, next).constant)
            }
            _ => None,
        }),
        LLVMSExt | LLVMZExt | LLVMTrunc => of(operand(0)),
        LLVMAdd | LLVMOr => of(operand(0))?.checked_add(of(operand(1))?),
        LLVMMul => of(operand(0))?.checked_mul(operand(1).as_int()?),
        LLVMShl => of(operand(0))?.checked_shl(operand(1).as_int()?.try_into().ok()?),
        LLVMGetElementPtr => {
            let add = |sum: i64, (index, scale)| sum.checked_add(of(index)?.checked_mul(scale)?);
            Offset::of_gep(layout, value).terms.into_iter().try_fold(of(operand(0))?, add)
        }
        _ => None,
    }
}
