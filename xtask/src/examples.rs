//! Runs the examples, each of which checks its own result. The one in C is the demo.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::commands::expect;
use crate::driver::{Driver, cargo};
use crate::{packages, python};

pub fn run(sh: &Shell, driver: &Driver) -> Result<()> {
    // Naming one package would change the features of the shared crates, and build them again.
    cargo(sh, "build").args(["--release", "--workspace", "--bin", "histogram"]).run()?;
    let histogram = driver.library.with_file_name("histogram");
    expect(driver.serve_strictly(cmd!(sh, "{histogram}")), &["agree with the host's"])?;

    packages::install_for_build(sh, &[&["openmpi-bin"]])?;
    let python = python::environment(sh, "venv", &[python::PYOPENCL, "numpy", "mpi4py"])?;
    let script = crate::root().join("examples/matmul.py");
    let command = cmd!(sh, "{python} -B {script}").env("PYOPENCL_NO_CACHE", "1");
    expect(driver.serve_strictly(command), &["Cleat", "agrees with NumPy"])?;
    mpi(sh, driver, &python)
}

/// Four ranks with one empty cache.
fn mpi(sh: &Shell, driver: &Driver, python: &Path) -> Result<()> {
    let cache = sh.create_temp_dir()?;
    let script = crate::root().join("examples/heat_mpi.py");
    // The machine may be a container with fewer than four cores, where only root exists.
    let anywhere = ["--oversubscribe", "--allow-run-as-root", "--mca", "btl", "self,vader"];
    let command = cmd!(sh, "timeout 300 mpirun.openmpi {anywhere...} -n 4 {python} -B {script}");
    // PyOpenCL's own cache is on, as users have it, and is empty too.
    let command = driver.serve_strictly(command).env("CLEAT_LOG", "info");
    let command = command.envs(["CLEAT_CACHE_DIR", "XDG_CACHE_HOME"].map(|it| (it, cache.path())));
    // Code for a hot kernel's arguments would be a further variant, made if the machine is slow.
    let command = command.env("CLEAT_SPECIALIZE", "never");
    let printed = expect(command, &["4 ranks agree with one process"])?;
    for work in ["building a program", "compiling kernel heat_up", "compiling kernel diffuse"] {
        let times = printed.matches(work).count();
        ensure!(times == 1, "the ranks were {work} {times} times:\n{printed}");
    }
    Ok(())
}
