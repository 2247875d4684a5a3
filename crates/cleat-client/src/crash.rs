//! Keeps the request that a worker died on, for `cleat replay`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use cleat_abi::protocol::{self, Request};

use crate::linux;

/// The newest requests that are kept. They hold source, and may be large.
const KEPT: usize = 8;
const PREFIX: &str = "cleat-crash-";
const SUFFIX: &str = ".request";

/// Returns the lines that tell the user about it.
pub fn save(request: &Request, cache: Option<&Path>, executable: &Path) -> String {
    let bytes = protocol::encode(request);
    let temporary = env::temp_dir();
    let in_cache = cache.and_then(|folder| save_in(folder, &bytes).ok());
    match in_cache.map_or_else(|| save_in(&temporary, &bytes), Ok) {
        Ok(path) => format!(
            "note: the request is saved in {}\nnote: to repeat it, run {} replay with that file\n",
            path.display(),
            executable.display()
        ),
        Err(error) => {
            format!("note: cannot save the request in {}: {error}\n", temporary.display())
        }
    }
}

fn save_in(folder: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
    if !linux::may_write(bytes.len() as u64) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    for path in saved(folder)?.iter().rev().skip(KEPT - 1) {
        fs::remove_file(path).ok();
    }
    let mut file = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).tempfile_in(folder)?;
    file.write_all(bytes)?;
    Ok(file.keep()?.1)
}

/// The requests in `folder`, oldest first.
pub fn saved(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut earlier: Vec<_> = fs::read_dir(folder)?
        .filter_map(|entry| {
            let entry = entry.ok()?;
            let name = entry.file_name().into_string().ok()?;
            name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX)?;
            Some((entry.metadata().ok()?.modified().ok()?, entry.path()))
        })
        .collect();
    earlier.sort();
    Ok(earlier.into_iter().map(|(_, path)| path).collect())
}
