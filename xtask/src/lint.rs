//! Formatting, lints and type checks.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::driver::cargo;
use crate::{packages, python};

/// Pinned, so that a new release cannot fail a change. mypy reads the other two's types.
const PYTHON_TOOLS: &[&str] = &["ruff==0.17.8", "mypy==2.5.0", "numpy==2.4.6", python::PYOPENCL];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Check {
    Rustfmt,
    Ruff,
    Mypy,
    Clippy,
}

pub fn run(sh: &Shell) -> Result<()> {
    packages::install_for_build(sh, &[packages::OPENCL, packages::MPFR, packages::PYTHON])?;
    let python = python::environment(sh, "lint", PYTHON_TOOLS)?;
    sh.change_dir(crate::root());
    crate::run_each(&[], |check| {
        match check {
            Check::Rustfmt => cargo(sh, "fmt").args(["--all", "--check"]).run()?,
            Check::Ruff => {
                cmd!(sh, "{python} -m ruff check").run()?;
                cmd!(sh, "{python} -m ruff format --check").run()?;
            }
            Check::Mypy => cmd!(sh, "{python} -m mypy").run()?,
            // The release profile shares its build scripts with the tests.
            Check::Clippy => cargo(sh, "clippy")
                .args(["--release", "--workspace", "--all-targets", "--", "-D", "warnings"])
                .run()?,
        }
        Ok(())
    })
}
