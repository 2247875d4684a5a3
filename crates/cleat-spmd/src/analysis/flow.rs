//! Control flow as nested acyclic graphs.
//!
//! The function is one graph, and each loop's body another. A [`Node`] is a block, or a whole inner
//! loop. Back edges, exits and returns leave their graph, so each has a topological order, and
//! dominators and post-dominators take one pass.
//!
//! Requires: reducible flow, and no unreachable blocks.

use cleat_llvm::{Block, Function};
use rustc_hash::FxHashMap;

/// A block's position in reverse post-order.
pub type BlockId = usize;
pub type LoopId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Block(BlockId),
    Loop(LoopId),
}

pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// In order, with those of inner loops.
    pub blocks: Vec<BlockId>,
    /// The blocks outside that it branches to.
    pub exits: Vec<BlockId>,
}

#[derive(Clone, Default)]
pub struct Links {
    /// The successors within the node's own graph.
    pub targets: Vec<Node>,
    pub dominator: Option<Node>,
    /// The nodes that it immediately dominates, in topological order.
    pub children: Vec<Node>,
    /// The first node that all paths from it meet at, unless some leave the graph before.
    pub meeting: Option<Node>,
}

pub struct Flow {
    pub blocks: Vec<Block>,
    pub successors: Vec<Vec<BlockId>>,
    pub predecessors: Vec<Vec<BlockId>>,
    /// Outer loops come before the loops inside them.
    pub loops: Vec<Loop>,
    /// Each block's innermost loop.
    pub loop_of: Vec<Option<LoopId>>,
    ids: FxHashMap<Block, BlockId>,
    links: Vec<Links>,
}

impl Flow {
    pub fn new(function: Function) -> Flow {
        let mut flow = Flow::of_edges(function);
        assert!(flow.find_loops(), "the control flow is irreducible");
        flow.link_nodes();
        flow
    }

    /// Whether every cycle has one entrance.
    pub fn is_reducible(function: Function) -> bool {
        Flow::of_edges(function).find_loops()
    }

    fn of_edges(function: Function) -> Flow {
        let blocks = function.reverse_post_order();
        let ids: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let successors: Vec<Vec<_>> = blocks
            .iter()
            .map(|block| block.terminator().successors().iter().map(|to| ids[to]).collect())
            .collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|&to| predecessors[to].push(from));
        }
        let loop_of = vec![None; blocks.len()];
        let (loops, links) = (Vec::new(), Vec::new());
        Flow { blocks, successors, predecessors, loops, loop_of, ids, links }
    }

    pub fn id(&self, block: Block) -> BlockId {
        self.ids[&block]
    }

    pub fn links(&self, node: Node) -> &Links {
        &self.links[self.index(node)]
    }

    /// The block through which a node is entered, which also gives the topological order.
    pub fn entrance(&self, node: Node) -> BlockId {
        match node {
            Node::Block(block) => block,
            Node::Loop(id) => self.loops[id].header,
        }
    }

    /// The loop whose body holds `node`.
    pub fn level(&self, node: Node) -> Option<LoopId> {
        match node {
            Node::Block(block) => self.loop_of[block],
            Node::Loop(id) => self.loops[id].parent,
        }
    }

    /// The loops around a block, from the inside out.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(self.loop_of[block], |&id| self.loops[id].parent)
    }

    pub fn loop_headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.loop_of[block].filter(|&id| self.loops[id].header == block)
    }

    /// Marks the blocks that one or more of `edges` lead to from `start`.
    pub fn reach(edges: &[Vec<BlockId>], start: impl IntoIterator<Item = BlockId>) -> Vec<bool> {
        let mut reached = vec![false; edges.len()];
        let mut work: Vec<_> = start.into_iter().collect();
        while let Some(block) = work.pop() {
            work.extend(
                edges[block].iter().filter(|&&to| !std::mem::replace(&mut reached[to], true)),
            );
        }
        reached
    }

    fn index(&self, node: Node) -> usize {
        match node {
            Node::Block(block) => block,
            Node::Loop(id) => self.blocks.len() + id,
        }
    }

    /// Returns false, with the job half done, if the flow is irreducible.
    fn find_loops(&mut self) -> bool {
        for header in 0..self.blocks.len() {
            let latches = self.predecessors[header].iter().filter(|&&from| from >= header);
            let mut work: Vec<BlockId> = latches.copied().collect();
            if work.is_empty() {
                continue;
            }
            let id = self.loops.len();
            let parent = self.loop_of[header].replace(id);
            let mut blocks = vec![header];
            while let Some(block) = work.pop() {
                if block < header {
                    return false;
                }
                if self.loop_of[block].replace(id) != Some(id) {
                    blocks.push(block);
                    work.extend(&self.predecessors[block]);
                }
            }
            blocks.sort_unstable();
            let targets = blocks.iter().flat_map(|&block| &self.successors[block]);
            let mut exits: Vec<_> =
                targets.copied().filter(|&to| self.loop_of[to] != Some(id)).collect();
            exits.sort_unstable();
            exits.dedup();
            self.loops.push(Loop { header, parent, blocks, exits });
        }
        true
    }

    /// The node of the graph `level` that an edge to `block` enters, unless the edge leaves it.
    fn entered(&self, block: BlockId, level: Option<LoopId>) -> Option<Node> {
        let node = self.loop_headed_by(block).map_or(Node::Block(block), Node::Loop);
        (self.level(node) == level).then_some(node)
    }

    fn link_nodes(&mut self) {
        self.links = vec![Links::default(); self.blocks.len() + self.loops.len()];
        let order: Vec<Node> = (0..self.blocks.len())
            .flat_map(|block| {
                [self.loop_headed_by(block).map(Node::Loop), Some(Node::Block(block))]
            })
            .flatten()
            .collect();

        for &node in order.iter().rev() {
            let successors = match node {
                Node::Block(block) => &self.successors[block],
                Node::Loop(id) => &self.loops[id].exits,
            };
            let entered = successors.iter().map(|&to| self.entered(to, self.level(node)));
            let meeting = entered.clone().reduce(|a, b| self.common_meeting(a, b)).flatten();
            let (targets, index) = (entered.flatten().collect(), self.index(node));
            self.links[index] = Links { targets, meeting, ..Links::default() };
        }
        for &node in &order {
            if let Some(dominator) = self.links(node).dominator {
                let index = self.index(dominator);
                self.links[index].children.push(node);
            }
            for target in self.links(node).targets.clone() {
                let known = self.links(target).dominator.unwrap_or(node);
                let index = self.index(target);
                self.links[index].dominator = Some(self.common_dominator(known, node));
            }
        }
    }

    fn common_meeting(&self, a: Option<Node>, b: Option<Node>) -> Option<Node> {
        let (mut a, mut b) = (a?, b?);
        while a != b {
            let earlier = if self.entrance(a) < self.entrance(b) { &mut a } else { &mut b };
            *earlier = self.links(*earlier).meeting?;
        }
        Some(a)
    }

    fn common_dominator(&self, mut a: Node, mut b: Node) -> Node {
        while a != b {
            let later = if self.entrance(a) > self.entrance(b) { &mut a } else { &mut b };
            *later = self.links(*later).dominator.expect("a graph has one entrance");
        }
        a
    }
}
