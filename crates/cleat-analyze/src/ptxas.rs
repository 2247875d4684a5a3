//! Asks NVIDIA's assembler, if it is installed, what PTX becomes. Only it allocates registers.

use std::process::{Command, Stdio};
use std::{env, fs, io};

use cleat_abi::gpu::MERGED_BLOCK;
use cleat_client::{Failure, FailureKind};
use object::{Object, ObjectSection, SectionKind};

use crate::Target;
use crate::report::{KernelReport, Occupancy, Registers, Spills};

/// By generation, the warps, blocks and KiB of shared memory that a multiprocessor holds.
const CAPACITIES: &[(u32, [u64; 3])] = &[
    (60, [64, 32, 64]),
    (61, [64, 32, 96]),
    (70, [64, 32, 96]),
    (75, [32, 16, 64]),
    (80, [64, 32, 164]),
    (86, [48, 16, 100]),
    (87, [48, 16, 164]),
    (89, [48, 24, 100]),
    (90, [64, 32, 228]),
    (100, [64, 32, 228]),
];

pub fn describe(
    report: &mut KernelReport,
    target: &Target,
    local_size: Option<[u32; 3]>,
    ptx: impl FnOnce() -> Result<Vec<u8>, Failure>,
) -> Result<(), Failure> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let on_path = || env::split_paths(&folders).map(|it| it.join("ptxas")).find(|it| it.is_file());
    let Some(program) = env::var_os("CLEAT_PTXAS").map(Into::into).or_else(on_path) else {
        let note =
            "Registers, spills and occupancy need NVIDIA's ptxas, in PATH or at CLEAT_PTXAS.";
        report.notes.push(note.into());
        return Ok(());
    };
    let ptx = ptx()?;
    let run = || -> io::Result<_> {
        let folder = tempfile::tempdir()?;
        let [input, cubin] = ["kernel.ptx", "kernel.cubin"].map(|name| folder.path().join(name));
        fs::write(&input, ptx)?;
        let mut command = Command::new(&program);
        command.args(["-v", &format!("-arch={target}"), "-o"]).args([&cubin, &input]);
        Ok((command.stdin(Stdio::null()).output()?, fs::read(cubin).unwrap_or_default()))
    };
    let (output, cubin) = run().map_err(|error| {
        Failure::new(FailureKind::Compiler, format!("cannot run {}: {error}", program.display()))
    })?;
    let log = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        report.notes.push(format!("ptxas failed: {}", log.lines().next().unwrap_or_default()));
        return Ok(());
    }

    report.code_bytes = object::File::parse(&cubin[..]).ok().map(|file| {
        file.sections().filter(|it| it.kind() == SectionKind::Text).map(|it| it.size()).sum()
    });
    // Called functions have lines of their own, as in "8 bytes spill stores".
    let sum = |unit: &str| -> u32 {
        let number = |(at, _)| log[..at].rsplit(' ').next()?.parse::<u32>().ok();
        log.match_indices(unit).filter_map(number).sum()
    };
    let registers = sum(" registers");
    report.registers = Some(Registers { scalar: 0, vector: registers });
    let [stores, loads] = [" bytes spill stores", " bytes spill loads"].map(|unit| sum(unit) / 4);
    report.spills = Some(Spills { stores, loads });
    report.scratch_bytes = Some(sum(" bytes stack frame").into());
    let threads = local_size.map_or(MERGED_BLOCK, |size| size.map(u64::from).iter().product());
    report.occupancy = crate::target::generation(&target.to_string())
        .and_then(|it| occupancy(it, threads, registers.into(), sum(" bytes smem").into()));
    if report.occupancy.is_none() {
        report.notes.push(format!("Cleat has no table of {target}'s limits, so no occupancy."));
    }
    Ok(())
}

fn occupancy(generation: u32, threads: u64, registers: u64, shared: u64) -> Option<Occupancy> {
    let &(_, [max_warps, blocks, kibibytes]) = CAPACITIES.iter().find(|it| it.0 == generation)?;
    let warps = threads.div_ceil(32).max(1);
    // Each of four schedulers has 16K registers, which warps take in steps of 256.
    let by_registers = 4 * ((16 << 10) / (32 * registers.max(1)).next_multiple_of(256));
    let reserved = if generation >= 80 { 1024 } else { 0 };
    let by_memory = (kibibytes << 10).checked_div((shared + reserved).next_multiple_of(128));
    let limits = [
        (blocks.min(max_warps / warps), "group_size"),
        (by_registers / warps, "vector_registers"),
        (by_memory.unwrap_or(blocks), "local_memory"),
    ];
    let (blocks, limit) = limits.into_iter().min_by_key(|limit| limit.0)?;
    let limit = (blocks * warps < max_warps).then(|| limit.into());
    Some(Occupancy { waves: (blocks * warps) as u32, max_waves: max_warps as u32, limit })
}
