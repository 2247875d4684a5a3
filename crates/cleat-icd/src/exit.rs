//! The checker's and the profiler's last words.

use cleat_runtime::event::Event;

use crate::handle::Object;

/// Fewer events than this, with nothing else, are leftovers such as that of a last launch.
const FEW_EVENTS: usize = 32;

/// The loader calls this after the program's `atexit` handlers and static destructors, which may
/// still release objects and run commands.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

/// The process that first used the platform, if checks were on.
static OWNER: std::sync::OnceLock<u32> = std::sync::OnceLock::new();

pub fn start() {
    if cleat_check::enabled().any() {
        OWNER.get_or_init(std::process::id);
    }
}

extern "C" fn at_exit() {
    cleat_profile::record::flush();
    let Some(&owner) = OWNER.get() else { return };
    // The child of a `fork` does not answer for its parent's objects.
    if owner == std::process::id() {
        let mut retained = crate::handle::retained();
        if matches!(retained[..], [(Event::NAME, ..FEW_EVENTS)]) {
            retained.clear();
        }
        for (name, count) in retained {
            let verb = if count == 1 { "object was" } else { "objects were" };
            let message = || format!("{count} {name} {verb} never released");
            cleat_check::host_mistake(cleat_check::Kind::Leak, message);
        }
    }
    cleat_check::ledger::close();
}
