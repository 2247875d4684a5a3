//! OpenCL's functions under their own names, grouped as in the specification.

pub mod context;
pub mod device;
mod device_info;
pub mod enqueue;
pub mod event;
mod extensions;
pub mod il;
pub mod image;
pub mod kernel;
pub mod memory;
pub mod optional;
pub mod platform;
pub mod program;
pub mod queue;
pub mod sampler;
pub mod sub_group;
pub mod svm;
pub mod transfer;
mod usm;

/// What the functions' signatures and bodies are written in.
mod prelude {
    pub use std::ffi::{c_char, c_void};
    pub use std::sync::Arc;

    pub use cleat_runtime::context::Context;
    pub use cleat_runtime::event::Event;
    pub use cleat_runtime::kernel::Kernel;
    pub use cleat_runtime::memory::Memory;
    pub use cleat_runtime::platform::{LogicalDevice, Platform};
    pub use cleat_runtime::program::Program;
    pub use cleat_runtime::queue::Queue;
    pub use cleat_runtime::sampler::Sampler;
    pub use cleat_runtime::{Result, ensure, error};
    pub use opencl_sys::*;

    pub use crate::answer::{NOTHING, answer, bytes, list, text, unknown_query};
    pub use crate::handle::{Handle, HandleCallback, Handles};
    pub use crate::pointer::{In, Out, UserData, property_pairs, required_callback};
}
