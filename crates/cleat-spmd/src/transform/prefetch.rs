//! Prefetches for the two ways in which code written for GPUs defeats a hardware prefetcher. Both
//! touch a short piece of many far-apart rows.

use cleat_llvm::{Builder, Function, Layout, Module, Opcode, Value};
use rustc_hash::FxHashMap;

use crate::analysis::flow::Flow;
use crate::analysis::operation::{access, inputs, is_speculatable};
use crate::analysis::shape::Shape;
use crate::analysis::shapes::{Premises, Shapes};
use crate::body::{GLOBAL, Param, is_barrier};

/// More accesses than this in one body would cost more to announce than is gained.
const MAX_PREFETCHES: usize = 8;

/// How many iterations of a loop over the whole range cover the latency of memory.
const ITERATIONS_AHEAD: i64 = 8;

/// The thread runs the next group in dimension 0 after this one, so an address with that group's IDs
/// says where it will go.
pub fn next_group(module: &Module<'_>, body: Function, lanes: &Premises, size: [u32; 3]) {
    let (b, flow, layout) = (Builder::new(module), Flow::new(body), module.layout());
    let shapes = Shapes::new(layout, body, &flow, lanes);
    let has_barrier =
        |block: &usize| flow.blocks[*block].instructions().into_iter().any(is_barrier);
    // A flat group's accesses outside loops are one stream from group to group.
    let is_tiled = |&block: &usize| match flow.loop_of[block] {
        Some(id) => flow.loops[id].blocks.iter().any(has_barrier),
        None => size[1] > 1,
    };
    let steps = [(Param::GlobalId(0), size[0].into()), (Param::GroupId(0), 1)];
    let moved = || steps.map(|(id, step)| (id.of(body), b.add(id.of(body), b.i64(step))));
    announce(&b, runs(layout, &flow, &shapes, (0..flow.blocks.len()).filter(is_tiled)), moved);
}

/// For loops such as `for (i = id; i < n; i += get_global_size(0))`.
pub fn later_iterations(module: &Module<'_>, body: Function, lanes: &Premises) {
    let (b, flow, layout) = (Builder::new(module), Flow::new(body), module.layout());
    let shapes = Shapes::new(layout, body, &flow, lanes);
    let mut planned = Vec::new();
    for (id, this) in flow.loops.iter().enumerate() {
        let is_fixed =
            |v: Value| v.opcode().is_none() || !this.blocks.contains(&flow.id(v.block()));
        let stepping = |phi: Value| {
            let next = phi
                .operands()
                .into_iter()
                .find(|next| next.is_a(Opcode::LLVMAdd) && next.operands().contains(&phi))?;
            let step =
                next.operands().into_iter().find(|&step| is_fixed(step) && !step.is_constant())?;
            matches!(shapes.of(phi), Shape::Linear { .. }).then_some((phi, step))
        };
        if let Some(induction) = flow.blocks[this.header].phis().into_iter().find_map(stepping) {
            let own = this.blocks.iter().copied().filter(|&block| flow.loop_of[block] == Some(id));
            planned.push((induction, runs(layout, &flow, &shapes, own)));
        }
    }
    for ((phi, step), accesses) in planned {
        announce(&b, accesses, || {
            [(phi, b.add(phi, b.mul(step, step.ty().constant(ITERATIONS_AHEAD))))]
        });
    }
}

/// The contiguous accesses to buffers in some blocks.
fn runs(
    layout: Layout<'_>,
    flow: &Flow,
    shapes: &Shapes,
    blocks: impl Iterator<Item = usize>,
) -> Vec<Value> {
    let is_run = |(pointer, value): (Value, Value)| {
        let size = layout.size(value.ty()) as i64;
        matches!(shapes.of(pointer), Shape::Linear { stride, .. } if stride == size)
            && pointer.ty().address_space() == Some(GLOBAL)
    };
    let instructions = blocks.flat_map(|block| flow.blocks[block].instructions());
    instructions.filter(|&instruction| access(instruction).is_some_and(is_run)).collect()
}

/// Prefetches where each access would go if some values were `moved`.
fn announce<const N: usize>(
    b: &Builder<'_>,
    accesses: Vec<Value>,
    moved: impl Fn() -> [(Value, Value); N],
) {
    for &instruction in accesses.iter().filter(|_| accesses.len() <= MAX_PREFETCHES) {
        b.before(instruction);
        let (pointer, _) = access(instruction).expect("a load or store");
        let ahead = substitute(b, pointer, &mut moved().into_iter().collect());
        if ahead != pointer {
            // For reading, into all levels of the data cache.
            b.intrinsic("llvm.prefetch", &[ahead, b.i32(0), b.i32(3), b.i32(1)]);
        }
    }
}

/// Computes `value` again with some of its inputs replaced. Loads and phis stay as they are.
fn substitute(b: &Builder<'_>, value: Value, moved: &mut FxHashMap<Value, Value>) -> Value {
    if let Some(&known) = moved.get(&value) {
        return known;
    }
    if !is_speculatable(value) {
        return value;
    }
    let new: Vec<_> = inputs(value).into_iter().map(|input| substitute(b, input, moved)).collect();
    let result = if new == inputs(value) { value } else { b.copy(value, &new) };
    moved.insert(value, result);
    result
}
