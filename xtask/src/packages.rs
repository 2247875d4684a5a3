//! Installs Debian's packages, or names them where it cannot.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

pub const DEBIAN_LLVM: &str = "/usr/lib/llvm-22";

const LLVM: &[&str] = &[
    "llvm-22-dev",
    "libclang-22-dev",
    "clang-22",
    "liblld-22-dev",
    "libpolly-22-dev",
    "libclc-22",
];

const BUILD: &[&str] = &["g++", "libzstd-dev", "libxml2-dev", "zlib1g-dev", "libffi-dev"];

/// To build and run a host program.
pub const OPENCL: &[&str] = &["ocl-icd-opencl-dev", "ocl-icd-libopencl1", "opencl-c-headers"];

/// The reference for math functions.
pub const MPFR: &[&str] = &["libgmp-dev", "libmpfr-dev"];

/// To make SPIR-V as others do.
pub const SPIRV: &[&str] = &["clang-15", "llvm-spirv-15", "spirv-tools"];

pub const PYTHON: &[&str] = &["python3", "python3-venv"];

const OWN_LLVM: &str = "Cleat needs LLVM, Clang, lld and libclc 22, with their headers and static \
    libraries. If you have them elsewhere, set LLVM_SYS_221_PREFIX to the folder that holds \
    bin/llvm-config";

/// Installs what building Cleat needs, and the `others`.
pub fn install_for_build(sh: &Shell, others: &[&[&str]]) -> Result<()> {
    let prefix = PathBuf::from(env::var_os("LLVM_SYS_221_PREFIX").unwrap_or(DEBIAN_LLVM.into()));
    let llvm = if prefix.as_os_str() == DEBIAN_LLVM { LLVM } else { &[] };
    let installed = install(sh, &[llvm, BUILD, &others.concat()].concat());
    let llvm_config = prefix.join("bin/llvm-config");
    if !llvm_config.is_file() {
        installed.context(OWN_LLVM)?;
        anyhow::bail!("{} does not exist. {OWN_LLVM}", llvm_config.display());
    }
    installed
}

/// The word that makes a command run as root.
pub fn as_root(sh: &Shell) -> Result<&'static str> {
    Ok(if cmd!(sh, "id -u").read()? == "0" { "env" } else { "sudo" })
}

fn install(sh: &Shell, packages: &[&str]) -> Result<()> {
    let format = "${db:Status-Status} ${Package}\n";
    let Ok(known) = cmd!(sh, "dpkg-query --show --showformat {format}").read() else {
        eprintln!("This is not Debian, so install the equivalents of: {}", packages.join(" "));
        return Ok(());
    };
    let installed: Vec<_> =
        known.lines().filter_map(|line| line.strip_prefix("installed ")).collect();
    let mut missing: Vec<_> = packages.iter().copied().filter(|p| !installed.contains(p)).collect();
    missing.sort_unstable();
    missing.dedup();
    if missing.is_empty() {
        return Ok(());
    }

    let as_root = as_root(sh)?;
    let apt = ["DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-o", "DPkg::Lock::Timeout=300"];
    // One unreachable source fails the update, though the packages may well be in another.
    _ = cmd!(sh, "{as_root} {apt...} update").run();
    let missing = &missing;
    let done = cmd!(sh, "{as_root} {apt...} install -y --no-install-recommends {missing...}").run();
    ensure!(done.is_ok(), "could not install these packages as root: {}", missing.join(" "));
    Ok(())
}
