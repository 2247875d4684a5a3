//! What the driver and a worker say to each other.
//!
//! The worker sends a [`Hello`], then answers each [`Request`] with one [`Response`]. A message is a
//! zero byte, its length as a little-endian `u64`, and its `postcard` encoding. The worker's standard
//! error is the same socket, so text between messages is what it printed, such as its last words.

use std::ffi::OsString;
use std::io::{self, BufRead, Read};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::binary::{Binary, Digest};
use crate::code::{Code, Settings, Variant};
use crate::features::Family;
use crate::inspection::Inspection;
use crate::kernel::KernelInfo;
use crate::limits::Limits;

/// Its layout never changes, so that any two versions can tell that they differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    pub build_id: String,
    pub process_id: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// Where relative `#include` paths start, unless the host's working directory is gone.
    pub directory: Option<OsString>,
    pub limits: Limits,
    pub job: Job,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Job {
    /// Source to an executable.
    Build(Source),
    /// Source to a compiled object.
    Compile(Source),
    /// Compiled objects and libraries to an executable or, with `-create-library`, a library.
    Link { inputs: Vec<Binary>, options: String },
    /// One kernel to machine code.
    Generate {
        #[serde(with = "serde_bytes")]
        bitcode: Vec<u8>,
        kernel: KernelInfo,
        variant: Variant,
        settings: Settings,
    },
    /// Kernels to a listing or an analysis.
    Inspect(Inspection),
    /// Source to a SPIR-V module.
    WriteSpirv(Source),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub family: Family,
    /// OpenCL C or, if it starts with that magic number, SPIR-V.
    #[serde(with = "serde_bytes")]
    pub text: Vec<u8>,
    pub options: String,
    pub headers: Vec<Header>,
}

/// A header given to `clCompileProgram`. Of two with one name, the first counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub name: String,
    #[serde(with = "serde_bytes")]
    pub text: Vec<u8>,
}

pub type Response = Result<Product, Failure>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Product {
    Program(Built, Reuse),
    Code(Code),
    Listing(#[serde(with = "serde_bytes")] Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Built {
    pub binary: Binary,
    /// The warnings.
    pub log: String,
}

/// When the same job would give the same program again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reuse {
    /// While every path that the build looked at is as it was.
    While(Vec<Probe>),
    /// The source reads the clock.
    Never,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    /// Absolute, or relative to the working directory.
    pub path: OsString,
    pub found: Found,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Found {
    Nothing,
    Directory,
    File(Digest),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{log}")]
pub struct Failure {
    pub kind: FailureKind,
    pub log: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// `CL_INVALID_BUILD_OPTIONS`, or its like for compiling or linking.
    Options,
    /// The program has errors, or passes a limit.
    Program,
    /// The compiler is missing, crashed or was killed.
    Compiler,
}

impl Failure {
    /// A failure whose log is the one line `error: reason`.
    pub fn new(kind: FailureKind, reason: impl std::fmt::Display) -> Self {
        Self { kind, log: format!("error: {reason}\n") }
    }
}

/// The bytes that carry `message`.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    const START: usize = 1 + size_of::<u64>();
    let mut bytes = postcard::to_extend(message, vec![0; START]).expect("messages are plain data");
    let len = (bytes.len() - START) as u64;
    bytes[1..START].copy_from_slice(&len.to_le_bytes());
    bytes
}

/// Reads one message. Text that comes before it, or before the end of the stream, goes to `printed`.
pub fn receive<T: DeserializeOwned>(
    reader: &mut impl BufRead,
    printed: &mut Vec<u8>,
) -> io::Result<T> {
    reader.read_until(0, printed)?;
    printed.pop_if(|last| *last == 0).ok_or(io::ErrorKind::UnexpectedEof)?;
    let mut len = [0; size_of::<u64>()];
    reader.read_exact(&mut len)?;
    let len = u64::from_le_bytes(len);
    // The length is not trusted with an allocation: memory grows only as bytes arrive.
    let mut bytes = Vec::with_capacity(len.min(1 << 20) as usize);
    if (reader.take(len).read_to_end(&mut bytes)? as u64) < len {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    postcard::from_bytes(&bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_around_messages_is_kept_apart() {
        let hello = Hello { build_id: "id".into(), process_id: 300 };
        assert_eq!(encode(&hello), b"\0\x05\0\0\0\0\0\0\0\x02id\xac\x02");
        let stream = [b"before ", &encode(&hello)[..], b"after"].concat();
        let (mut stream, mut printed) = (&stream[..], Vec::new());
        assert_eq!(receive::<Hello>(&mut stream, &mut printed).unwrap(), hello);
        let end = receive::<Hello>(&mut stream, &mut printed).unwrap_err();
        assert_eq!(
            (end.kind(), &printed[..]),
            (io::ErrorKind::UnexpectedEof, &b"before after"[..])
        );
    }

    #[test]
    fn a_false_length_allocates_nothing() {
        let stream = [&[0][..], &u64::MAX.to_le_bytes(), b"x"].concat();
        let error = receive::<Request>(&mut &stream[..], &mut Vec::new()).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
    }
}
