//! Linearizes control flow, keeping the branches that all lanes take together.
//!
//! A node is emitted with all that it dominates nested inside it, so definitions still dominate
//! their uses. An edge emits no jump. It records an [`Arrival`]: who came, and with what values for
//! the phis. When the target's turn comes, it is skipped if nobody did.

use std::collections::{BTreeMap, BTreeSet};

use cleat_llvm::{Block, Opcode, Type, Value};

use super::{Mask, Pieces, Widener};
use crate::analysis::flow::{BlockId, LoopId, Node};
use crate::analysis::operation::is_speculatable;

/// The most instructions that run with an empty mask, rather than behind a test.
const MAX_SPECULATED: usize = 16;

/// Where `ret` leads.
const RETURN: BlockId = BlockId::MAX;

/// The gate, then the pieces of the block's phis. The gate is a mask if only some of the
/// dominator's lanes may arrive, and otherwise a flag for all of them.
pub type Arrival = Vec<Value>;

type Arrivals = BTreeMap<BlockId, Arrival>;

/// Who takes an edge: the `lanes`, if `flag` is set.
#[derive(Clone, Copy)]
struct Takers {
    flag: Value,
    lanes: Mask,
}

impl Widener<'_, '_> {
    /// Emits the function for the lanes of `mask`, of which there must be one. Gives its result.
    pub fn run(&mut self, mask: Mask) -> Option<Pieces> {
        self.with_mask(mask, |this| this.emit_node(Node::Block(0), &[]));
        self.arrivals.remove(&RETURN).map(|arrival| arrival[1..].to_vec())
    }

    fn emit_node(&mut self, node: Node, phi_pieces: &[Value]) {
        match node {
            Node::Block(block) => self.emit_block(block, phi_pieces),
            Node::Loop(id)
                if crate::plan::is_better_serial(self.layout, self.flow, self.shapes, id) =>
            {
                self.emit_serial_loop(id)
            }
            Node::Loop(id) => self.emit_loop(id, phi_pieces),
        }
        self.emit_both_arms(node);
        for &child in &self.flow.links(node).children {
            // Nothing arrives behind a branch on a constant.
            let Some(arrival) = self.arrivals.remove(&self.flow.entrance(child)) else { continue };
            let gate = arrival[0];
            let emit = |this: &mut Self| this.emit_node(child, &arrival[1..]);
            if self.flow.links(node).meeting == Some(child) {
                emit(self);
            } else if !self.shapes.is_partial(child) {
                self.branch(gate, emit, |_| {});
            } else if self.is_cheap(child) {
                self.with_mask(Some(gate), emit);
            } else {
                self.branch(self.any(gate), |this| this.with_mask(Some(gate), emit), |_| {});
            }
        }
    }

    /// Keeps an `if` with an `else` as one branch.
    fn emit_both_arms(&mut self, node: Node) {
        let Node::Block(block) = node else { return };
        let &[yes, no] = &self.flow.links(node).targets[..] else { return };
        let is_arm = |arm: Node| {
            let entrance = self.flow.entrance(arm);
            !self.shapes.is_partial(arm)
                && self.flow.predecessors[entrance] == [block]
                && self.arrivals.contains_key(&entrance)
        };
        if is_arm(yes) && is_arm(no) {
            let [first, second] =
                [yes, no].map(|arm| self.arrivals.remove(&self.flow.entrance(arm)));
            let (first, second) = first.zip(second).expect("both arms were reached");
            self.branch(
                first[0],
                |this| this.emit_node(yes, &first[1..]),
                |this| this.emit_node(no, &second[1..]),
            );
        }
    }

    fn is_cheap(&self, node: Node) -> bool {
        let Node::Block(block) = node else { return false };
        let mut instructions = self.flow.blocks[block].instructions();
        let terminator = instructions.pop().expect("a block has a terminator");
        instructions.retain(|instruction| !instruction.is_a(Opcode::LLVMPHI));
        // A uniform condition may be poison where no lane would have tested it.
        self.flow.links(node).children.is_empty()
            && terminator.condition().is_none_or(|condition| !self.shapes.is_uniform(condition))
            && instructions.len() <= MAX_SPECULATED
            && instructions.into_iter().all(|instruction| {
                is_speculatable(instruction) && !self.needs_active_lane(instruction)
            })
    }

