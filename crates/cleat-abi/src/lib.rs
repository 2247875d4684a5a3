//! What the driver and the compiler agree on. It depends on neither.

pub mod binary;
pub mod code;
pub mod features;
pub mod image;
pub mod kernel;
pub mod launch;
pub mod limits;
pub mod print;
pub mod protocol;
