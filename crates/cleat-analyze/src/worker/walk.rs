//! Finds how often each block of a function runs, by walking its IR with what is known of a launch.
//!
//! A weight flows along the edges, and divides at a branch that cannot be decided. A loop is really
//! iterated until its counters show a pattern, and the walk then leaps to its end. A loop whose trip
//! count is not known is *open*, and runs once.

use cleat_llvm::{Function, Module, Opcode, Value};
use rustc_hash::FxHashMap;

use super::branches::Odds;
use super::graph::{Graph, Step};
use super::values::{Inputs, Known, Slot, Values, decider};

/// After this much work even short loops are leapt over, and after the second all loops are open.
const EFFORT: [usize; 2] = [5_000, 300_000];
/// A loop that has not ended after so many real iterations is open.
const MAX_ITERATIONS: usize = 1024;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub runs: f64,
    /// How often the loop that this block heads is entered.
    pub entries: f64,
}

pub struct Walk {
    pub graph: Graph,
    pub tallies: Vec<Tally>,
    pub is_open: Vec<bool>,
    /// Whether any branch that ran depends on data.
    pub has_guessed: bool,
}

struct Branch {
    terminator: Value,
    decider: Option<Slot>,
}

/// What one iteration showed.
#[derive(Default)]
struct Iteration {
    phis: Vec<Option<Known>>,
    /// For each comparison in the loop, how far its operands were apart when it last ran.
    distances: Vec<Option<i64>>,
    has_decided_exit: bool,
    follows_sample: bool,
    undecided_exits: Vec<(usize, usize)>,
}

struct Walker<'a> {
    graph: &'a Graph,
    odds: &'a Odds,
    branches: Vec<Branch>,
    values: Values<'a>,
    /// For each block, the weights that have come from other blocks.
    arrivals: Vec<Vec<(usize, f64)>>,
    tallies: Vec<Tally>,
    is_open: Vec<bool>,
    /// Whether the size of the sample ends a loop, which is then one over work-items.
    follows_sample: Vec<bool>,
    has_guessed: bool,
    /// The iterations that the current one stands for.
    scale: f64,
    effort: usize,
}

pub fn walk(module: &Module<'_>, function: Function, inputs: &Inputs) -> Walk {
    let blocks = function.blocks();
    let numbers: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let graph = Graph::of(function);
    let odds = Odds::new(&blocks, &graph);
    let run = |factor, is_open| {
        let values = Values::new(module, function, &numbers, inputs, factor);
        let mut walker = Walker {
            graph: &graph,
            odds: &odds,
            branches: blocks.iter().map(|block| Branch::new(block.terminator(), &values)).collect(),
            values,
            arrivals: vec![Vec::new(); blocks.len()],
            tallies: vec![Tally::default(); blocks.len()],
            is_open,
            follows_sample: vec![false; graph.loops.len()],
            has_guessed: false,
            scale: 1.0,
            effort: 0,
        };
        walker.arrivals[0].push((0, 1.0));
        walker.take_steps(&graph.steps, &mut Iteration::default());
        walker
    };
    let mut first = run(1, vec![false; graph.loops.len()]);
    if first.values.has_assumed() {
        // An assumed value can end a loop by way of a branch, as it does those around barriers.
        let second = run(2, first.is_open.clone());
        let mut is_open = first.is_open.clone();
        for (id, found) in graph.loops.iter().enumerate().filter(|it| !first.follows_sample[it.0]) {
            let [a, b] = [&first, &second].map(|it| it.tallies[found.blocks[0]].iterations());
            is_open[id] |= a.zip(b).is_some_and(|(a, b)| (a / b - 1.0).abs() > 1e-6);
        }
        if is_open != first.is_open {
            first = run(1, is_open);
        }
    }
    let Walker { tallies, is_open, has_guessed, .. } = first;
    Walk { graph, tallies, is_open, has_guessed }
}

impl Tally {
    /// Of the loop that this block heads, if it runs.
    pub fn iterations(self) -> Option<f64> {
        (self.entries > 0.0).then(|| self.runs / self.entries)
    }
}

