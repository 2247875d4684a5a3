//! Where the driver is, and the `.icd` files that lead a loader to it.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, process};

use anyhow::{Context, Result};
use cleat_build_id::BUILD_ID;
use cleat_client::Config;

use crate::linux;

pub const LIBRARY: &str = "libcleat.so";
pub const ICD_FILE: &str = "cleat.icd";
/// The link through which an unpacked driver finds this executable.
pub const COMPILER: &str = "cleat";

/// Empty, unless `cargo install` built this executable.
static EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/driver"));

pub fn is_embedded() -> bool {
    !EMBEDDED.is_empty()
}

/// The driver lies beside this executable, in the `lib/` of its `bin/`, or inside it.
pub fn locate() -> Result<PathBuf> {
    let executable = env::current_exe().context("cannot find this executable")?;
    if is_embedded() {
        let name = format!("driver-{BUILD_ID}-{}", short_hash(&executable));
        let temporary = || env::temp_dir().join(format!("cleat-{}-{name}", linux::user_id()));
        let folder = in_cache(&name).or_else(|| private_folder(temporary()));
        return unpack(&folder.context("there is no folder for the driver; set CLEAT_CACHE_DIR")?);
    }
    let beside = executable.with_file_name(LIBRARY);
    let installed = executable.with_file_name("../lib").join(LIBRARY);
    let found = beside.canonicalize().or_else(|_| installed.canonicalize());
    found.with_context(|| format!("cannot find the driver {}", beside.display()))
}

/// Writes the embedded driver into `folder`, and returns its path.
pub fn unpack(folder: &Path) -> Result<PathBuf> {
    let (library, link, executable) =
        (folder.join(LIBRARY), folder.join(COMPILER), env::current_exe()?);
    let write = || {
        if fs::read_link(&link).ok().as_ref() != Some(&executable) {
            let partial = folder.join(process::id().to_string());
            symlink(&executable, &partial).and_then(|()| fs::rename(partial, &link))?;
        }
        update(&library, EMBEDDED)
    };
    write().with_context(|| format!("cannot write the driver into {}", folder.display()))?;
    Ok(library)
}

/// A folder in the cache whose one `.icd` file names `driver`.
pub fn vendor_folder(driver: &Path) -> Option<PathBuf> {
    let folder = in_cache(&format!("vendors-{}", short_hash(driver)))?;
    write_icd(&folder.join(ICD_FILE), driver).ok()?;
    Some(folder)
}

pub fn write_icd(file: &Path, driver: &Path) -> io::Result<()> {
    update(file, &[driver.as_os_str().as_encoded_bytes(), b"\n"].concat())
}

/// Those in a folder, or `place` itself.
pub fn icd_files(place: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(place).into_iter().flatten().flatten();
    let files = entries.map(|entry| entry.path()).chain([place.to_owned()]);
    files.filter(|file| file.extension().is_some_and(|extension| extension == "icd")).collect()
}

/// The library that an `.icd` file names. PyOpenCL's loader reads `$ORIGIN` as the file's folder.
pub fn read_icd(file: &Path) -> io::Result<PathBuf> {
    let text = fs::read_to_string(file)?;
    let path = Path::new(text.lines().next().unwrap_or_default());
    Ok(path.strip_prefix("$ORIGIN").map_or(path.into(), |rest| file.with_file_name(rest)))
}

/// A program that starts at the same moment must not see half a file.
fn update(path: &Path, contents: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|present| present == contents) {
        return Ok(());
    }
    let mut file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    file.write_all(contents)?;
    file.as_file().set_permissions(Permissions::from_mode(0o644))?;
    file.persist(path)?;
    Ok(())
}

fn in_cache(name: &str) -> Option<PathBuf> {
    private_folder(Config::from_environment(BUILD_ID).cache_folder?.join(name))
}

fn private_folder(folder: PathBuf) -> Option<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    linux::is_private(&fs::symlink_metadata(&folder).ok()?).then_some(folder)
}

fn short_hash(path: &Path) -> String {
    blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()[..16].into()
}
