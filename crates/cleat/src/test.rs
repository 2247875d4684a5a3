//! `cleat test`. Each file runs in a process of its own, since a faulty kernel can end one.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result};
use cleat_test::{Device, Verdict};

/// The statuses of a file's process. They differ from those with which a driver might end it.
const PASSED: u8 = 80;
const FAILED: u8 = 81;
const SKIPPED: u8 = 82;

#[derive(clap::Args)]
pub struct Options {
    /// Run on the installed platform that has NAME in its name, instead of on Cleat
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,
    /// Fail on a number in place of an expected infinity or NaN, which Piglit lets pass
    #[arg(long)]
    strict: bool,
}

pub fn all(files: &[PathBuf], options: &Options) -> Result<ExitCode> {
    let platform = options.platform.as_deref();
    for file in files {
        fs::metadata(file).with_context(|| format!("cannot read {}", file.display()))?;
    }
    // One message about a missing platform is enough.
    device(platform)?;
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for file in files {
        let mut command = Command::new(env::current_exe()?);
        command.arg("test-one").args(platform.map(|name| format!("--platform={name}")));
        let status =
            command.args(options.strict.then_some("--strict")).arg("--").arg(file).status()?;
        match status.code().map(|code| code as u8) {
            Some(PASSED) => passed += 1,
            Some(SKIPPED) => skipped += 1,
            Some(FAILED) => failed += 1,
            _ => {
                println!("FAIL {}\n  the process ended with {status}", file.display());
                failed += 1;
            }
        }
    }
    println!("{passed} passed, {failed} failed, {skipped} skipped");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn one(file: &Path, options: &Options) -> Result<ExitCode> {
    let (name, device) = (file.display(), device(options.platform.as_deref())?);
    let (status, text) = match cleat_test::run(file, &device, options.strict) {
        Verdict::Passed(warnings) => (PASSED, format!("pass {name}\n{warnings}")),
        Verdict::Skipped(reason) => (SKIPPED, format!("skip {name}: {reason}")),
        Verdict::Failed(report) => (FAILED, format!("FAIL {name}\n{report}")),
    };
    println!("{}", text.trim_end().replace('\n', "\n  "));
    Ok(ExitCode::from(status))
}

fn device(platform: Option<&str>) -> Result<Device> {
    match platform {
        Some(name) if !name.eq_ignore_ascii_case("cleat") => Device::of_platform(name),
        _ => Device::of_driver(&crate::run::driver()?),
    }
}
