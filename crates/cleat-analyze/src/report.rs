//! What an analysis finds. These types are the JSON format: a field keeps its name and meaning for
//! ever, and one that is added needs a default. `None` means that nothing is known.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Cleat's version.
    pub version: String,
    pub file: String,
    pub options: String,
    pub source: String,
    pub targets: Vec<TargetReport>,
    /// What differs from the baseline, if one was given.
    pub changes: Option<Vec<Change>>,
}

/// A kernel that only one report has is one change, of `instructions`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub target: String,
    pub kernel: String,
    /// A field of [`KernelReport`], such as `spills.loads`; `remarks.KIND` for a count of those
    /// with advice; or `cycles_per_iteration` for the [hottest loop](KernelReport::hottest_loop).
    pub figure: String,
    pub before: Option<f64>,
    pub after: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TargetReport {
    pub target: String,
    /// `cpu`, `nvidia` or `amd`.
    pub family: String,
    /// The build's warnings.
    pub log: String,
    pub kernels: Vec<KernelReport>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelReport {
    pub name: String,
    /// Lines count from 1, in the main file. Line 0 stands for none.
    pub line: u32,
    /// The most work-items that run together: in vectors, or as a wave or warp.
    pub width: u32,
    pub code_bytes: Option<u64>,
    pub registers: Option<Registers>,
    pub spills: Option<Spills>,
    /// The private variables of one work-item that optimizing did not dissolve into values.
    pub private_bytes: u64,
    /// The `local` variables that the kernel declares.
    pub local_bytes: u64,
    /// On a GPU, the memory that one work-item uses for what is not in registers.
    pub scratch_bytes: Option<u64>,
    pub occupancy: Option<Occupancy>,
    /// The instructions of each [`Instruction::kind`].
    pub mix: BTreeMap<String, u32>,
    /// The processor whose timings gave the cycles.
    pub model: Option<String>,
    /// `None` without a model, and if the trip count of a loop is not known.
    pub cycles_per_item: Option<f64>,
    /// What limits the part of the kernel that takes longest.
    pub limit: Option<Limit>,
    /// Those that run, outermost first.
    pub loops: Vec<Loop>,
    /// Those that have instructions, in order. Line 0 has those that the compiler added.
    pub lines: Vec<Line>,
    pub remarks: Vec<Remark>,
    /// What the figures assume, and why some are missing.
    pub notes: Vec<String>,
    pub blocks: Vec<Block>,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registers {
    pub scalar: u32,
    /// On NVIDIA's processors, a thread's registers.
    pub vector: u32,
}

/// Moves of registers to memory and back: instructions, or on NVIDIA's processors words of 4 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spills {
    pub stores: u32,
    pub loads: u32,
}

/// The waves on one of AMD's SIMD units, or the warps on one of NVIDIA's multiprocessors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occupancy {
    pub waves: u32,
    pub max_waves: u32,
    /// `vector_registers`, `scalar_registers`, `local_memory` or `group_size`, if waves are lost.
    pub limit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub kind: LimitKind,
    /// The busiest port, by LLVM's name, if that is the limit.
    pub port: Option<String>,
    /// The mnemonic that keeps that port busiest.
    pub instruction: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitKind {
    Port,
    /// The instructions that the processor takes in each cycle.
    Dispatch,
    /// Instructions wait for each other's results.
    Dependence,
}

/// A loop in the machine code. One iteration serves a whole vector of work-items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loop {
    /// 0 for a loop that the compiler made, such as one over work-items.
    pub line: u32,
    /// Its first block.
    pub block: usize,
    /// The loops around it.
    pub depth: u32,
    /// On average, each time that it is entered.
    pub iterations: Option<f64>,
    /// With its inner loops. Those of unknown trip count are counted once.
    pub cycles_per_iteration: Option<f64>,
    /// Of the kernel's cycles, from 0 to 1, with its inner loops.
    pub share: Option<f64>,
    /// Without its inner loops.
    pub limit: Option<Limit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub line: u32,
    /// Indices into [`KernelReport::instructions`].
    pub instructions: Vec<usize>,
    /// For one work-item. Loops of unknown trip count are counted once.
    pub cycles: Option<f64>,
    /// Whether it lies in such a loop, so that `cycles` is for one iteration.
    pub per_iteration: bool,
    /// Of the kernel's cycles, from 0 to 1.
    pub share: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Remark {
    pub line: u32,
    /// A stable name, such as `gather` or `divergent_loop`.
    pub kind: String,
    pub text: String,
    /// What to change. A remark without advice only says what the compiler did.
    pub advice: Option<String>,
}

/// A run of instructions in the control-flow graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub label: String,
    pub function: String,
    /// Its instructions are `start..end`.
    pub start: usize,
    pub end: usize,
    /// Indices into [`KernelReport::blocks`].
    pub successors: Vec<usize>,
    pub share: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub text: String,
    pub line: u32,
    /// `vector`, `scalar`, `shuffle`, `load`, `store`, `gather`, `scatter`, `spill`, `atomic`,
    /// `branch`, `call` or `wait`.
    pub kind: String,
    pub latency: Option<u32>,
    pub share: Option<f64>,
    /// The registers that hold a value after it.
    pub live: Option<Registers>,
}

impl TargetReport {
    pub fn new(target: &crate::Target, log: &str) -> Self {
        let family = target.family().name().into();
        Self { target: target.to_string(), family, log: log.into(), kernels: Vec::new() }
    }
}

impl KernelReport {
    pub fn at_line(&self, line: u32) -> Option<&Line> {
        self.lines.iter().find(|found| found.line == line)
    }

    /// The costliest of the source's own loops that has no other of them inside it.
    pub fn hottest_loop(&self) -> Option<&Loop> {
        let is_innermost = |&(at, found): &(usize, &Loop)| {
            let mut inside = self.loops[at + 1..].iter().take_while(|it| it.depth > found.depth);
            found.line != 0 && inside.all(|inner| inner.line == 0)
        };
        let share = |found: &Loop| found.share.unwrap_or_default();
        let innermost = self.loops.iter().enumerate().filter(is_innermost).map(|(_, found)| found);
        innermost.max_by(|a, b| share(a).total_cmp(&share(b)))
    }
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.kind {
            LimitKind::Port => {
                let [what, port] =
                    [&self.instruction, &self.port].map(|it| it.as_deref().unwrap_or("?"));
                write!(f, "{what} on port {port}")
            }
            LimitKind::Dispatch => f.write_str("dispatch width"),
            LimitKind::Dependence => f.write_str("a dependence chain"),
        }
    }
}
