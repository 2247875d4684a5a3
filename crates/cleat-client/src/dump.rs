//! `CLEAT_DUMP`: a folder for each kernel that is compiled, with its source, listings and statistics,
//! and a script that makes the same assembly again.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs, io};

use cleat_abi::binary::{Binary, Digest};
use cleat_abi::code::{Settings, Variant};
use cleat_abi::inspection::{Inspection, Scenario, View};
use serde::{Deserialize, Serialize};

use crate::{Compiler, Failure, FailureKind};

/// All that a kernel's code depends on besides its program. `cleat build --specialization` reads it.
#[derive(Serialize, Deserialize)]
pub struct Specialization {
    pub variant: Variant,
    pub settings: Settings,
}

pub struct Dump {
    folder: PathBuf,
    /// A binary holds no source.
    origins: Mutex<BTreeMap<Digest, Origin>>,
}

#[derive(Clone)]
struct Origin {
    source: Vec<u8>,
    options: String,
    /// Where relative `#include` paths start.
    directory: PathBuf,
}

impl Dump {
    pub fn from_environment() -> Option<Self> {
        let folder = path::absolute(env::var_os("CLEAT_DUMP")?).ok()?;
        let is_wanted = env::var_os("CLEAT_DUMP_LISTINGS").is_none_or(|value| value != "0");
        is_wanted.then(|| Self { folder, origins: Mutex::default() })
    }

    pub fn remember(&self, program: &Binary, source: &[u8], options: &str) {
        let directory = env::current_dir().unwrap_or_else(|_| "/".into());
        let origin = Origin { source: source.into(), options: options.into(), directory };
        let mut origins = self.origins.lock().unwrap_or_else(PoisonError::into_inner);
        origins.insert(*program.digest(), origin);
    }

    pub fn write(
        &self,
        compiler: &Compiler,
        program: &Binary,
        kernel: &str,
        made: &Specialization,
    ) -> Result<(), Failure> {
        let Specialization { variant, settings } = made;
        let json = serde_json::to_vec_pretty(made).expect("it is plain data");
        let build_id = compiler.config.build_id.as_bytes();
        let hash = blake3::hash(&[program.digest(), build_id, kernel.as_bytes(), &json].concat());
        let name: String =
            kernel.chars().filter(|&c| c.is_alphanumeric() || c == '_').take(48).collect();
        let folder = self.folder.join(format!("{name}-{}", &hash.to_hex()[..12]));
        if folder.exists() {
            return Ok(());
        }

        let origins = self.origins.lock().unwrap_or_else(PoisonError::into_inner);
        let origin = origins.get(program.digest()).cloned();
        drop(origins);
        let script = script(&compiler.config.executable, kernel, settings, origin.as_ref());
        let mut files = vec![
            origin.map_or_else(|| (BINARY, program.as_bytes().into()), |it| (SOURCE, it.source)),
            (SPECIALIZATION, json),
            (SCRIPT, script),
        ];
        let (arguments, local_size) = (variant.constants.clone(), variant.local_size);
        let analysis = View::Analysis(Scenario { arguments, local_size, global_size: None });
        let mut log = String::new();
        for (name, view) in
            [("kernel.ll", View::Ir), ("kernel.s", View::Assembly), ("statistics.json", analysis)]
        {
            let (kernels, settings) = (vec![(kernel.into(), variant.clone())], settings.clone());
            // The kernel has its code, and must run as it would without a dump.
            match compiler.inspect(Inspection { program: program.clone(), kernels, settings, view })
            {
                Ok(bytes) => files.push((name, bytes)),
                Err(failure) => log += &format!("{name}: {failure}"),
            }
        }
        files.extend((!log.is_empty()).then(|| ("errors.txt", log.into())));
        self.save(&folder, &files).map_err(|error| {
            Failure::new(FailureKind::Compiler, format!("CLEAT_DUMP is {:?}: {error}", self.folder))
        })
    }

    /// The folder appears whole, or not at all.
    fn save(&self, folder: &Path, files: &[(&str, Vec<u8>)]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let partial = tempfile::tempdir_in(&self.folder)?;
        files.iter().try_for_each(|(name, bytes)| fs::write(partial.path().join(name), bytes))?;
        fs::set_permissions(partial.path().join(SCRIPT), fs::Permissions::from_mode(0o755))?;
        // Another process may have been quicker.
        fs::rename(partial.path(), folder)
            .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
    }
}

const SOURCE: &str = "source.cl";
/// Stands in for the source of a program that was linked, or made from a binary.
const BINARY: &str = "program.bin";
const SPECIALIZATION: &str = "specialization.json";
const SCRIPT: &str = "reproduce.sh";

fn script(cleat: &Path, kernel: &str, settings: &Settings, origin: Option<&Origin>) -> Vec<u8> {
    let target = settings.processor.name.as_deref().unwrap_or("native");
    let (input, options) = origin.map_or((BINARY, ""), |origin| (SOURCE, &origin.options));
    let directory = origin.map_or(Path::new("."), |origin| &origin.directory);
    let parts: [&[u8]; 13] = [
        b"#!/bin/sh\n# Prints kernel.s again. CLEAT_COMPILER names another cleat.\n",
        b"here=$(CDPATH= cd -- \"$(dirname -- \"$0\")\" && pwd)\ncleat=",
        &quoted(cleat.as_os_str().as_bytes()),
        b"\n# Headers are looked for from where the program ran.\ncd ",
        &quoted(directory.as_os_str().as_bytes()),
        &format!(" 2>/dev/null\nexec \"${{CLEAT_COMPILER:-$cleat}}\" build \"$here/{input}\"")
            .into_bytes(),
        b" --no-config --emit asm \\\n  --options=",
        &quoted(options.as_bytes()),
        b" --target=",
        &quoted(target.as_bytes()),
        b" --kernel=",
        &quoted(kernel.as_bytes()),
        &format!(" \\\n  --specialization \"$here/{SPECIALIZATION}\" \"$@\"\n").into_bytes(),
    ];
    parts.concat()
}

/// One word for the shell, whatever it holds.
fn quoted(text: &[u8]) -> Vec<u8> {
    let pieces: Vec<_> = text.split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&b"'\\''"[..])[..], b"'"].concat()
}
