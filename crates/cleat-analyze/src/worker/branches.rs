//! What to expect of a branch that depends on data.
//!
//! Conditional code is counted as run, and two sides of like size as run equally often. Only what
//! guards a call to a `cold` function, the rare path of a built-in, is never taken.

use cleat_llvm::{Block, Function, Module, Opcode, Place, Value};

use super::graph::Graph;

/// A side that is this many times smaller than the other is taken for a way around it.
const UNEVEN: usize = 8;

pub fn cold_functions(module: &Module<'_>) -> Vec<String> {
    module.defined_functions().into_iter().filter(|&it| is_cold(it)).map(Function::name).collect()
}

/// A widened function has its original's name before a dot, but not its attributes.
pub fn mark_cold(module: &Module<'_>, names: &[String]) {
    for function in module.defined_functions() {
        if names.iter().any(|name| function.name().starts_with(&format!("{name}."))) {
            function.add_attribute(Place::Function, "cold", 0);
        }
    }
}

fn is_cold(function: Function) -> bool {
    function.has_attribute(Place::Function, "cold")
}

pub struct Odds {
    /// The instructions that can only be reached through a block, if one edge enters it.
    sizes: Vec<usize>,
    is_rare: Vec<bool>,
}

impl Odds {
    pub fn new(blocks: &[Block], graph: &Graph) -> Self {
        let above = graph.dominators();
        let code: Vec<_> = blocks.iter().map(|block| block.instructions()).collect();
        let is_work = |value: &&Value| !value.is_a(Opcode::LLVMBr) && !value.is_a(Opcode::LLVMPHI);
        let mut sizes: Vec<_> = code.iter().map(|it| it.iter().filter(is_work).count()).collect();
        for &block in graph.order.iter().rev() {
            if let Some(dominator) = above[block] {
                sizes[dominator] += sizes[block];
            }
        }
        let chain = |block| std::iter::successors(Some(block), |&block: &usize| above[block]);
        let is_side = |block: usize| {
            let is_forward = |&&from: &&usize| !chain(from).any(|other| other == block);
            graph.predecessors[block].iter().filter(is_forward).count() == 1
        };
        let is_guarded = |&block: &usize| {
            above[block].is_some_and(|guard| {
                let sides = &graph.successors[guard];
                let stays = |&side: &usize| {
                    graph.innermost[guard].is_none_or(|id| graph.contains(id, side))
                };
                sides.len() > 1 && sides.iter().all(stays) && is_side(block)
            })
        };
        let mut is_rare = vec![false; blocks.len()];
        for &block in &graph.order {
            is_rare[block] |= blocks[block].terminator().is_a(Opcode::LLVMUnreachable);
            let mut callees = code[block].iter().filter_map(|value| value.callee());
            if callees.any(is_cold)
                && let Some(side) = chain(block).find(is_guarded)
            {
                is_rare[side] = true;
            }
            if !is_side(block) {
                sizes[block] = 0;
            }
        }
        Self { sizes, is_rare }
    }

    /// Whether going to this block does nothing that the other side would not do too.
    pub fn is_bypass(&self, block: usize) -> bool {
        self.sizes[block] == 0
    }

    pub fn is_rare(&self, block: usize) -> bool {
        self.is_rare[block]
    }

    /// Those of a branch's targets that are expected, equally often.
    pub fn expected(&self, targets: &[usize]) -> Vec<usize> {
        let mut likely = targets.to_vec();
        if !targets.iter().all(|&target| self.is_rare[target]) {
            likely.retain(|&target| !self.is_rare[target]);
        }
        let largest = likely.iter().map(|&target| self.sizes[target]).max().unwrap_or(0);
        likely.retain(|&target| self.sizes[target] * UNEVEN >= largest);
        likely
    }
}
