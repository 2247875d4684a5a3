//! Runs kernel tests, written in the format of Piglit's `cl-program-tester`, on any OpenCL driver.

mod compare;
mod device;
pub mod file;
mod number;
mod run;

pub use device::{Description, Device, Platform};
pub use run::{Verdict, run, run_source};
