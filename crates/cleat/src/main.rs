//! Cleat's command line. The driver runs this executable too, as its compiler.

mod analyze;
mod build;
mod cache;
mod driver;
mod help;
mod info;
mod install;
mod linux;
mod offline;
mod progress;
mod run;
mod test;
mod watch;
mod worker;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use cleat_build_id::BUILD_ID;
use cleat_client::Config;

/// An OpenCL implementation for CPUs and NVIDIA GPUs, with tools to analyze and check kernels
#[derive(Parser)]
#[command(name = "cleat")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program with Cleat as its only OpenCL platform
    Run {
        #[command(flatten)]
        options: run::Options,
        /// The program, which is looked for in PATH
        program: OsString,
        /// Its arguments
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Build a program for any target, with the verdict and log of clBuildProgram
    Build(build::Arguments),
    /// Show what kernels become, what each line costs, and what would make them faster
    Analyze(analyze::Arguments),
    /// List the targets of `build` and `analyze`
    Targets,
    /// Run kernel tests that are written in Piglit's format
    Test {
        /// Sources with their tests in a comment, or .program_test files
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        options: test::Options,
    },
    /// Run one file of tests in this process
    #[command(hide = true)]
    TestOne {
        file: PathBuf,
        #[command(flatten)]
        options: test::Options,
    },
    /// Serve an editor on standard input and output, in the Language Server Protocol
    Lsp {
        /// Accepted, since some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Show the devices, versions and cache, run a kernel, and say whether programs find Cleat
    Info,
    /// Register the driver, for the active Python or conda environment or else for the system
    Install(install::Options),
    /// Undo `cleat install`
    Uninstall(install::Options),
    /// Show or clear the cache of compiled programs and kernels
    Cache {
        /// What to do
        #[arg(value_enum, default_value_t)]
        action: cache::Action,
    },
    /// Print a shell's completions for cleat
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
    /// Repeat the request that a build log says was saved after a compiler crash
    Replay {
        /// The saved request
        file: PathBuf,
    },
    /// Serve the driver on standard input and output
    #[command(hide = true)]
    Worker,
}

fn main() -> ExitCode {
    let version: &str = format!("{} ({BUILD_ID})", env!("CARGO_PKG_VERSION")).leak();
    let definition = || help::with_examples(Arguments::command().version(version));
    let matches = definition().try_get_matches().unwrap_or_else(|error| offline::refuse(&error));
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // A worker whose driver has gone finds out by reading.
    if !matches!(arguments.command, Command::Worker) {
        linux::end_on_broken_pipe();
    }
    let outcome = match arguments.command {
        Command::Run { options, program, arguments } => run::run(&program, &arguments, &options),
        Command::Build(arguments) => offline::conclude(build::run(&arguments)),
        Command::Analyze(arguments) => offline::conclude(analyze::run(&arguments)),
        Command::Targets => Ok(offline::list_targets()),
        Command::Test { files, options } => test::all(&files, &options),
        Command::TestOne { file, options } => test::one(&file, &options),
        Command::Lsp { .. } => Ok(cleat_lsp::serve(Config::from_environment(BUILD_ID))),
        Command::Info => info::run(),
        Command::Install(options) => install::install(&options),
        Command::Uninstall(options) => install::uninstall(&options),
        Command::Cache { action } => cache::run(action),
        Command::Completions { shell } => help::completions(&definition(), shell),
        Command::Man => help::man_page(definition()),
        Command::Replay { file } => worker::replay(&file),
        Command::Worker => worker::serve(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("cleat: {error:#}");
        ExitCode::FAILURE
    })
}