    fn emit_block(&mut self, block: BlockId, mut phi_pieces: &[Value]) {
        for instruction in self.flow.blocks[block].instructions() {
            match instruction.opcode() {
                Some(Opcode::LLVMPHI) => {
                    let pieces = phi_pieces.split_off(..self.piece_types(instruction).len());
                    self.values.insert(instruction, pieces.expect("each phi has pieces").to_vec());
                }
                Some(Opcode::LLVMBr) => self.emit_edges(block, instruction),
                Some(Opcode::LLVMRet) => {
                    let result = instruction.operands().into_iter().flat_map(|v| self.parts(v));
                    let arrival = std::iter::once(self.b.bool(true)).chain(result).collect();
                    self.arrivals.insert(RETURN, arrival);
                }
                Some(Opcode::LLVMUnreachable) => {}
                _ => self.emit(instruction),
            }
        }
    }

    fn emit_edges(&mut self, block: BlockId, branch: Value) {
        let (b, targets) = (self.b, &self.flow.successors[block]);
        self.locate(branch);
        let everyone = Takers { flag: b.bool(true), lanes: self.mask };
        let Some(condition) = branch.condition().filter(|_| targets[0] != targets[1]) else {
            return self.take_edge(block, targets[0], everyone);
        };
        let takers = if self.shapes.is_uniform(condition) {
            let flag = self.first(condition);
            [flag, b.not(flag)].map(|flag| Takers { flag, ..everyone })
        } else {
            self.remark(branch, "divergent branch");
            let lanes = self.vector(condition);
            [lanes, b.not(lanes)]
                .map(|lanes| Takers { lanes: Some(self.restrict(lanes)), ..everyone })
        };
        self.take_edge(block, targets[0], takers[0]);
        self.take_edge(block, targets[1], takers[1]);
    }

    fn take_edge(&mut self, from: BlockId, to: BlockId, takers: Takers) {
        if takers.flag.is_zero() {
            return;
        }
        let has_mask = match self.flow.loop_headed_by(to) {
            Some(id) => to <= from && self.shapes.is_divergent(id),
            None => self.shapes.is_partial(Node::Block(to)),
        };
        let pieces = |phi: Value| {
            let edge = phi.incoming().into_iter().find(|edge| edge.1 == self.flow.blocks[from]);
            self.pieces_like(edge.expect("a phi covers each edge").0, phi)
        };
        let pieces: Pieces = self.flow.blocks[to].phis().into_iter().flat_map(pieces).collect();
        self.arrive(to, takers, has_mask, &pieces);
    }

    pub(super) fn leave_serial_loop(&mut self, exit: BlockId, lanes: Value, pieces: &[Value]) {
        let takers = Takers { flag: self.b.bool(true), lanes: Some(lanes) };
        self.arrive(exit, takers, self.shapes.is_partial(Node::Block(exit)), pieces);
    }

    fn arrive(&mut self, to: BlockId, takers: Takers, has_mask: bool, pieces: &[Value]) {
        let b = self.b;
        let lanes = takers.lanes.unwrap_or_else(|| self.mask_type().constant(1));
        let mask = self.choose(takers.flag, lanes, lanes.ty().zero());
        let mut arrival = [&[if has_mask { mask } else { takers.flag }], pieces].concat();
        if let Some(earlier) = self.arrivals.get(&to) {
            arrival[0] = b.or(earlier[0], arrival[0]);
            let chosen =
                if self.shapes.is_join(to) && takers.lanes.is_some() { mask } else { takers.flag };
            for (new, &old) in arrival.iter_mut().zip(earlier).skip(1) {
                *new = self.choose(chosen, *new, old);
            }
        }
        self.arrivals.insert(to, arrival);
    }

    fn choose(&self, condition: Value, yes: Value, no: Value) -> Value {
        match condition.as_int() {
            Some(0) => no,
            None if yes != no => self.b.select(self.stretch(condition, yes.ty()), yes, no),
            _ => yes,
        }
    }

