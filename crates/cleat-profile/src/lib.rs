//! `cleat run --profile` and `--trace`.
//!
//! The driver [records](record) a [`Span`] for each build, command and API call, in a folder that
//! `cleat run` names. When the program has ended, that makes a [`table`] or a [`trace`] of them.

mod linux;
pub mod record;
pub mod table;
pub mod trace;

use std::path::{Path, PathBuf};
use std::{fs, io};

use cleat_abi::binary::Digest;
use cleat_abi::code::{Settings, Variant};
use cleat_abi::features::Family;
use serde::{Deserialize, Serialize};

/// The variable that names the folder.
pub const FOLDER_VARIABLE: &str = "CLEAT_RECORD";
/// The variable that asks for API calls too.
pub const CALLS_VARIABLE: &str = "CLEAT_RECORD_CALLS";

/// Each process adds lines of JSON to this file in the folder.
const SPANS: &str = "spans";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub name: String,
    pub activity: Activity,
    /// In nanoseconds of the system's monotonic clock.
    pub start: u64,
    pub duration: u64,
    pub process: u32,
    pub thread: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    Call,
    /// From source or objects to a program.
    Build,
    /// From a program to the machine code of the kernel that the span is named after.
    Compile(Box<Compiled>),
    Kernel {
        device: Device,
        global_size: [u64; 3],
        local_size: Option<[u64; 3]>,
    },
    Transfer {
        device: Device,
        bytes: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compiled {
    pub family: Family,
    /// See [`program_path`].
    pub program: Digest,
    pub variant: Variant,
    pub settings: Settings,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub family: Family,
}

/// Where the folder keeps a program's binary, for the analyzer.
pub fn program_path(folder: &Path, program: &Digest) -> PathBuf {
    folder.join(blake3::Hash::from_bytes(*program).to_string())
}

/// All that was recorded, in the order that it began. A killed process may have left half a line.
pub fn read(folder: &Path) -> io::Result<Vec<Span>> {
    let bytes = match fs::read(folder.join(SPANS)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        other => other?,
    };
    let lines = bytes.split(|&byte| byte == b'\n');
    let mut spans: Vec<Span> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    spans.sort_by_key(|span| span.start);
    Ok(spans)
}
