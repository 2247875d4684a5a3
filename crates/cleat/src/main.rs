//! Cleat's command line. The driver runs this executable too, as its compiler.

mod linux;
mod run;
mod test;
mod worker;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use cleat_build_id::BUILD_ID;

/// An OpenCL implementation that runs kernels on every core, with full-width vectors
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
        program: OsString,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Run kernel tests that are written in Piglit's format
    Test {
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
    /// Repeat the request that a build log says was saved after a compiler crash
    Replay { file: PathBuf },
    /// Serve the driver on standard input and output
    #[command(hide = true)]
    Worker,
}

fn main() -> ExitCode {
    let version = format!("{} ({BUILD_ID})", env!("CARGO_PKG_VERSION")).leak();
    let matches = Arguments::command().version(&*version).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = match arguments.command {
        Command::Run { program, arguments } => run::run(&program, &arguments),
        Command::Test { files, options } => test::all(&files, &options),
        Command::TestOne { file, options } => test::one(&file, &options),
        Command::Replay { file } => worker::replay(&file),
        Command::Worker => worker::serve(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("cleat: {error:#}");
        ExitCode::FAILURE
    })
}