    fn emit_loop(&mut self, id: LoopId, phi_pieces: &[Value]) {
        let (b, this_loop) = (self.b, &self.flow.loops[id]);
        let divergent = self.shapes.is_divergent(id);
        let (before, top, after) = (b.block(), b.new_block(), b.new_block());
        b.jump(top);
        b.at_end(top);
        let carry = |initial: &Value| b.phi(initial.ty(), &[(*initial, before)]);
        let phis: Vec<_> = phi_pieces.iter().map(carry).collect();

        // Lanes that have left wait at the exits while the others go round.
        let mut waiting = Vec::new();
        let mask = divergent.then(|| carry(&self.mask_vector()));
        for &exit in this_loop.exits.iter().filter(|_| divergent) {
            let initial = self.arrivals.remove(&exit).unwrap_or_else(|| self.nobody(exit));
            let carried: Arrival = initial.iter().map(carry).collect();
            self.arrivals.insert(exit, carried.clone());
            waiting.push((exit, carried));
        }
        if divergent {
            self.remark(self.flow.blocks[this_loop.header].terminator(), "divergent loop");
        }
        let header = Node::Block(this_loop.header);
        self.with_mask(mask.or(self.mask), |this| this.emit_node(header, &phis));

        match self.arrivals.remove(&this_loop.header) {
            Some(again) => {
                let condition = if divergent { self.any(again[0]) } else { again[0] };
                let close = |phis: &[Value], values: &[Value]| {
                    phis.iter().zip(values).for_each(|(phi, &v)| phi.add_incoming(v, b.block()));
                };
                close(mask.as_slice(), &again);
                close(&phis, &again[1..]);
                waiting.iter().for_each(|(exit, carried)| close(carried, &self.arrivals[exit]));
                b.branch(condition, top, after);
            }
            None => b.jump(after),
        }
        b.at_end(after);
    }

    fn nobody(&self, block: BlockId) -> Arrival {
        let partial = self.shapes.is_partial(Node::Block(block));
        let gate = if partial { self.mask_type().zero() } else { self.b.bool(false) };
        let types =
            self.flow.blocks[block].phis().into_iter().flat_map(|phi| self.piece_types(phi));
        std::iter::once(gate).chain(types.map(Type::poison)).collect()
    }

    /// Emits a real branch, and merges the arrivals of its two sides.
    fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        match condition.as_int() {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        let b = self.b;
        let (yes, no, after) = (b.new_block(), b.new_block(), b.new_block());
        b.branch(condition, yes, no);
        let before = self.arrivals.clone();
        b.at_end(yes);
        then(self);
        let first = (std::mem::replace(&mut self.arrivals, before), b.block());
        b.jump(after);
        b.at_end(no);
        otherwise(self);
        let second = (std::mem::take(&mut self.arrivals), b.block());
        b.jump(after);
        b.at_end(after);
        self.arrivals = self.merge([first, second]);
    }

    fn merge(&self, sides: [(Arrivals, Block); 2]) -> Arrivals {
        let targets: BTreeSet<_> = sides.iter().flat_map(|side| side.0.keys().copied()).collect();
        let merge_one = |target: BlockId| {
            let arrivals = sides.each_ref().map(|side| side.0.get(&target));
            let model = arrivals[0].or(arrivals[1]).expect("one side has the target");
            let piece = |(index, model): (usize, &Value)| {
                let absent = if index == 0 { model.ty().zero() } else { model.ty().poison() };
                let [x, y] = arrivals.map(|arrival| arrival.map_or(absent, |pieces| pieces[index]));
                if x == y { x } else { self.b.phi(x.ty(), &[(x, sides[0].1), (y, sides[1].1)]) }
            };
            (target, model.iter().enumerate().map(piece).collect())
        };
        targets.into_iter().map(merge_one).collect()
    }

    /// Whether an instruction that is harmless for one work-item is widened into a loop over lanes.
    fn needs_active_lane(&self, instruction: Value) -> bool {
        let name = crate::analysis::operation::intrinsic(instruction);
        name.is_some_and(|name| !crate::analysis::operation::is_elementwise(&name))
    }
}
