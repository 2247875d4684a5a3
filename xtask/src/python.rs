//! Virtual environments for the Python programs.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

pub const PYOPENCL: &str = "pyopencl==2026.1.5";
pub const PTXAS: &str = "nvidia-cuda-nvcc-cu12==12.9.86";

/// The interpreter of the environment `name`, with `requirements` installed.
pub fn environment(sh: &Shell, name: &str, requirements: &[&str]) -> Result<PathBuf> {
    let folder = crate::peers_folder()?.join(name);
    let python = folder.join("bin/python");
    if !folder.join("bin/pip").exists() || !python.exists() {
        cmd!(sh, "python3 -m venv --clear {folder}").run()?;
    }
    if !requirements.is_empty() {
        // This asks no registry when they are all there.
        cmd!(sh, "{python} -m pip install --quiet --disable-pip-version-check {requirements...}")
            .quiet()
            .run()?;
    }
    Ok(python)
}
