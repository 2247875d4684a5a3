//! Finds the values in which the copies may differ, and the branches at which they may part.

use cleat_llvm::{Function, Opcode, Place, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::flow::{BlockId, Flow, Node};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Neighbours seldom disagree on a condition of this kind.
    Ids,
    Data,
}

/// The blocks between a branch and the place where its paths meet.
pub struct Parting {
    pub cause: Cause,
    pub blocks: Vec<BlockId>,
    pub meeting: BlockId,
}

/// An `alloca` stands for the value that it holds.
#[derive(Default)]
pub struct Variance {
    causes: FxHashMap<Value, Cause>,
    pub partings: FxHashMap<BlockId, Parting>,
}

/// Whether other threads must reach an instruction together with this one.
pub fn is_collective(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| callee.has_attribute(Place::Function, "convergent"))
}

/// The `alloca` that a load or store accesses.
pub fn slot_of(instruction: Value) -> Option<Value> {
    let is_access = instruction.is_a(Opcode::LLVMLoad) || instruction.is_a(Opcode::LLVMStore);
    is_access
        .then(|| instruction.operands().pop())?
        .filter(|pointer| pointer.is_a(Opcode::LLVMAlloca))
}

impl Variance {
    /// `None` if the copies may leave a loop at different times, part on data in each iteration of
    /// one, or part around a barrier.
    pub fn of(body: Function, flow: &Flow, varying: &[usize]) -> Option<Self> {
        let params = body.params();
        let causes = varying.iter().map(|&index| (params[index], Cause::Ids)).collect();
        let mut variance = Self { causes, ..Self::default() };
        loop {
            let before = variance.causes.clone();
            for (id, block) in flow.blocks.iter().enumerate() {
                block
                    .instructions()
                    .into_iter()
                    .for_each(|instruction| variance.follow(instruction));
                if let Some(cause) =
                    block.terminator().condition().and_then(|it| variance.cause(it))
                {
                    variance.part(flow, id, cause)?;
                }
            }
            if variance.causes == before {
                return Some(variance);
            }
        }
    }

    fn cause(&self, value: Value) -> Option<Cause> {
        self.causes.get(&value).copied()
    }

    pub fn varies(&self, value: Value) -> bool {
        self.causes.contains_key(&value)
    }

    fn raise(&mut self, value: Value, cause: Cause) {
        let known = self.causes.entry(value).or_insert(cause);
        *known = cause.max(*known);
    }

    fn follow(&mut self, instruction: Value) {
        let from_operands =
            instruction.operands().into_iter().filter_map(|it| self.cause(it)).max();
        let slot = slot_of(instruction);
        let cause = match instruction.opcode() {
            Some(Opcode::LLVMAtomicRMW) => Some(Cause::Data),
            Some(Opcode::LLVMLoad) if slot.is_none() => from_operands.and(Some(Cause::Data)),
            _ => from_operands,
        };
        if let Some(cause) = cause {
            self.raise(instruction, cause);
            slot.inspect(|&slot| self.raise(slot, cause));
        }
    }

    fn part(&mut self, flow: &Flow, branch: BlockId, cause: Cause) -> Option<()> {
        let meeting = flow.entrance(flow.links(Node::Block(branch)).meeting?);
        let mut edges = flow.successors.clone();
        edges[meeting].clear();
        let reached = Flow::reach(&edges, [branch]);
        let blocks: Vec<_> = (0..edges.len()).filter(|&id| reached[id] && id != meeting).collect();
        let inside: FxHashSet<_> =
            blocks.iter().flat_map(|&id| flow.blocks[id].instructions()).collect();
        if inside.iter().copied().any(is_collective)
            || (cause == Cause::Data && flow.loop_of[branch].is_some())
        {
            return None;
        }
        // What is left in a slot depends on the path.
        let stores = inside.iter().filter(|instruction| instruction.is_a(Opcode::LLVMStore));
        for slot in stores.filter_map(|&store| slot_of(store)) {
            if !slot.users().iter().all(|user| inside.contains(user)) {
                self.raise(slot, cause);
            }
        }
        self.partings.insert(branch, Parting { cause, blocks, meeting });
        Some(())
    }
}
