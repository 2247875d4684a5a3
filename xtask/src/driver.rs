//! Builds Cleat, and points programs at it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;
use xshell::{Cmd, Shell, cmd};

use crate::packages;

pub struct Driver {
    pub library: PathBuf,
    /// Holds `vendors/cleat.icd` and an empty cache.
    scratch: TempDir,
}

impl Driver {
    /// Also installs the `packages` that the caller needs.
    pub fn build(sh: &Shell, packages: &[&[&str]]) -> Result<Self> {
        packages::install_for_build(sh, packages)?;
        cargo(sh, "build").arg("--release").run()?;
        let library = target_folder()?.join("release/libcleat.so");
        let scratch = TempDir::with_prefix("cleat-xtask-")?;
        sh.write_file(
            scratch.path().join("vendors/cleat.icd"),
            format!("{}\n", library.display()),
        )?;
        Ok(Self { library, scratch })
    }

    /// Makes `command` see Cleat and no other platform, with a cache that no earlier run has used.
    pub fn serve<'a>(&self, command: Cmd<'a>) -> Cmd<'a> {
        command
            .env_remove("OCL_ICD_FILENAMES")
            // Some loaders need the slash.
            .env("OCL_ICD_VENDORS", self.scratch.path().join("vendors/"))
            // The GPU has tests of its own, and would otherwise be the default.
            .env("CLEAT_DEVICES", "cpu")
            .env("CLEAT_CACHE_DIR", self.scratch.path().join("cache"))
    }

    /// As [`Self::serve`], and a kernel that the vectorizer fails on is an error.
    pub fn serve_strictly<'a>(&self, command: Cmd<'a>) -> Cmd<'a> {
        self.serve(command).env("CLEAT_STRICT", "1")
    }
}

/// A Cargo command for the workspace, wherever in it `cargo xtask` was typed.
pub fn cargo<'a>(sh: &'a Shell, subcommand: &str) -> Cmd<'a> {
    let cargo = env::var_os("CARGO").unwrap_or("cargo".into());
    let manifest = crate::root().join("Cargo.toml");
    cmd!(sh, "{cargo} {subcommand} --manifest-path {manifest}")
}

/// Cargo's, however it was configured: this program is `debug/xtask` in it.
pub fn target_folder() -> Result<PathBuf> {
    env::current_exe()?.ancestors().nth(2).map(Path::to_owned).context("no target folder")
}
