//! The cycles that a sequence of instructions takes when it runs over and over, and who owes them.

use std::collections::BTreeMap;

use cleat_llvm::mca::{Facts, Listing, Subtarget};

use super::assembly::Instruction;
use crate::report::{Limit, LimitKind};

/// About this many instructions are simulated for one sequence, in 2 to 64 iterations.
const SIMULATED: usize = 1500;
/// A longer sequence is priced by its ports alone.
const MAX_SIMULATED: usize = 20_000;
/// Ports are never shared out perfectly, so only a larger excess is blamed on dependences.
const DEPENDENT: f64 = 1.3;

/// LLVM gives Zen 5 the model of Zen 4, whose units take 512 bits in two halves. Zen 5's take them
/// whole, so its instructions are read as their forms of half the width, where they have one.
pub fn read(subtarget: &Subtarget, processor: &str, instructions: &[Instruction<'_>]) -> Listing {
    const HALVES: [(&str, &str); 5] =
        [("ymm", "xmm"), ("zmm", "ymm"), ("1to8", "1to4"), ("1to16", "1to8"), ("1to32", "1to16")];
    let mut texts: Vec<_> = instructions.iter().map(|it| it.text.as_str()).collect();
    if processor != "znver5" {
        return subtarget.read(&texts);
    }
    let halve = |text: &&str| {
        let halves = HALVES.iter().filter(|_| text.contains("zmm"));
        halves.fold(text.to_string(), |text, (whole, half)| text.replace(whole, half))
    };
    let halved: Vec<_> = texts.iter().map(halve).collect();
    let tried = subtarget.read(&halved.iter().map(String::as_str).collect::<Vec<_>>());
    for ((text, half), facts) in texts.iter_mut().zip(&halved).zip(&tried.facts) {
        if facts.is_modelled {
            *text = half;
        }
    }
    subtarget.read(&texts)
}

pub struct Timing {
    /// For each instruction of the sequence.
    pub cycles: Vec<f64>,
    pub limit: Limit,
}

pub struct Model<'a> {
    pub listing: &'a Listing,
    pub instructions: &'a [Instruction<'a>],
    /// A GPU hides latency behind other waves, so only issuing counts there.
    pub hides_latency: bool,
}

impl Model<'_> {
    /// The sequence has only modelled instructions.
    pub fn time(&self, sequence: &[usize]) -> Timing {
        let facts: Vec<&Facts> = sequence.iter().map(|&index| &self.listing.facts[index]).collect();
        let dispatch = |facts: &Facts| {
            f64::from(facts.micro_operations) / f64::from(self.listing.dispatch_width)
        };
        let mut busy = vec![0.0; self.listing.ports.len()];
        for pressure in facts.iter().flat_map(|facts| &facts.pressures) {
            busy[pressure.port as usize] += f64::from(pressure.cycles);
        }
        let rank = |&port: &usize| (busy[port].to_bits(), is_usual_name(&self.listing.ports[port]));
        let busiest = (0..busy.len()).max_by_key(rank).unwrap_or(0);
        let dispatching: f64 = facts.iter().map(|facts| dispatch(facts)).sum();
        let bound = busy[busiest].max(dispatching);

        // The bound is shared by the use of the busiest port and of dispatch.
        let on_port = |facts: &Facts| -> f64 {
            let uses = facts.pressures.iter().filter(|it| it.port as usize == busiest);
            uses.map(|it| f64::from(it.cycles)).sum()
        };
        let demand = |facts: &&Facts| on_port(facts).max(dispatch(facts));
        let mut cycles = vec![0.0; sequence.len()];
        spread(bound, &facts.iter().map(demand).collect::<Vec<_>>(), &mut cycles);
        let waits = self.waits(sequence).unwrap_or_default();
        let simulated: f64 = waits.iter().sum();
        spread((simulated - bound).max(0.0), &waits, &mut cycles);

        let mut by_mnemonic = BTreeMap::<&str, f64>::new();
        for ((cycles, &index), facts) in cycles.iter_mut().zip(sequence).zip(&facts) {
            let extra = self.unmodelled_gather(index);
            *cycles += extra;
            *by_mnemonic.entry(self.instructions[index].mnemonic()).or_default() +=
                on_port(facts) + extra;
        }
        let is_gathering = cycles.iter().sum::<f64>() > 2.0 * bound.max(simulated);
        let other = |kind| Limit { kind, port: None, instruction: None };
        let limit = match () {
            () if !is_gathering && simulated > bound * DEPENDENT => other(LimitKind::Dependence),
            () if !is_gathering && dispatching > busy[busiest] => other(LimitKind::Dispatch),
            () => Limit {
                kind: LimitKind::Port,
                port: Some(self.listing.ports[busiest].clone()),
                instruction: by_mnemonic
                    .iter()
                    .max_by(|a, b| a.1.total_cmp(b.1))
                    .map(|it| it.0.to_string()),
            },
        };
        Timing { cycles, limit }
    }

    /// For each instruction, the cycles by which it retires after the one before, once warmed up.
    fn waits(&self, sequence: &[usize]) -> Option<Vec<f64>> {
        if self.hides_latency || sequence.len() > MAX_SIMULATED {
            return None;
        }
        let iterations = (SIMULATED / sequence.len()).clamp(2, 64);
        let mut retired = self.listing.simulate(sequence, iterations as u32)?;
        // A processor that issues in order may still finish out of order.
        (1..retired.len()).for_each(|at| retired[at] = retired[at].max(retired[at - 1]));
        let (warm, mut waits) = (iterations / 2, vec![0.0; sequence.len()]);
        for at in warm * sequence.len()..retired.len() {
            let wait = f64::from(retired[at] - retired[at - 1]);
            waits[at % sequence.len()] += wait / (iterations - warm) as f64;
        }
        Some(waits)
    }

    /// Some models price a gather or scatter as one plain access. It costs a cycle for each lane.
    fn unmodelled_gather(&self, index: usize) -> f64 {
        let (text, facts) = (&self.instructions[index].text, &self.listing.facts[index]);
        let mnemonic = self.instructions[index].mnemonic();
        let types = mnemonic.split_once("gather").or(mnemonic.split_once("scatter"));
        let Some((_, types)) = types.filter(|_| facts.micro_operations <= 2) else { return 0.0 };
        let bits = [("zmm", 512.0), ("ymm", 256.0)].into_iter().find(|it| text.contains(it.0));
        bits.map_or(128.0, |it| it.1) / if matches!(types, "dd" | "dps") { 32.0 } else { 64.0 }
    }
}

/// The models of Zen have a name for each use of the same pipes, and all are equally busy. These are
/// the ones that a reader knows them by.
fn is_usual_name(port: &str) -> bool {
    ["FPFMul", "FPFAdd", "FPVSh", "FP45", "FPU"].iter().any(|name| port.contains(name))
}

fn spread(amount: f64, weights: &[f64], onto: &mut [f64]) {
    let total: f64 = weights.iter().sum();
    for (cycles, weight) in onto.iter_mut().zip(weights).filter(|_| total > 0.0) {
        *cycles += amount * weight / total;
    }
}
