//! Runs `bench/yardstick.py` on Cleat, beside each peer's two best settings.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::driver::Driver;
use crate::{conda, packages, python};

pub fn run(sh: &Shell, with_peers: bool, options: &[String]) -> Result<()> {
    let driver = Driver::build(sh, &[packages::OPENCL, packages::PYTHON])?;
    let python = python::environment(sh, "venv", &[python::PYOPENCL, "numpy"])?;
    let mut drivers = vec![format!("--driver=cleat={}", driver.library.display())];
    if with_peers {
        drivers.extend(peers(sh)?.iter().flat_map(Peer::options));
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

/// Another driver, in one setting.
pub struct Peer {
    pub name: &'static str,
    vendors: PathBuf,
    settings: Vec<(&'static str, String)>,
}

impl Peer {
    /// For `bench/yardstick.py`.
    fn options(&self) -> Vec<String> {
        let Self { name, vendors, settings } = self;
        let settings = settings.iter().map(|(key, value)| format!("--env={name}:{key}={value}"));
        [format!("--driver={name}={}", vendors.display())].into_iter().chain(settings).collect()
    }

    /// Makes `command` see this driver and no other.
    pub fn serve<'a>(&self, command: Cmd<'a>) -> Cmd<'a> {
        let command = command.env_remove("OCL_ICD_FILENAMES").env("OCL_ICD_VENDORS", &self.vendors);
        command.envs(self.settings.iter().cloned())
    }
}

/// Installs the peers.
pub fn peers(sh: &Shell) -> Result<Vec<Peer>> {
    let mut peers = Vec::new();
    let mut add = |name, prefix: &PathBuf, settings: &[(_, &str)]| {
        let settings = settings.iter().map(|&(key, value)| (key, value.into())).collect();
        peers.push(Peer { name, vendors: prefix.join("etc/OpenCL/vendors/"), settings });
    };
    if cfg!(target_arch = "x86_64") {
        let intel = install(sh, "intel", "intel-opencl-rt=2026.2.0")?;
        // It needs a newer C++ library than the one that Python has loaded by then.
        let preload = ("LD_PRELOAD", &*format!("{}/lib/libstdc++.so.6", intel.display()));
        add("intel", &intel, &[preload]);
        add("intel256", &intel, &[preload, ("CL_CONFIG_CPU_TARGET_ARCH", "core-avx2")]);
    }
    let pocl = install(sh, "pocl7", "pocl-cpu=7.1")?;
    add("pocl", &pocl, &[("POCL_VECTORIZER_PREFER_VECTOR_WIDTH", "512")]);
    add("poclcbs", &pocl, &[("POCL_WORK_GROUP_METHOD", "cbs")]);
    Ok(peers)
}

fn install(sh: &Shell, name: &str, package: &str) -> Result<PathBuf> {
    conda::install(sh, name, package, "etc/OpenCL/vendors")
        .context("cannot install a peer; --no-peers measures Cleat alone")
}
