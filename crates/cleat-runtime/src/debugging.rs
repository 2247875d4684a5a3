//! What the checker and `cleat run --debug` add to a build.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use opencl_sys::CL_OUT_OF_RESOURCES;

use crate::{Result, error};

/// Where `cleat run --debug` wants the sources, for the debugger to list.
static FOLDER: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| env::var_os(cleat_check::SOURCES_VARIABLE).map(PathBuf::from));

/// Programs key their caches of binaries on the driver's version, and these builds differ.
pub fn version_suffix() -> &'static str {
    match (cleat_check::checks_kernels(), FOLDER.is_some()) {
        (true, _) => ".check",
        (false, true) => ".debug",
        (false, false) => "",
    }
}

/// The checker's reports quote the source, also of a program that comes back as a binary.
pub(crate) fn options(given: &str) -> String {
    let before = if cleat_check::checks_kernels() { "-gembed-source " } else { "" };
    [before, given, if FOLDER.is_some() { " -g -O0" } else { "" }].concat()
}

/// Under a debugger, saves the source as `program.cl` in a folder of its own, and names it so.
pub(crate) fn source(text: &[u8]) -> Result<Cow<'_, [u8]>> {
    let Some(folder) = &*FOLDER else { return Ok(text.into()) };
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let folder = folder.join(format!("{:x}", hasher.finish()));
    let (path, text) =
        (folder.join("program.cl"), text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text));
    fs::create_dir_all(&folder).and_then(|()| fs::write(&path, text)).map_err(|cause| {
        error!(CL_OUT_OF_RESOURCES, "cannot save the source as {}: {cause}", path.display())
    })?;
    let escaped = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}"));
    Ok([format!("#line 1 \"{}\"\n", escaped.collect::<String>()).as_bytes(), text].concat().into())
}
