//! The shape of every value in a function, and where its work-items part ways.
//!
//! Shapes start as uniform as possible and only get worse, until nothing changes. A branch on a
//! varying condition splits the lanes until its paths meet. The blocks in between need masks, a phi
//! where two of the paths join is varying, and a loop that they leave separately is divergent.
//!
//! Requires: the normal form of [`crate::transform::normalize`].

use std::collections::BTreeMap;

use cleat_llvm::{Function, Layout, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{BlockId, Flow, LoopId, Node};
use super::operation::{access, inputs, is_repeatable, is_speculatable};
use super::shape::{self, Shape};
use crate::body::Param;
use crate::collective::{Collective, is_total};

/// What an analysis starts from.
#[derive(Clone)]
pub struct Premises {
    /// The shapes of the first parameters. The rest are uniform.
    pub params: Vec<Shape>,
    pub large: bool,
    pub optimism: Optimism,
    /// The dimension whose IDs differ between a vector's rows, if it has several.
    pub across: Option<usize>,
}

/// Where to assume that a vector lies on one side of a bound. See [`Shapes::assumptions`].
#[derive(Clone)]
pub enum Optimism {
    Nowhere,
    /// Except for the bounds of one ID itself, which may be known to fall within most vectors.
    Everywhere {
        except: Option<Param>,
    },
    Only(Vec<Value>),
}

impl Optimism {
    /// Wherever a shape holds along the whole row, and not only within one sub-group.
    pub fn across_sub_groups(function: Function) -> Optimism {
        let blocks: Vec<_> =
            Flow::new(function).blocks.iter().map(|block| block.instructions()).collect();
        let mut known = known_on_entry(&blocks);
        let ids = [Param::SubGroupId, Param::SubGroupLane].map(|id| id.of(function));
        for &instruction in blocks.iter().flatten() {
            let is_steady = |input: Value| match input.opcode() {
                Some(_) => known.contains(&input),
                None => !ids.contains(&input),
            };
            if shape::marked(instruction).is_some()
                || !inputs(instruction).into_iter().all(is_steady)
            {
                known.remove(&instruction);
            }
        }
        Optimism::Only(known.into_iter().collect())
    }
}

impl Premises {
    /// For a body whose lanes are consecutive work-items in `dimension`.
    pub fn along(dimension: usize, large: bool) -> Premises {
        let varying = [Param::GlobalId(dimension), Param::LocalId(dimension)];
        Premises::with(varying, Shape::CONSECUTIVE, large)
    }

    /// The same for vectors of several rows, which follow each other in dimension `across`.
    pub fn across(mut self, across: usize) -> Premises {
        for id in [Param::GlobalId(across), Param::LocalId(across), Param::Item, Param::Lane] {
            self.params[id.index()] = Shape::Varying;
        }
        Premises { across: Some(across), ..self }
    }

    /// For a body whose lanes are all the work-items of a group.
    pub fn whole_group() -> Premises {
        let varying = (0..3).flat_map(|d| [Param::GlobalId(d), Param::LocalId(d)]);
        Premises::with(varying.chain([Param::SubGroupId]), Shape::Varying, false)
    }

    fn with(ids: impl IntoIterator<Item = Param>, shape: Shape, large: bool) -> Premises {
        let mut params = vec![Shape::Uniform; Param::COUNT];
        for id in ids.into_iter().chain([Param::Item, Param::Lane, Param::SubGroupLane]) {
            params[id.index()] = shape;
        }
        Premises { params, large, optimism: Optimism::Nowhere, across: None }
    }
}

#[derive(Default)]
pub struct Shapes {
    shapes: FxHashMap<Value, Shape>,
    /// Comparisons, minima and maxima of a linear value and a uniform one, both known on entry.
    /// The shapes hold only for a vector in which each comparison is the same in all lanes, and
    /// each minimum or maximum is its linear operand.
    pub assumptions: Vec<Value>,
    /// Nodes whose lanes go different ways.
    splits: FxHashSet<Node>,
    /// Nodes that lie between a split and its meeting.
    apart: FxHashSet<Node>,
    /// Nodes that only some of their dominator's lanes may reach.
    partial: FxHashSet<Node>,
    /// Blocks that lanes may enter by different edges, or at different times.
    joins: FxHashSet<BlockId>,
}

impl Shapes {
    pub fn new(layout: Layout<'_>, function: Function, flow: &Flow, premises: &Premises) -> Shapes {
        let mut this = Shapes::default();
        this.shapes.extend(function.params().into_iter().zip(premises.params.iter().copied()));
        let blocks: Vec<_> = flow.blocks.iter().map(|block| block.instructions()).collect();
        let (early, restless) = match &premises.optimism {
            Optimism::Nowhere => (FxHashSet::default(), None),
            Optimism::Everywhere { except } => {
                (known_on_entry(&blocks), except.map(|id| id.of(function)))
            }
            Optimism::Only(these) => (these.iter().copied().collect(), None),
        };
        // Values that differ between rows, but not along them.
        let row_ids =
            premises.across.into_iter().flat_map(|d| [Param::GlobalId(d), Param::LocalId(d)]);
        let mut level: FxHashSet<Value> = row_ids.map(|id| id.of(function)).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (block, instructions) in blocks.iter().enumerate() {
                for &instruction in instructions {
                    let old = this.shapes.get(&instruction).copied();
                    let new = match old {
                        Some(Shape::Varying) => continue,
                        Some(_) if early.contains(&instruction) => continue,
                        _ if early.contains(&instruction) => this
                            .assume_level(instruction, &mut level)
                            .or_else(|| this.assume(instruction, restless)),
                        _ => None,
                    };
                    let new =
                        new.unwrap_or_else(|| this.infer(layout, block, instruction, premises));
                    let new = old.map_or(new, |old| old.join(new));
                    changed |= this.shapes.insert(instruction, new) != Some(new);
                }
                let condition = flow.blocks[block].terminator().condition();
                if condition.is_some_and(|condition| !this.is_uniform(condition)) {
                    changed |= this.split(flow, Node::Block(block));
                }
            }
        }
        this
    }

    pub fn of(&self, value: Value) -> Shape {
        self.shapes.get(&value).copied().unwrap_or(Shape::Uniform)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value) == Shape::Uniform
    }

    pub fn is_divergent(&self, id: LoopId) -> bool {
        self.splits.contains(&Node::Loop(id))
    }

    pub fn is_partial(&self, node: Node) -> bool {
        self.partial.contains(&node)
    }

    pub fn is_join(&self, block: BlockId) -> bool {
        self.joins.contains(&block)
    }

    /// Whether a block may run for only some of the lanes that entered the function.
    pub fn is_masked(&self, flow: &Flow, block: BlockId) -> bool {
        let in_loop = |id| self.is_divergent(id) || self.apart.contains(&Node::Loop(id));
        self.apart.contains(&Node::Block(block)) || flow.loops_around(block).any(in_loop)
    }

    fn infer(
        &self,
        layout: Layout<'_>,
        block: BlockId,
        value: Value,
        premises: &Premises,
    ) -> Shape {
        if value.is_a(Opcode::LLVMPHI) {
            // An instruction without a shape comes by a back edge, and will be seen next time.
            let known = |input: &Value| input.opcode().is_none() || self.shapes.contains_key(input);
            let inputs = value.operands().into_iter().filter(|input| !input.is_undefined());
            let all = inputs.filter(known).map(|input| self.of(input)).reduce(Shape::join);
            let all = all.unwrap_or(Shape::Uniform);
            return if self.is_join(block) { all.doubted() } else { all };
        }
        if value.is_a(Opcode::LLVMAlloca) {
            let size = layout.size(value.allocated_type()).next_multiple_of(value.alignment());
            return Shape::Linear { stride: size as i64, bits: 64 };
        }
        if crate::body::is_probe(value) {
            return Shape::Uniform;
        }
        if let Some(shape) = shape::marked(value) {
            // A mark speaks of one row.
            return if premises.across.is_some() { Shape::Varying } else { shape };
        }
        if let Some(collective) = Collective::of(value) {
            let is_shared = match collective {
                Collective::Shuffle => inputs(value).into_iter().any(|v| self.is_uniform(v)),
                Collective::Fold => is_total(value),
                Collective::Ballot | Collective::Barrier => true,
            };
            // What a sub-group shares varies as its ID does.
            let shared = premises.params[Param::SubGroupId.index()];
            return if is_shared { shared } else { Shape::Varying };
        }
        if inputs(value).into_iter().all(|input| self.is_uniform(input)) {
            return if is_repeatable(value) { Shape::Uniform } else { Shape::Varying };
        }
        shape::transfer(layout, value, premises.large, |input| self.of(input))
    }

    /// Assumes that the rows of a vector agree on a comparison that is constant along them.
    fn assume_level(&mut self, instruction: Value, level: &mut FxHashSet<Value>) -> Option<Shape> {
        let (uniform, others): (Vec<_>, Vec<_>) =
            inputs(instruction).into_iter().partition(|&v| self.is_uniform(v));
        if others.is_empty() || !others.iter().all(|input| level.contains(input)) {
            return None;
        }
        if instruction.is_a(Opcode::LLVMICmp)
            && uniform.iter().chain(&others).all(|v| v.ty().is_scalar())
        {
            self.assumptions.push(instruction);
            return Some(Shape::Uniform);
        }
        // The test comes before it is known that all rows exist, so it must load nothing for them.
        level.extend(is_speculatable(instruction).then_some(instruction));
        None
    }

    /// Makes an assumption about an instruction, if that improves its shape.
    fn assume(&mut self, instruction: Value, restless: Option<Value>) -> Option<Shape> {
        const MAX_STRIDE: u64 = 1 << 16;
        let compares = instruction.is_a(Opcode::LLVMICmp);
        if !compares && !shape::is_min_or_max(instruction) {
            return None;
        }
        let (a, b) = (instruction.operand(0), instruction.operand(1));
        let (linear, bound) = if self.is_uniform(a) { (b, a) } else { (a, b) };
        let shape = self.of(linear);
        let suits = shape.is_exact(linear)
            && shape.stride()?.unsigned_abs() <= MAX_STRIDE
            && linear.ty().int_bits()? >= 32
            && self.is_uniform(bound)
            && restless.is_none_or(|id| !is_function_of(linear, id));
        suits.then(|| {
            self.assumptions.push(instruction);
            if compares { Shape::Uniform } else { shape }
        })
    }

    /// Records that lanes part at `node`. Returns whether that is news.
    fn split(&mut self, flow: &Flow, node: Node) -> bool {
        if !self.splits.insert(node) {
            return false;
        }
        if let Node::Loop(id) = node {
            self.joins.extend(&flow.loops[id].exits);
        }
        // Each path carries a label. Where two labels meet, a new path starts.
        let links = flow.links(node);
        let mut frontier: BTreeMap<BlockId, (Node, Node)> =
            links.targets.iter().map(|&to| (flow.entrance(to), (to, to))).collect();
        while let Some((_, (next, label))) = frontier.pop_first() {
            if Some(next) == links.meeting {
                break;
            }
            self.apart.insert(next);
            let dominator = flow.links(next).dominator.expect("the node has a predecessor");
            if flow.entrance(dominator) <= flow.entrance(node) {
                self.partial.insert(next);
            }
            for &to in &flow.links(next).targets {
                let (_, known) = frontier.entry(flow.entrance(to)).or_insert((to, label));
                if *known != label {
                    *known = to;
                    self.joins.insert(flow.entrance(to));
                }
            }
        }
        if let (None, Some(around)) = (links.meeting, flow.level(node)) {
            self.split(flow, Node::Loop(around));
        }
        true
    }
}

/// The instructions that can be computed before anything else in the function.
fn known_on_entry(blocks: &[Vec<Value>]) -> FxHashSet<Value> {
    let is_plain_load =
        |inst: Value| access(inst).is_some_and(|(_, value)| value == inst) && is_repeatable(inst);
    let harmless = |inst: &&Value| {
        is_speculatable(**inst) || is_plain_load(**inst) || super::operation::is_division(**inst)
    };
    let mut known: FxHashSet<Value> = blocks[0].iter().take_while(harmless).copied().collect();
    for &instruction in blocks.iter().flatten() {
        let is_known = |input: Value| input.opcode().is_none() || known.contains(&input);
        if is_speculatable(instruction) && inputs(instruction).into_iter().all(is_known) {
            known.insert(instruction);
        }
    }
    known
}

/// Whether a value is a chain of operations on `id` and constants.
fn is_function_of(value: Value, id: Value) -> bool {
    let mut variables =
        value.opcode().into_iter().flat_map(|_| inputs(value)).filter(|v| !v.is_constant());
    value == id
        || matches!((variables.next(), variables.next()), (Some(v), None) if is_function_of(v, id))
}
