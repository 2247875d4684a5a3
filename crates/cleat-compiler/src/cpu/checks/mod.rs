//! Puts the checks of [`cleat_abi::check`] into a kernel.
//!
//! This runs before any optimization, since LLVM deletes what it can prove to be a fault. What it
//! adds is ordinary scalar code, which is optimized and vectorized with the rest.
//!
//! 1. `prepare` inlines, and moves to registers the variables that cannot be misused.
//! 2. `objects` finds the objects that each pointer may point into.
//! 3. `sharing` finds the accesses that may race.
//! 4. `rewrite` emits each instruction again, with an object and an offset beside each pointer
//!    (`origins`), the unwritten bits beside each value (`shadows`) and each object (`shadow_memory`),
//!    and tests (`accesses`, `images`, `meetings`).

mod accesses;
mod images;
mod meetings;
mod objects;
mod operation;
mod origins;
mod patterns;
mod prepare;
mod rewrite;
mod shadow_memory;
mod shadows;
mod sharing;
mod sites;

use cleat_abi::check::{TABLE_SYMBOL, Table};
use cleat_llvm::{Function, Machine, Module};

use super::Job;

/// The function that gives [`cleat_abi::launch::Launch::watch`].
pub const WATCH_QUERY: &str = "__cleat_watch";

/// `spir64`'s address spaces.
const PRIVATE: u32 = 0;
const GLOBAL: u32 = 1;
const CONSTANT: u32 = 2;
const LOCAL: u32 = 3;

/// `own` are the program's functions, as opposed to the built-ins that were linked in. Returns
/// whether a work-item may wait for another in a loop, which the checks hide from the vectorizer.
pub fn instrument(
    module: &Module<'_>,
    machine: &Machine,
    kernel: Function,
    own: &[Function],
    job: Job<'_>,
) -> bool {
    let sites = sites::Sites::new(module, kernel);
    let unchecked = prepare::prepare(module, machine, kernel, own, job.settings.checks);
    let objects = objects::Objects::find(module, kernel, job.kernel, !unchecked.is_empty());
    let plan = sharing::Plan::new(module.layout(), kernel, &objects, job);
    let table =
        Table { unchecked, ..rewrite::rewrite(module, kernel, &objects, &plan, sites, job) };

    let bytes = module.context().byte_array(&table.to_bytes());
    let exported = module.define_variable(TABLE_SYMBOL, CONSTANT, bytes);
    exported.make_read_only(true);
    exported.externalize(true);
    module.strip_debug_info();
    plan.polls
}
