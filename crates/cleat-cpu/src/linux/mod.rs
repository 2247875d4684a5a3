//! Everything in this crate that is particular to Linux.

mod library;
mod machine;
mod mapping;
mod threads;

pub use library::Library;
pub use machine::Machine;
pub use mapping::{HUGE_PAGE, Mapping};
pub use threads::{after_fork_in_child, sleep_while, wake};
