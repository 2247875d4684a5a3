//! Runs `bench/yardstick.py` on Cleat, beside each peer's two best settings.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::driver::Driver;
use crate::{conda, packages, python};

pub fn run(sh: &Shell, with_peers: bool, options: &[String]) -> Result<()> {
    let driver = Driver::build(sh, &[packages::OPENCL, packages::PYTHON])?;
    let python = python::environment(sh, "venv", &[python::PYOPENCL, "numpy"])?;
    let mut drivers = vec![format!("--driver=cleat={}", driver.library.display())];
    if with_peers {
        drivers.extend(peers(sh)?);
    }
    let script = crate::root().join("bench/yardstick.py");
    Ok(cmd!(sh, "{python} -B {script} {drivers...} {options...}").quiet().run()?)
}

pub fn scaling(sh: &Shell) -> Result<()> {
    let driver = Driver::build(sh, &[packages::OPENCL])?;
    let scratch = sh.create_temp_dir()?;
    let (source, folder) = (crate::root().join("bench/scaling.c"), scratch.path());
    cmd!(sh, "cc -O2 -Wall -Wextra {source} -o {folder}/scaling -lOpenCL").run()?;
    Ok(driver.serve(cmd!(sh, "{folder}/scaling {folder}")).run()?)
}

/// Installs the peers, and returns the options that name them.
fn peers(sh: &Shell) -> Result<Vec<String>> {
    let mut options = Vec::new();
    let mut add = |name: &str, prefix: &PathBuf, settings: &[&str]| {
        options.push(format!("--driver={name}={}/etc/OpenCL/vendors", prefix.display()));
        options.extend(settings.iter().map(|setting| format!("--env={name}:{setting}")));
    };
    if cfg!(target_arch = "x86_64") {
        let intel = install(sh, "intel", "intel-opencl-rt=2026.2.0")?;
        // It needs a newer C++ library than the one that Python has loaded by then.
        let preload = format!("LD_PRELOAD={}/lib/libstdc++.so.6", intel.display());
        add("intel", &intel, &[&preload]);
        add("intel256", &intel, &[&preload, "CL_CONFIG_CPU_TARGET_ARCH=core-avx2"]);
    }
    let pocl = install(sh, "pocl7", "pocl-cpu=7.1")?;
    add("pocl", &pocl, &["POCL_VECTORIZER_PREFER_VECTOR_WIDTH=512"]);
    add("poclcbs", &pocl, &["POCL_WORK_GROUP_METHOD=cbs"]);
    Ok(options)
}

fn install(sh: &Shell, name: &str, package: &str) -> Result<PathBuf> {
    conda::install(sh, name, package, "etc/OpenCL/vendors")
        .context("cannot install a peer; --no-peers measures Cleat alone")
}
