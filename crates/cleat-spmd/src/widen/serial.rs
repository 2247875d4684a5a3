//! Runs a whole loop for one lane after another, inside vector code.
//!
//! That is faster for a loop that mostly gathers and whose trip count comes from data, such as a
//! walk over a sparse matrix's row: a gather costs as much as its scalar loads, idle lanes too.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Block, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Widener;
use super::values::leaves;
use crate::analysis::flow::LoopId;
use crate::analysis::operation::inputs;

impl Widener<'_, '_> {
    pub(super) fn emit_serial_loop(&mut self, id: LoopId) {
        let (b, flow) = (self.b, self.flow);
        let blocks: Vec<Block> =
            flow.loops[id].blocks.iter().map(|&block| flow.blocks[block]).collect();
        let exits: Vec<Block> =
            flow.loops[id].exits.iter().map(|&exit| flow.blocks[exit]).collect();
        self.remark(
            blocks[0].terminator(),
            "the loop would mostly gather, so work-items take turns at it",
        );

        self.shared.has_serial_loops = true;

        let results: Vec<Value> = exits.iter().flat_map(|exit| exit.phis()).collect();
        let inside: Vec<Value> = blocks.iter().flat_map(|block| block.instructions()).collect();
        let mut known: FxHashSet<Value> = inside.iter().copied().collect();
        let mut outside: Vec<Value> = inside.iter().flat_map(|&inst| inputs(inst)).collect();
        for phi in &results {
            let edges = phi.incoming().into_iter().filter(|edge| blocks.contains(&edge.1));
            outside.extend(edges.map(|edge| edge.0));
        }
        outside.retain(|&value| !value.is_constant() && known.insert(value));
        let (uniform, varying): (Vec<_>, Vec<_>) =
            outside.into_iter().partition(|&v| self.shapes.is_uniform(v));

        let vectors: Vec<_> = varying.iter().flat_map(|&value| self.parts(value)).collect();
        let mut types = vec![b.context.int(32)];
        types.extend(results.iter().flat_map(|phi| leaves(phi.ty())));
        let outputs = self.map_active_lanes(&vectors, &types, |scalars| {
            let mut scalars = scalars.into_iter();
            let mut copies: FxHashMap<_, _> = uniform.iter().map(|&v| (v, self.first(v))).collect();
            copies.extend(varying.iter().map(|&v| (v, self.put_together(v.ty(), &mut scalars))));
            self.copy_loop(&blocks, &exits, copies, &types)
        });

        let (taken, mut rest) = (outputs[0], &outputs[1..]);
        for (number, &exit) in (0..).zip(&flow.loops[id].exits) {
            let mut pieces = Vec::new();
            for phi in flow.blocks[exit].phis() {
                let parts =
                    rest.split_off(..leaves(phi.ty()).len()).expect("each phi has its parts");
                pieces.extend(self.pack(phi.ty(), parts.to_vec()));
            }
            let lanes = self.restrict(b.eq(taken, taken.ty().constant(number)));
            self.leave_serial_loop(exit, lanes, &pieces);
        }
    }

    /// Emits a scalar copy of a loop. Gives the number of the exit taken, then the scalars of the
    /// phis of all exits, which have the `types`.
    fn copy_loop(
        &self,
        blocks: &[Block],
        exits: &[Block],
        mut copies: FxHashMap<Value, Value>,
        types: &[Type],
    ) -> Vec<Value> {
        let (b, before) = (self.b, self.b.block());
        let places: FxHashMap<Block, Block> =
            blocks.iter().map(|&block| (block, b.new_block())).collect();
        let after = b.new_block();
        b.jump(places[&blocks[0]]);
        b.at_end(after);
        let outputs: Vec<_> = types.iter().map(|&ty| b.phi(ty, &[])).collect();

        let read =
            |copies: &FxHashMap<Value, Value>, value| copies.get(&value).copied().unwrap_or(value);
        for &block in blocks {
            b.at_end(places[&block]);
            let mut instructions = block.instructions();
            let branch = instructions.pop().expect("a block has a terminator");
            for instruction in instructions {
                self.locate(instruction);
                let copy = if instruction.is_a(LLVMPHI) {
                    b.phi(instruction.ty(), &[])
                } else {
                    let operands = instruction.operands().into_iter().map(|v| read(&copies, v));
                    b.copy(instruction, &operands.collect::<Vec<_>>())
                };
                copies.insert(instruction, copy);
            }
            let leave = |to: Block| {
                let landing = b.new_block();
                b.at_end(landing);
                let number = exits.iter().position(|&exit| exit == to).expect("a known exit");
                let result = |phi: Value| {
                    let edge =
                        phi.incoming().into_iter().find(|e| e.1 == block && phi.block() == to);
                    self.take_apart(edge.map_or(phi.ty().poison(), |edge| read(&copies, edge.0)))
                };
                let results = exits.iter().flat_map(|exit| exit.phis()).flat_map(result);
                let values = std::iter::once(b.i32(number as i64)).chain(results);
                outputs
                    .iter()
                    .zip(values)
                    .for_each(|(phi, value)| phi.add_incoming(value, landing));
                b.jump(after);
                landing
            };
            let target = |to: Block| places.get(&to).copied().unwrap_or_else(|| leave(to));
            let targets: Vec<_> = branch.successors().into_iter().map(target).collect();
            b.at_end(places[&block]);
            match branch.condition() {
                Some(condition) => b.branch(read(&copies, condition), targets[0], targets[1]),
                None => b.jump(targets[0]),
            }
        }
        for phi in blocks.iter().flat_map(|block| block.phis()) {
            for (value, from) in phi.incoming() {
                let from = places.get(&from).copied().unwrap_or(before);
                copies[&phi].add_incoming(read(&copies, value), from);
            }
        }
        b.at_end(after);
        outputs
    }
}
