//! How many work-items a region runs together, and in which versions it is emitted.

use cleat_llvm::{Function, Layout, Module, Opcode, Value};
use rustc_hash::FxHashSet;

use super::BodyPlan;
use super::loops::{is_bound_by_atomics, parts_by_data};
use crate::analysis::flow::{BlockId, Flow};
use crate::analysis::liveness::Liveness;
use crate::analysis::operation::{access, inputs};
use crate::analysis::shape::Shape;
use crate::analysis::shapes::{Optimism, Premises, Shapes};
use crate::analysis::walks::walk;
use crate::body::Param;
use crate::options::Options;
use crate::widen::{Analyzed, Rows};

/// Regions with more instructions than this are emitted once, to bound the time to compile them.
const MAX_DOUBLED: usize = 1200;

/// Several vectors run together only while the instructions, times the vectors, stay below this.
const MAX_WIDENED: usize = 1600;

/// The most registers that one value takes.
const MAX_VECTORS: u32 = 4;

/// The same in a small loop that only computes, where nothing else hides the latency.
const MAX_CHAINS: u32 = 8;

/// The most separate runs of memory that lanes walk through at once. Caches follow only so many.
const MAX_STREAMS: u32 = 8;

/// The rows that share a load.
const SHARING_ROWS: u32 = 4;

/// One emitted copy of a region.
pub struct Version {
    pub scalar: Analyzed,
    /// The work-items in all rows together.
    pub width: u32,
    pub rows: Option<Rows>,
}

impl Version {
    pub fn row_count(&self) -> u32 {
        self.rows.as_ref().map_or(1, |rows| rows.count)
    }

