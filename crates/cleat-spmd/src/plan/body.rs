//! What is decided for a whole body: the dimension, the layout of vector types, the widest vector.

use cleat_llvm::Opcode::*;
use cleat_llvm::{AtomicOp, Function, Layout, Module, Value};

use super::frequency;
use crate::analysis::flow::Flow;
use crate::analysis::operation::{access, is_ordered, is_packed_operation};
use crate::analysis::shape::Shape;
use crate::analysis::shapes::{Premises, Shapes};
use crate::body::{GENERIC, GLOBAL, Param};
use crate::options::Options;

/// The most private memory that the lanes of a vector may need together.
const MAX_PRIVATE_BYTES: u64 = 16 << 20;

/// The most accesses to private memory in functions that were not inlined.
const MAX_ESCAPED_ACCESSES: usize = 200;

/// What holds for all regions of a body.
pub struct BodyPlan {
    pub dimension: usize,
    /// The widest vector allowed.
    pub limit: u32,
    /// See [`packed_bits`].
    pub packed_bits: Option<u32>,
}

impl BodyPlan {
    /// The vectorized dimension, then the others from the inside out.
    pub fn order(&self) -> [usize; 3] {
        [[0, 1, 2], [1, 0, 2], [2, 0, 1]][self.dimension]
    }
}

/// Prefers dimension 0, which programs are laid out for, unless another is clearly cheaper.
pub fn choose_dimension(module: &Module<'_>, body: Function, options: &Options) -> usize {
    if options.sub_group.is_some() {
        return 0;
    }
    let is_used =
        |&d: &usize| [Param::GlobalId(d), Param::LocalId(d)].iter().any(|id| id.of(body).is_used());
    let mut candidates: Vec<usize> = (0..3).filter(is_used).collect();
    if let Some(size) = options.tile_size {
        candidates = (0..3).filter(|&d| size[d] > 1).collect();
    }
    if candidates.len() <= 1 {
        return candidates.first().copied().unwrap_or(0);
    }
    let (flow, lanes) = (Flow::new(body), options.target.lanes());
    let cost = |&dimension: &usize| {
        let shapes =
            Shapes::new(module.layout(), body, &flow, &Premises::along(dimension, options.large));
        let guess = if options.short[dimension] { 2 } else { lanes };
        let filled = options.tile_size.map_or(guess, |size| size[dimension].min(lanes));
        let bias = if dimension == 0 { 0.7 } else { 1.0 };
        (bias * vector_cost(module.layout(), &flow, &shapes, lanes) / f64::from(filled), dimension)
    };
    candidates.iter().map(cost).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |best| best.1)
}

/// The operations that one vector of `lanes` takes, roughly.
fn vector_cost(layout: Layout<'_>, flow: &Flow, shapes: &Shapes, lanes: u32) -> f64 {
    let cost = |instruction: Value| {
        let Some((pointer, value)) = access(instruction) else { return 1.0 };
        let size = layout.store_size(value.ty());
        let one_by_one = f64::from(lanes) * if value == instruction { 2.0 } else { 3.0 };
        match (shapes.of(pointer), shapes.of(pointer).stride().map(i64::unsigned_abs)) {
            (Shape::Likely(_), Some(stride)) if stride <= size => one_by_one / 3.0,
            (_, Some(stride)) if stride <= size => 1.0,
            (Shape::Linear { .. }, Some(stride)) if stride <= 4 * size => one_by_one / 3.0,
            _ => one_by_one,
        }
    };
    let block_cost = |(id, block): (usize, &cleat_llvm::Block)| {
        frequency(flow, id) * block.instructions().into_iter().map(cost).sum::<f64>()
    };
    flow.blocks.iter().enumerate().map(block_cost).sum()
}

