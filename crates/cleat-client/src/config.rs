//! Where the compiler and the cache are, and what a build may use.

use std::path::{self, Path, PathBuf};
use std::{env, thread};

use cleat_abi::limits::Limits;

use crate::linux;

const DEFAULT_CACHE_MEGABYTES: u64 = 1024;

#[derive(Clone, Debug)]
pub struct Config {
    /// The caller's build ID, which the compiler must share.
    pub build_id: String,
    /// The `cleat` executable.
    pub executable: PathBuf,
    /// `None` caches nothing.
    pub cache_folder: Option<PathBuf>,
    pub cache_bytes: u64,
    pub limits: Limits,
    /// The most workers that run at once.
    pub workers: usize,
}

impl Config {
    /// Reads the `CLEAT_*` variables, and looks for the compiler near the file that this code was
    /// loaded from. A number that cannot be read counts as not set.
    pub fn from_environment(build_id: &str) -> Self {
        let defaults = Limits::default();
        let cache_megabytes = number("CLEAT_CACHE_MEGABYTES").unwrap_or(DEFAULT_CACHE_MEGABYTES);
        Self {
            build_id: build_id.into(),
            executable: path("CLEAT_COMPILER")
                .unwrap_or_else(|| executable_near(&linux::own_file())),
            cache_folder: cache_folder().filter(|_| cache_megabytes > 0),
            cache_bytes: cache_megabytes.saturating_mul(1 << 20),
            limits: Limits {
                seconds: number("CLEAT_BUILD_SECONDS").unwrap_or(defaults.seconds),
                megabytes: number("CLEAT_BUILD_MEGABYTES").unwrap_or(defaults.megabytes),
                tokens: number("CLEAT_BUILD_TOKENS").unwrap_or(defaults.tokens),
            },
            workers: thread::available_parallelism().map_or(0, usize::from).max(2),
        }
    }
}

/// The driver lies beside the compiler, in Cargo's `deps/` below it, or in the `lib/` of its `bin/`.
fn executable_near(driver: &Path) -> PathBuf {
    let folder = driver.parent().unwrap_or(Path::new("/"));
    let beside = folder.join("cleat");
    let above = folder.parent().unwrap_or(folder);
    let elsewhere = above.join(if folder.ends_with("deps") { "cleat" } else { "bin/cleat" });
    if !beside.is_file() && elsewhere.is_file() { elsewhere } else { beside }
}

fn cache_folder() -> Option<PathBuf> {
    // The XDG specification has relative paths ignored.
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    path("CLEAT_CACHE_DIR")
        .or_else(|| Some(absolute("XDG_CACHE_HOME")?.join("cleat")))
        .or_else(|| Some(absolute("HOME")?.join(".cache/cleat")))
}

/// Made absolute now, so that it still holds after the host changes its directory.
fn path(variable: &str) -> Option<PathBuf> {
    path::absolute(env::var_os(variable)?).ok()
}

fn number(variable: &str) -> Option<u64> {
    env::var(variable).ok()?.trim().parse().ok()
}
