//! Wrappers over LLVM's C API, and the one C++ shim. Nothing here knows OpenCL.

mod ir;

pub use ir::*;
