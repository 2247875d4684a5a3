//! The program binary, as `CL_PROGRAM_BINARIES` returns it. `docs/compiler.md` gives the layout.
//!
//! Stored binaries must load for ever. The format grows by new sections and new metadata fields,
//! both of which older readers skip. A field added to [`KernelInfo`] needs a default.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::features::Family;
use crate::kernel::{ArgKind, KernelInfo};
use crate::limits;

const MAGIC: &[u8; 8] = b"CLEATBIN";
/// Raised only by a change that older readers would misread.
const VERSION: u32 = 1;
const HEADER_BYTES: usize = MAGIC.len() + size_of::<u32>() + size_of::<Digest>();
const METADATA: [u8; 4] = *b"META";
const BITCODE: [u8; 4] = *b"BITC";

/// A BLAKE3 hash.
pub type Digest = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryKind {
    Executable,
    Object,
    Library,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Metadata {
    kind: BinaryKind,
    /// The devices whose language the source was compiled in.
    family: String,
    kernels: Vec<KernelInfo>,
}

/// A binary whose checksum and metadata have been checked.
#[derive(Clone, PartialEq, Eq)]
pub struct Binary {
    bytes: Vec<u8>,
    digest: Digest,
    family: Family,
    metadata: Metadata,
    bitcode: Range<usize>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BinaryError {
    #[error("the binary is not one of Cleat's")]
    Foreign,
    #[error("the binary has format version {0}, and this Cleat reads version {VERSION}")]
    Version(u32),
    #[error("the binary is truncated or altered: its checksum does not match")]
    Damaged,
    #[error("the binary was built for {0:?} devices")]
    Family(String),
    #[error("the binary is malformed: {0}")]
    Malformed(String),
}

impl Binary {
    pub fn new(family: Family, kind: BinaryKind, kernels: Vec<KernelInfo>, bitcode: &[u8]) -> Self {
        let metadata = Metadata { kind, family: family.name().into(), kernels };
        let json = serde_json::to_vec(&metadata).expect("metadata is plain data");
        let (bytes, digest) = seal(&[(METADATA, &json), (BITCODE, bitcode)]);
        Self { bitcode: bytes.len() - bitcode.len()..bytes.len(), bytes, digest, family, metadata }
    }

    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self, BinaryError> {
        let bytes = bytes.into();
        let digest = check_header(&bytes)?;
        let metadata: Metadata = serde_json::from_slice(&bytes[section(&bytes, METADATA)?])
            .map_err(|error| BinaryError::Malformed(error.to_string()))?;
        let Some(family) = Family::ALL.into_iter().find(|one| one.name() == metadata.family) else {
            return Err(BinaryError::Family(metadata.family));
        };
        if let Some(kernel) = metadata.kernels.iter().find(|kernel| !is_consistent(kernel)) {
            let reason = format!("kernel {:?} has impossible sizes", kernel.name);
            return Err(BinaryError::Malformed(reason));
        }
        Ok(Self { bitcode: section(&bytes, BITCODE)?, bytes, digest, family, metadata })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn family(&self) -> Family {
        self.family
    }

    pub fn kind(&self) -> BinaryKind {
        self.metadata.kind
    }

    /// The kernels, in the order of the source. Only an executable lists them.
    pub fn kernels(&self) -> &[KernelInfo] {
        &self.metadata.kernels
    }

    pub fn kernel(&self, name: &str) -> Option<&KernelInfo> {
        self.kernels().iter().find(|kernel| kernel.name == name)
    }

    /// Unoptimized `spir64` bitcode with line tables, before built-ins are linked.
    pub fn bitcode(&self) -> &[u8] {
        &self.bytes[self.bitcode.clone()]
    }

    /// Identifies the contents.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// The contents of a section that not every binary has.
    pub(crate) fn extra(&self, tag: [u8; 4]) -> Option<&[u8]> {
        section(&self.bytes, tag).ok().map(|range| &self.bytes[range])
    }

    /// The metadata and the bitcode, followed by other sections.
    pub(crate) fn with_extras(&self, extras: &[([u8; 4], &[u8])]) -> Self {
        let own = [METADATA, BITCODE].map(|tag| (tag, self.extra(tag).unwrap_or_default()));
        Self::from_bytes(seal(&[&own, extras].concat()).0).expect("the same sections were read")
    }
}

fn seal(sections: &[([u8; 4], &[u8])]) -> (Vec<u8>, Digest) {
    let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes(), &Digest::default()].concat();
    for (tag, data) in sections {
        bytes.extend(tag);
        bytes.extend((data.len() as u64).to_le_bytes());
        bytes.extend(*data);
    }
    let (header, body) = bytes.split_at_mut(HEADER_BYTES);
    let digest: Digest = blake3::hash(body).into();
    header[HEADER_BYTES - digest.len()..].copy_from_slice(&digest);
    (bytes, digest)
}

fn check_header(bytes: &[u8]) -> Result<Digest, BinaryError> {
    let rest = bytes.strip_prefix(MAGIC).ok_or(BinaryError::Foreign)?;
    let (version, rest) = rest.split_first_chunk().ok_or(BinaryError::Damaged)?;
    let version = u32::from_le_bytes(*version);
    if version != VERSION {
        return Err(BinaryError::Version(version));
    }
    match rest.split_first_chunk() {
        Some((digest, body)) if blake3::hash(body) == *digest => Ok(*digest),
        _ => Err(BinaryError::Damaged),
    }
}

fn section(bytes: &[u8], wanted: [u8; 4]) -> Result<Range<usize>, BinaryError> {
    let find = || {
        let mut rest = &bytes[HEADER_BYTES..];
        loop {
            let (tag, after_tag) = rest.split_first_chunk()?;
            let (len, data) = after_tag.split_first_chunk()?;
            rest = data.get(usize::try_from(u64::from_le_bytes(*len)).ok()?..)?;
            if *tag == wanted {
                return Some(bytes.len() - data.len()..bytes.len() - rest.len());
            }
        }
    };
    find().ok_or_else(|| BinaryError::Malformed(format!("no {} section", wanted.escape_ascii())))
}

/// Whether the runtime can trust these numbers when it lays out a launch.
fn is_consistent(kernel: &KernelInfo) -> bool {
    let args_fit = kernel.args.iter().all(|arg| {
        arg.offset.checked_add(arg.size).is_some_and(|end| end <= kernel.args_size)
            && (arg.kind == ArgKind::Value || (arg.size == 8 && arg.offset % 8 == 0))
    });
    args_fit
        && u64::from(kernel.args_size) <= limits::ARGUMENT_BYTES
        && kernel.variable_bytes <= limits::VARIABLE_BYTES
        && kernel.required_sub_group_size.is_none_or(|size| size.is_power_of_two() && size <= 64)
        && kernel.required_local_size.is_none_or(|size| !size.contains(&0))
}

impl fmt::Debug for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels: Vec<_> = self.kernels().iter().map(|kernel| &kernel.name).collect();
        write!(f, "{:?} of {} bytes with {kernels:?}", self.kind(), self.bytes.len())
    }
}

