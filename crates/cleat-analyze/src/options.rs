//! What the user says about a build and its launches.

use cleat_abi::code::Variant;
use cleat_abi::inspection::Scenario;
use cleat_abi::kernel::{ArgInfo, ArgKind, KernelInfo};
use cleat_abi::protocol::{Failure, FailureKind};

use crate::Target;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// As for `clBuildProgram`.
    pub build: String,
    /// The one kernel to analyze, in place of all.
    pub kernel: Option<String>,
    /// Names and values of scalar arguments. Each applies to the kernels that have it.
    pub arguments: Vec<(String, String)>,
    pub local_size: Option<[u32; 3]>,
    pub global_size: Option<[u64; 3]>,
}

impl Options {
    /// What the driver compiles for a first launch on buffers that do not overlap.
    pub fn variant(&self, kernel: &KernelInfo, target: &Target) -> Variant {
        let local_size = self.local_size_of(kernel).filter(|_| kernel.uses_groups);
        Variant {
            local_size,
            disjoint: true,
            aligned: !target.architecture().is_cpu(),
            ..Variant::default()
        }
    }

    pub(crate) fn scenario(&self, kernel: &KernelInfo) -> Result<Scenario, Failure> {
        Ok(Scenario {
            arguments: argument_bits(kernel, &self.arguments)?,
            local_size: self.local_size_of(kernel),
            global_size: self.global_size,
        })
    }

    pub(crate) fn local_size_of(&self, kernel: &KernelInfo) -> Option<[u32; 3]> {
        kernel.required_local_size.or(self.local_size)
    }
}

/// The index and the bits of each of the kernel's arguments that `values` names. The last counts.
pub fn argument_bits(
    kernel: &KernelInfo,
    values: &[(String, String)],
) -> Result<Vec<(u32, u64)>, Failure> {
    let given = (0..).zip(&kernel.args).filter_map(|(index, arg)| {
        let (name, text) = values.iter().rfind(|(name, _)| *name == arg.name)?;
        Some(bits(arg, text.trim()).map(|bits| (index, bits)).ok_or_else(|| {
            let (ty, kernel) = (&arg.type_name, &kernel.name);
            let reason = format!("{text:?} is no value for '{name}', a {ty} in kernel '{kernel}'");
            Failure::new(FailureKind::Options, reason)
        }))
    });
    given.collect()
}

fn bits(arg: &ArgInfo, text: &str) -> Option<u64> {
    if arg.kind != ArgKind::Value || arg.size > 8 {
        return None;
    }
    match arg.type_name.as_str() {
        "float" => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
        "double" => text.parse::<f64>().ok().map(f64::to_bits),
        _ => {
            let hexadecimal = |digits| i128::from_str_radix(digits, 16);
            let value = text.strip_prefix("0x").map_or_else(|| text.parse(), hexadecimal).ok()?;
            let count = 1i128 << (8 * arg.size);
            (-count / 2..count).contains(&value).then(|| value.rem_euclid(count) as u64)
        }
    }
}
