use std::fs;
use std::process::{Command, Output};

use crate::{CLEAT, assert_has};

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn the_version_holds_the_build_id() {
    let output = Command::new(CLEAT).arg("--version").output().unwrap();
    let expected = format!("cleat {} ({})\n", env!("CARGO_PKG_VERSION"), cleat_build_id::BUILD_ID);
    assert_eq!(text(&output.stdout), expected);
}

#[test]
fn run_passes_on_the_driver_the_arguments_and_the_status() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = folder.path().canonicalize().unwrap();
    fs::hard_link(CLEAT, folder.join("cleat")).unwrap();
    let run = |words: &[&str]| -> Output {
        let mut command = Command::new(folder.join("cleat"));
        command
            .env("CLEAT_CACHE_DIR", folder.join("cache"))
            .args(["run", "--"])
            .args(words)
            .output()
            .unwrap()
    };
    assert_has(text(&run(&["true"]).stderr), "cannot find the driver");

    let driver = folder.join("libcleat.so");
    fs::write(&driver, "").unwrap();
    let output =
        run(&["sh", "-c", r#"cat "$OCL_ICD_VENDORS"*; echo "$0|$1"; exit 7"#, "--help", "a b"]);
    assert_eq!(text(&output.stdout), format!("{}\n--help|a b\n", driver.display()));
    assert_eq!(output.status.code(), Some(7));

    fs::remove_dir_all(folder.join("cache")).unwrap();
    fs::write(folder.join("cache"), "in the way").unwrap();
    let output = run(&["printenv", "OCL_ICD_VENDORS"]);
    assert_eq!(text(&output.stdout), format!("{}\n", driver.display()));
    let missing = run(&["./absent"]);
    assert_has(text(&missing.stderr), "cannot run ./absent");
    assert_eq!(missing.status.code(), Some(127));
}

#[test]
fn replay_names_a_file_that_is_no_request() {
    let output = Command::new(CLEAT).args(["replay", "Cargo.toml"]).output().unwrap();
    assert_has(text(&output.stderr), "cannot read a request from Cargo.toml");
    assert_eq!(output.status.code(), Some(1));
}
