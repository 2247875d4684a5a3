//! How often each named block of a module runs for a sample of work-items.

use cleat_llvm::{Function, Module};
use rustc_hash::FxHashMap;

use super::statements::{is_retry, line_of};
use super::values::Inputs;
use super::walk::{Walk, walk};

/// In shares of the cycles, a loop of unknown trip count is taken to run this often.
pub const OPEN_ITERATIONS: f64 = 64.0;

#[derive(Clone, Copy, Default)]
pub struct Count {
    /// With loops of unknown trip count run once.
    pub runs: f64,
    /// With them run [`OPEN_ITERATIONS`] times.
    pub weight: f64,
}

impl Count {
    pub fn plus(self, other: Self) -> Self {
        Self { runs: self.runs + other.runs, weight: self.weight + other.weight }
    }

    pub fn is_per_iteration(self) -> bool {
        self.weight > self.runs * 1.001
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct LoopFacts {
    /// Tells it from the function's other loops.
    pub id: usize,
    pub line: u32,
    pub iterations: Option<f64>,
}

#[derive(Default)]
pub struct Profile {
    /// By function and block: its count, and its innermost loop.
    pub blocks: FxHashMap<String, FxHashMap<String, (Count, Option<LoopFacts>)>>,
    /// The lines of the loops of unknown trip count that run.
    pub open_lines: Vec<u32>,
    pub has_guessed: bool,
}

impl Profile {
    pub fn new(module: &Module<'_>, entry: Function, inputs: &Inputs) -> Self {
        let mut order = Vec::new();
        callees_first(entry, &mut order);
        let mut calls = FxHashMap::from_iter([(entry, Count { runs: 1.0, weight: 1.0 })]);
        let (mut profile, nothing) = (Self::default(), Inputs::default());
        for function in order.into_iter().rev() {
            if let Some(&called) = calls.get(&function).filter(|count| count.runs > 0.0) {
                let walk =
                    walk(module, function, if function == entry { inputs } else { &nothing });
                profile.add(function, &walk, called, &mut calls);
            }
        }
        profile.open_lines.sort_unstable();
        profile.open_lines.dedup();
        profile
    }

    fn add(
        &mut self,
        function: Function,
        walk: &Walk,
        called: Count,
        calls: &mut FxHashMap<Function, Count>,
    ) {
        let (blocks, graph) = (function.blocks(), &walk.graph);
        let is_open = |id: usize| walk.is_open[id] && !is_retry(blocks[graph.loops[id].blocks[0]]);
        let describe = |id: usize| {
            let iterations = walk.tallies[graph.loops[id].blocks[0]].iterations();
            let line = line_of(&blocks, graph, id);
            LoopFacts { id, line, iterations: iterations.filter(|_| !is_open(id)) }
        };
        let loops: Vec<_> = (0..graph.loops.len()).map(describe).collect();
        self.open_lines.extend(loops.iter().filter(|it| is_open(it.id)).map(|it| it.line));
        self.has_guessed |= walk.has_guessed;

        let named = self.blocks.entry(function.name()).or_default();
        for (number, block) in blocks.iter().enumerate() {
            let open = graph.loops_around(number).filter(|&id| is_open(id)).count();
            let runs = walk.tallies[number].runs;
            let weight = runs * OPEN_ITERATIONS.powi(open.min(32) as i32);
            let count = Count { runs: runs * called.runs, weight: weight * called.weight };
            named
                .insert(block.value().name(), (count, graph.innermost[number].map(|id| loops[id])));
            for callee in block.instructions().into_iter().filter_map(|value| value.callee()) {
                let total = calls.entry(callee).or_default();
                *total = total.plus(count);
            }
        }
    }
}

/// A program has no recursion.
fn callees_first(function: Function, order: &mut Vec<Function>) {
    if !function.is_declaration() && !order.contains(&function) {
        for callee in function.instructions().into_iter().filter_map(|value| value.callee()) {
            callees_first(callee, order);
        }
        order.push(function);
    }
}
