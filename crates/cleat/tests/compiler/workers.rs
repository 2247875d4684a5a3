//! Workers that crash, hang, are killed or are missing: each costs a log, and the next build works.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use cleat_abi::features::Family::Cpu;
use cleat_abi::limits::Limits;
use cleat_client::{Compiler, Config, FailureKind};
use tempfile::TempDir;

use crate::{CLEAT, PLUS_ONE, assert_has, config};

/// A stand-in for the executable, which writes down each worker's process ID and then becomes it.
pub struct Logged(TempDir);

impl Logged {
    pub fn new() -> Self {
        let logged = Self(tempfile::tempdir().unwrap());
        let log = logged.folder().join("started");
        script(logged.folder(), &format!("echo $$ >> '{}'; exec '{CLEAT}' \"$@\"", log.display()));
        logged
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn config(&self, cache: Option<&Path>) -> Config {
        Config { executable: self.folder().join("script"), ..config(cache) }
    }

    pub fn started(&self) -> Vec<i32> {
        let log = fs::read_to_string(self.folder().join("started")).unwrap_or_default();
        log.lines().map(|line| line.parse().unwrap()).collect()
    }

    fn signal(&self, worker: usize, signal: i32) {
        // SAFETY: no memory is involved.
        assert_eq!(unsafe { libc::kill(self.started()[worker], signal) }, 0);
    }

    /// The process's state, as a letter, and its parent. `None` once it has ended.
    fn status(&self, worker: usize) -> Option<(char, u32)> {
        let status = fs::read_to_string(format!("/proc/{}/stat", self.started()[worker])).ok()?;
        let mut fields = status.rsplit_once(") ")?.1.split(' ');
        let state = fields.next()?.chars().next().filter(|state| !"ZX".contains(*state))?;
        Some((state, fields.next()?.parse().ok()?))
    }
}

/// Written by a child, since a file that this process holds open for writing cannot be run, and
/// another test may fork at that moment.
fn script(folder: &Path, body: &str) -> PathBuf {
    let path = folder.join("script");
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#;
    assert!(
        Command::new("sh").args(["-c", write]).arg(&path).arg(body).status().unwrap().success()
    );
    path
}

fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60));
        thread::sleep(Duration::from_millis(5));
    }
}

/// A source of 2⁴⁰ copies of `text`.
fn exponential(text: &str) -> String {
    let levels: String = (1..=40).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect();
    format!("#define M0 {text}\n{levels}kernel void k(global int *p) {{ M40 }}")
}

const NO_LIMITS: Limits = Limits { seconds: u64::MAX, megabytes: u64::MAX, tokens: u64::MAX };

#[track_caller]
fn fails_then_works(compiler: &Compiler, source: &str, kind: FailureKind) -> String {
    let failure = compiler.build(Cpu, source.as_bytes(), "").unwrap_err();
    assert_eq!(failure.kind, kind, "{failure}");
    compiler.build(Cpu, PLUS_ONE.as_bytes(), "").unwrap();
    failure.log
}

#[test]
fn a_crash_leaves_a_file_that_repeats_it() {
    let folder = tempfile::tempdir().unwrap();
    let compiler = Compiler::new(config(Some(folder.path())));
    let crash =
        || fails_then_works(&compiler, "#pragma clang __debug crash", FailureKind::Compiler);
    let log = crash();
    assert_has(&log, "error: the compiler crashed");
    let saved = log.lines().find_map(|line| line.strip_prefix("note: the request is saved in "));
    let mut replay = Command::new(CLEAT);
    let status = replay.args(["replay", saved.unwrap()]).current_dir(&folder).status().unwrap();
    assert_eq!(status.code(), None, "a signal ends it");

    (0..10).for_each(|_| _ = crash());
    let names = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().ends_with(".request")).count(), 8);
}

#[test]
fn the_last_words_of_a_worker_are_in_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let compiler = Compiler::new(config(Some(folder.path())));
    let source = "#pragma clang __debug llvm_fatal_error";
    assert_has(&fails_then_works(&compiler, source, FailureKind::Compiler), "LLVM ERROR");
}

