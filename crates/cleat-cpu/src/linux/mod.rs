//! Everything in this crate that is particular to Linux.

mod library;
mod machine;
mod mapping;
mod stdio;
mod threads;

pub use library::Library;
pub use machine::Machine;
pub use mapping::{HUGE_PAGE, Mapping};
pub use stdio::{CValue, format_value, write_stdout};
pub use threads::{after_fork_in_child, sleep_while, spawn_without_signals, wake};
