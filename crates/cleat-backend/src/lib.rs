//! What every kind of device needs in order to run kernels.

mod ahead;
pub mod formats;
mod linux;
pub mod print;
pub mod specialize;
pub mod variants;
