//! Copies one region of a body into a function of its own.
//!
//! A region may start inside a loop and come round to its own start, so a value that it receives
//! may also be defined in it. Each received value therefore lives in a variable until `mem2reg`.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Block, Builder, Function, Machine, Module, Type, Value};
use rustc_hash::FxHashMap;

use super::barriers::{Crossing, Cuts, NEXT_REGION, Slot};
use crate::analysis::shape;
use crate::body::Param;

pub struct Region {
    /// Takes the body's parameters, then the `shared` values.
    pub function: Function,
    /// The types of the values that it needs from the group's state, and their offsets there.
    pub shared: Vec<(Type, u64)>,
    /// The regions that can follow. If there is a choice, it is left in the group's state.
    pub next: Vec<usize>,
    pub may_return: bool,
}

impl Region {
    pub fn whole(body: Function) -> Region {
        Region { function: body, shared: Vec::new(), next: Vec::new(), may_return: true }
    }
}

pub fn extract(
    module: &Module<'_>,
    machine: &Machine,
    body: Function,
    cuts: &Cuts,
    number: usize,
) -> Region {
    let nothing = Crossing::default();
    let (start, crossing) = match number.checked_sub(1).map(|index| &cuts.barriers[index]) {
        Some((barrier, crossing)) => (barrier.next_instruction(), crossing),
        None => (body.entry().first_instruction(), &nothing),
    };
    let shared: Vec<_> = crossing.shared.iter().map(|&(value, at)| (value.ty(), at)).collect();
    let params = body.params().into_iter().map(Value::ty).chain(shared.iter().map(|value| value.0));
    let signature = module.context().void().function(&params.collect::<Vec<_>>(), false);
    let function = module.add_function("region", signature);
    function.value().internalize();

    let b = Builder::new(module);
    let mut copier = Copier {
        b: &b,
        cuts,
        region: Region { function, shared, next: Vec::new(), may_return: false },
        copies: body.params().into_iter().zip(function.params()).collect(),
        variables: FxHashMap::default(),
        starts: FxHashMap::default(),
        ends: FxHashMap::default(),
        phis: Vec::new(),
        work: Vec::new(),
    };
    b.at_end(function.append_block());
    copier.receive(crossing, number == 0);
    copier.copy_from(start.expect("a block ends with a terminator"));
    while let Some(block) = copier.work.pop() {
        b.at_end(copier.starts[&block]);
        copier.copy_from(block.first_instruction().expect("a block ends with a terminator"));
    }
    copier.finish_phis();

    machine.run_on(function, "mem2reg,early-cse,instsimplify");
    erase_idle_stores(function);
    machine.run_on(function, "adce,simplifycfg");
    super::normalize(machine, function);
    copier.region
}

struct Copier<'a> {
    b: &'a Builder<'a>,
    cuts: &'a Cuts,
    region: Region,
    copies: FxHashMap<Value, Value>,
    variables: FxHashMap<Value, Value>,
    /// The copies of blocks' beginnings and ends, which differ if a barrier lies between.
    starts: FxHashMap<Block, Block>,
    ends: FxHashMap<Block, Block>,
    phis: Vec<(Value, Value)>,
    work: Vec<Block>,
}