    pub fn row_len(&self) -> u32 {
        self.width / self.row_count()
    }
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

/// `None` if one work-item's own vectors fill the registers, or if lanes would only take turns.
pub fn plan_region(
    module: &Module<'_>,
    region: Function,
    body: &BodyPlan,
    options: &Options,
) -> Option<RegionPlan> {
    if let Some(size) = options.sub_group {
        return Some(plan_sub_groups(module, region, size, options));
    }
    let lanes = (options.target.vector_bits / body.packed_bits.unwrap_or(32)).max(1);
    let [row, rows, _] = body.order().map(|d| options.tile_size.map(|size| size[d]));
    let fit = |width: u32| match (options.width, row) {
        (Some(forced), _) => forced,
        // Several registers are only worth it if they fill.
        (None, Some(row)) if row >= lanes => width.min(1 << row.ilog2()),
        (None, Some(row)) => row.next_power_of_two(),
        (None, None) => width,
    };

    let premises = Premises::along(body.dimension, options.large);
    let general = Analyzed::new(module, region, &premises);
    let except =
        row.is_some_and(|row| row <= MAX_VECTORS * lanes).then_some(Param::LocalId(body.dimension));
    let premises = Premises { optimism: Optimism::Everywhere { except }, ..premises };
    let may_double = region.instructions().len() <= MAX_DOUBLED;
    let fast = may_double.then(|| Analyzed::new(module, region, &premises));
    let room = fast.as_ref().map_or(1, |fast| room(module.layout(), fast, lanes, options));
    let vectors =
        fast.as_ref().map_or(1, |fast| useful_vectors(module.layout(), fast, lanes)).min(room);
    let width = fit(lanes * vectors).min(body.limit);
    if width == 1
        || (options.width.is_none() && is_bound_by_atomics(&general.flow, &general.shapes))
    {
        return None;
    }
    // A loop is as slow for one register as for several, so its last vector stays wide.
    let least =
        if general.flow.loops.is_empty() { lanes.max(2) } else { lanes * vectors.min(MAX_VECTORS) };
    let mut narrow = fit(least).min(width);

    let mut fast = fast.filter(|_| row.is_none_or(|row| row >= width)).map(|scalar| Version {
        scalar,
        width,
        rows: None,
    });
    let may_stack =
        options.width.is_none() && body.packed_bits.is_none() && !options.short[body.order()[1]];
    if may_stack && let Some(single) = &fast {
        let sizes = Sizes { lanes, vectors, room, width, rows };
        if let Some(stacked) = stack_rows(module, single, &premises, body, sizes) {
            narrow = narrow.min(stacked.row_len());
            fast = Some(stacked);
        }
    }
    let serves_all = fast.as_ref().is_some_and(|fast| {
        fast.scalar.shapes.assumptions.is_empty()
            && row.is_some_and(|row| row % fast.row_len() == 0)
            && rows.is_some_and(|rows| rows % fast.row_count() == 0)
    });
    let general = (!serves_all).then_some(Version { scalar: general, width: narrow, rows: None });
    Some(RegionPlan { fast, general, has_tail: row.is_none_or(|row| row % narrow != 0) })
}

/// Each vector is one sub-group.
fn plan_sub_groups(
    module: &Module<'_>,
    region: Function,
    width: u32,
    options: &Options,
) -> RegionPlan {
    let row = options.tile_size.map(|size| size[0]);
    let has_tail = row.is_none_or(|row| row % width != 0);
    let version = |optimism| {
        let premises = Premises { optimism, ..Premises::along(0, options.large) };
        Version { scalar: Analyzed::new(module, region, &premises), width, rows: None }
    };
    let may_double = region.instructions().len() <= MAX_DOUBLED;
    let fast = (may_double && row.is_none_or(|row| row >= width))
        .then(|| version(Optimism::across_sub_groups(region)));
    let serves_all =
        !has_tail && fast.as_ref().is_some_and(|fast| fast.scalar.shapes.assumptions.is_empty());
    RegionPlan { fast, general: (!serves_all).then(|| version(Optimism::Nowhere)), has_tail }
}

struct Sizes {
    /// The work-items in a register.
    lanes: u32,
    /// The registers for each value that one row would like, and the most that fit.
    vectors: u32,
    room: u32,
    /// What one row gets.
    width: u32,
    rows: Option<u32>,
}

/// A version with several rows in a vector, if one row is too short or rows can share loads.
fn stack_rows(
    module: &Module<'_>,
    single: &Version,
    premises: &Premises,
    body: &BodyPlan,
    sizes: Sizes,
) -> Option<Version> {
    let Sizes { lanes, vectors, room, width, rows } = sizes;
    let (function, across) = (single.scalar.function, body.order()[1]);
    let has_loops = !single.scalar.flow.loops.is_empty();
    let is_short = width < lanes * if has_loops { vectors.min(MAX_VECTORS) } else { 1 };
    let has_rows = [Param::GlobalId(across), Param::LocalId(across)]
        .iter()
        .any(|id| id.of(function).is_used());
    if !(is_short || (has_loops && has_rows)) {
        return None;
    }
    let scalar = Analyzed::new(module, function, &premises.clone().across(across));
    let (flow, all) = (&scalar.flow, &scalar.shapes);
    if (0..flow.loops.len())
        .any(|id| all.is_divergent(id) && !single.scalar.shapes.is_divergent(id))
    {
        return None;
    }
    // Comparisons between rows are uniform within one anyway.
    let within = Premises { optimism: Optimism::Only(all.assumptions.clone()), ..premises.clone() };
    let shapes = Shapes::new(module.layout(), function, flow, &within);

    let hot = hot_instructions(flow);
    let is_regular = |shapes: &Shapes, pointer| {
        matches!(shapes.of(pointer), Shape::Uniform | Shape::Linear { .. })
    };
    let mut pointers = hot.iter().copied().filter_map(access).map(|access| access.0);
    if pointers.any(|p| !is_regular(&shapes, p) && single.scalar.shapes.of(p) != Shape::Varying) {
        return None;
    }
    let is_common = |load: &Value| {
        load.is_a(Opcode::LLVMLoad) && matches!(all.of(load.operand(0)), Shape::Linear { .. })
    };
    let total = if has_loops && has_rows && hot.iter().any(is_common) && vectors > 1 {
        lanes * room.min(MAX_CHAINS)
    } else if is_short {
        lanes * vectors.min(if has_loops { MAX_VECTORS } else { 1 })
    } else {
        return None;
    };
    let total = total.min(body.limit);
    let len = width.min((total / SHARING_ROWS).max(lanes));
    let count = (total / len).min(rows.map_or(u32::MAX, |rows| 1 << rows.ilog2()));
    (count > 1).then_some(Version {
        scalar,
        width: len * count,
        rows: Some(Rows { count, shapes }),
    })
}

/// The blocks in the deepest loops.
fn hot_blocks(flow: &Flow) -> Vec<BlockId> {
    let depth = |block| flow.loops_around(block).count();
    let deepest = (0..flow.blocks.len()).map(depth).max();
    (0..flow.blocks.len()).filter(|&block| Some(depth(block)) == deepest).collect()
}

fn hot_instructions(flow: &Flow) -> Vec<Value> {
    hot_blocks(flow).into_iter().flat_map(|block| flow.blocks[block].instructions()).collect()
}

/// Independent vectors hide each other's latency and share scalar work, up to a point.
fn useful_vectors(layout: Layout<'_>, scalar: &Analyzed, lanes: u32) -> u32 {
    let Analyzed { function, flow, shapes } = scalar;
    let (all, hot) = (function.instructions(), hot_instructions(flow));
    let only_computes = !flow.loops.is_empty() && !hot.iter().any(|&inst| access(inst).is_some());
    let mut limits = vec![
        if only_computes { MAX_CHAINS } else { MAX_VECTORS },
        (MAX_WIDENED / all.len()) as u32,
    ];
    if all.iter().any(|&instruction| walk(layout, flow, shapes, instruction).is_some()) {
        limits.push(MAX_STREAMS / lanes);
    }
    for (pointer, value) in hot.into_iter().filter_map(access) {
        match shapes.of(pointer) {
            Shape::Linear { stride, .. } if stride.unsigned_abs() > 4 * layout.size(value.ty()) => {
                limits.push(MAX_STREAMS / lanes);
            }
            // A longer vector is less often regular.
            Shape::Likely(_) => limits.push(2),
            _ => {}
        }
    }
    let mut hot_loops = hot_blocks(flow).into_iter().flat_map(|block| flow.loops_around(block));
    if hot_loops.any(|id| parts_by_data(flow, shapes, id)) {
        limits.push(2);
    }
    1 << limits.into_iter().min().unwrap_or(1).max(1).ilog2()
}

/// How many vectors the registers can hold at once.
fn room(layout: Layout<'_>, scalar: &Analyzed, lanes: u32, options: &Options) -> u32 {
    let Analyzed { flow, shapes, .. } = scalar;
    let instructions = hot_instructions(flow);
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
    for block in hot_blocks(flow) {
        liveness
            .scan(flow, block, |_, live| pressure = pressure.max(live.iter().map(quarters).sum()));
    }
    // A few spills at the peak cost less than idle ports everywhere else.
    1 << (6 * u64::from(options.target.registers) / pressure).max(1).ilog2()
}
