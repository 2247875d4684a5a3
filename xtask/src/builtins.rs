//! Runs `tests/builtins` with and without vectors, and without fused multiply-add.

use anyhow::Result;
use xshell::Shell;

use crate::driver::{Driver, cargo};
use crate::packages;

const SETTINGS: &[&str] = &[
    "",
    "CLEAT_WIDTH=1",
    #[cfg(target_arch = "x86_64")]
    "CLEAT_CPU=x86-64",
];

pub fn run(sh: &Shell, options: &[String]) -> Result<()> {
    run_on(sh, &Driver::build(sh, &[packages::OPENCL, packages::MPFR])?, options)
}

pub fn run_on(sh: &Shell, driver: &Driver, options: &[String]) -> Result<()> {
    for setting in SETTINGS {
        eprintln!("-- {}", if setting.is_empty() { "default settings" } else { setting });
        let command = cargo(sh, "run")
            .args(["--quiet", "--release", "--package", "cleat-builtin-tests", "--"])
            .args(options)
            .env_remove("CLEAT_WIDTH")
            .env_remove("CLEAT_CPU")
            .envs(setting.split_once('='));
        driver.serve_strictly(command).run()?;
    }
    Ok(())
}
