//! The disk cache. It can only save time: whatever goes wrong in it counts as a miss.
//!
//! An entry is a file named after its key, holding a checksum and an encoded [`Product`]. The file
//! `ledger` holds the total size of the entries, and its bytes serve as locks, one for each key.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cleat_abi::binary::Digest;
use cleat_abi::limits::SOURCE_BYTES;
use cleat_abi::protocol::{Failure, Found, Probe, Product, Reuse};
use serde::Serialize;

use crate::crash;
use crate::linux::{self, ByteLock};

const ENTRY_SUFFIX: &str = ".entry";
const PARTIAL_SUFFIX: &str = ".partial";
/// How long to wait for a process that is making the same entry. It may have been suspended.
const PATIENCE: Duration = Duration::from_secs(30);
const LEDGER_PATIENCE: Duration = Duration::from_secs(1);
/// An entry's time of last use is kept this coarsely, so that most hits write nothing.
const TIME_STEP: Duration = Duration::from_secs(600);
const BLOCK_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
pub struct Key(blake3::Hash);

impl Key {
    pub fn of(inputs: &impl Serialize) -> Self {
        Self(blake3::hash(&postcard::to_stdvec(inputs).expect("keys are plain data")))
    }

    /// Covers the key too, so that an entry under another's name is refused.
    fn checksum(&self, payload: &[u8]) -> Digest {
        blake3::keyed_hash(self.0.as_bytes(), payload).into()
    }

    /// Byte 0 guards the ledger's own contents.
    fn lock_position(&self) -> i64 {
        1 + self.0.as_bytes()[..7].iter().fold(0, |position, &byte| position << 8 | i64::from(byte))
    }
}

pub struct Cache {
    folder: Option<PathBuf>,
    capacity: u64,
}

impl Cache {
    pub fn new(folder: Option<PathBuf>, capacity: u64) -> Self {
        Self { folder, capacity }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Of the threads and processes that miss the same key at once, one calls `make`.
    pub fn get_or_make(
        &self,
        key: Key,
        make: impl FnOnce() -> Result<Product, Failure>,
    ) -> Result<Product, Failure> {
        let Some(folder) = self.folder() else { return make() };
        let path = folder.join(format!("{}{ENTRY_SUFFIX}", key.0.to_hex()));
        if let Some(product) = read(&path, key) {
            return Ok(product);
        }
        let Ok(ledger) = open_ledger(folder) else { return make() };
        let _making = ByteLock::take(&ledger, key.lock_position(), PATIENCE);
        if let Some(product) = read(&path, key) {
            return Ok(product);
        }
        let product = make()?;
        if !matches!(product, Product::Program(_, Reuse::Never)) {
            self.write(folder, &ledger, &path, key, &product).ok();
        }
        Ok(product)
    }

    fn write(
        &self,
        folder: &Path,
        ledger: &File,
        path: &Path,
        key: Key,
        product: &Product,
    ) -> io::Result<()> {
        let payload = postcard::to_stdvec(product).expect("products are plain data");
        let entry = [&key.checksum(&payload)[..], &payload].concat();
        let bytes = (entry.len() as u64).next_multiple_of(BLOCK_BYTES);
        if bytes > self.capacity || !linux::may_write(bytes) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // Counted first, so that a process killed from here on leaves nothing uncounted.
        self.make_room(folder, ledger, bytes)?;
        let mut file = tempfile::Builder::new().suffix(PARTIAL_SUFFIX).tempfile_in(folder)?;
        file.write_all(&entry)?;
        file.persist(path)?;
        Ok(())
    }

    fn make_room(&self, folder: &Path, ledger: &File, bytes: u64) -> io::Result<()> {
        let _counting = ByteLock::take(ledger, 0, LEDGER_PATIENCE);
        let room = self.capacity - bytes;
        // The total is followed by its complement, which tells a damaged ledger from a sound one.
        let mut record = [[0; 8]; 2];
        let is_read = ledger.read_exact_at(record.as_flattened_mut(), 0).is_ok();
        let [mut total, complement] = record.map(u64::from_le_bytes);
        if !is_read || total != !complement || total > room {
            total = evict(folder, room, room / 4 * 3)?;
        }
        write_total(ledger, total + bytes)
    }
}

/// What a cache's folder holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheUsage {
    pub entries: usize,
    pub bytes: u64,
}

