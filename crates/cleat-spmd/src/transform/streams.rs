//! Unrolls loops in which each work-item walks through memory of its own, such as a matrix's row.
//!
//! One step of such a walk is a gather. Several steps together are a record, which is loaded 16
//! bytes a lane and transposed.

use cleat_llvm::{Function, Machine, Module};

use crate::analysis::flow::Flow;
use crate::analysis::shapes::{Premises, Shapes};
use crate::analysis::walks::walk;
use crate::plan::{is_better_serial, parts_by_data};

const MAX_BODY: usize = 48;
const MAX_STEPS: u64 = 4;

pub fn unroll(module: &Module<'_>, machine: &Machine, body: Function, lanes: &Premises) {
    let (flow, layout) = (Flow::new(body), module.layout());
    let shapes = Shapes::new(layout, body, &flow, lanes);
    let mut any = false;
    for (_, candidate) in flow.loops.iter().enumerate().filter(|&(id, _)| {
        !parts_by_data(&flow, &shapes, id) && !is_better_serial(layout, &flow, &shapes, id)
    }) {
        let blocks = candidate.blocks.iter().map(|&block| flow.blocks[block]);
        let instructions: Vec<_> = blocks.flat_map(|block| block.instructions()).collect();
        let step = instructions.iter().filter_map(|&inst| walk(layout, &flow, &shapes, inst)).min();
        if let Some(step @ ..16) = step.filter(|_| instructions.len() <= MAX_BODY) {
            let latch =
                flow.predecessors[candidate.header].iter().max().expect("a loop has a latch");
            flow.blocks[*latch].terminator().ask_to_unroll((16 / step).min(MAX_STEPS) as u32);
            any = true;
        }
    }
    if any {
        let unroll = "loop-unroll<O1;no-partial;no-peeling;no-upperbound>";
        machine.run_on(body, &format!("{unroll},simplifycfg,instcombine<no-verify-fixpoint>"));
    }
}
