//! The files that a build can see, and a record of those that it looked for.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use cleat_abi::limits::SOURCE_BYTES;
use cleat_abi::protocol::{Failure, FailureKind, Found, Probe, Reuse, Source};
use cleat_llvm::clang::{BASE_HEADER, Excess, Host, Node};

use crate::TokenLimit;

/// What logs and line tables call the program's source.
pub const MAIN_FILE: &str = "<source>";
/// Where the headers given to `clCompileProgram` seem to lie.
pub const HEADER_FOLDER: &str = "<headers>";
pub const PRELUDE_FILE: &str = "/<cleat>/opencl-c-base.h";

/// A device number that no file on a disk has.
const IN_MEMORY: u64 = u64::MAX;

pub struct Files<'s> {
    main: &'s [u8],
    /// Files in memory, and the folders that lead to them, by their normal paths.
    in_memory: HashMap<PathBuf, (u64, Option<Vec<u8>>)>,
    /// The texts that were read from disk, for excerpts.
    from_disk: HashMap<PathBuf, Vec<u8>>,
    probes: Vec<Probe>,
    is_repeatable: bool,
    refusals: String,
    limit: TokenLimit,
}

impl<'s> Files<'s> {
    pub fn new(source: &'s Source, limit: TokenLimit) -> Self {
        let mut files = Self {
            main: &source.text,
            in_memory: HashMap::new(),
            from_disk: HashMap::new(),
            probes: Vec::new(),
            is_repeatable: true,
            refusals: String::new(),
            limit,
        };
        let prelude = ["#pragma clang system_header\n", BASE_HEADER].concat();
        files.add_to_memory(Path::new(PRELUDE_FILE), prelude.into_bytes());
        for header in &source.headers {
            files.add_to_memory(&Path::new(HEADER_FOLDER).join(&header.name), header.text.clone());
        }
        files
    }

    fn add_to_memory(&mut self, path: &Path, text: Vec<u8>) {
        let mut text = Some(text);
        for path in path.ancestors().map(normal).filter(|path| path.file_name().is_some()) {
            let entry = (self.in_memory.len() as u64, text.take());
            self.in_memory.entry(path).or_insert(entry);
        }
    }

    pub fn main_text(&mut self) -> Vec<u8> {
        self.usable(Path::new(MAIN_FILE), self.main)
    }

    /// The text of a file that the line tables name.
    pub fn text(&self, name: &str) -> Option<&[u8]> {
        if name == MAIN_FILE {
            return Some(self.main);
        }
        let path = normal(Path::new(name));
        let in_memory = self.in_memory.get(&path).and_then(|(_, text)| text.as_ref());
        in_memory.or(self.from_disk.get(&path)).map(Vec::as_slice)
    }

    /// Error lines about the files that Clang was not given.
    pub fn refusals(&self) -> &str {
        &self.refusals
    }

    pub fn reuse(self) -> Reuse {
        if self.is_repeatable { Reuse::While(self.probes) } else { Reuse::Never }
    }

    /// Leaves out trailing NULs, or all of a text that Clang would bury in errors.
    fn usable(&mut self, path: &Path, text: &[u8]) -> Vec<u8> {
        if is_utf16(text) {
            self.refuse(path, "the text is in UTF-16; save it as UTF-8");
            return Vec::new();
        }
        let text = &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        // Clang takes quadratic time to find columns in a last line that is not ended.
        [text, if text.ends_with(b"\n") { b"" } else { b"\n" }].concat()
    }

    fn refuse(&mut self, path: &Path, reason: &str) {
        writeln!(self.refusals, "{}: error: {reason}", path.display()).ok();
    }

    fn find_on_disk(&mut self, path: &Path) -> Option<Node> {
        let mut record = |found| self.probes.push(Probe { path: path.into(), found });
        let Ok(metadata) = fs::metadata(path) else {
            record(Found::Nothing);
            return None;
        };
        let identity = [metadata.dev(), metadata.ino()];
        if metadata.is_dir() {
            record(Found::Directory);
            return Some(Node { identity, text: None });
        }
        // A device or a pipe might never end.
        let text = if !metadata.is_file() {
            Err("this is not a plain file".into())
        } else if metadata.len() > SOURCE_BYTES {
            Err(format!("the file has {} bytes, and the limit is {SOURCE_BYTES}", metadata.len()))
        } else {
            fs::read(path).map_err(|error| error.to_string())
        };
        match &text {
            Ok(text) => record(Found::File(blake3::hash(text).into())),
            Err(reason) => self.refuse(path, reason),
        }
        let text = text.unwrap_or_default();
        self.from_disk.insert(normal(path), text.clone());
        Some(Node { identity, text: Some(text) })
    }
}

impl Host for Files<'_> {
    fn find(&mut self, path: &Path) -> Option<Node> {
        let node = match self.in_memory.get(&normal(path)) {
            Some((number, text)) => Node { identity: [IN_MEMORY, *number], text: text.clone() },
            // A header named `../x.h` is reached through the folder above.
            None if path.starts_with(HEADER_FOLDER) && path.ends_with("..") => {
                Node { identity: [IN_MEMORY, u64::MAX], text: None }
            }
            None => self.find_on_disk(path)?,
        };
        Some(Node { text: node.text.map(|text| self.usable(path, &text)), ..node })
    }

    fn clock_read(&mut self) {
        self.is_repeatable = false;
    }

    fn token_limit(&self) -> u64 {
        self.limit.tokens
    }

    fn abandon(&mut self, excess: Excess, place: &str) -> ! {
        let reason = match excess {
            Excess::Tokens => format!(
                "the source expands to more than {} tokens; CLEAT_BUILD_TOKENS is the limit",
                self.limit.tokens
            ),
            Excess::Nesting => "the source is nested too deeply".into(),
        };
        let log = format!("{place}: error: {reason}\n");
        (self.limit.abandon)(Failure { kind: FailureKind::Program, log })
    }
}

/// Whether the text starts with UTF-16's byte order mark, or with two ASCII characters in it.
fn is_utf16(text: &[u8]) -> bool {
    let zeros = text.first_chunk().map(|start: &[u8; 4]| start.map(|byte| byte == 0));
    matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
        || matches!(zeros, Some([false, true, false, true] | [true, false, true, false]))
}

/// Resolves `.` and `..` without looking at the disk.
fn normal(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => _ = result.pop(),
            _ => result.push(component),
        }
    }
    result
}
