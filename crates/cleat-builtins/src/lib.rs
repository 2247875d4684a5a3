//! OpenCL C's built-in functions, as small LLVM bitcode modules for `spir64`.
//!
//! The functions are written in OpenCL C under `opencl/`, and compiled by the build script into
//! one module for each function name. A module may call functions of other modules, so a user
//! links what [`find`] returns and repeats for the declarations that are left. These stay undefined:
//!
//! - the work-item functions, `barrier`, `work_group_barrier` and `printf`;
//! - the primitives named `__cleat_*` that `docs/builtins.md` lists.
//!
//! The code rounds exactly as it is written, so it must be given no fast-math flags, and only
//! `llvm.fmuladd` may be fused. Images, samplers and events are `ptr addrspace(1)`.
//!
//! `gpu.cl` and `nvidia.cl` hold versions for GPUs, and name what else they leave to the back end.
//!
//! The library calls that LLVM's code generator emits (`memcpy`, `fmaf`, `__truncsfhf2` and the
//! like) are here too, under their C names.

/// The symbols' names and the modules, back to back.
static DATA: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/data.bin"));

/// An [`Entry`] for each symbol, sorted by name. Offsets cost nothing at start-up, where ten
/// thousand pointers would each need relocating.
static INDEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/index.bin"));

/// Where in [`DATA`] a name starts and ends, then where its module does.
type Entry = [[u8; 4]; 4];

/// Returns a bitcode module that defines `symbol`, a name as Clang mangles it for `spir64`.
pub fn find(symbol: &str) -> Option<&'static [u8]> {
    let entries: &[Entry] = INDEX.as_chunks().0.as_chunks().0;
    let found = entries.binary_search_by_key(&symbol.as_bytes(), |e| data(e[0], e[1])).ok()?;
    Some(data(entries[found][2], entries[found][3]))
}

fn data(start: [u8; 4], end: [u8; 4]) -> &'static [u8] {
    &DATA[u32::from_le_bytes(start) as usize..u32::from_le_bytes(end) as usize]
}
