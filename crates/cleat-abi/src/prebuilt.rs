//! Machine code for a CPU that `cleat build` puts in a program binary, beside the bitcode.
//!
//! It only saves compiling. Code that is stale, unreadable or for another processor is passed over.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::binary::Binary;
use crate::code::{Code, Settings, Variant};

/// Raised by any change to how a kernel is called that code made earlier would not survive: the
/// layouts in [`crate::launch`], [`crate::image`] and [`crate::print`], or what a [`Code`] means.
pub const ABI_VERSION: u32 = 1;

const INDEX: [u8; 4] = *b"MACH";
const OBJECTS: [u8; 4] = *b"OBJS";

/// The processors that code runs on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requirements {
    /// `x86_64` or `aarch64`.
    pub architecture: String,
    /// By LLVM's names.
    pub features: Vec<String>,
}

pub struct Piece {
    pub kernel: String,
    pub variant: Variant,
    pub code: Code,
}

#[derive(Serialize, Deserialize)]
struct Index {
    abi: u32,
    requirements: Requirements,
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    kernel: String,
    variant: Variant,
    /// Without its object, which lies at `object` in the other section.
    code: Code,
    object: Range<usize>,
}

impl Binary {
    /// This program with `pieces` as its only machine code. Of those that fit, the first is used.
    pub fn with_machine_code(&self, requirements: Requirements, pieces: Vec<Piece>) -> Self {
        let mut objects = Vec::new();
        let entry = |Piece { kernel, variant, mut code }| {
            let start = objects.len();
            objects.append(&mut code.object);
            Entry { kernel, variant, code, object: start..objects.len() }
        };
        let entries = pieces.into_iter().map(entry).collect();
        let index = serde_json::to_vec(&Index { abi: ABI_VERSION, requirements, entries });
        self.with_extras(&[(INDEX, &index.expect("the index is plain data")), (OBJECTS, &objects)])
    }

    /// Stored code that is right on this host for every launch that `wanted` describes.
    pub fn machine_code(&self, kernel: &str, wanted: &Variant, host: &Settings) -> Option<Code> {
        let index: Index = serde_json::from_slice(self.extra(INDEX)?).ok()?;
        if index.abi != ABI_VERSION || !is_plain(host) || !index.requirements.are_met(host) {
            return None;
        }
        let fits = |entry: &Entry| entry.kernel == kernel && serves(&entry.variant, wanted);
        let entry = index.entries.into_iter().find(fits)?;
        Some(Code { object: self.extra(OBJECTS)?.get(entry.object)?.to_vec(), ..entry.code })
    }
}

impl Requirements {
    /// LLVM's features that no host reports are tunings, or instructions that kernels never use.
    fn are_met(&self, host: &Settings) -> bool {
        let among = |features: &[String], name| features.iter().any(|feature| feature == name);
        self.architecture == std::env::consts::ARCH
            && crate::host::detectable().into_iter().all(|(name, _)| {
                !among(&self.features, name) || among(&host.processor.features, name)
            })
    }
}

/// Whether no setting asks for other code than a build makes by default.
fn is_plain(settings: &Settings) -> bool {
    let (processor, strict) = (settings.processor.clone(), settings.strict);
    processor.name.is_none() && *settings == Settings { processor, strict, ..Settings::default() }
}

/// Whether code for `made` assumes nothing that `wanted` does not promise.
fn serves(made: &Variant, wanted: &Variant) -> bool {
    let mut weakened = wanted.clone();
    weakened.local_size = made.local_size.and(wanted.local_size);
    weakened.aligned &= made.aligned;
    weakened.large |= made.large;
    weakened.disjoint &= made.disjoint;
    weakened.constants.retain(|constant| made.constants.contains(constant));
    (weakened.short, weakened.streams) = (made.short, made.streams);
    weakened == *made
}
