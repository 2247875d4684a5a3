//! `cleat run`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use cleat_client::Config;

use crate::linux;

const DRIVER: &str = "libcleat.so";

/// Becomes `program`, so that its status, signals and terminal are its own.
pub fn run(program: &OsStr, arguments: &[OsString]) -> Result<ExitCode> {
    let driver = driver()?;
    // Every loader reads a folder. Where none can be made, ocl-icd also takes the library itself.
    let vendors = vendor_folder(&driver).map_or(driver, |folder| folder.join(""));
    let mut command = Command::new(program);
    command.args(arguments).env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
    let error = command.exec();
    eprintln!("cleat: cannot run {}: {error}", program.display());
    // The statuses that a shell gives.
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}

/// A folder in the cache whose one `.icd` file names `driver`.
fn vendor_folder(driver: &Path) -> Option<PathBuf> {
    let line = [driver.as_os_str().as_encoded_bytes(), b"\n"].concat();
    let cache = Config::from_environment(cleat_build_id::BUILD_ID).cache_folder?;
    let folder = cache.join(format!("vendors-{}", &blake3::hash(&line).to_hex()[..16]));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    if !linux::is_private(&fs::symlink_metadata(&folder).ok()?) {
        return None;
    }
    let file = folder.join("cleat.icd");
    if fs::read(&file).ok().as_ref() != Some(&line) {
        // A program that starts at the same moment must not see half a file.
        let partial = folder.join(std::process::id().to_string());
        fs::write(&partial, line).and_then(|()| fs::rename(partial, file)).ok()?;
    }
    Some(folder)
}

/// The driver lies beside this executable, or in the `lib/` of its `bin/`.
pub fn driver() -> Result<PathBuf> {
    let executable = std::env::current_exe().context("cannot find this executable")?;
    let beside = executable.with_file_name(DRIVER);
    let installed = executable.with_file_name("../lib").join(DRIVER);
    let found = beside.canonicalize().or_else(|_| installed.canonicalize());
    found.with_context(|| format!("cannot find the driver {}", beside.display()))
}
