//! Questions about scalar code. Nothing here changes it.

pub mod address;
pub mod flow;
pub mod liveness;
pub mod operation;
pub mod shape;
pub mod shapes;
pub mod walks;
