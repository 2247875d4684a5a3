//! Compiles `opencl/*.cl` into one bitcode module for each function name, and indexes them.
//!
//! Each source file is a unit with a folder of its own under `OUT_DIR`, which is kept until the
//! file, a header or this script changes. One more unit holds what the others ask of libclc.

mod ir;
mod libclc;
mod tools;

use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

/// A line for each of a unit's modules, with the symbols that it defines.
const EXPORTS: &str = "exports.txt";
/// The symbols that a unit uses and does not define.
const IMPORTS: &str = "imports.txt";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=opencl");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    println!("cargo::rerun-if-env-changed=CLEAT_LIBCLC");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let mut shared_inputs = vec![fs::read(env::current_exe()?)?, tools::version()?.into_bytes()];
    for header in files_in("opencl/include", "h")? {
        shared_inputs.push(fs::read(header)?);
    }
    let shared_inputs = hash(shared_inputs);

    let mut units = in_parallel(files_in("opencl", "cl")?, |source| {
        let unit = out.join(source.file_name().context("a source file has no name")?);
        let inputs = hash((shared_inputs, fs::read(&source)?));
        update_unit(&unit, inputs, || tools::compile(&source, &unit))?;
        Ok(unit)
    })?;

    let mut imports = BTreeSet::new();
    for unit in &units {
        imports.extend(fs::read_to_string(unit.join(IMPORTS))?.lines().map(String::from));
    }
    imports.retain(|symbol| libclc::provides(symbol));
    let (library, unit) = (libclc::locate()?, out.join("libclc"));
    println!("cargo::rerun-if-changed={}", library.display());
    let inputs = hash((shared_inputs, &imports, fs::read(&library)?));
    update_unit(&unit, inputs, || libclc::extract(&library, &imports, &unit))?;
    units.push(unit);

    write_index(&units, &out)
}

/// Splits the IR that `make_ir` returns into the modules `0.bc`, `1.bc`… unless they are current.
fn update_unit(unit: &Path, inputs: u64, make_ir: impl FnOnce() -> Result<String>) -> Result<()> {
    let stamp = unit.join(format!("{inputs:016x}.stamp"));
    if stamp.exists() {
        return Ok(());
    }
    if unit.exists() {
        fs::remove_dir_all(unit)?;
    }
    fs::create_dir(unit)?;

    let text = make_ir()?;
    let module = ir::Module::parse(&text);
    let (mut exports, mut parts) = (String::new(), Vec::new());
    for (number, family) in module.families().iter().enumerate() {
        let part = format!("{number}.ll");
        fs::write(unit.join(&part), module.extract(family))?;
        parts.push(part);
        exports += &(family.join(" ") + "\n");
    }
    tools::assemble(unit, &parts)?;
    fs::write(unit.join(EXPORTS), exports)?;
    fs::write(unit.join(IMPORTS), module.imports().join("\n"))?;
    Ok(fs::write(stamp, "")?)
}

/// Writes the two files that `src/lib.rs` embeds.
fn write_index(units: &[PathBuf], out: &Path) -> Result<()> {
    let mut data = Vec::new();
    let mut append = |bytes: &[u8]| {
        let start = data.len();
        data.extend_from_slice(bytes);
        [start, data.len()]
    };

    let mut modules = BTreeMap::new();
    for unit in units {
        for (number, symbols) in fs::read_to_string(unit.join(EXPORTS))?.lines().enumerate() {
            let module = append(&fs::read(unit.join(format!("{number}.bc")))?);
            for symbol in symbols.split(' ') {
                let is_new = modules.insert(symbol.to_owned(), module).is_none();
                ensure!(is_new, "{symbol} is defined twice");
            }
        }
    }

    let mut index = Vec::new();
    for (symbol, module) in modules {
        for offset in append(symbol.as_bytes()).into_iter().chain(module) {
            index.extend(u32::try_from(offset)?.to_le_bytes());
        }
    }
    fs::write(out.join("data.bin"), data)?;
    Ok(fs::write(out.join("index.bin"), index)?)
}

fn files_in(folder: &str, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Maps `work` over `sources`, on as many threads as Cargo has jobs.
fn in_parallel(
    sources: Vec<PathBuf>,
    work: impl Fn(PathBuf) -> Result<PathBuf> + Sync,
) -> Result<Vec<PathBuf>> {
    let jobs: usize = env::var("NUM_JOBS")?.parse()?;
    let queue = Mutex::new(sources.into_iter().enumerate());
    let results = Mutex::new(BTreeMap::new());
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(|| {
                while let Some((position, source)) = next() {
                    let result = work(source);
                    results.lock().unwrap().insert(position, result);
                }
            });
        }
    });
    results.into_inner()?.into_values().collect()
}
