//! Prices machine code: how often each block runs, times what its instructions take.

use super::assembly::{Assembly, Function};
use super::graph::Graph;
use super::profile::{Count, LoopFacts, Profile};
use super::timing::Model;
use crate::report::{Limit, Loop};

/// Blocks of a loop that run at least this share as often as another are timed together with it.
const TOGETHER: f64 = 0.4;

#[derive(Default)]
pub struct Cost {
    /// For each block.
    pub counts: Vec<Count>,
    /// For each instruction, the cycles of all its runs.
    pub cycles: Vec<Count>,
    /// Their shares are still weights.
    pub loops: Vec<Loop>,
    /// The weight of the costliest sequence, and its limit.
    pub worst: Option<(f64, Limit)>,
}

impl Cost {
    pub fn new(assembly: &Assembly<'_>, profile: &Profile, model: Option<&Model<'_>>) -> Self {
        let mut cost = Self {
            counts: vec![Count::default(); assembly.blocks.len()],
            cycles: vec![Count::default(); assembly.instructions.len()],
            ..Self::default()
        };
        for function in &assembly.functions {
            cost.add(assembly, function, profile, model);
        }
        cost
    }

    pub fn of(&self, instructions: impl IntoIterator<Item = usize>) -> Count {
        instructions.into_iter().map(|index| self.cycles[index]).fold(Count::default(), Count::plus)
    }

    fn add(
        &mut self,
        assembly: &Assembly<'_>,
        function: &Function<'_>,
        profile: &Profile,
        model: Option<&Model<'_>>,
    ) {
        let Some(named) = profile.blocks.get(function.name) else { return };
        let (first, blocks) = (function.blocks.start, &assembly.blocks[function.blocks.clone()]);
        let targets = blocks.iter().map(|b| b.successors.iter().map(|to| to - first).collect());
        let graph = Graph::new(targets.collect());
        let origins: Vec<_> =
            blocks.iter().map(|block| named.get(block.origin?).copied()).collect();
        let counts = count_blocks(&graph, &origins);
        self.counts[function.blocks.clone()].copy_from_slice(&counts);

        let mut time = |id: Option<usize>| {
            let all = id.map_or(&graph.order, |id| &graph.loops[id].blocks).iter();
            let own = all.filter(|&&block| graph.innermost[block] == id).map(|block| first + block);
            self.time(assembly, own.collect(), model?)
        };
        time(None);
        let limits: Vec<_> = (0..graph.loops.len()).map(|id| time(Some(id))).collect();

        // A loop of the IR may have become several, two may have become one, and the code generator
        // makes some of its own. For each loop, these are the IR's that it or an outer one stands for.
        let mut reported: Vec<Vec<LoopFacts>> = Vec::new();
        for ((id, this), limit) in graph.loops.iter().enumerate().zip(limits) {
            let mut around = this.parent.map(|parent| reported[parent].clone()).unwrap_or_default();
            let own = this.blocks.iter().filter(|&&block| graph.innermost[block] == Some(id));
            let own = own.filter_map(|&b| Some((origins[b]?.0.runs, origins[b]?.1?)));
            let rank = |&(runs, facts): &(f64, LoopFacts)| {
                (runs > 0.0 && facts.line != 0 && !around.contains(&facts), runs.to_bits())
            };
            let found = own.max_by_key(rank).filter(|(_, facts)| !around.contains(facts));
            let depth = around.len() as u32;
            around.extend(found.map(|it| it.1));
            reported.push(around);
            let Some((runs, facts)) = found.filter(|it| it.0 > 0.0) else { continue };
            let total = self.of(this.blocks.iter().flat_map(|&b| blocks[b].instructions.clone()));
            self.loops.push(Loop {
                line: facts.line,
                block: first + this.blocks[0],
                depth,
                iterations: facts.iterations,
                cycles_per_iteration: model.map(|_| total.runs / runs),
                share: model.map(|_| total.weight),
                limit,
            });
        }
    }

    /// Prices the blocks that lie in one loop and no inner one. Gives the limit of the busiest.
    fn time(
        &mut self,
        assembly: &Assembly<'_>,
        mut blocks: Vec<usize>,
        model: &Model<'_>,
    ) -> Option<Limit> {
        let mut first_limit = None;
        blocks.retain(|&block| self.counts[block].runs > 0.0);
        while let Some(most) = blocks.iter().map(|&block| self.counts[block].runs).reduce(f64::max)
        {
            let is_often = |block: &mut usize| self.counts[*block].runs >= most * TOGETHER;
            let code = |block: usize| assembly.usual_run(block).zip(std::iter::repeat(block));
            let often = blocks.extract_if(.., is_often).flat_map(code);
            let (sequence, owners): (Vec<_>, Vec<_>) =
                often.filter(|&(index, _)| model.listing.facts[index].is_modelled).unzip();
            if sequence.is_empty() {
                continue;
            }
            let timing = model.time(&sequence);
            for ((&index, owner), cycles) in sequence.iter().zip(owners).zip(timing.cycles) {
                let Count { runs, weight } = self.counts[owner];
                self.cycles[index] = Count { runs: runs * cycles, weight: weight * cycles };
            }
            let weight = self.of(sequence).weight;
            if self.worst.as_ref().is_none_or(|worst| weight > worst.0) {
                self.worst = Some((weight, timing.limit.clone()));
            }
            first_limit.get_or_insert(timing.limit);
        }
        first_limit
    }
}

/// A block runs as often as the IR that it was made from, as far as its neighbours allow: the code
/// generator splits edges, and copies and merges the ends of blocks.
fn count_blocks(graph: &Graph, origins: &[Option<(Count, Option<LoopFacts>)>]) -> Vec<Count> {
    let mut counts: Vec<_> =
        origins.iter().map(|it| it.map(|it| it.0).unwrap_or_default()).collect();
    let lesser = |a: Count, b: Count| if b.runs < a.runs { b } else { a };
    for &block in graph.order.iter().skip(1) {
        let sum = |blocks: &mut dyn Iterator<Item = &usize>| {
            blocks.map(|&other| counts[other]).fold(Count::default(), Count::plus)
        };
        let (before, after) = (&graph.predecessors[block], &graph.successors[block]);
        let most = sum(&mut before.iter());
        let least = sum(&mut before.iter().filter(|&&from| graph.successors[from].len() == 1));
        let is_header = graph.innermost[block].is_some_and(|id| graph.loops[id].blocks[0] == block);
        counts[block] = match origins[block] {
            Some(_) if is_header => counts[block],
            Some(_) if least.runs > counts[block].runs => least,
            Some(_) => lesser(counts[block], most),
            None if !after.is_empty() && after.iter().all(|&next| origins[next].is_some()) => {
                lesser(most, sum(&mut after.iter()))
            }
            None => most,
        };
    }
    counts
}
