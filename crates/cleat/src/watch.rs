//! The options that watch a program: `--check`, `--report`, `--profile` and `--trace`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cleat_abi::binary::Binary;
use cleat_abi::inspection::{Inspection, Scenario, View};
use cleat_analyze::report::KernelReport;
use cleat_check::ledger::{JOURNAL_VARIABLE, Ledger};
use cleat_check::{CHECKS_VARIABLE, Checks};
use cleat_client::{Compiler, Config};
use cleat_profile::table::{Profile, Row};
use cleat_profile::{CALLS_VARIABLE, FOLDER_VARIABLE};
use tempfile::{NamedTempFile, TempDir};

/// The kernels that are analyzed: the first few, if each took this part of all kernels' time.
const HOTTEST: usize = 3;
const LEAST_SHARE: u64 = 20;
const MOST_REMARKS: usize = 8;

#[derive(clap::Args)]
pub struct CheckOptions {
    /// Look for bugs: all kinds, or a list of bounds, races, barriers, uninitialized and host
    #[arg(long, value_name = "LIST", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    check: Option<Checks>,
    /// Write what --check finds to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ProfileOptions {
    /// End with a table of the time in each kernel and transfer
    #[arg(long)]
    profile: bool,
    /// Write a timeline for Perfetto to FILE
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

/// A file for results. It is made before the program runs, so that a bad path costs no run.
struct Output(File, PathBuf);

impl Output {
    fn create(path: Option<&Path>) -> Result<Option<Self>> {
        let create = |path: &Path| {
            let file =
                File::create(path).with_context(|| format!("cannot write {}", path.display()));
            Ok(Self(file?, path.into()))
        };
        path.map(create).transpose()
    }

    fn fill(self, write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) -> Result<()> {
        let mut out = BufWriter::new(self.0);
        let written = write(&mut out).and_then(|()| out.flush());
        written.with_context(|| format!("cannot write {}", self.1.display()))
    }
}

/// Collects the findings of the processes that it is given.
pub struct Checker {
    checks: Checks,
    journal: NamedTempFile,
    report: Option<Output>,
}

impl Checker {
    /// `None` unless an option or the environment asks for checks. `--report` alone asks for all.
    pub fn new(options: &CheckOptions) -> Result<Option<Self>> {
        let usual = if options.report.is_some() { "all" } else { "" };
        let inherited = std::env::var(CHECKS_VARIABLE).ok().filter(|list| !list.is_empty());
        let checks = match options.check {
            Some(checks) => checks,
            None => inherited.as_deref().unwrap_or(usual).parse().context(CHECKS_VARIABLE)?,
        };
        if !checks.any() && options.check.is_none() && options.report.is_none() {
            return Ok(None);
        }
        let journal = NamedTempFile::new().context("cannot make a temporary file")?;
        Ok(Some(Self { checks, journal, report: Output::create(options.report.as_deref())? }))
    }

    /// For kernel tests, whose host is Cleat's own.
    pub fn without_host(self) -> Self {
        Self { checks: self.checks.in_kernels(), ..self }
    }

    pub fn watch(&self, command: &mut Command) {
        command
            .env(CHECKS_VARIABLE, self.checks.to_string())
            .env(JOURNAL_VARIABLE, self.journal.path());
    }

    /// Runs `command` through `run` with a journal of its own, which is then added to the common one.
    pub fn watch_apart<T>(
        &self,
        command: &mut Command,
        run: impl FnOnce(&mut Command) -> std::io::Result<T>,
    ) -> std::io::Result<T> {
        let own = NamedTempFile::new()?;
        self.watch(command);
        let result = run(command.env(JOURNAL_VARIABLE, own.path()))?;
        File::options()
            .append(true)
            .open(self.journal.path())?
            .write_all(&fs::read(own.path())?)?;
        Ok(result)
    }

