//! OpenCL's objects and rules, above any one device.

pub mod device;