impl Serialize for Binary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.bytes)
    }
}

impl<'de> Deserialize<'de> for Binary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes: Vec<u8> = serde_bytes::deserialize(deserializer)?;
        Self::from_bytes(bytes).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNEL: &str = r#"{"name": "k", "args_size": 8, "attributes": "", "local_bytes": 0,
        "required_local_size": null, "private_bytes": 0, "uses_groups": false, "later": 1,
        "args": [{"name": "p", "type_name": "int*", "kind": "Global", "offset": 0, "size": 8,
                  "is_const": false, "is_restrict": false, "is_volatile": false}]}"#;

    fn with_metadata(family: &str, kernel: &str) -> Result<Binary, BinaryError> {
        let json = format!(r#"{{"kind":"Executable","family":"{family}","kernels":[{kernel}]}}"#);
        let sections = [(*b"NEXT", &b"?"[..]), (BITCODE, b"code"), (METADATA, json.as_bytes())];
        Binary::from_bytes(seal(&sections).0)
    }

    #[test]
    fn unknown_sections_and_fields_are_skipped() {
        let binary = with_metadata("cpu", KERNEL).unwrap();
        assert_eq!(binary.bitcode(), b"code");
        assert_eq!(binary.kernel("k").unwrap().args[0].kind, ArgKind::Global);
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let binary = Binary::new(Family::Cpu, BinaryKind::Object, Vec::new(), b"code");
        let bytes = binary.as_bytes();
        assert_eq!(Binary::from_bytes(bytes).as_ref(), Ok(&binary));
        assert_eq!(Binary::from_bytes([bytes, &[0]].concat()), Err(BinaryError::Damaged));
        for bit in 0..bytes.len() * 8 {
            let mut altered = bytes.to_vec();
            altered[bit / 8] ^= 1 << (bit % 8);
            assert!(Binary::from_bytes(altered).is_err(), "bit {bit}");
            assert!(Binary::from_bytes(&bytes[..bit / 8]).is_err(), "{} bytes", bit / 8);
        }
    }

    #[test]
    fn a_refusal_says_why() {
        assert_eq!(Binary::from_bytes(*b"\x7fELF"), Err(BinaryError::Foreign));
        assert_eq!(Binary::from_bytes(*b"CLEATBIN\x02\0\0\0"), Err(BinaryError::Version(2)));
        assert_eq!(with_metadata("gpu", KERNEL), Err(BinaryError::Family("gpu".into())));
        let outside = KERNEL.replace(r#""offset": 0"#, r#""offset": 8"#);
        assert!(matches!(with_metadata("cpu", &outside), Err(BinaryError::Malformed(_))));
    }
}
