//! Runs `cleat-differential` on Cleat.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::driver::{Driver, target_folder};
use crate::packages;

pub fn run(sh: &Shell, options: &[String]) -> Result<()> {
    run_on(sh, &Driver::build(sh, &[packages::OPENCL])?, options)
}

pub fn run_on(sh: &Shell, driver: &Driver, options: &[String]) -> Result<()> {
    let target = target_folder()?;
    let (program, failures) = (target.join("release/cleat-differential"), target.join("fuzz"));
    Ok(driver.serve(cmd!(sh, "{program} --failures {failures} {options...}")).quiet().run()?)
}
