//! Questions about the machine code that kernels become.

use serde::{Deserialize, Serialize};

use crate::binary::Binary;
use crate::code::{Settings, Variant};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspection {
    pub program: Binary,
    /// The kernels by name, each with what its code may assume. An analysis takes one.
    pub kernels: Vec<(String, Variant)>,
    pub settings: Settings,
    pub view: View,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum View {
    /// The IR that the code generator is given.
    Ir,
    Assembly,
    /// A linked ELF file.
    Object,
    /// The JSON of the analyzer's report on a kernel.
    Analysis(Scenario),
}

/// What is known of the launch whose cost is estimated. It has no effect on the code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scenario {
    /// Scalar arguments, by their index, that have these bits.
    pub arguments: Vec<(u32, u64)>,
    pub local_size: Option<[u32; 3]>,
    pub global_size: Option<[u64; 3]>,
}
