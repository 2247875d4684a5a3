//! The project's chores. Each command first installs whatever it needs.

mod accept;
mod bench;
mod builtins;
mod cases;
mod checks;
mod clients;
mod commands;
mod conda;
mod demo;
mod dist;
mod driver;
mod editor;
mod examples;
mod fuzz;
mod gpu;
mod lint;
mod offline;
mod packages;
mod piglit;
mod probes;
mod python;
mod test;
mod tester;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use xshell::Shell;

/// Sets up, builds, tests and measures Cleat.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install the system packages that `cargo build` needs
    Setup,
    /// Build Cleat, and draw a picture with it through the ICD loader
    Demo,
    /// Run the tests
    Test {
        /// The parts to run [default: all]
        parts: Vec<test::Part>,
    },
    /// Check formatting, and run clippy, ruff and mypy
    Lint,
    /// Compare Cleat's speed with Intel's runtime and PoCL
    Bench {
        /// Measure Cleat alone (give this first)
        #[arg(long)]
        no_peers: bool,
        /// For bench/yardstick.py, such as --cold, --latency, --only REGEX or --suite DIR
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Measure what checking costs, beside unchecked runs and Oclgrind
    BenchChecks {
        /// For bench/checks.py, such as --only REGEX or --suite DIR
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Compare one thing at a time with the peers: math functions, threads, real programs
    Probe {
        /// What to measure [default: all]
        probes: Vec<probes::Probe>,
    },
    /// Time the language server, from an edit to diagnostics and to cycle counts
    BenchEditor {
        /// For bench/editor.py, such as --edits N or --suite DIR
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Compare the analyzer's estimates of cycles with measured ones
    BenchModel {
        /// For bench/model.py: kernels' names, or --suite DIR
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Make the packages, in target/dist
    Dist {
        /// The packages to make [default: all]
        packages: Vec<dist::Package>,
    },
    /// Install Cleat in each way that a user can, and use it there
    Accept {
        /// The checks to run [default: all]
        checks: Vec<accept::Check>,
        /// For `cargo install`
        #[arg(last = true)]
        options: Vec<String>,
    },
    /// Pack the tests and benchmarks for a machine with an NVIDIA GPU and no Rust
    GpuBundle,
    /// Measure how time and memory grow at ten times the size
    Scaling,
    /// Compare random kernels at several widths with their unoptimized builds
    Fuzz {
        /// For cleat-differential, such as --count N, --seed S or --peer VENDORS
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Check the built-in functions, as widely as you like
    Builtins {
        /// For tests/builtins, such as a case's name, --samples N, --all-sizes or --errors
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Check that `cleat test` and Piglit's cl-program-tester agree, test by test
    CompareTesters {
        /// Files or folders [default: Piglit's own program tests]
        paths: Vec<PathBuf>,
    },
    /// Run all of Piglit's OpenCL tests
    Piglit {
        /// For tests/piglit/run.py, such as -t REGEX or --logs DIR
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Run real programs on Cleat, and check their results
    Clients {
        /// The programs to run [default: all]
        names: Vec<clients::Client>,
        /// For each program's script in tests/clients
        #[arg(last = true)]
        options: Vec<String>,
    },
}

fn main() -> Result<()> {
    let sh = &Shell::new()?;
    match Task::parse() {
        Task::Setup => packages::install_for_build(sh, &[]),
        Task::Demo => demo::run(sh),
        Task::Test { parts } => test::run(sh, &parts),
        Task::Lint => lint::run(sh),
        Task::Bench { no_peers, options } => bench::run(sh, !no_peers, &options),
        Task::BenchChecks { options } => checks::bench(sh, &options),
        Task::Probe { probes } => probes::run(sh, &probes),
        Task::BenchEditor { options } => editor::bench(sh, &options),
        Task::BenchModel { options } => offline::bench(sh, &options),
        Task::Dist { packages } => dist::run(sh, &packages),
        Task::Accept { checks, options } => accept::run(sh, &checks, &options),
        Task::GpuBundle => gpu::bundle(sh),
        Task::Scaling => bench::scaling(sh),
        Task::Fuzz { options } => fuzz::run(sh, &options),
        Task::Builtins { options } => builtins::run(sh, &options),
        Task::CompareTesters { paths } => tester::compare(sh, &paths),
        Task::Piglit { options } => piglit::run(sh, &options),
        Task::Clients { names, options } => clients::run(sh, &names, &options),
    }
}

/// The repository's top folder.
fn root() -> PathBuf {
    let xtask = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).parent().expect("xtask lies in the workspace").to_owned()
}

/// Where other people's programs are installed, outside the repository so that clones share them.
fn peers_folder() -> Result<PathBuf> {
    let chosen = env::var_os("CLEAT_PEERS").map(PathBuf::from);
    let usual = || Some(env::home_dir()?.join(".cache/cleat-peers"));
    Ok(std::path::absolute(chosen.or_else(usual).context("set HOME or CLEAT_PEERS")?)?)
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Runs the `chosen` steps, or all if none is, and fails at the end if any did.
fn run_each<T: clap::ValueEnum>(chosen: &[T], run: impl Fn(&T) -> Result<()>) -> Result<()> {
    let mut failed = Vec::new();
    for step in all_if_none(chosen) {
        let name = step.to_possible_value().expect("no step is hidden").get_name().to_owned();
        let start = std::time::Instant::now();
        eprintln!("\n== {name}");
        match run(step) {
            Ok(()) => eprintln!("== {name} passed in {:.0} s", start.elapsed().as_secs_f32()),
            Err(error) => {
                eprintln!("== {name} failed: {error:#}");
                failed.push(name);
            }
        }
    }
    anyhow::ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    Ok(())
}

fn all_if_none<T: clap::ValueEnum>(chosen: &[T]) -> &[T] {
    if chosen.is_empty() { T::value_variants() } else { chosen }
}
