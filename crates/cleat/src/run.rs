//! `cleat run`.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::driver;

#[derive(clap::Args)]
pub struct Options {
    /// Report the CPU device as a GPU, for programs that refuse CPUs
    #[arg(long)]
    as_gpu: bool,
}

/// Becomes `program`, so that its status, signals and terminal are its own.
pub fn run(program: &OsStr, arguments: &[OsString], options: &Options) -> Result<ExitCode> {
    let driver = driver::locate()?;
    // Every loader reads a folder. Where none can be made, ocl-icd also takes the library itself.
    let vendors = driver::vendor_folder(&driver).map_or(driver, |folder| folder.join(""));
    let mut command = Command::new(program);
    command.args(arguments).env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
    command.envs(options.as_gpu.then_some(("CLEAT_AS_GPU", "1")));
    let error = command.exec();
    eprintln!("cleat: cannot run {}: {error}", program.display());
    // The statuses that a shell gives.
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}
