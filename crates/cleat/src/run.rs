//! `cleat run`.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

const DRIVER: &str = "libcleat.so";

/// Becomes `program`, so that its status, signals and terminal are its own.
pub fn run(program: &OsStr, arguments: &[OsString]) -> Result<ExitCode> {
    let driver = driver()?;
    let error = Command::new(program)
        .args(arguments)
        // ocl-icd takes a library here. Khronos's loader takes only a folder, and finds none...
        .env("OCL_ICD_VENDORS", &driver)
        // ...so it is left with this list.
        .env("OCL_ICD_FILENAMES", &driver)
        .exec();
    eprintln!("cleat: cannot run {}: {error}", program.display());
    // The statuses that a shell gives.
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}

/// The driver lies beside this executable, or in the `lib/` of its `bin/`.
pub fn driver() -> Result<PathBuf> {
    let executable = std::env::current_exe().context("cannot find this executable")?;
    let beside = executable.with_file_name(DRIVER);
    let installed = executable.with_file_name("../lib").join(DRIVER);
    let found = beside.canonicalize().or_else(|_| installed.canonicalize());
    found.with_context(|| format!("cannot find the driver {}", beside.display()))
}
