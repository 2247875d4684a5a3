//! Loops and dominators of a control-flow graph whose blocks are numbers, and whose entry is 0.
//!
//! A loop is a strongly connected part, so a cycle with several entries is one too.

use cleat_llvm::{Block, Function};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub enum Step {
    Block(usize),
    Loop(usize),
}

#[derive(Default)]
pub struct Loop {
    /// With those of inner loops, in reverse postorder. The first is the header.
    pub blocks: Vec<usize>,
    /// One iteration, in an order that has no edge going back but to the header.
    pub steps: Vec<Step>,
    pub parent: Option<usize>,
}

pub struct Graph {
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<usize>,
    /// Each comes just before those inside it.
    pub loops: Vec<Loop>,
    pub innermost: Vec<Option<usize>>,
    /// What lies outside all loops.
    pub steps: Vec<Step>,
}

impl Graph {
    /// Blocks have the numbers of their places in the function.
    pub fn of(function: Function) -> Self {
        let blocks = function.blocks();
        let numbers: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let targets =
            |block: &Block| block.terminator().successors().iter().map(|b| numbers[b]).collect();
        Self::new(blocks.iter().map(targets).collect())
    }

    pub fn new(successors: Vec<Vec<usize>>) -> Self {
        let order = reverse_postorder(&successors);
        let mut predecessors = vec![Vec::new(); successors.len()];
        for &block in &order {
            successors[block].iter().for_each(|&next| predecessors[next].push(block));
        }
        let innermost = vec![None; successors.len()];
        let (loops, steps) = Default::default();
        let mut graph = Self { successors, predecessors, order, loops, innermost, steps };
        graph.steps = graph.split(&graph.order.clone(), None);
        graph
    }

    /// Kosaraju's algorithm, on a loop without the edges to its header.
    fn split(&mut self, blocks: &[usize], parent: Option<usize>) -> Vec<Step> {
        let mut root_of = vec![None; self.successors.len()];
        let mut steps = Vec::new();
        for (at, &root) in blocks.iter().enumerate() {
            if root_of[root].is_some() {
                continue;
            }
            root_of[root] = Some(root);
            let is_header = at == 0 && parent.is_some();
            let (mut work, mut is_cycle) = (Vec::from_iter((!is_header).then_some(root)), false);
            while let Some(block) = work.pop() {
                for &from in &self.predecessors[block] {
                    is_cycle |= from == root;
                    if self.innermost[from] == parent && root_of[from].is_none() {
                        root_of[from] = Some(root);
                        work.push(from);
                    }
                }
            }
            if !is_cycle {
                steps.push(Step::Block(root));
                continue;
            }
            let (id, mut members) = (self.loops.len(), blocks[at..].to_vec());
            members.retain(|&block| root_of[block] == Some(root));
            members.iter().for_each(|&block| self.innermost[block] = Some(id));
            self.loops.push(Loop { blocks: members.clone(), parent, ..Loop::default() });
            self.loops[id].steps = self.split(&members, Some(id));
            steps.push(Step::Loop(id));
        }
        steps
    }

    /// The loops that hold a block, from the inside out.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block], |&id| self.loops[id].parent)
    }

    pub fn contains(&self, id: usize, block: usize) -> bool {
        self.loops_around(block).any(|around| around == id)
    }

    /// The edges that leave a loop.
    pub fn exits(&self, id: usize) -> Vec<(usize, usize)> {
        let edges = |&from: &usize| self.successors[from].iter().map(move |&to| (from, to));
        let all = self.loops[id].blocks.iter().flat_map(edges);
        all.filter(|&(_, to)| !self.contains(id, to)).collect()
    }

    /// Each block's immediate dominator, by the method of Cooper, Harvey and Kennedy.
    pub fn dominators(&self) -> Vec<Option<usize>> {
        let mut rank = vec![0; self.successors.len()];
        self.order.iter().enumerate().for_each(|(at, &block)| rank[block] = at);
        let mut above: Vec<Option<usize>> = vec![None; rank.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in self.order.iter().skip(1) {
                let meet = |mut a: usize, mut b: usize| {
                    while a != b {
                        let later = if rank[a] > rank[b] { &mut a } else { &mut b };
                        *later = above[*later].unwrap_or(0);
                    }
                    a
                };
                let from = self.predecessors[block].iter().copied();
                let found = from.filter(|&from| from == 0 || above[from].is_some()).reduce(meet);
                has_changed |= std::mem::replace(&mut above[block], found) != found;
            }
        }
        above
    }
}

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut seen, mut order) = (vec![false; successors.len()], Vec::new());
    let mut stack = vec![(0, successors[0].iter())];
    seen[0] = true;
    while let Some((block, rest)) = stack.last_mut() {
        match rest.find(|&&next| !seen[next]) {
            Some(&next) => {
                seen[next] = true;
                stack.push((next, successors[next].iter()));
            }
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
