//! Runs every kernel in `tests/cases` through Piglit's `cl-program-tester`, in several settings.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::driver::Driver;

const TIME_LIMIT: &str = "120s";

const SETTINGS: &[&str] = &[
    "",
    "CLEAT_WIDTH=1",
    "CLEAT_WIDTH=4",
    "CLEAT_WIDTH=16",
    #[cfg(target_arch = "x86_64")]
    "CLEAT_CPU=x86-64",
    THROUGH_SPIRV,
];

/// For `tests/spirv/detour.c`, which gives the tester kernels that were written and read as SPIR-V.
const THROUGH_SPIRV: &str = r#"SPIRV_MAKER="$CLEAT" build "$SOURCE" --no-config --options="$OPTIONS" --emit spirv -o "$MODULE""#;

/// It has integers of 128 bits.
const NOT_IN_SPIRV: &str = "long-long.cl";

pub fn run(sh: &Shell, driver: &Driver) -> Result<()> {
    let (tester, top) = (tester(sh), crate::root().join("tests/cases"));
    let scratch = sh.create_temp_dir()?;
    let (source, detour) =
        (crate::root().join("tests/spirv/detour.c"), scratch.path().join("detour.so"));
    cmd!(sh, "cc -shared -fPIC -Wall -Wextra {source} -o {detour} -lOpenCL -ldl").run()?;
    let mut runs = Vec::new();
    for case in cases(sh, &top)? {
        let applies = |setting: &&&str| **setting != THROUGH_SPIRV || !case.ends_with(NOT_IN_SPIRV);
        for setting in SETTINGS.iter().filter(applies) {
            let command = cmd!(sh, "timeout {TIME_LIMIT} {tester} {case}")
                .env_remove("CLEAT_WIDTH")
                .env_remove("CLEAT_CPU")
                .envs(setting.split_once('='))
                .env("CLEAT", driver.library.with_file_name("cleat"))
                .envs((*setting == THROUGH_SPIRV).then_some(("LD_PRELOAD", &detour)))
                .env("CLEAT_LOG", "warn");
            let name = format!("{} {setting}", case.strip_prefix(&top)?.display());
            runs.push((name, Command::from(driver.serve_strictly(command))));
        }
    }
    let total = runs.len();
    ensure!(total > 0, "{} holds no case", top.display());

    let waiting = Mutex::new(runs.into_iter());
    let take = || waiting.lock().expect("taking a run cannot panic").next();
    let failures = || std::iter::from_fn(take).map(check).filter(|passed| !passed).count();
    let failed: usize = thread::scope(|scope| {
        let threads: Vec<_> = (0..crate::cores()).map(|_| scope.spawn(failures)).collect();
        threads.into_iter().map(|thread| thread.join().expect("a check cannot panic")).sum()
    });
    println!("{} passed, {failed} failed", total - failed);
    ensure!(failed == 0, "{failed} of {total} runs failed");
    Ok(())
}

/// Where Debian puts it, unless Piglit's own variable names another build.
fn tester(sh: &Shell) -> PathBuf {
    let debian = format!("/usr/lib/{}-linux-gnu/piglit", std::env::consts::ARCH);
    Path::new(&sh.var_os("PIGLIT_BUILD_DIR").unwrap_or(debian.into())).join("bin/cl-program-tester")
}

fn cases(sh: &Shell, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in sh.read_dir(folder)? {
        if path.is_dir() {
            files.extend(cases(sh, &path)?);
        } else if path.extension().is_some_and(|extension| extension == "cl") {
            files.push(path);
        }
    }
    Ok(files)
}

fn check((name, mut command): (String, Command)) -> bool {
    let report = match command.output() {
        Ok(output) => {
            let log =
                String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
            if output.status.success() && all_passed(&log) {
                return true;
            }
            let lines: Vec<_> = log.lines().collect();
            format!("{}\n{}", output.status, lines[lines.len().saturating_sub(20)..].join("\n"))
        }
        Err(error) => error.to_string(),
    };
    println!("FAIL {name}: {report}\n");
    false
}

/// The tester exits with 0 after a skip, and a skip is a failure here.
fn all_passed(log: &str) -> bool {
    let mut verdicts = log.lines().filter_map(|line| line.strip_prefix("PIGLIT: "));
    log.contains(r#"PIGLIT: {"result": "pass""#)
        && verdicts.all(|verdict| verdict.trim_end_matches([' ', '}']).ends_with(r#""pass""#))
}

#[cfg(test)]
mod tests {
    use super::all_passed;

    #[test]
    fn only_a_pass_of_every_subtest_counts() {
        let log = |subtest, result| {
            format!(
                "PIGLIT: {{\"subtest\": {{\"pass\" : \"{subtest}\"}}}}\nPIGLIT: {{\"result\": \"{result}\" }}\n"
            )
        };
        assert!(all_passed(&log("pass", "pass")));
        assert!(!all_passed(&log("skip", "pass")));
        assert!(!all_passed(&log("pass", "skip")));
        assert!(!all_passed(""));
    }
}