/// The widest vector that a body allows, with the reason if that is 1.
pub fn width_limit(
    module: &Module<'_>,
    body: Function,
    options: &Options,
) -> Result<u32, &'static str> {
    let instructions = body.instructions();
    let flow = Flow::new(body);
    if instructions.iter().any(|&instruction| waits(&flow, instruction)) {
        return Err("a work-item may wait for another in its vector");
    }
    if options.width.is_none() && options.short == [true; 3] {
        return Err("the range has one work-item");
    }
    let callees = module.defined_functions().into_iter().filter(|&function| function != body);
    let is_private = |&inst: &Value| {
        access(inst).is_some_and(|(p, _)| matches!(p.ty().address_space(), Some(0 | GENERIC)))
    };
    if options.width.is_none()
        && callees.flat_map(Function::instructions).filter(is_private).count()
            > MAX_ESCAPED_ACCESSES
    {
        return Err(
            "large functions work on private memory through pointers, which would take gathers",
        );
    }
    let allocas = instructions.iter().filter(|instruction| instruction.is_a(LLVMAlloca));
    let private: u64 = allocas.map(|alloca| module.layout().size(alloca.allocated_type())).sum();
    let fitting =
        (MAX_PRIVATE_BYTES / private.max(1)).min(cleat_abi::code::MAX_WIDTH.into()) as u32;
    if fitting < options.sub_group.unwrap_or(2) {
        return Err("the private variables are too large");
    }
    if options.width.is_none() && options.tile_size == Some([1; 3]) {
        return Err("a group has one work-item");
    }
    Ok(1 << fitting.ilog2())
}

/// Whether a loop repeats this, unchanged, until another work-item lets it go on.
fn waits(flow: &Flow, instruction: Value) -> bool {
    const MAX_POLLING_LOOP: usize = 16;
    let Some(id) = flow.loop_of[flow.id(instruction.block())] else { return false };
    let is_small = || {
        let blocks = flow.loops[id].blocks.iter().map(|&block| flow.blocks[block]);
        blocks.map(|block| block.instructions().len()).sum::<usize>() <= MAX_POLLING_LOOP
    };
    let may_wait = match instruction.opcode() {
        Some(LLVMAtomicCmpXchg) => true,
        Some(LLVMAtomicRMW) => {
            instruction.atomic_op() == AtomicOp::LLVMAtomicRMWBinOpXchg
                || instruction.operand(1).is_zero()
        }
        Some(LLVMLoad) => {
            is_ordered(instruction)
                && matches!(instruction.operand(0).ty().address_space(), Some(GLOBAL | GENERIC))
                && is_small()
        }
        _ => false,
    };
    let is_invariant = |operand: Value| {
        operand.opcode().is_none() || flow.loops_around(flow.id(operand.block())).all(|l| l != id)
    };
    may_wait && instruction.is_used() && instruction.operands().into_iter().all(is_invariant)
}

/// If a body mostly treats all elements of its vector types alike, the bits in the usual such type.
pub fn packed_bits(module: &Module<'_>, body: Function, lanes: &Premises) -> Option<u32> {
    let (flow, layout) = (Flow::new(body), module.layout());
    let shapes = Shapes::new(layout, body, &flow, lanes);
    let (mut packed, mut bits, mut other) = (0.0, 0.0, 0.0);
    for (id, block) in flow.blocks.iter().enumerate() {
        for instruction in block.instructions() {
            let value = access(instruction).map_or(instruction, |access| access.1);
            if matches!(shapes.of(instruction), Shape::Uniform | Shape::Linear { .. })
                || instruction.is_a(LLVMPHI)
                || instruction.is_a(LLVMBr)
            {
                continue;
            }
            let moves = matches!(instruction.opcode(), Some(LLVMShuffleVector | LLVMInsertElement));
            let weight = frequency(&flow, id) * f64::from(value.ty().vector_len().unwrap_or(1));
            if is_packed_operation(instruction) && !moves {
                packed += weight;
                bits += weight * layout.bits(value.ty()) as f64;
            } else {
                other += weight;
            }
        }
    }
    (packed > 3.0 * other).then(|| 1 << ((bits / packed) as u32).max(32).ilog2())
}
