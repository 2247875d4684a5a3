//! The memory of a program's variables. See [`cleat_abi::kernel::KernelInfo::variable_bytes`].

use cleat_abi::code::Variant;
use cleat_abi::kernel::INITIALIZER;
use cleat_abi::launch::{Launch, Tile};
use cleat_runtime::device::Fault;

use crate::linux::Mapping;
use crate::variants::{Loaded, Source};
use crate::workspace;

struct Variables {
    block: Mapping,
    /// A constructor may have stored the address of one of this code's constants.
    _initializer: Loaded,
}

/// The address of the variables of `source`'s program, which the first call sets up. It is null if
/// there are none.
pub fn address(source: &Source) -> Result<*mut u8, Fault> {
    if source.info().variable_bytes == 0 {
        return Ok(std::ptr::null_mut());
    }
    let slot = &source.executable.variables;
    // No thread waits for another's compiler, which a `fork` may have left behind.
    if slot.get().is_none() {
        _ = slot.set(Box::new(initialize(source)?));
    }
    let block = slot.get().and_then(|block| block.downcast_ref::<Variables>());
    Ok(block.expect("only CPUs run this program").block.start().as_ptr())
}

#[cold]
fn initialize(source: &Source) -> Result<Variables, Fault> {
    let bytes = source.info().variable_bytes;
    let no_memory = |error| {
        source.fault(format_args!("its program's {bytes} bytes of variables do not fit: {error}"))
    };
    let block = Mapping::new(bytes as usize).map_err(no_memory)?;
    let loaded =
        source.load_kernel(INITIALIZER, &Variant { short: [true; 3], ..Variant::default() })?;
    let scratch_bytes = loaded.code.scratch_bytes(1);
    let launch = Launch {
        variables: block.start().as_ptr(),
        local_arguments: scratch_bytes,
        scratch_bytes,
        ..crate::kernel::single_item()
    };
    let tile = Tile { size: [1; 3], ..Tile::default() };
    // SAFETY: The kernel has no arguments, and `enter` gives the stack, mode and scratch memory.
    let run = |scratch| unsafe { (loaded.entry)(std::ptr::null(), &launch, &tile, scratch) };
    workspace::enter(scratch_bytes as usize, false, run).map_err(no_memory)?;
    Ok(Variables { block, _initializer: loaded })
}