    /// Writes the report. Returns whether a kernel had a fault.
    pub fn finish(self) -> Result<bool> {
        let ledger =
            Ledger::read(self.journal.path()).context("cannot read what the checks found")?;
        if let Some(report) = self.report {
            report.fill(|out| out.write_all(ledger.to_json().as_bytes()))?;
        }
        Ok(ledger.kernel_faults() > 0)
    }
}

/// The distinct kernel faults in the journal that this process was given, if any.
pub fn own_faults() -> Result<usize> {
    let Some(journal) = std::env::var_os(JOURNAL_VARIABLE) else { return Ok(0) };
    Ok(Ledger::read(journal.as_ref()).context("cannot read what the checks found")?.kernel_faults())
}

/// Collects the spans of the processes that it is given.
pub struct Profiler {
    folder: TempDir,
    prints_table: bool,
    trace: Option<Output>,
}

impl Profiler {
    pub fn new(options: &ProfileOptions) -> Result<Option<Self>> {
        let trace = Output::create(options.trace.as_deref())?;
        if trace.is_none() && !options.profile {
            return Ok(None);
        }
        let folder = TempDir::new().context("cannot make a temporary folder")?;
        Ok(Some(Self { folder, prints_table: options.profile, trace }))
    }

    pub fn watch(&self, command: &mut Command) {
        command.env(FOLDER_VARIABLE, self.folder.path());
        command.envs(self.trace.is_some().then_some((CALLS_VARIABLE, "1")));
    }

    pub fn finish(mut self) -> Result<()> {
        let spans = cleat_profile::read(self.folder.path()).context("cannot read the profile")?;
        if let Some(trace) = self.trace.take() {
            trace.fill(|out| cleat_profile::trace::write(out, &spans))?;
        }
        if !self.prints_table {
            return Ok(());
        }
        let profile = Profile::of(&spans);
        eprint!("{profile}");
        let compiler = Compiler::new(Config::from_environment(cleat_build_id::BUILD_ID));
        let is_hot = |row: &&Row<'_>| row.time * LEAST_SHARE >= profile.kernel_time();
        for row in profile.kernels.iter().take(HOTTEST).filter(is_hot) {
            match self.analyze(&compiler, row) {
                Ok(report) => print_remarks(row, &report),
                Err(error) => eprintln!("\n{}: no analysis: {error:#}", row.name),
            }
        }
        Ok(())
    }

    /// Analyzes the very code that ran.
    fn analyze(&self, compiler: &Compiler, row: &Row<'_>) -> Result<KernelReport> {
        let compiled = row.compiled.context("its machine code came with its program")?;
        let bytes = fs::read(cleat_profile::program_path(self.folder.path(), &compiled.program))?;
        let json = compiler.inspect(Inspection {
            program: Binary::from_bytes(bytes)?,
            kernels: vec![(row.name.into(), compiled.variant.clone())],
            settings: cleat_abi::code::Settings {
                checks: Checks::default(),
                ..compiled.settings.clone()
            },
            view: View::Analysis(Scenario::default()),
        })?;
        Ok(serde_json::from_slice(&json)?)
    }
}

fn print_remarks(row: &Row<'_>, report: &KernelReport) {
    let advised: Vec<_> =
        report.remarks.iter().filter_map(|it| Some((it, it.advice.as_ref()?))).collect();
    let verdict = if advised.is_empty() { ", and the analyzer has no advice" } else { "" };
    eprintln!("\n{} on {}: width {}{verdict}", row.name, row.device.name, report.width);
    let mut given = Vec::new();
    for &(remark, advice) in advised.iter().take(MOST_REMARKS) {
        let place =
            if remark.line == 0 { String::new() } else { format!("line {}: ", remark.line) };
        eprintln!("  {place}{}", remark.text);
        if !given.contains(&advice) {
            given.push(advice);
            eprintln!("    {advice}");
        }
    }
    if advised.len() > MOST_REMARKS {
        eprintln!("  and {} more, which `cleat analyze` shows", advised.len() - MOST_REMARKS);
    }
}
