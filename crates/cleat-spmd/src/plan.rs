//! Chooses the dimension to vectorize, and how many work-items each region runs together.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Function, Layout, Module, Value};
use rustc_hash::FxHashSet;

use crate::analysis::flow::{BlockId, Flow, LoopId};
use crate::analysis::liveness::Liveness;
use crate::analysis::operation::{access, inputs};
use crate::analysis::shape::Shape;
use crate::analysis::shapes::{Premises, Shapes};
use crate::body::Param;
use crate::options::Options;
use crate::widen::Analyzed;

/// Regions with more instructions than this are emitted once, to bound the time to compile them.
const MAX_DOUBLED: usize = 1200;

/// Several vectors run together only while the instructions, times the vectors, stay below this.
const MAX_WIDENED: usize = 1600;

/// The most registers that one value takes.
const MAX_VECTORS: u32 = 4;

/// The most private memory that the lanes of a vector may need together.
const MAX_PRIVATE_BYTES: u64 = 16 << 20;

/// How often a block is guessed to run for each work-item.
pub fn frequency(flow: &Flow, block: BlockId) -> f64 {
    8f64.powi(flow.loops_around(block).count() as i32)
}

/// One emitted copy of a region.
pub struct Version {
    pub scalar: Analyzed,
    pub width: u32,
}

pub struct RegionPlan {
    /// For full vectors in which the optimistic shapes hold.
    pub fast: Option<Version>,
    /// For all other vectors, if there can be any.
    pub general: Option<Version>,
    /// Whether a row may end in the middle of a general vector.
    pub has_tail: bool,
}

impl RegionPlan {
    pub fn width(&self) -> u32 {
        self.fast.iter().chain(&self.general).map(|version| version.width).max().unwrap_or(1)
    }
}

/// Prefers dimension 0, which programs are laid out for, unless another is clearly cheaper.
pub fn choose_dimension(module: &Module<'_>, body: Function, options: &Options) -> usize {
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
    if instructions.iter().any(|&instruction| takes_lock(&flow, instruction)) {
        return Err("a work-item may wait for a lock that another in its vector holds");
    }
    let allocas = instructions.iter().filter(|instruction| instruction.is_a(LLVMAlloca));
    let private: u64 = allocas.map(|alloca| module.layout().size(alloca.allocated_type())).sum();
    let fitting =
        (MAX_PRIVATE_BYTES / private.max(1)).min(cleat_abi::code::MAX_WIDTH.into()) as u32;
    if fitting < 2 {
        return Err("the private variables are too large");
    }
    if options.width.is_none() && options.tile_size == Some([1; 3]) {
        return Err("a group has one work-item");
    }
    Ok(1 << fitting.ilog2())
}

/// Whether this is an exchange that a loop repeats, unchanged, until it succeeds.
fn takes_lock(flow: &Flow, instruction: Value) -> bool {
    let exchanges = instruction.is_a(LLVMAtomicCmpXchg)
        || (instruction.is_a(LLVMAtomicRMW)
            && instruction.atomic_op() == cleat_llvm::AtomicOp::LLVMAtomicRMWBinOpXchg);
    let Some(id) = exchanges.then(|| flow.loop_of[flow.id(instruction.block())]).flatten() else {
        return false;
    };
    let is_invariant = |operand: Value| {
        operand.opcode().is_none() || flow.loops_around(flow.id(operand.block())).all(|l| l != id)
    };
    instruction.is_used() && instruction.operands().into_iter().all(is_invariant)
}

