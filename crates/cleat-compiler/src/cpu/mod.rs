//! Machine code for CPUs.

use cleat_abi::code::{Code, Settings, Variant};
use cleat_abi::kernel::KernelInfo;

/// Whether the back end itself defines `symbol`.
pub fn provides(symbol: &str) -> bool {
    symbol == "__cleat_print" || symbol.contains("get_") || symbol.contains("barrier")
}

pub fn generate(_: &[u8], _: &KernelInfo, _: &Variant, _: &Settings) -> Result<Code, String> {
    Err("this build has no CPU back end".into())
}
