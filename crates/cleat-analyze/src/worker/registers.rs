//! The registers that code uses, and those that are live after each instruction.

use cleat_llvm::mca::Listing;

use super::assembly::Assembly;
use crate::report::Registers;

/// Enough for AMD's vector, accumulation and scalar registers.
const WORDS: usize = 10;
/// Vector registers have the bits before this one.
const FIRST_SCALAR: usize = 512;

#[derive(Clone, Copy, Default, PartialEq)]
struct Set([u64; WORDS]);

impl Set {
    fn of(bits: impl Iterator<Item = usize>) -> Self {
        let mut set = Self::default();
        bits.for_each(|bit| set.0[bit / 64] |= 1 << (bit % 64));
        set
    }

    fn update(&mut self, removed: &Self, added: &Self) {
        for word in 0..WORDS {
            self.0[word] = self.0[word] & !removed.0[word] | added.0[word];
        }
    }

    fn count(&self) -> Registers {
        let (vector, scalar) = self.0.split_at(FIRST_SCALAR / 64);
        let ones = |words: &[u64]| words.iter().map(|word| word.count_ones()).sum();
        Registers { scalar: ones(scalar), vector: ones(vector) }
    }
}

/// The bit of the register whose lowest part has this name. Stack pointers and flags have none.
fn bit(unit: &str) -> Option<usize> {
    let numbered =
        |prefix: &str, suffix: &str| unit.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok();
    let families = [
        ("XMM", "", 0),
        ("B", "", 0),
        ("VGPR", "_LO16", 0),
        ("AGPR", "_LO16", 256),
        ("R", "B", FIRST_SCALAR),
        ("W", "", FIRST_SCALAR),
        ("SGPR", "_LO16", FIRST_SCALAR),
    ];
    let legacy = ["AL", "BL", "CL", "DL", "SIL", "DIL", "BPL"].iter().position(|&it| it == unit);
    let in_family = |(prefix, suffix, first): (&str, &str, usize)| {
        numbered(prefix, suffix).filter(|&number: &usize| number < 256).map(|n| first + n)
    };
    let found = legacy.map(|at| FIRST_SCALAR + at).or(families.into_iter().find_map(in_family));
    found.filter(|&bit| bit < 64 * WORDS)
}

/// Gives all that are used, and those that are live.
pub fn analyze(assembly: &Assembly<'_>, listing: &Listing) -> (Registers, Vec<Registers>) {
    let bits: Vec<_> = listing.register_units.iter().map(|unit| bit(unit)).collect();
    let set = |units: &[u32]| Set::of(units.iter().filter_map(|&unit| bits[unit as usize]));
    let (nothing, mut used) = (Set::default(), Set::default());
    let mut effects = Vec::new();
    for (facts, instruction) in listing.facts.iter().zip(&assembly.instructions) {
        let (reads, writes) = (set(&facts.reads), set(&facts.writes));
        // `xor x, x` and its like name a register whose value they do not need.
        let (mnemonic, operands) = instruction.text.split_once(' ').unwrap_or_default();
        let is_idiom = (mnemonic.contains("xor") || mnemonic.contains("pcmpeq"))
            && operands.split(", ").all(|operand| operands.starts_with(operand));
        [reads, writes].iter().for_each(|set| used.update(&nothing, set));
        effects.push((writes, if is_idiom { nothing } else { reads }));
    }

    let mut at_start = vec![nothing; assembly.blocks.len()];
    let mut after = vec![nothing; effects.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (number, block) in assembly.blocks.iter().enumerate().rev() {
            let mut live = nothing;
            block.successors.iter().for_each(|&next| live.update(&nothing, &at_start[next]));
            for index in block.instructions.clone().rev() {
                after[index] = live;
                live.update(&effects[index].0, &effects[index].1);
            }
            has_changed |= std::mem::replace(&mut at_start[number], live) != live;
        }
    }
    (used.count(), after.iter().map(Set::count).collect())
}