pub fn plan_region(
    module: &Module<'_>,
    region: Function,
    dimension: usize,
    limit: u32,
    options: &Options,
) -> RegionPlan {
    let premises = Premises::along(dimension, options.large);
    let general = Analyzed::new(module, region, &premises);
    let may_double = region.instructions().len() <= MAX_DOUBLED;
    let fast = may_double
        .then(|| Analyzed::new(module, region, &Premises { optimistic: true, ..premises }));

    let (row, lanes) = (options.tile_size.map(|size| size[dimension]), options.target.lanes());
    let fit = |width: u32| match (options.width, row) {
        (Some(forced), _) => forced,
        // Several registers are only worth it if they fill.
        (None, Some(row)) if row >= lanes => width.min(1 << row.ilog2()),
        (None, Some(row)) => row.next_power_of_two().max(2),
        (None, None) => width,
    };
    let vectors = fast.as_ref().map_or(1, |fast| vectors_together(module.layout(), fast, options));
    let width = fit(lanes * vectors).min(limit);
    // A loop is as slow for one register as for several, so its last vector stays wide.
    let narrow = if general.flow.loops.is_empty() { fit(lanes).min(limit) } else { width };

    let has_tail = row.is_none_or(|row| row % narrow != 0);
    let assumes = fast.as_ref().is_some_and(|fast| !fast.shapes.assumptions.is_empty());
    let general = Version { scalar: general, width: narrow };
    match fast.filter(|_| row.is_none_or(|row| row >= width)) {
        Some(scalar) => {
            let fills = row.is_some_and(|row| row % width == 0);
            let general = (assumes || !fills).then_some(general);
            RegionPlan { fast: Some(Version { scalar, width }), general, has_tail }
        }
        None => RegionPlan { fast: None, general: Some(general), has_tail },
    }
}

/// Independent vectors hide each other's latency and share scalar work, while registers last.
fn vectors_together(layout: Layout<'_>, scalar: &Analyzed, options: &Options) -> u32 {
    let Analyzed { flow, shapes, .. } = scalar;
    let depth = |block| flow.loops_around(block).count();
    let deepest = (0..flow.blocks.len()).map(depth).max().unwrap_or(0);
    let hot: Vec<BlockId> =
        (0..flow.blocks.len()).filter(|&block| depth(block) == deepest).collect();
    let instructions: Vec<Value> =
        hot.iter().flat_map(|&block| flow.blocks[block].instructions()).collect();

    let mut most =
        MAX_VECTORS.min((MAX_WIDENED / scalar.function.instructions().len()) as u32).max(1);
    for (pointer, value) in instructions.iter().copied().filter_map(access) {
        most = most.min(match shapes.of(pointer) {
            // Each lane is a stream of its own, and caches follow only so many.
            Shape::Linear { stride, .. } if stride.unsigned_abs() > 4 * layout.size(value.ty()) => {
                1
            }
            // A longer vector is less often regular.
            Shape::Likely(_) => 2,
            _ => MAX_VECTORS,
        });
    }
    for id in hot.iter().flat_map(|&block| flow.loops_around(block)) {
        if parts_by_data(flow, shapes, id) {
            most = most.min(2);
        }
    }

    // In quarters of a register. A value that the hot blocks only read can be an operand in memory.
    let made: FxHashSet<Value> = instructions.iter().copied().collect();
    let read: FxHashSet<Value> = instructions.iter().flat_map(|&inst| inputs(inst)).collect();
    let quarters = |value: &Value| {
        let registers = match shapes.of(*value) {
            Shape::Uniform | Shape::Linear { .. } => 0,
            _ if value.ty().address_space().is_some() => 1,
            _ if value.ty().int_bits() == Some(1) => u64::from(!options.target.mask_registers),
            _ => layout.size(value.ty()).div_ceil(4),
        };
        registers * if made.contains(value) { 4 } else { read.contains(value).into() }
    };
    let (liveness, mut pressure) = (Liveness::new(flow), 1);
    for &block in &hot {
        liveness
            .scan(flow, block, |_, live| pressure = pressure.max(live.iter().map(quarters).sum()));
    }
    // A few spills at the peak cost less than idle ports everywhere else.
    let room = 6 * u64::from(options.target.registers);
    1 << (room / pressure).clamp(1, most.into()).ilog2()
}

/// Whether the lanes leave a loop at times that depend on data, and so may be far apart.
fn parts_by_data(flow: &Flow, shapes: &Shapes, id: LoopId) -> bool {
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
