//! `cleat analyze`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use cleat_analyze::report::{Report, TargetReport};
use cleat_analyze::{Options, Target, analyze_kernel, choose_kernels, render};
use cleat_client::{Built, Compiler};

use crate::offline::{self, Input};
use crate::progress::Progress;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// A processor that `cleat targets` lists. Several appear side by side [default: native]
    #[arg(long = "target", value_name = "TARGET", value_delimiter = ',')]
    targets: Vec<Target>,
    /// The value of a scalar argument, from which trip counts follow
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = name_and_value)]
    arguments: Vec<(String, String)>,
    /// The size of the range that kernels are launched with
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = offline::sizes)]
    global_size: Option<[u64; 3]>,
    /// The report's form [default: as the output's name ends, or text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the report to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show what has changed since this report in JSON
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
    /// Run again whenever the source, a header or cleat.toml is saved
    #[arg(long)]
    watch: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("NAME=VALUE is expected")?;
    Ok((name.trim().into(), value.into()))
}

/// All that a report follows from.
struct Subject {
    source: Vec<u8>,
    options: Options,
    programs: Vec<(Target, Built)>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let baseline = arguments.baseline.as_deref().map(read_baseline).transpose()?;
    let compiler = offline::compiler();
    let report = |subject: &Subject| arguments.report(&compiler, subject, baseline.as_ref());
    if !arguments.watch {
        return report(&arguments.subject(&compiler)?);
    }
    // A file that is missing now was misspelt. Later, it is in the middle of being saved.
    arguments.input.read()?;
    let mut shown = None;
    loop {
        // The cache looks at the source's headers, and builds only if one has changed.
        let subject = arguments.subject(&compiler);
        let now = subject.as_ref().map(fingerprint).map_err(|error| format!("{error:#}"));
        let is_failure = now.is_err();
        if shown.replace(now.clone()) != Some(now) {
            if arguments.output.is_none() && io::stdout().is_terminal() {
                print!("\x1b[H\x1b[2J");
                io::Write::flush(&mut io::stdout())?;
            }
            if let Err(error) = offline::conclude(subject.and_then(|subject| report(&subject))) {
                eprintln!("cleat: {error:#}");
            }
            eprintln!("cleat: watching {}", arguments.input.file.display());
        }
        // Failures are not cached.
        thread::sleep(WATCH_INTERVAL * if is_failure { 5 } else { 1 });
    }
}

fn fingerprint(Subject { source, options, programs }: &Subject) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    hasher.update(source).update(format!("{options:?}").as_bytes());
    for (target, built) in programs {
        hasher.update(target.to_string().as_bytes()).update(built.binary.digest());
    }
    hasher.finalize()
}

fn read_baseline(path: &Path) -> Result<Report> {
    let read = || {
        anyhow::Ok(serde_json::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?)
    };
    read().with_context(|| format!("cannot read a report from {}", path.display()))
}

impl Arguments {
    fn subject(&self, compiler: &Compiler) -> Result<Subject> {
        let (arguments, global_size) = (self.arguments.clone(), self.global_size);
        let launch = Options { arguments, global_size, ..Options::default() };
        let (targets, options) = self.input.resolve(&self.targets, launch)?;
        let (source, mut programs) = (self.input.read()?, Vec::new());
        for target in targets {
            if programs.iter().all(|(other, _)| *other != target) {
                let built = offline::build(compiler, &source, &target, &options.build)?;
                programs.push((target, built));
            }
        }
        Ok(Subject { source, options, programs })
    }

    fn report(
        &self,
        compiler: &Compiler,
        subject: &Subject,
        baseline: Option<&Report>,
    ) -> Result<()> {
        let Subject { source, options, programs } = subject;
        let source = cleat_analyze::text_of(source).unwrap_or_default();
        let source = String::from_utf8_lossy(&source);
        let mut report = Report {
            version: env!("CARGO_PKG_VERSION").into(),
            file: self.input.file.display().to_string(),
            options: options.build.clone(),
            source: source.trim_start_matches('\u{feff}').into(),
            targets: self.analyze(compiler, programs, options)?,
            changes: None,
        };
        if let Some(mut baseline) = baseline.cloned() {
            let is_shared =
                |old: &TargetReport| report.targets.iter().any(|it| it.target == old.target);
            ensure!(
                baseline.targets.iter().any(is_shared),
                "the baseline has none of these targets"
            );
            for target in &mut baseline.targets {
                target
                    .kernels
                    .retain(|old| options.kernel.as_ref().is_none_or(|it| *it == old.name));
            }
            report.changes = Some(render::changes(&baseline, &report));
        }
        let extension = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        let named = extension.and_then(|it| clap::ValueEnum::from_str(it, true).ok());
        let text = match self.format.or(named).unwrap_or(Format::Text) {
            Format::Text => render::text(&report),
            Format::Json => serde_json::to_string(&report)? + "\n",
            Format::Html => render::html(&report),
        };
        offline::write(self.output.as_deref(), text.as_bytes(), &self.input)
    }

    fn analyze(
        &self,
        compiler: &Compiler,
        programs: &[(Target, Built)],
        options: &Options,
    ) -> Result<Vec<TargetReport>> {
        let mut chosen = Vec::new();
        for (at, (_, built)) in programs.iter().enumerate() {
            if programs[..at].iter().all(|(_, earlier)| earlier.log != built.log) {
                eprint!("{}", built.log);
            }
            chosen.push(choose_kernels(&built.binary, options.kernel.as_deref())?);
        }
        let all = chosen.concat();
        self.input.check(&all)?;
        for (name, _) in &self.arguments {
            let is_known = all.iter().flat_map(|kernel| &kernel.args).any(|arg| arg.name == *name);
            ensure!(is_known, "no kernel has an argument {name:?}");
        }
        let (mut progress, mut reports) = (Progress::new(all.len(), "kernels"), Vec::new());
        for ((target, built), kernels) in programs.iter().zip(chosen) {
            let mut report = TargetReport::new(target, &built.log);
            for kernel in kernels {
                report.kernels.push(analyze_kernel(
                    compiler,
                    &built.binary,
                    kernel,
                    target,
                    options,
                )?);
                progress.advance(|| ());
            }
            reports.push(report);
        }
        Ok(reports)
    }
}
