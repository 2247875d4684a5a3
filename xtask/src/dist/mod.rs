//! Makes the packages, from what the ordinary release build has compiled.

mod notices;
mod system;
mod wheel;

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, TempDir, cmd};

use crate::driver::{cargo, target_folder};
use crate::{conda, packages};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const SUMMARY: &str = "An OpenCL 3.0 implementation, with an offline compiler and analyzer";
const GLIBC: &str = "2.28";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Package {
    Wheel,
    Deb,
    Archive,
}

/// What every package holds.
pub struct Contents {
    executable: PathBuf,
    driver: PathBuf,
    /// A folder of licences.
    notices: PathBuf,
    scratch: TempDir,
}

pub fn run(sh: &Shell, chosen: &[Package]) -> Result<()> {
    let contents = Contents::build(sh)?;
    for &package in crate::all_if_none(chosen) {
        let file = contents.pack(sh, package)?;
        println!("{} ({:.1} MB)", file.display(), megabytes(fs::metadata(&file)?.len()));
    }
    Ok(())
}

/// The files of the oldest C library that the packages work with.
pub fn sysroot(sh: &Shell) -> Result<PathBuf> {
    let platform = if ARCH == "x86_64" { "64" } else { ARCH };
    let package = format!("sysroot_linux-{platform}={GLIBC}");
    let inside = format!("{ARCH}-conda-linux-gnu/sysroot");
    Ok(conda::install(sh, &format!("glibc-{GLIBC}"), &package, &inside)?.join(inside))
}

/// Holds for every later build of this command.
pub fn link_for_old_systems(sh: &Shell) -> Result<()> {
    sh.set_var("CLEAT_SYSROOT", sysroot(sh)?);
    Ok(())
}

impl Contents {
    pub fn build(sh: &Shell) -> Result<Self> {
        packages::install_for_build(sh, &[packages::PYTHON, &["binutils", "xz-utils"]])?;
        link_for_old_systems(sh)?;
        cargo(sh, "build").arg("--release").run()?;
        let (built, scratch) = (target_folder()?.join("release"), sh.create_temp_dir()?);
        let [executable, driver, notices] =
            ["cleat", "libcleat.so", "notices"].map(|name| scratch.path().join(name));
        cmd!(sh, "strip -o {executable} {built}/cleat").run()?;
        // A host program's profile or backtrace still names the driver's functions.
        cmd!(sh, "strip --strip-debug -o {driver} {built}/libcleat.so").run()?;
        notices::collect(sh, &notices)?;
        Ok(Self { executable, driver, notices, scratch })
    }

    /// Returns the package's file, in `target/dist`.
    pub fn pack(&self, sh: &Shell, package: Package) -> Result<PathBuf> {
        let out = sh.create_dir(target_folder()?.join("dist"))?;
        let tree = tempfile::tempdir_in(self.scratch.path())?;
        match package {
            Package::Wheel => wheel::pack(sh, self, tree.path(), &out),
            Package::Deb => system::deb(sh, self, tree.path(), &out),
            Package::Archive => system::archive(sh, self, tree.path(), &out),
        }
    }

    /// Puts the man page and the shells' completions into `prefix`.
    fn write_help(&self, sh: &Shell, prefix: &Path) -> Result<()> {
        let executable = &self.executable;
        let generated = [
            ("man", "man/man1/cleat.1"),
            ("completions bash", "bash-completion/completions/cleat"),
            ("completions zsh", "zsh/vendor-completions/_cleat"),
            ("completions fish", "fish/vendor_completions.d/cleat.fish"),
        ];
        for (command, file) in generated {
            let text = cmd!(sh, "{executable}").args(command.split(' ')).output()?.stdout;
            sh.write_file(prefix.join("share").join(file), text)?;
        }
        Ok(())
    }
}

/// The temporary folder is one file system, so nothing need be copied.
fn place(sh: &Shell, from: &Path, to: &Path) -> Result<()> {
    sh.create_dir(to.with_file_name(""))?;
    Ok(cmd!(sh, "cp --recursive --link --no-target-directory {from} {to}").quiet().run()?)
}

/// Makes a finished tree readable for everyone, and returns its size, which must keep the limit.
fn finish(sh: &Shell, tree: &Path) -> Result<u64> {
    const MOST_MEGABYTES: f64 = 200.0;
    cmd!(sh, "chmod --recursive u=rwX,go=rX {tree}").quiet().run()?;
    let usage = cmd!(sh, "du --summarize --bytes {tree}").read()?;
    let bytes = usage.split('\t').next().unwrap_or_default().parse()?;
    eprintln!("It takes {:.1} MB when installed", megabytes(bytes));
    ensure!(megabytes(bytes) <= MOST_MEGABYTES, "that is more than {MOST_MEGABYTES} MB");
    Ok(bytes)
}

fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / 1e6
}
