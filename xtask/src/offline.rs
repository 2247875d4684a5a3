//! Tests `cleat build`, `cleat analyze` and `CLEAT_DUMP`, and measures the analyzer's model.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::driver::Driver;
use crate::{packages, python};

/// A browser for the report, and what runs AArch64's code on any machine.
const PACKAGES: &[&str] = &["chromium", "qemu-user", CROSS[0], CROSS[1]];

const CROSS: [&str; 2] = if cfg!(target_arch = "aarch64") {
    ["gcc", "libc6-dev"]
} else {
    ["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"]
};

const PYTHON: &[&str] =
    &[python::PYOPENCL, "numpy", "pytest", "pytest-xdist", "blake3", python::PTXAS];

pub fn test(sh: &Shell, driver: &Driver) -> Result<()> {
    packages::install_for_build(sh, &[PACKAGES])?;
    let python = python::environment(sh, "offline", PYTHON)?;
    let (tests, jobs) = (crate::root().join("tests/offline"), crate::cores().min(8).to_string());
    let command = cmd!(sh, "{python} -B -m pytest -q -p no:cacheprovider -n {jobs} {tests}");
    let cleat = driver.library.with_file_name("cleat");
    Ok(driver.serve_strictly(command).env("CLEAT_COMPILER", cleat).run()?)
}

pub fn bench(sh: &Shell, options: &[String]) -> Result<()> {
    let driver = Driver::build(sh, &[packages::OPENCL, packages::PYTHON])?;
    let python = python::environment(sh, "venv", &[python::PYOPENCL, "numpy"])?;
    let (script, cleat) =
        (crate::root().join("bench/model.py"), driver.library.with_file_name("cleat"));
    Ok(driver.serve(cmd!(sh, "{python} -B {script} {cleat} {options...}")).quiet().run()?)
}