impl Copier<'_> {
    fn param(&self, param: Param) -> Value {
        param.of(self.region.function)
    }

    fn address(&self, slot: Slot) -> Value {
        let b = self.b;
        let start = b.mul(self.param(Param::Pitch), b.i64(slot.offset as i64));
        b.gep(slot.ty, b.offset(self.param(Param::PerItem), start), &[self.param(Param::Item)])
    }

    fn receive(&mut self, crossing: &Crossing, is_first: bool) {
        let b = self.b;
        match self.cuts.alive {
            Some(alive) if is_first => _ = b.store(b.i32(1), self.address(alive), 4),
            Some(alive) => {
                let (go_on, leave) = (b.new_block(), b.new_block());
                b.branch(b.eq(b.load(alive.ty, self.address(alive), 4), b.i32(0)), leave, go_on);
                b.at_end(leave);
                b.ret(None);
                b.at_end(go_on);
            }
            None => {}
        }
        let params = self.region.function.params();
        for (&(value, _), &param) in crossing.shared.iter().rev().zip(params.iter().rev()) {
            self.define(value, param);
        }
        for &(value, slot, shape) in &crossing.stored {
            let loaded = b.load(slot.ty, self.address(slot), 1);
            let loaded = if slot.ty == value.ty() { loaded } else { b.ne(loaded, b.i32(0)) };
            self.define(value, shape::mark(b, loaded, shape));
        }
        for &value in &crossing.recomputed {
            self.define(value, self.copy(value));
        }
    }

    fn define(&mut self, value: Value, initial: Value) {
        let variable = self.b.alloca(value.ty(), 1);
        self.b.store(initial, variable, 1);
        self.variables.insert(value, variable);
    }

    fn read(&self, value: Value) -> Value {
        match self.variables.get(&value) {
            Some(&variable) => self.b.load(value.ty(), variable, 1),
            None if value.opcode().is_some() => self.copies[&value],
            None => self.copies.get(&value).copied().unwrap_or(value),
        }
    }

    fn write(&mut self, value: Value, copy: Value) {
        match self.variables.get(&value) {
            Some(&variable) => _ = self.b.store(copy, variable, 1),
            None => _ = self.copies.insert(value, copy),
        }
    }

    fn copy(&self, instruction: Value) -> Value {
        let operands: Vec<_> = instruction.operands().into_iter().map(|v| self.read(v)).collect();
        self.b.locate(instruction.location());
        self.b.copy(instruction, &operands)
    }

    /// Copies instructions up to the next barrier or the end of the block. Blocks are copied after
    /// some path to them, so what dominates a use has its copy by then.
    fn copy_from(&mut self, first: Value) {
        let b = self.b;
        let all = std::iter::successors(Some(first), |inst| inst.next_instruction());
        let (phis, rest): (Vec<_>, Vec<_>) = all.partition(|inst| inst.is_a(LLVMPHI));
        let phis: Vec<_> = phis.into_iter().map(|phi| (phi, b.phi(phi.ty(), &[]))).collect();
        phis.iter().for_each(|&(phi, copy)| self.write(phi, copy));
        self.phis.extend(phis);

        for instruction in rest {
            if let Some(index) = self.cuts.barriers.iter().position(|cut| cut.0 == instruction) {
                return self.send(index);
            }
            match instruction.opcode() {
                Some(LLVMBr) => self.copy_branch(instruction),
                Some(LLVMRet) => {
                    if let Some(alive) = self.cuts.alive {
                        b.store(b.i32(0), self.address(alive), 4);
                    }
                    self.region.may_return = true;
                    b.ret(None);
                }
                _ => self.write(instruction, self.copy(instruction)),
            }
        }
    }

    fn copy_branch(&mut self, branch: Value) {
        let b = self.b;
        self.ends.insert(branch.block(), b.block());
        let start = |block: Block| {
            *self.starts.entry(block).or_insert_with(|| {
                self.work.push(block);
                b.new_block()
            })
        };
        let targets: Vec<Block> = branch.successors().into_iter().map(start).collect();
        b.locate(branch.location());
        match branch.condition() {
            Some(condition) => b.branch(self.read(condition), targets[0], targets[1]),
            None => b.jump(targets[0]),
        }
    }

    /// Ends the region at a barrier, leaving what the next one needs.
    fn send(&mut self, barrier: usize) {
        let (b, state) = (self.b, self.param(Param::State));
        let crossing = &self.cuts.barriers[barrier].1;
        for &(value, slot, _) in &crossing.stored {
            b.store(b.cast(LLVMZExt, self.read(value), slot.ty), self.address(slot), 1);
        }
        for &(value, offset) in &crossing.shared {
            b.store(self.read(value), b.offset_by(state, offset as i64), 1);
        }
        b.store(b.i32(barrier as i64 + 1), b.offset_by(state, NEXT_REGION as i64), 1);
        b.ret(None);
        if !self.region.next.contains(&(barrier + 1)) {
            self.region.next.push(barrier + 1);
        }
    }

    fn finish_phis(&self) {
        for &(phi, copy) in &self.phis {
            // One block may have two edges here, and they must carry the very same value.
            let mut read = FxHashMap::default();
            for (value, from) in phi.incoming() {
                if let Some(&end) = self.ends.get(&from) {
                    self.b.before(end.terminator());
                    copy.add_incoming(*read.entry(end).or_insert_with(|| self.read(value)), end);
                }
            }
        }
    }
}

/// Erases the stores that put back into a slot what the region found there.
fn erase_idle_stores(region: Function) {
    let slots = Param::PerItem.of(region);
    for store in region.instructions().into_iter().filter(|inst| inst.is_a(LLVMStore)) {
        let (mut value, address) = (store.operand(0), store.operand(1));
        if shape::marked(value).is_some() {
            value = value.operand(0);
        }
        // Private variables lie in the same memory, but are addressed in bytes.
        let is_slot = address.is_a(LLVMGetElementPtr)
            && address.operand(1) == Param::Item.of(region)
            && address.gep_source_type().int_bits() != Some(8)
            && crate::analysis::address::base_object(address) == Some(slots);
        if is_slot && value.is_a(LLVMLoad) && value.operand(0) == address {
            store.erase();
        }
    }
}
