//! The processors that code can be made for, by name.

use std::fmt;
use std::str::FromStr;

use cleat_abi::code::{Processor, Settings};
use cleat_abi::features::Family;

const NATIVE: &str = "native";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86,
    Arm,
    Nvidia,
    Amd,
}

impl Architecture {
    pub const ALL: [Self; 4] = [Self::X86, Self::Arm, Self::Nvidia, Self::Amd];
    const HOST: Self = if cfg!(target_arch = "x86_64") { Self::X86 } else { Self::Arm };

    pub fn triple(self) -> &'static str {
        match self {
            Self::X86 => "x86_64-unknown-linux-gnu",
            Self::Arm => "aarch64-unknown-linux-gnu",
            Self::Nvidia => "nvptx64-nvidia-cuda",
            Self::Amd => "amdgcn-amd-amdhsa",
        }
    }

    pub fn is_cpu(self) -> bool {
        matches!(self, Self::X86 | Self::Arm)
    }

    /// The names of its targets.
    pub fn processors(self) -> Vec<String> {
        let mut names = cleat_llvm::mca::processor_names(self.triple());
        names.retain(|name| name.parse().is_ok_and(|it: Target| it.architecture == self));
        names
    }

    fn has(self, name: &str) -> bool {
        cleat_llvm::processor_features(self.triple(), name).is_some_and(|features| match self {
            Self::X86 => features.iter().any(|feature| feature == "64bit"),
            Self::Arm => true,
            // Older GPUs lack generic addresses, atomics in scopes, or today's code objects.
            Self::Nvidia => generation(name).is_some_and(|number| number >= 50),
            Self::Amd => name.starts_with("gfx") && !name.starts_with("gfx6"),
        })
    }
}

/// The 90 of `sm_90a`.
pub(crate) fn generation(name: &str) -> Option<u32> {
    name.strip_prefix("sm_")?.trim_end_matches(char::is_alphabetic).parse().ok()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    name: String,
    architecture: Architecture,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no target {0:?}; `cleat targets` lists them")]
pub struct UnknownTarget(String);

impl Default for Target {
    fn default() -> Self {
        Self { name: NATIVE.into(), architecture: Architecture::HOST }
    }
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        if name == NATIVE {
            return Ok(Self::default());
        }
        // As in the compiler, a name that two architectures share is the host's.
        let mut candidates = [Architecture::HOST].into_iter().chain(Architecture::ALL);
        let found = candidates.find(|architecture| architecture.has(name));
        let architecture = found.ok_or_else(|| UnknownTarget(name.into()))?;
        Ok(Self { name: name.into(), architecture })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

impl Target {
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    pub fn family(&self) -> Family {
        Family::of_processor(&self.name)
    }

    pub fn is_native(&self) -> bool {
        self.name == NATIVE
    }

    /// For `native`, what the driver asks for on this machine.
    pub fn settings(&self) -> Settings {
        let processor = if self.is_native() {
            let (model, features) = (cleat_llvm::host_processor(), cleat_abi::host::features());
            Processor { name: None, model, features }
        } else {
            Processor { name: Some(self.name.clone()), ..Processor::default() }
        };
        Settings { processor, ..Settings::default() }
    }
}
