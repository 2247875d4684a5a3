//! Which instructions' results are still needed, found by walking back from each use.

use cleat_llvm::{Opcode, Value};
use rustc_hash::FxHashSet;

use super::flow::{BlockId, Flow};
use super::operation::inputs;

pub struct Liveness {
    /// For each block, in the order of the definitions.
    live_out: Vec<Vec<Value>>,
}

impl Liveness {
    pub fn new(flow: &Flow) -> Liveness {
        let mut live_out = vec![Vec::new(); flow.blocks.len()];
        for (home, block) in flow.blocks.iter().enumerate() {
            for value in block.instructions() {
                let mut ends = Vec::new();
                for user in value.users() {
                    if user.is_a(Opcode::LLVMPHI) {
                        let edges = user.incoming().into_iter().filter(|edge| edge.0 == value);
                        ends.extend(edges.map(|(_, from)| flow.id(from)));
                    } else if user.block() != *block {
                        ends.extend(&flow.predecessors[flow.id(user.block())]);
                    }
                }
                while let Some(end) = ends.pop() {
                    if live_out[end].last() != Some(&value) {
                        live_out[end].push(value);
                        if end != home {
                            ends.extend(&flow.predecessors[end]);
                        }
                    }
                }
            }
        }
        Liveness { live_out }
    }

    /// Calls `visit` with each instruction of a block, last first, and what is live after it.
    pub fn scan(
        &self,
        flow: &Flow,
        block: BlockId,
        mut visit: impl FnMut(Value, &FxHashSet<Value>),
    ) {
        let mut live: FxHashSet<Value> = self.live_out[block].iter().copied().collect();
        for instruction in flow.blocks[block].instructions().into_iter().rev() {
            if instruction.is_a(Opcode::LLVMPHI) {
                break;
            }
            visit(instruction, &live);
            live.remove(&instruction);
            live.extend(inputs(instruction).into_iter().filter(|input| input.opcode().is_some()));
        }
    }
}
