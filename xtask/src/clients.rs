//! Installs real programs and runs their scripts in `tests/clients`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;
use xshell::{Cmd, Shell, cmd};

use crate::driver::Driver;
use crate::{packages, python};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Client {
    Pyopencl,
    Clblast,
    Opencv,
    Tinygrad,
    Hashcat,
    Ffmpeg,
    Clpeak,
    Sycl,
}

struct Needs {
    script: &'static str,
    debian: &'static [&'static str],
    pypi: &'static [&'static str],
}

impl Client {
    /// Those whose time says something about the driver.
    pub const TIMED: [Self; 6] =
        [Self::Opencv, Self::Ffmpeg, Self::Tinygrad, Self::Hashcat, Self::Pyopencl, Self::Clblast];

    fn needs(self) -> Needs {
        let (script, debian, pypi): (_, &[_], &[_]) = match self {
            Self::Pyopencl => {
                ("run_pyopencl.py", &[], &[python::PYOPENCL, "pytest", "mako", "scipy"])
            }
            Self::Clblast => ("run_clblast.py", &["clblast-tests"], &[]),
            Self::Opencv => ("run_opencv.py", &[], &["opencv-python-headless==5.1.0.95"]),
            Self::Tinygrad => ("run_tinygrad.py", &[], &["tinygrad==0.14.0", "numpy"]),
            Self::Hashcat => ("run_hashcat.py", &["hashcat"], &[]),
            Self::Ffmpeg => ("run_ffmpeg.py", &["ffmpeg"], &[]),
            Self::Sycl => ("run_sycl.py", &[], &["dpctl==0.21.1", "numpy"]),
            Self::Clpeak => ("run_clpeak.py", &["clpeak"], &[]),
        };
        Needs { script, debian, pypi }
    }
}

pub fn run(sh: &Shell, clients: &[Client], options: &[String]) -> Result<()> {
    let driver = Driver::build(sh, &[packages::OPENCL, packages::PYTHON])?;
    crate::run_each(clients, |&client| {
        let (command, _home) = command(sh, client, options, None)?;
        Ok(driver.serve_strictly(command).run()?)
    })
}

/// Installs a client, and gives the command that runs it in a new home, for at most `seconds`.
pub fn command<'a>(
    sh: &'a Shell,
    client: Client,
    options: &[String],
    seconds: Option<f64>,
) -> Result<(Cmd<'a>, TempDir)> {
    let needs = client.needs();
    packages::install_for_build(sh, &[needs.debian])?;
    // Intel's packages bring an OpenCL driver of their own, which the others must not find.
    let environment = if client == Client::Sycl { "sycl" } else { "clients" };
    let python = python::environment(sh, environment, needs.pypi)?;
    let script = crate::root().join("tests/clients").join(needs.script);
    let limit = seconds.into_iter().flat_map(|seconds| ["timeout".into(), seconds.to_string()]);
    // Clients keep binaries of their own, which would hide the compiler from the test.
    let home = TempDir::with_prefix("cleat-client-")?;
    let mut command = cmd!(sh, "env {limit...} {python} -B {script} {options...}")
        .envs(["HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"].map(|name| (name, home.path())));
    if client == Client::Pyopencl {
        command = command.env("PYOPENCL_SRC", pyopencl_source(sh, &python)?);
    }
    Ok((command, home))
}

/// PyOpenCL's tests are only in its source release.
pub fn pyopencl_source(sh: &Shell, python: &Path) -> Result<PathBuf> {
    let (peers, requirement) = (crate::peers_folder()?, python::PYOPENCL);
    let name = requirement.replace("==", "-");
    if !peers.join(&name).is_dir() {
        let _in_peers = sh.push_dir(&peers);
        cmd!(sh, "{python} -m pip download --quiet --no-deps --no-binary pyopencl {requirement}")
            .run()?;
        cmd!(sh, "tar -xf {name}.tar.gz").run()?;
    }
    Ok(peers.join(name))
}
