//! Wrappers over LLVM's C API, and the one C++ shim. Nothing here knows OpenCL.

pub mod clang;
mod ir;
pub mod lld;
pub mod mca;
mod shim;

pub use ir::*;
pub use shim::processor_features;

/// The release of LLVM, Clang and lld that is linked in.
pub fn version() -> String {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: the three numbers are writable.
    unsafe { llvm_sys::core::LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    format!("{major}.{minor}.{patch}")
}
