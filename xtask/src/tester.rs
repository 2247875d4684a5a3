//! Checks what `cleat test` says about the files in `tests/tester`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::driver::Driver;
use crate::piglit;

const FILES: [&str; 7] = [
    "passes.program_test",
    "differs.cl",
    "warns.cl",
    "skipped.cl",
    "does-not-build.cl",
    "malformed.cl",
    "crashes.cl",
];

pub fn run(sh: &Shell, driver: &Driver) -> Result<()> {
    let _folder = sh.push_dir(crate::root().join("tests/tester"));
    let cleat = driver.library.with_file_name("cleat");
    let output = |words: &[&str]| {
        // A crash must leave no core file among the sources.
        let command = cmd!(sh, "prlimit --core=0 {cleat} test {words...}").ignore_status();
        driver.serve_strictly(command).output()
    };

    let all = output(&FILES)?;
    let printed = String::from_utf8(all.stdout)?.replace(" (core dumped)", "");
    ensure!(printed == sh.read_file("expected.txt")?, "`cleat test` printed:\n{printed}");
    // The first file ends last, and is reported first.
    let slow = output(&["--timeout", "2", "--jobs", "2", "never-ends.cl", "skipped.cl"])?;
    let printed = String::from_utf8(slow.stdout)?;
    let expected = "FAIL never-ends.cl\n  no result in 2 s; --timeout is the limit\nskip";
    ensure!(printed.starts_with(expected), "`cleat test` printed:\n{printed}");
    let statuses: [(&[&str], i32); 10] = [
        (&["warns.cl", "skipped.cl"], 0),
        (&["--strict", "warns.cl"], 1),
        (&["crashes.cl"], 1),
        // A part of the name leads through the system's loader.
        (&["--platform", "clea", "passes.program_test"], 0),
        (&["--platform", "absent", "passes.program_test"], 1),
        (&["absent.cl"], 1),
        (&["--device", "cpu", "--jobs", "1", "passes.program_test"], 0),
        (&["--device", "absent", "passes.program_test"], 1),
        (&["--device", "9", "passes.program_test"], 1),
        (&["--jobs", "0", "passes.program_test"], 2),
    ];
    for (words, expected) in statuses {
        let status = output(words)?.status;
        ensure!(status.code() == Some(expected), "`cleat test` with {words:?} ended with {status}");
    }
    Ok(())
}

pub fn compare(sh: &Shell, paths: &[PathBuf]) -> Result<()> {
    let driver = Driver::build(sh, &[piglit::PACKAGES])?;
    let (script, jobs) =
        (crate::root().join("tests/piglit/compare.py"), crate::cores().to_string());
    let cleat = driver.library.with_file_name("cleat");
    let command = cmd!(sh, "prlimit --core=0 python3 -B {script} -j {jobs} {cleat} {paths...}");
    Ok(driver.serve(command).run()?)
}