impl Branch {
    fn new(terminator: Value, values: &Values<'_>) -> Self {
        let decider = decider(terminator).and_then(|value| values.slot(value));
        Self { terminator, decider }
    }

    /// The index of the target for a known decider.
    fn choice(&self, value: Value) -> Option<usize> {
        let number = value.as_int()?;
        if !self.terminator.is_a(Opcode::LLVMSwitch) {
            return Some(usize::from(number == 0));
        }
        let cases = self.terminator.switch_cases();
        Some(cases.iter().position(|&case| case == value).map_or(0, |at| at + 1))
    }
}

impl Walker<'_> {
    fn take_steps(&mut self, steps: &[Step], iteration: &mut Iteration) {
        for &step in steps {
            match step {
                Step::Block(block) if self.arrivals[block].is_empty() => {}
                Step::Block(block) => {
                    let weight = self.enter(block);
                    self.run_block(block, weight, iteration);
                }
                Step::Loop(id) => self.run_loop(id),
            }
        }
    }

    fn enter(&mut self, block: usize) -> f64 {
        let arrivals = std::mem::take(&mut self.arrivals[block]);
        self.values.enter(block, &arrivals);
        arrivals.iter().map(|arrival| arrival.1).sum()
    }

    fn run_block(&mut self, block: usize, weight: f64, iteration: &mut Iteration) {
        self.tallies[block].runs += weight * self.scale;
        self.effort += 1 + self.values.compute(block);
        let targets = self.choose_targets(block, iteration);
        for &target in &targets {
            self.arrivals[target].push((block, weight / targets.len() as f64));
        }
    }

    fn choose_targets(&mut self, block: usize, iteration: &mut Iteration) -> Vec<usize> {
        let (graph, branch) = (self.graph, &self.branches[block]);
        let targets = &graph.successors[block];
        let Some(decider) = branch.decider else { return targets.clone() };
        let stays = |to: &usize| graph.innermost[block].is_none_or(|id| graph.contains(id, *to));
        let is_exit = targets.iter().any(|to| !stays(to) && !self.odds.is_rare(*to));
        let decided = self.values.known[decider].and_then(|Known { value, origin }| {
            let target = targets[branch.choice(value)?];
            // An assumed value may steer the loops over work-items, which have no source line. It
            // gives none of the source's loops a trip count, and skips none of its code.
            let is_trusted = !origin.assumed
                || match (is_exit, branch.terminator.line()) {
                    (true, line) => line == 0 && origin.sample,
                    (false, line) => line == 0 || !self.odds.is_bypass(target),
                };
            is_trusted.then_some((target, origin))
        });
        if let Some((target, origin)) = decided {
            iteration.has_decided_exit |= is_exit;
            iteration.follows_sample |= is_exit && origin.sample;
            return vec![target];
        }
        let (inside, outside): (Vec<_>, Vec<_>) = targets.iter().copied().partition(stays);
        let exits = outside.into_iter().filter(|&to| !self.odds.is_rare(to));
        iteration.undecided_exits.extend(exits.map(|to| (block, to)));
        self.has_guessed |= self.values.known[decider].is_none()
            && !targets.iter().any(|&to| self.odds.is_rare(to));
        self.odds.expected(&inside)
    }

    fn run_loop(&mut self, id: usize) {
        let blocks = &self.graph.loops[id].blocks;
        let weight: f64 = blocks.iter().flat_map(|&b| &self.arrivals[b]).map(|it| it.1).sum();
        if weight == 0.0 {
            return;
        }
        self.tallies[blocks[0]].entries += weight * self.scale;
        let exits = self.graph.exits(id);
        if !self.is_open[id] {
            let touched = blocks.iter().copied().chain(exits.iter().map(|edge| edge.1));
            let before: Vec<_> =
                touched.map(|b| (b, self.tallies[b], self.arrivals[b].clone())).collect();
            if self.count_iterations(id) {
                return;
            }
            self.is_open[id] = true;
            for (block, tally, arrivals) in before {
                (self.tallies[block], self.arrivals[block]) = (tally, arrivals);
            }
        }
        let iteration = self.iterate(id, |_, _, _| None);
        let weight = self.enter(blocks[0]);
        let exits =
            if iteration.undecided_exits.is_empty() { exits } else { iteration.undecided_exits };
        for &(from, to) in exits.iter().filter(|_| weight > 0.0) {
            self.arrivals[to].push((from, weight / exits.len() as f64));
        }
        self.values.phis_of(blocks[0]).into_iter().for_each(|phi| self.values.known[phi] = None);
    }

    /// Runs a loop's body, once `adjust` has changed each of its phis.
    fn iterate(
        &mut self,
        id: usize,
        adjust: impl Fn(&Values<'_>, usize, Option<Known>) -> Option<Known>,
    ) -> Iteration {
        let (this_loop, mut iteration) = (&self.graph.loops[id], Iteration::default());
        let header = this_loop.blocks[0];
        let weight = self.enter(header);
        for (index, phi) in self.values.phis_of(header).into_iter().enumerate() {
            self.values.known[phi] = adjust(&self.values, index, self.values.known[phi]);
            iteration.phis.push(self.values.known[phi]);
        }
        if weight > 0.0 {
            self.run_block(header, weight, &mut iteration);
        }
        self.take_steps(&this_loop.steps[1..], &mut iteration);
        iteration.distances = self.values.distances(&this_loop.blocks);
        self.follows_sample[id] |= iteration.follows_sample;
        iteration
    }

    /// Runs a loop to its end, unless that is not to be found.
    fn count_iterations(&mut self, id: usize) -> bool {
        let header = self.graph.loops[id].blocks[0];
        let mut seen: Vec<Iteration> = Vec::new();
        for _ in 0..MAX_ITERATIONS {
            let least = if self.effort < EFFORT[0] { 16 } else { 2 };
            let iteration = match seen.last_chunk().map(|last| (last, iterations_to_skip(last))) {
                Some((last, Some(count))) if count >= least => {
                    // The middle iteration stands for all, which is exact if their cost is linear.
                    let scale = self.scale;
                    self.scale *= count as f64;
                    self.iterate(id, |values, at, now| advance(values, last, at, now, count / 2));
                    self.scale = scale;
                    let rest = count - count / 2 - 1;
                    let after =
                        self.iterate(id, |values, at, now| advance(values, last, at, now, rest));
                    seen.clear();
                    after
                }
                _ => self.iterate(id, |_, _, now| now),
            };
            if self.arrivals[header].is_empty() {
                return true;
            }
            let is_endless = !iteration.has_decided_exit && !iteration.undecided_exits.is_empty();
            if is_endless || self.effort > EFFORT[1] {
                return false;
            }
            seen.push(iteration);
        }
        false
    }
}

