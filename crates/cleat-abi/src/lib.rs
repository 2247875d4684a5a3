//! What the driver and the compiler agree on. It depends on neither.

pub mod binary;
pub mod check;
pub mod code;
pub mod features;
pub mod gpu;
pub mod host;
pub mod image;
pub mod inspection;
pub mod kernel;
pub mod launch;
pub mod limits;
pub mod prebuilt;
pub mod print;
pub mod protocol;
