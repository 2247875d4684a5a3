//! Wrappers over LLVM's C API, and the one C++ shim. Nothing here knows OpenCL.

pub mod clang;
mod ir;
pub mod lld;
mod shim;

pub use ir::*;
pub use shim::processor_features;
