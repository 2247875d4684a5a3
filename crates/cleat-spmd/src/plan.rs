//! Chooses the dimension to vectorize, and how many work-items each region runs together.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Function, Layout, Module, Value};
use rustc_hash::FxHashSet;

use crate::analysis::flow::{BlockId, Flow, LoopId};
use crate::analysis::liveness::Liveness;
use crate::analysis::operation::{access, inputs, is_packed_operation};
use crate::analysis::shape::Shape;
use crate::analysis::shapes::{Premises, Shapes};
use crate::analysis::walks::walk;
use crate::body::Param;
use crate::options::Options;
use crate::widen::Analyzed;

/// Regions with more instructions than this are emitted once, to bound the time to compile them.
const MAX_DOUBLED: usize = 1200;

/// Several vectors run together only while the instructions, times the vectors, stay below this.
const MAX_WIDENED: usize = 1600;

/// The most registers that one value takes.
const MAX_VECTORS: u32 = 4;

/// The same in a small loop that only computes, where nothing else hides the latency.
const MAX_CHAINS: u32 = 8;

const MAX_STREAMS: u32 = 8;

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

/// What holds for all regions of a body.
pub struct BodyPlan {
    pub dimension: usize,
    /// The widest vector allowed.
    pub limit: u32,
    /// See [`packed_bits`].
    pub packed_bits: Option<u32>,
}

/// `None` if one work-item's own vectors fill the registers.
pub fn plan_region(
    module: &Module<'_>,
    region: Function,
    body: &BodyPlan,
    options: &Options,
) -> Option<RegionPlan> {
    let BodyPlan { dimension, limit, packed_bits } = *body;
    let item_bits = packed_bits.unwrap_or(32);
    let lanes = (options.target.vector_bits / item_bits).max(1);
    let row = options.tile_size.map(|size| size[dimension]);

    let premises = Premises::along(dimension, options.large);
    let general = Analyzed::new(module, region, &premises);
    let restless =
        row.is_some_and(|row| row <= MAX_VECTORS * lanes).then_some(Param::LocalId(dimension));
    let optimistic = Premises { optimistic: true, restless, ..premises };
    let may_double = region.instructions().len() <= MAX_DOUBLED;
    let fast = may_double.then(|| Analyzed::new(module, region, &optimistic));

    let fit = |width: u32| match (options.width, row) {
        (Some(forced), _) => forced,
        // Several registers are only worth it if they fill.
        (None, Some(row)) if row >= lanes => width.min(1 << row.ilog2()),
        (None, Some(row)) => row.next_power_of_two(),
        (None, None) => width,
    };
    let vectors =
        fast.as_ref().map_or(1, |fast| vectors_together(module.layout(), fast, lanes, options));
    let width = fit(lanes * vectors).min(limit);
    if width == 1 {
        return None;
    }
    // A loop is as slow for one register as for several, so its last vector stays wide.
    let least =
        if general.flow.loops.is_empty() { lanes.max(2) } else { lanes * vectors.min(MAX_VECTORS) };
    let narrow = fit(least).min(width);

    let has_tail = row.is_none_or(|row| row % narrow != 0);
    let assumes = fast.as_ref().is_some_and(|fast| !fast.shapes.assumptions.is_empty());
    let general = Version { scalar: general, width: narrow };
    Some(match fast.filter(|_| row.is_none_or(|row| row >= width)) {
        Some(scalar) => {
            let fills = row.is_some_and(|row| row % width == 0);
            let general = (assumes || !fills).then_some(general);
            RegionPlan { fast: Some(Version { scalar, width }), general, has_tail }
        }
        None => RegionPlan { fast: None, general: Some(general), has_tail },
    })
}

/// Independent vectors hide each other's latency and share scalar work, while registers last.
fn vectors_together(layout: Layout<'_>, scalar: &Analyzed, lanes: u32, options: &Options) -> u32 {
    let Analyzed { flow, shapes, .. } = scalar;
    let depth = |block| flow.loops_around(block).count();
    let deepest = (0..flow.blocks.len()).map(depth).max().unwrap_or(0);
    let hot: Vec<BlockId> =
        (0..flow.blocks.len()).filter(|&block| depth(block) == deepest).collect();
    let instructions: Vec<Value> =
        hot.iter().flat_map(|&block| flow.blocks[block].instructions()).collect();

    let all = scalar.function.instructions();
    let only_computes = deepest > 0 && !instructions.iter().any(|&inst| access(inst).is_some());
    let mut most = if only_computes { MAX_CHAINS } else { MAX_VECTORS }
        .min((MAX_WIDENED / all.len()).max(1) as u32);
    // Each lane is a stream of its own, and caches follow only so many.
    if all.iter().any(|&instruction| walk(layout, flow, shapes, instruction).is_some()) {
        most = most.min((MAX_STREAMS / lanes).max(1));
    }
    for (pointer, value) in instructions.iter().copied().filter_map(access) {
        most = most.min(match shapes.of(pointer) {
            Shape::Linear { stride, .. } if stride.unsigned_abs() > 4 * layout.size(value.ty()) => {
                (MAX_STREAMS / lanes).max(1)
            }
            // A longer vector is less often regular.
            Shape::Likely(_) => 2,
            _ => most,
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
            _ => (8 * layout.size(value.ty()).max(4) * u64::from(lanes))
                .div_ceil(options.target.vector_bits.into()),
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