pub fn cache_usage(folder: &Path) -> io::Result<CacheUsage> {
    let entries = if folder.try_exists()? { entries(folder)? } else { Vec::new() };
    Ok(CacheUsage { entries: entries.len(), bytes: entries.iter().map(|entry| entry.1).sum() })
}

/// Removes the entries and the saved crashes. Other processes may be using the cache meanwhile.
pub fn clear_cache(folder: &Path) -> io::Result<()> {
    if !folder.try_exists()? {
        return Ok(());
    }
    let ledger = open_ledger(folder)?;
    let _counting = ByteLock::take(&ledger, 0, LEDGER_PATIENCE);
    for path in entries(folder)?.into_iter().map(|entry| entry.2).chain(crash::saved(folder)?) {
        match fs::remove_file(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    write_total(&ledger, 0)
}

fn write_total(ledger: &File, total: u64) -> io::Result<()> {
    ledger.write_all_at([total, !total].map(u64::to_le_bytes).as_flattened(), 0)
}

fn open_ledger(folder: &Path) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    linux::open_own(&folder.join("ledger"), File::options().write(true).create(true))
}

fn read(path: &Path, key: Key) -> Option<Product> {
    let mut file = linux::open_own(path, &mut File::options()).ok()?;
    let mut entry = Vec::new();
    file.read_to_end(&mut entry).ok()?;
    let (checksum, payload) = entry.split_first_chunk()?;
    if *checksum != key.checksum(payload) {
        return None;
    }
    let product = postcard::from_bytes(payload).ok()?;
    if matches!(&product, Product::Program(_, Reuse::While(probes)) if !probes.iter().all(holds)) {
        return None;
    }
    if file.metadata().ok()?.modified().ok()?.elapsed().is_ok_and(|age| age > TIME_STEP) {
        file.set_modified(SystemTime::now()).ok();
    }
    Some(product)
}

fn holds(probe: &Probe) -> bool {
    match (fs::metadata(&probe.path), probe.found) {
        (Err(_), Found::Nothing) => true,
        (Ok(metadata), Found::Directory) => metadata.is_dir(),
        (Ok(metadata), Found::File(digest)) if metadata.is_file() => {
            metadata.len() <= SOURCE_BYTES
                && fs::read(&probe.path).is_ok_and(|text| blake3::hash(&text) == digest)
        }
        _ => false,
    }
}

/// Counts the entries. If they take more than `room`, removes the longest unused down to `goal`.
fn evict(folder: &Path, room: u64, goal: u64) -> io::Result<u64> {
    let mut entries = entries(folder)?;
    let mut total = entries.iter().map(|(_, bytes, _)| bytes).sum();
    if total > room {
        entries.sort();
        for (_, bytes, path) in entries {
            if total > goal && fs::remove_file(path).is_ok() {
                total -= bytes;
            }
        }
    }
    Ok(total)
}

/// Each entry's time of last use, size and path. The folder may hold the user's own files too.
fn entries(folder: &Path) -> io::Result<Vec<(SystemTime, u64, PathBuf)>> {
    let entries = fs::read_dir(folder)?.filter_map(|entry| {
        let entry = entry.ok().filter(|entry| entry.file_name().to_str().is_some_and(is_ours))?;
        let metadata = entry.metadata().ok()?;
        let bytes = metadata.size().next_multiple_of(BLOCK_BYTES);
        Some((metadata.modified().ok()?, bytes, entry.path()))
    });
    Ok(entries.collect())
}

fn is_ours(name: &str) -> bool {
    name.strip_suffix(ENTRY_SUFFIX).is_some_and(|key| blake3::Hash::from_hex(key).is_ok())
        || (name.starts_with(".tmp") && name.ends_with(PARTIAL_SUFFIX))
}
