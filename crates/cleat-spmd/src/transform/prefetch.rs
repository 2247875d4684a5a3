//! Prefetches what the next group will access.
//!
//! A group with barriers tends to touch a short piece of many rows, which no hardware prefetcher
//! follows. The thread runs the next group in dimension 0 afterwards, so the same address
//! expression with that group's IDs says where it will go.

use cleat_llvm::{Builder, Function, Module, Value};
use rustc_hash::FxHashMap;

use crate::analysis::flow::Flow;
use crate::analysis::operation::{access, inputs, is_speculatable};
use crate::analysis::shape::Shape;
use crate::analysis::shapes::{Premises, Shapes};
use crate::body::{GLOBAL, Param, is_barrier};

/// More accesses than this in one body would cost more to announce than is gained.
const MAX_PREFETCHES: usize = 8;

pub fn next_group(module: &Module<'_>, body: Function, lanes: &Premises, size: [u32; 3]) {
    let (b, flow, layout) = (Builder::new(module), Flow::new(body), module.layout());
    let shapes = Shapes::new(layout, body, &flow, lanes);
    let has_barrier =
        |block: &usize| flow.blocks[*block].instructions().into_iter().any(is_barrier);
    let steps = [(Param::GlobalId(0).of(body), size[0].into()), (Param::GroupId(0).of(body), 1)];

    let mut wanted = Vec::new();
    for (id, block) in flow.blocks.iter().enumerate() {
        let in_phases =
            flow.loop_of[id].is_some_and(|l| flow.loops[l].blocks.iter().any(has_barrier));
        // A flat group's accesses outside loops are one stream from group to group.
        if !(in_phases || (flow.loop_of[id].is_none() && size[1] > 1)) {
            continue;
        }
        for (instruction, (pointer, value)) in
            block.instructions().into_iter().filter_map(|i| Some((i, access(i)?)))
        {
            let is_run = matches!(shapes.of(pointer), Shape::Linear { stride, .. } if stride == layout.size(value.ty()) as i64);
            if is_run && pointer.ty().address_space() == Some(GLOBAL) {
                wanted.push((instruction, pointer));
            }
        }
    }
    if wanted.len() > MAX_PREFETCHES {
        return;
    }
    for (instruction, pointer) in wanted {
        b.before(instruction);
        let mut moved = steps.iter().map(|&(id, step)| (id, b.add(id, b.i64(step)))).collect();
        let ahead = substitute(&b, pointer, &mut moved);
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
