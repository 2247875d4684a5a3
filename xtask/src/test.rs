//! The tests that every change must pass.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::driver::{Driver, cargo};
use crate::{
    accept, builtins, cases, checks, commands, conda, demo, dist, editor, examples, fuzz, offline,
    packages, piglit, tester,
};

/// Of Piglit's tests that run kernels, one in this many.
const PIGLIT_SAMPLE: &str = "8";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    /// Unit tests and compiler file tests
    Cargo,
    /// The kernels in tests/cases, at several widths
    Cases,
    /// Built-in functions against MPFR and other references
    Builtins,
    /// Every API call with right and wrong arguments, and random sequences of them
    Api,
    /// A seeded batch of random kernels
    Fuzz,
    /// Misuse, limits and awkward host programs
    Stress,
    /// PTX for every kernel case, and what only a GPU does, which is skipped without one
    Gpu,
    /// `cleat test`, on files that pass, fail and crash
    Tester,
    /// `cleat run --check`, `--profile` and `--trace`, and gdb
    Checks,
    /// `cleat info`, `install`, `cache` and the like
    Commands,
    /// `cleat build`, `cleat analyze` and `CLEAT_DUMP`, for every kind of target
    Offline,
    /// The program that `cargo xtask demo` runs
    Demo,
    /// The examples in Rust and Python, and the one for MPI in four ranks
    Examples,
    /// `cleat lsp`, from headless Neovim
    Neovim,
    /// Piglit's API and build tests, and a sample of the rest
    Piglit,
    /// The wheel, in a new virtual environment
    Wheel,
}

pub fn run(sh: &Shell, parts: &[Part]) -> Result<()> {
    let mut chosen = crate::all_if_none(parts).to_vec();
    if parts.is_empty() && !conda::is_available(sh) {
        eprintln!("The parts neovim and wheel are left out, since micromamba is not on PATH");
        chosen.retain(|part| !matches!(part, Part::Neovim | Part::Wheel));
    }
    if chosen.iter().any(|part| matches!(part, Part::Wheel)) {
        // Every part then tests the files that are shipped, and the wheel needs no second build.
        dist::link_for_old_systems(sh)?;
    }
    // The stress suite makes a locale with a decimal comma.
    let driver = Driver::build(
        sh,
        &[
            packages::OPENCL,
            packages::MPFR,
            packages::SPIRV,
            packages::PYTHON,
            piglit::PACKAGES,
            checks::PACKAGES,
            &["locales", "clinfo"],
        ],
    )?;
    crate::run_each(&chosen, |part| match part {
        Part::Cargo => {
            Ok(cargo(sh, "test").args(["--release", "--workspace", "--no-fail-fast"]).run()?)
        }
        Part::Cases => cases::run(sh, &driver),
        Part::Builtins => builtins::run_on(sh, &driver, &[]),
        Part::Api => run_suite(sh, &driver, "tests/api/run"),
        Part::Fuzz => fuzz::run_on(sh, &driver, &["--count=300".into(), "--no-reduce".into()]),
        Part::Gpu => crate::gpu::test(sh, &driver),
        Part::Stress => run_suite(sh, &driver, "tests/stress/run"),
        Part::Tester => tester::run(sh, &driver),
        Part::Checks => checks::test(sh, &driver),
        Part::Commands => commands::run(sh, &driver),
        Part::Offline => offline::test(sh, &driver),
        Part::Demo => demo::run(sh),
        Part::Examples => examples::run(sh, &driver),
        Part::Neovim => editor::test(sh, &driver),
        Part::Wheel => accept::run(sh, &[accept::Check::Wheel], &[]),
        Part::Piglit => piglit::run_on(sh, &driver, &["--sample".into(), PIGLIT_SAMPLE.into()]),
    })
}

pub fn run_suite(sh: &Shell, driver: &Driver, script: &str) -> Result<()> {
    let script = crate::root().join(script);
    // Each case chooses its own cache.
    Ok(driver.serve_strictly(cmd!(sh, "{script}")).env_remove("CLEAT_CACHE_DIR").run()?)
}
