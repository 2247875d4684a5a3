//! The tests that every change must pass.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::driver::{Driver, cargo};
use crate::{cases, demo, packages, piglit};

/// Of Piglit's tests that run kernels, one in this many.
const PIGLIT_SAMPLE: &str = "8";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    /// Unit tests, API tests and compiler file tests
    Cargo,
    /// The kernels in tests/cases, at several widths
    Cases,
    /// Misuse, limits and awkward host programs
    Stress,
    /// The program that `cargo xtask demo` runs
    Demo,
    /// Piglit's API and build tests, and a sample of the rest
    Piglit,
}

pub fn run(sh: &Shell, parts: &[Part]) -> Result<()> {
    // The stress suite makes a locale with a decimal comma.
    let driver = Driver::build(sh, &[packages::OPENCL, piglit::PACKAGES, &["locales", "clinfo"]])?;
    crate::run_each(parts, |part| match part {
        Part::Cargo => {
            Ok(cargo(sh, "test").args(["--release", "--workspace", "--no-fail-fast"]).run()?)
        }
        Part::Cases => cases::run(sh, &driver),
        Part::Stress => {
            let suite = crate::root().join("tests/stress/run");
            // Each case chooses its own cache.
            Ok(driver.serve_strictly(cmd!(sh, "{suite}")).env_remove("CLEAT_CACHE_DIR").run()?)
        }
        Part::Demo => demo::run(sh),
        Part::Piglit => piglit::run_on(sh, &driver, &["--sample".into(), PIGLIT_SAMPLE.into()]),
    })
}
