//! Runs Piglit's `cl` profile.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::driver::Driver;

pub const PACKAGES: &[&str] = &["piglit", "python3"];

pub fn run(sh: &Shell, options: &[String]) -> Result<()> {
    run_on(sh, &Driver::build(sh, &[PACKAGES])?, options)
}

pub fn run_on(sh: &Shell, driver: &Driver, options: &[String]) -> Result<()> {
    let folder = crate::root().join("tests/piglit");
    let (script, exceptions) = (folder.join("run.py"), folder.join("exceptions.txt"));
    let (library, jobs) = (&driver.library, crate::cores().to_string());
    let command =
        cmd!(sh, "python3 {script} {library} -j {jobs} --exceptions {exceptions} {options...}");
    Ok(driver.serve_strictly(command).run()?)
}
