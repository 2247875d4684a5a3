//! A hash of Cleat's sources. Only the driver and the executable depend on this crate, and they
//! pass the value down, so that an edit does not rebuild every crate.

/// Sixteen hexadecimal digits.
pub const BUILD_ID: &str = env!("CLEAT_BUILD_ID");
