//! `cleat run`.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::watch::{CheckOptions, Checker, ProfileOptions, Profiler};
use crate::{driver, linux};

#[derive(clap::Args)]
pub struct Options {
    /// Report the CPU device as a GPU, for programs that refuse CPUs
    #[arg(long)]
    as_gpu: bool,
    /// Build kernels for a debugger, as program.cl, and run them on one thread of the CPU
    #[arg(long, conflicts_with_all = ["check", "report"])]
    debug: bool,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    profile: ProfileOptions,
}

/// Becomes `program`, so that its status, signals and terminal are its own, unless there is a report
/// to make when it has ended.
pub fn run(program: &OsStr, arguments: &[OsString], options: &Options) -> Result<ExitCode> {
    let driver = driver::locate()?;
    // Every loader reads a folder. Where none can be made, ocl-icd also takes the library itself.
    let vendors = driver::vendor_folder(&driver).map_or(driver, |folder| folder.join(""));
    let mut command = Command::new(program);
    command.args(arguments).env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
    command.envs(options.as_gpu.then_some(("CLEAT_AS_GPU", "1")));
    let (checker, profiler) = (Checker::new(&options.checks)?, Profiler::new(&options.profile)?);
    checker.iter().for_each(|checker| checker.watch(&mut command));
    profiler.iter().for_each(|profiler| profiler.watch(&mut command));
    let sources = options.debug.then(|| prepare_for_debugger(&mut command)).transpose()?;
    let is_watched = checker.is_some() || profiler.is_some() || sources.is_some();
    let child = match if is_watched { command.spawn() } else { Err(command.exec()) } {
        Ok(child) => child,
        Err(error) => {
            eprintln!("cleat: cannot run {}: {error}", program.display());
            // The statuses that a shell gives.
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }));
        }
    };

    let status = linux::attend(child)?;
    if status.code().is_none() {
        eprintln!("cleat: {} ended with {status}", program.display());
    }
    let has_faults = checker.map(Checker::finish).transpose()? == Some(true);
    profiler.map(Profiler::finish).transpose()?;
    let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8;
    Ok(ExitCode::from(code.max(has_faults.into())))
}

/// Gives the folder that must last while the debugger lists sources.
fn prepare_for_debugger(command: &mut Command) -> Result<TempDir> {
    let sources = TempDir::with_prefix("cleat-").context("cannot make a temporary folder")?;
    let threads = std::env::var_os("CLEAT_THREADS").unwrap_or("1".into());
    command.env(cleat_check::SOURCES_VARIABLE, sources.path()).env("CLEAT_THREADS", threads);
    command.env("CLEAT_DEVICES", "cpu").env("CLEAT_SPECIALIZE", "never");
    Ok(sources)
}
