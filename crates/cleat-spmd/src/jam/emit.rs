//! Writes the function that runs the copies.

use cleat_llvm::{Block, Builder, Function, Module, Opcode, Place, Value};
use rustc_hash::FxHashMap;

use super::variance::{Cause, Parting, Variance, slot_of};
use crate::analysis::flow::{BlockId, Flow};

/// For each value of the body, its one version that all copies share, or one for each.
type Versions = FxHashMap<Value, Vec<Value>>;

struct Emitter<'a> {
    b: &'a Builder<'a>,
    flow: &'a Flow,
    variance: &'a Variance,
    width: usize,
    /// The parameters and slots. A parameter that varies is kept in slots too.
    lasting: Versions,
    params: Vec<Value>,
    /// Where the copies run each block together.
    together: Vec<Block>,
}

pub fn copies(
    module: &Module<'_>,
    body: Function,
    flow: &Flow,
    variance: &Variance,
    width: u32,
) -> Function {
    let (b, params, width) = (&Builder::new(module), body.params(), width as usize);
    let types: Vec<_> = params.iter().map(|param| param.ty()).collect();
    let function =
        module.add_function("together", b.context.void().function(&types.repeat(width), false));
    function.add_attribute(Place::Function, "nounwind", 0);
    function.add_attribute(Place::Function, "convergent", 0);
    b.at_end(function.append_block());

    let (given, mut lasting) = (function.params(), Versions::default());
    for (index, &param) in params.iter().enumerate() {
        let keep = |copy| {
            let slot = b.alloca(param.ty(), 1);
            b.store(given[copy * params.len() + index], slot, 1);
            slot
        };
        let versions = if variance.varies(param) {
            (0..width).map(keep).collect()
        } else {
            vec![given[index]]
        };
        lasting.insert(param, versions);
    }
    for slot in body.entry().instructions().into_iter().filter(|it| it.is_a(Opcode::LLVMAlloca)) {
        let count = if variance.varies(slot) { width } else { 1 };
        lasting.insert(
            slot,
            (0..count).map(|_| b.alloca(slot.allocated_type(), slot.alignment())).collect(),
        );
    }
    let together: Vec<_> = flow.blocks.iter().map(|_| b.new_block()).collect();
    b.jump(together[0]);
    let emitter = Emitter { b, flow, variance, width, lasting, params, together };
    (0..flow.blocks.len()).for_each(|id| emitter.in_lockstep(id));
    function
}

impl Emitter<'_> {
    /// Emits all but the terminator for the first `width` copies, and returns the block's values.
    fn straight_part(&self, id: BlockId, width: usize) -> Versions {
        let mut values = Versions::default();
        let mut instructions = self.flow.blocks[id].instructions();
        instructions.pop();
        for instruction in instructions.into_iter().filter(|it| !it.is_a(Opcode::LLVMAlloca)) {
            self.b.locate(instruction.location());
            let versions =
                (0..if self.variance.varies(instruction) { width } else { 1 }).map(|copy| {
                    let operands = instruction
                        .operands()
                        .into_iter()
                        .map(|it| self.version(&values, it, copy));
                    self.b.copy(instruction, &operands.collect::<Vec<_>>())
                });
            let versions = versions.collect();
            values.insert(instruction, versions);
        }
        values
    }

    fn version(&self, values: &Versions, value: Value, copy: usize) -> Value {
        let Some(versions) = values.get(&value).or(self.lasting.get(&value)) else { return value };
        let found = versions[copy % versions.len()];
        let is_kept = self.params.contains(&value) && self.variance.varies(value);
        if is_kept { self.b.load(value.ty(), found, 1) } else { found }
    }

    /// Ends a block as the first copy does.
    fn terminate(&self, id: BlockId, values: &Versions, target: impl Fn(BlockId) -> Block) {
        let terminator = self.flow.blocks[id].terminator();
        match (terminator.condition(), &self.flow.successors[id][..]) {
            (Some(condition), &[then, otherwise]) => {
                self.b.branch(self.version(values, condition, 0), target(then), target(otherwise));
            }
            (_, &[only]) => self.b.jump(target(only)),
            _ => _ = self.b.copy(terminator, &[]),
        }
    }

    fn in_lockstep(&self, id: BlockId) {
        let b = self.b;
        b.at_end(self.together[id]);
        let values = self.straight_part(id, self.width);
        let Some(parting) = self.variance.partings.get(&id) else {
            return self.terminate(id, &values, |to| self.together[to]);
        };
        let condition = self.flow.blocks[id].terminator().condition().expect("a parting has one");
        let conditions: Vec<_> =
            (0..self.width).map(|copy| b.freeze(self.version(&values, condition, copy))).collect();
        if parting.cause == Cause::Ids {
            for (&to, wanted) in self.flow.successors[id].iter().zip([true, false]) {
                let all = conditions
                    .iter()
                    .fold(b.bool(true), |all, &one| b.and(all, b.eq(one, b.bool(wanted))));
                let next = b.new_block();
                b.branch(all, self.together[to], next);
                b.at_end(next);
            }
        }
        self.in_turns(id, parting, &conditions);
    }

    /// A loop that runs the first copy to the meeting, then moves the next into its place.
    fn in_turns(&self, branch: BlockId, parting: &Parting, conditions: &[Value]) {
        let b = self.b;
        let keep = |value: Value| {
            let slot = b.alloca(value.ty(), 1);
            b.store(value, slot, 1);
            slot
        };
        let (conditions, turn): (Vec<_>, _) =
            (conditions.iter().copied().map(keep).collect(), keep(b.i32(0)));
        let (start, end) = (b.new_block(), b.new_block());
        let alone: FxHashMap<_, _> = parting.blocks.iter().map(|&id| (id, b.new_block())).collect();
        let target = |to| alone.get(&to).copied().unwrap_or(end);
        b.jump(start);
        b.at_end(start);
        let [then, otherwise] = [0, 1].map(|arm| target(self.flow.successors[branch][arm]));
        b.branch(b.load(b.context.int(1), conditions[0], 1), then, otherwise);
        for &id in &parting.blocks {
            b.at_end(alone[&id]);
            self.terminate(id, &self.straight_part(id, 1), target);
        }

        b.at_end(end);
        let instructions =
            parting.blocks.iter().flat_map(|&id| self.flow.blocks[id].instructions());
        let mut used = self.params.clone();
        for slot in instructions.filter_map(slot_of) {
            if !used.contains(&slot) {
                used.push(slot);
            }
        }
        let varying = used.iter().filter(|&&value| self.variance.varies(value));
        for slots in varying.map(|value| &self.lasting[value]).chain([&conditions]) {
            let held: Vec<_> =
                slots.iter().map(|&slot| b.load(slot.allocated_type(), slot, 1)).collect();
            for (copy, &slot) in slots.iter().enumerate() {
                b.store(held[(copy + 1) % self.width], slot, 1);
            }
        }
        let next = b.add(b.load(b.context.int(32), turn, 1), b.i32(1));
        b.store(next, turn, 1);
        b.branch(b.eq(next, b.i32(self.width as i64)), self.together[parting.meeting], start);
        // Edges are rare, so their code stays short.
        let times = if parting.cause == Cause::Ids { 1 } else { self.width as u32 };
        b.block().terminator().ask_to_unroll(times);
    }
}