#[test]
fn each_limit_is_named_when_it_is_passed() {
    let arguments = format!("#define A(x) x x\n{}1{}", "A(".repeat(40), ")".repeat(40));
    let few_tokens = Limits { tokens: 100_000, ..NO_LIMITS };
    let cases = [
        (
            few_tokens,
            exponential("*p += 1;"),
            "42:32: error: the source expands to more than 100000",
        ),
        (few_tokens, exponential(""), "CLEAT_BUILD_TOKENS"),
        (few_tokens, arguments.clone(), "CLEAT_BUILD_TOKENS"),
        (Limits { seconds: 1, ..NO_LIMITS }, exponential(""), "1 s; CLEAT_BUILD_SECONDS"),
        (
            Limits { megabytes: 150, ..NO_LIMITS },
            arguments,
            "150 MiB of memory; CLEAT_BUILD_MEGABYTES",
        ),
    ];
    for (limits, source, message) in cases {
        let compiler = Compiler::new(Config { limits, ..config(None) });
        assert_has(&fails_then_works(&compiler, &source, FailureKind::Program), message);
    }
}

#[test]
fn a_worker_killed_at_work_fails_the_build() {
    let logged = Logged::new();
    let compiler =
        Compiler::new(Config { limits: NO_LIMITS, ..logged.config(Some(logged.folder())) });
    compiler.build(Cpu, PLUS_ONE.as_bytes(), "").unwrap();
    let directory = || fs::read_link(format!("/proc/{}/cwd", logged.started()[0])).unwrap();
    wait_until(|| directory() == Path::new("/"));
    thread::scope(|scope| {
        let build = scope.spawn(|| compiler.build(Cpu, exponential("").as_bytes(), ""));
        wait_until(|| directory() != Path::new("/"));
        logged.signal(0, libc::SIGKILL);
        assert_has(&build.join().unwrap().unwrap_err().log, "crashed or was killed");
    });
    compiler.build(Cpu, b"", "").unwrap();
}

#[test]
fn a_worker_is_no_child_is_reused_and_is_replaced_unnoticed() {
    let logged = Logged::new();
    let compiler = Compiler::new(logged.config(None));
    assert_eq!(logged.started().len(), 0);
    (0..3).for_each(|_| _ = compiler.build(Cpu, PLUS_ONE.as_bytes(), "").unwrap());
    assert_eq!(logged.started().len(), 1);
    assert_ne!(logged.status(0).unwrap().1, std::process::id());

    logged.signal(0, libc::SIGKILL);
    wait_until(|| logged.status(0).is_none());
    compiler.build(Cpu, PLUS_ONE.as_bytes(), "").unwrap();
    assert_eq!(logged.started().len(), 2);
    drop(compiler);
    wait_until(|| logged.status(1).is_none());
}

#[test]
fn a_suspended_worker_is_killed_in_time() {
    let logged = Logged::new();
    let limits = Limits { seconds: 1, ..NO_LIMITS };
    let compiler = Compiler::new(Config { limits, ..logged.config(None) });
    compiler.build(Cpu, PLUS_ONE.as_bytes(), "").unwrap();
    logged.signal(0, libc::SIGSTOP);
    wait_until(|| logged.status(0).is_some_and(|(state, _)| state == 'T'));
    assert_has(&fails_then_works(&compiler, PLUS_ONE, FailureKind::Compiler), "no answer in 1 s");
    wait_until(|| logged.status(0).is_none());
}

#[test]
fn many_threads_share_few_workers() {
    let logged = Logged::new();
    let compiler = &Compiler::new(logged.config(None));
    thread::scope(|scope| {
        for value in 1..=12 {
            scope.spawn(move || {
                let built = compiler.build(Cpu, crate::showing(&value.to_string()).as_bytes(), "");
                assert_eq!(crate::shown(&built.unwrap()), value);
            });
        }
    });
    assert!(logged.started().len() <= 2);
}

#[test]
fn a_missing_foreign_or_mismatched_compiler_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let log = |config| Compiler::new(config).build(Cpu, PLUS_ONE.as_bytes(), "").unwrap_err().log;
    let missing = log(Config { executable: folder.path().join("absent"), ..config(None) });
    assert_has(&missing, "absent\": No such file or directory");
    assert_has(&missing, "CLEAT_COMPILER");
    let executable = script(folder.path(), "echo something else");
    assert_has(&log(Config { executable, ..config(None) }), "it did not answer: something else");
    let mismatched = log(Config { build_id: "0123".into(), ..config(None) });
    assert_has(
        &mismatched,
        &format!("is build {}, but the driver is build 0123", cleat_build_id::BUILD_ID),
    );
}
