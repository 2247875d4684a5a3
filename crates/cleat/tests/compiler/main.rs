//! The compiler as the driver uses it: through the client, in real worker processes.

mod cache;
mod command_line;
mod kernels;
mod language;
mod linking;
mod project;
mod server;
mod workers;

use std::path::Path;
use std::sync::LazyLock;

use cleat_abi::code::{Code, Settings, Variant};
use cleat_abi::features::Family::Cpu;
use cleat_abi::limits::Limits;
use cleat_client::{Built, Compiler, Config, Failure, FailureKind};

const CLEAT: &str = env!("CARGO_BIN_EXE_cleat");
const PLUS_ONE: &str = "kernel void k(global int *p) { *p += 1; }\n";

fn config(cache_folder: Option<&Path>) -> Config {
    Config {
        build_id: cleat_build_id::BUILD_ID.into(),
        executable: CLEAT.into(),
        cache_folder: cache_folder.map(Into::into),
        cache_bytes: 1 << 30,
        limits: Limits::default(),
        workers: 2,
    }
}

static SHARED: LazyLock<Compiler> = LazyLock::new(|| Compiler::new(config(None)));

#[track_caller]
fn build(source: impl AsRef<[u8]>, options: &str) -> Built {
    SHARED.build(Cpu, source.as_ref(), options).unwrap_or_else(|failure| panic!("{failure}"))
}

/// The log of a build that the program's own errors must end.
#[track_caller]
fn errors(source: impl AsRef<[u8]>, options: &str) -> String {
    let failure = SHARED.build(Cpu, source.as_ref(), options).unwrap_err();
    assert_eq!(failure.kind, FailureKind::Program, "{failure}");
    failure.log
}

/// A kernel that shows the value of a constant expression, as its required local size.
fn showing(expression: &str) -> String {
    format!("kernel __attribute__((reqd_work_group_size({expression}, 1, 1))) void k() {{}}")
}

fn shown(built: &Built) -> u32 {
    built.binary.kernels()[0].required_local_size.unwrap()[0]
}

fn generate(compiler: &Compiler, built: &Built) -> Result<Code, Failure> {
    compiler.generate(&built.binary, "k", &Variant::default(), &Settings::default())
}

#[track_caller]
fn assert_has(log: &str, part: &str) {
    assert!(log.contains(part), "no {part:?} in:\n{log}");
}