/// The next iterations in which no comparison turns, if one moves steadily towards that.
fn iterations_to_skip([a, b, c]: &[Iteration; 3]) -> Option<i64> {
    let distances = a.distances.iter().zip(&b.distances).zip(&c.distances);
    let remaining = distances.filter_map(|((&a, &b), &c)| {
        let (a, b, c) = (a?, b?, c?);
        let step = c.checked_sub(b).filter(|&step| Some(step) == b.checked_sub(a))?;
        c.checked_div(step)?.checked_neg().filter(|&remaining| remaining >= 0)
    });
    Some(remaining.min()? - 2)
}

/// The value of a phi `count` iterations later, if it stayed or moved steadily in the `last` ones.
fn advance(
    values: &Values<'_>,
    last: &[Iteration; 3],
    index: usize,
    now: Option<Known>,
    count: i64,
) -> Option<Known> {
    let ([a, b, c], now) = (last.each_ref().map(|iteration| iteration.phis[index]), now?);
    if b == c && a == b {
        return Some(now);
    }
    let [a, b, c] = [a?, b?, c?].map(|known| known.value.as_number());
    let step = c?.wrapping_sub(b?);
    let later = now.value.as_number()?.wrapping_add(step.wrapping_mul(count));
    values
        .constant(now.value.ty(), later as u64, now.origin)
        .filter(|_| Some(step) == b.zip(a).map(|(b, a)| b.wrapping_sub(a)))
}
