//! `cleat test`. Each file runs in a process of its own, since a faulty kernel can end one.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::{env, fs, iter, thread};

use anyhow::{Context, Result, ensure};
use cleat_test::{Device, Platform, Verdict};

use crate::progress::Progress;
use crate::watch::{self, CheckOptions, Checker};
use crate::{driver, linux};

/// The statuses of a file's process. They differ from those with which a driver might end it.
const PASSED: u8 = 80;
const FAILED: u8 = 81;
const SKIPPED: u8 = 82;

const FAULTS: &str = "the checks found faults, which are described on standard error";

#[derive(clap::Args)]
pub struct Options {
    /// Run on the installed platform that has NAME in its name, instead of on Cleat
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,
    /// Run on this device: cpu, gpu, its place in the platform's list, or a part of its name
    #[arg(long, default_value = "0")]
    device: String,
    /// Fail on a number in place of an expected infinity or NaN, which Piglit lets pass
    #[arg(long)]
    strict: bool,
    /// Fail a file that takes longer than this; 0 sets no limit
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    timeout: u32,
    /// Run this many files at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    checks: CheckOptions,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
}

pub fn all(files: &[PathBuf], options: &Options) -> Result<ExitCode> {
    for file in files {
        fs::metadata(file).with_context(|| format!("cannot read {}", file.display()))?;
    }
    // One message about a missing platform or device is enough.
    platform(options)?.choose(&options.device)?;
    let checker = Checker::new(&options.checks)?.map(Checker::without_host);
    let is_foreign =
        options.platform.as_ref().is_some_and(|name| !name.eq_ignore_ascii_case("cleat"));
    ensure!(
        checker.is_none() || !is_foreign,
        "checks need Cleat's own platform, so leave out --platform"
    );
    let checks = checker.as_ref();
    let jobs = options.jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from);
    let (mut tally, next) = (Tally::default(), &AtomicUsize::new(0));
    thread::scope(|scope| {
        let (sender, finished) = mpsc::channel();
        for _ in 0..jobs.min(files.len()) {
            let sender = sender.clone();
            scope.spawn(move || {
                iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                    .map_while(|place| {
                        Some((place, in_own_process(files.get(place)?, options, checks)))
                    })
                    .try_for_each(|finished| sender.send(finished).ok())
            });
        }
        drop(sender);

        // Reports keep the order of the files, whichever finishes first.
        let (mut waiting, mut reported) = (BTreeMap::new(), 0);
        let mut progress = Progress::new(files.len(), "files");
        for (place, output) in finished {
            waiting.insert(place, output.context("cannot start a process for a test")?);
            progress.advance(|| {
                while let Some(output) = waiting.remove(&reported) {
                    tally.report(&files[reported], &output, options)?;
                    reported += 1;
                }
                io::Result::Ok(())
            })?;
        }
        anyhow::Ok(())
    })?;
    checker.map(Checker::finish).transpose()?;
    let Tally { passed, failed, skipped } = tally;
    println!("{passed} passed, {failed} failed, {skipped} skipped");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn in_own_process(file: &Path, options: &Options, checker: Option<&Checker>) -> io::Result<Output> {
    let mut command = Command::new(env::current_exe()?);
    command
        .arg("test-one")
        .args(options.platform.as_ref().map(|name| format!("--platform={name}")))
        .args([format!("--device={}", options.device), format!("--timeout={}", options.timeout)])
        .args(options.strict.then_some("--strict"))
        .arg("--")
        .arg(file);
    match checker {
        Some(checker) => checker.watch_apart(&mut command, Command::output),
        None => command.output(),
    }
}

impl Tally {
    fn report(&mut self, file: &Path, output: &Output, options: &Options) -> io::Result<()> {
        io::stderr().write_all(&output.stderr)?;
        io::stdout().write_all(&output.stdout)?;
        match output.status.code().map(|code| code as u8) {
            Some(PASSED) => self.passed += 1,
            Some(SKIPPED) => self.skipped += 1,
            Some(FAILED) => self.failed += 1,
            _ => {
                let cause = if linux::ran_out_of_time(output.status) {
                    format!("no result in {} s; --timeout is the limit", options.timeout)
                } else {
                    format!("the process ended with {}", output.status)
                };
                println!("FAIL {}\n  {cause}", file.display());
                self.failed += 1;
            }
        }
        Ok(())
    }
}

pub fn one(file: &Path, options: &Options) -> Result<ExitCode> {
    linux::end_after(options.timeout);
    let (name, platform) = (file.display(), platform(options)?);
    let device = Device::open(platform, platform.choose(&options.device)?)?;
    let verdict = match (cleat_test::run(file, &device, options.strict), watch::own_faults()?) {
        (verdict, 0) => verdict,
        (Verdict::Failed(report), _) => Verdict::Failed(format!("{FAULTS}\n{report}")),
        _ => Verdict::Failed(FAULTS.into()),
    };
    let (status, text) = match verdict {
        Verdict::Passed(warnings) => (PASSED, format!("pass {name}\n{warnings}")),
        Verdict::Skipped(reason) => (SKIPPED, format!("skip {name}: {reason}")),
        Verdict::Failed(report) => (FAILED, format!("FAIL {name}\n{report}")),
    };
    println!("{}", text.trim_end().replace('\n', "\n  "));
    Ok(ExitCode::from(status))
}

fn platform(options: &Options) -> Result<Platform> {
    match &options.platform {
        Some(name) if !name.eq_ignore_ascii_case("cleat") => Platform::named(name),
        _ => Platform::of_driver(&driver::locate()?),
    }
}
