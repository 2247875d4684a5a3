//! OpenCL's objects and rules, above any one device.
//!
//! Objects are shared through `Arc`, and each keeps alive what it needs, so that they can be
//! released in any order. Every operation checks all of its arguments before it changes anything.

pub mod command;
pub mod context;
pub mod debugging;
pub mod device;
pub mod discrete;
pub mod error;
pub mod event;
mod il;
pub mod kernel;
pub mod limits;
pub mod memory;
pub mod object;
pub mod platform;
pub mod program;
pub mod queue;
pub mod sampler;
mod schedule;
pub mod shared;
pub mod system;

pub use error::{Error, Result};
