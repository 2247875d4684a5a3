//! Tests and measures `cleat run --check`, and the tools beside it.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::driver::Driver;
use crate::{packages, python};

pub const PACKAGES: &[&str] = &["gdb"];

pub fn test(sh: &Shell, driver: &Driver) -> Result<()> {
    let script = crate::root().join("tests/checks/test_checks.py");
    let command = cmd!(sh, "python3 -B {script}").env("CLEAT", driver.library.with_file_name("cleat"));
    Ok(driver.serve_strictly(command).run()?)
}

pub fn bench(sh: &Shell, options: &[String]) -> Result<()> {
    let driver = Driver::build(sh, &[packages::OPENCL, packages::PYTHON, &["oclgrind"]])?;
    let python = python::environment(sh, "venv", &[python::PYOPENCL, "numpy"])?;
    let (script, library) = (crate::root().join("bench/checks.py"), &driver.library);
    Ok(cmd!(sh, "{python} -B {script} {library} {options...}").quiet().run()?)
}
