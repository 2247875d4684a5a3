//! What LLVM's comments say about a kernel for one of AMD's GPUs, and what limits its waves.

use crate::Architecture;
use crate::report::{KernelReport, Occupancy, Registers};

pub fn describe(report: &mut KernelReport, assembly: &str, processor: &str) {
    let number = |text: &str, key: &str| -> Option<u32> {
        text.lines()
            .find_map(|line| line.strip_prefix(key))?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    let sizes = assembly.split("; codeLenInByte").skip(1).filter_map(|rest| number(rest, " ="));
    report.code_bytes = Some(sizes.map(u64::from).sum());
    let Some((_, summary)) = assembly.split_once("; Kernel info:") else { return };
    let field = |key: &str| number(summary, &format!("; {key}:"));
    let vector = field("TotalNumVgprs").or(field("NumVgprs"));
    let registers = vector.zip(field("TotalNumSgprs"));
    report.registers = registers.map(|(vector, scalar)| Registers { scalar, vector });
    report.scratch_bytes = field("ScratchSize").map(u64::from);
    let (Some(waves), Some(registers)) = (field("Occupancy"), report.registers) else { return };

    let features = cleat_llvm::processor_features(Architecture::Amd.triple(), processor);
    let has = |part: &str| features.iter().flatten().any(|feature| feature.contains(part));
    // The waves of a SIMD unit, its vector registers, and the steps in which they are given out.
    let (max_waves, file, step) = match () {
        () if has("1_5xvgprs") || has("1536-physical") => (16, 1536, 24),
        () if has("gfx10-3-insts") => (16, 1024, 16),
        () if has("gfx10-insts") => (20, 1024, 8),
        () if has("gfx90a-insts") => (8, 512, 8),
        () => (10, 256, 4),
    };
    let limit = match () {
        () if file / registers.vector.max(1).next_multiple_of(step) <= waves => "vector_registers",
        () if !has("gfx10-insts") && registers.scalar > 80 && waves >= 7 => "scalar_registers",
        () if field("LDSByteSize").is_some_and(|bytes| bytes > 0) => "local_memory",
        () => "group_size",
    };
    let limit = (waves < max_waves).then(|| limit.into());
    report.occupancy = Some(Occupancy { waves, max_waves, limit });
}
