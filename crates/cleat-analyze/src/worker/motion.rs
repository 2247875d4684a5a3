//! How each value differs between neighbouring work-items.
//!
//! This only explains code to its author, and no code is made from it. So it may ignore overflow,
//! and takes a phi to be chosen by the one branch that dominates it.

use cleat_llvm::{Function, Module, Opcode, Value};
use cleat_spmd::Offset;
use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::values::decider;

/// From the most regular to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Motion {
    /// By a constant.
    Step(i64),
    /// By an amount that all share, but that only the launch knows.
    Scaled,
    /// By some other function of the ID.
    Computed,
    /// As the data do.
    Loaded,
}

use Motion::{Computed, Loaded, Scaled, Step};

pub const UNIFORM: Motion = Step(0);

impl Motion {
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Step(a), Step(b)) => Step(a.wrapping_add(b)),
            _ => self.max(other),
        }
    }

    fn times(self, factor: i64) -> Self {
        if let Step(step) = self { Step(step.wrapping_mul(factor)) } else { self }
    }

    /// One or the other, by a choice that all share.
    fn or(self, other: Self) -> Self {
        if self == other { self } else { self.max(other).max(Scaled) }
    }

    fn mixed(self, other: Self) -> Self {
        if [self, other] == [UNIFORM; 2] { UNIFORM } else { self.max(other).max(Computed) }
    }
}

pub struct Motions<'a> {
    module: &'a Module<'a>,
    found: FxHashMap<Value, Motion>,
    /// For each phi but those that head loops, the test that chooses among its values.
    choosers: FxHashMap<Value, Value>,
}

impl<'a> Motions<'a> {
    /// The `ids` grow by one from a work-item to the next.
    pub fn new(module: &'a Module<'a>, function: Function, graph: &Graph, ids: &[Value]) -> Self {
        let (blocks, mut choosers) = (function.blocks(), FxHashMap::default());
        for (block, above) in graph.dominators().into_iter().enumerate() {
            let is_header =
                graph.innermost[block].is_some_and(|id| graph.loops[id].blocks[0] == block);
            if let Some(test) =
                above.filter(|_| !is_header).and_then(|it| decider(blocks[it].terminator()))
            {
                choosers.extend(blocks[block].phis().into_iter().map(|phi| (phi, test)));
            }
        }
        let found = ids.iter().map(|&id| (id, Step(1))).collect();
        let mut this = Self { module, found, choosers };
        let mut instructions = function.instructions();
        instructions.retain(|instruction| !ids.contains(instruction));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &instruction in &instructions {
                let Some(new) = this.derive(instruction) else { continue };
                let old = this.found.get(&instruction).copied();
                let new = old.map_or(new, |old| old.or(new));
                has_changed |= this.found.insert(instruction, new) != Some(new);
            }
        }
        this
    }

    pub fn of(&self, value: Value) -> Motion {
        self.known(value).unwrap_or(UNIFORM)
    }

    fn known(&self, value: Value) -> Option<Motion> {
        self.found.get(&value).copied().or(value.opcode().is_none().then_some(UNIFORM))
    }

    fn derive(&self, instruction: Value) -> Option<Motion> {
        let (opcode, operands) = (instruction.opcode()?, instruction.operands());
        if opcode == Opcode::LLVMPHI {
            let any = operands.iter().filter_map(|&it| self.known(it)).reduce(Motion::or)?;
            let choice = self.choosers.get(&instruction).map_or(UNIFORM, |&test| self.of(test));
            return Some(if choice == UNIFORM { any } else { any.mixed(choice) });
        }
        let motions: Vec<_> = operands.iter().map(|&it| self.known(it)).collect::<Option<_>>()?;
        let mixed = motions.iter().copied().fold(UNIFORM, Motion::mixed);
        let constant = operands.get(1).and_then(|it| it.as_int());
        let shift = constant.filter(|bits| (0..63).contains(bits)).map(|bits| 1i64 << bits);
        let is_clamp = |name: String| name.ends_with("min") || name.ends_with("max");
        Some(match (opcode, &motions[..]) {
            (Opcode::LLVMAlloca, _) => Computed,
            (Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg, _) => Loaded,
            _ if mixed == UNIFORM => UNIFORM,
            (Opcode::LLVMLoad, _) => Loaded,
            (Opcode::LLVMFreeze, &[a]) => a,
            (_, &[a]) if instruction.is_cast() && is_whole(instruction) => a,
            (Opcode::LLVMAdd, &[a, b]) => a.plus(b),
            (Opcode::LLVMOr, &[a, b]) if instruction.is_disjoint() => a.plus(b),
            (Opcode::LLVMSub | Opcode::LLVMICmp, &[a, b]) => a.plus(b.times(-1)),
            (Opcode::LLVMMul, &[a, UNIFORM] | &[UNIFORM, a]) => {
                constant.map_or(a.max(Scaled), |factor| a.times(factor))
            }
            (Opcode::LLVMShl, &[a, UNIFORM]) => shift.map_or(a.max(Scaled), |it| a.times(it)),
            (Opcode::LLVMAShr | Opcode::LLVMLShr, &[Step(step), _]) => {
                shift.filter(|it| step % it == 0).map_or(mixed, |it| Step(step / it))
            }
            // These are how LLVM writes conversions between widths.
            (Opcode::LLVMAShr, &[a, _]) if constant.is_some_and(|bits| bits > 24) => a,
            (Opcode::LLVMAnd, &[a, _]) if constant.is_some_and(|it| it.count_ones() > 24) => a,
            (Opcode::LLVMSelect, &[UNIFORM, a, b]) => a.or(b),
            (Opcode::LLVMCall, &[a, UNIFORM, _] | &[UNIFORM, a, _])
                if instruction.intrinsic().is_some_and(is_clamp) =>
            {
                a
            }
            (Opcode::LLVMGetElementPtr, &[base, ..]) => {
                let terms = Offset::of_gep(self.module.layout(), instruction).terms.into_iter();
                terms.fold(base, |sum, (index, scale)| sum.plus(self.of(index).times(scale)))
            }
            _ => mixed,
        })
    }
}

/// Whether a value is an integer or an address.
fn is_whole(value: Value) -> bool {
    value.ty().int_bits().is_some() || value.ty().address_space().is_some()
}
