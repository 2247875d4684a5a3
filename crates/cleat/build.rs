//! Decides how the executable is linked, and whether it carries the driver.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

include!("../sysroot.rs");

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // As a position-independent executable, it would relocate several megabytes of LLVM's tables
    // each time that a worker starts.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rustc-check-cfg=cfg(old_glibc)");
    if link_against_sysroot() {
        println!("cargo::rustc-cfg=old_glibc");
    }

    println!("cargo::rerun-if-env-changed=CLEAT_EMBED_DRIVER");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let is_embedded = env::var_os("CLEAT_EMBED_DRIVER").is_none_or(|value| value != "0");
    let driver = if is_embedded { build_driver(&out.join("target")) } else { Vec::new() };
    fs::write(out.join("driver"), driver).expect("OUT_DIR is writable");
}

/// `cargo install` installs only executables, and builds no library that they do not link.
fn build_driver(target_folder: &Path) -> Vec<u8> {
    println!("cargo::rerun-if-changed=..");
    let variable = |name| env::var(name).expect("Cargo sets it");
    let target = variable("TARGET");
    let status = Command::new(variable("CARGO"))
        .args(["build", "--release", "--locked", "--package=cleat-icd", "--target", &target])
        .arg("--target-dir")
        .arg(target_folder)
        .env("CARGO_BUILD_BUILD_DIR", target_folder)
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", variable("OPT_LEVEL"))
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status();
    assert!(status.expect("Cargo runs").success(), "the driver does not build");
    fs::read(target_folder.join(target).join("release/libcleat.so")).expect("the driver was built")
}
