//! The driver's half of `CLEAT_CHECK`. [`cleat_abi::check`] says how it works with a kernel.
//!
//! A [`Watched`] launch hears of failed tests, and finds races. Each becomes a [`Finding`], as do
//! the host's mistakes. The [`ledger`] prints a finding the first time, and counts it afterwards.

mod describe;
mod finding;
pub mod ledger;
mod linux;
mod races;
mod unwritten;
mod watch;

use std::sync::LazyLock;

pub use cleat_abi::check::Checks;

pub use self::finding::{Finding, Kind};
pub use self::unwritten::Unwritten;
pub use self::watch::{Reach, Watched, append_reaches};

/// The variable that lists the checks.
pub const CHECKS_VARIABLE: &str = "CLEAT_CHECK";

/// The variable by which `cleat run --debug` asks for debug builds, and names a folder for sources.
pub const SOURCES_VARIABLE: &str = "CLEAT_DEBUG_SOURCES";

/// What the environment asks for. A list that cannot be read asks for everything, so that a slip of
/// the finger never looks like a clean run.
pub fn enabled() -> Checks {
    static ENABLED: LazyLock<Checks> = LazyLock::new(|| {
        let list = std::env::var_os(CHECKS_VARIABLE).unwrap_or_default();
        list.to_string_lossy().parse().unwrap_or_else(|error| {
            ledger::print(&format!("cleat: {CHECKS_VARIABLE}: {error}; making all checks\n"));
            "all".parse().expect("that is a list of checks")
        })
    });
    *ENABLED
}

/// Whether kernels are compiled with checks.
pub fn checks_kernels() -> bool {
    enabled().in_kernels().any()
}

/// Reports a mistake of the host program's, if that is asked for.
pub fn host_mistake(kind: Kind, message: impl FnOnce() -> String) {
    if enabled().host {
        ledger::enter(Finding::new(kind, message()));
    }
}
