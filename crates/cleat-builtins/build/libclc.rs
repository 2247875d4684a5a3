//! Takes functions from libclc's bitcode. The sources know its `erfc` as `libclc_erfc`.

use crate::ir;
use crate::tools::{TRIPLE, run, tool};
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

const PREFIX: &str = "libclc_";

/// This build of libclc is plain IR, with nothing particular to its target in the math functions.
const FILE: &str = "nvptx64--.bc";

pub fn provides(symbol: &str) -> bool {
    ir::source_name(symbol).starts_with(PREFIX)
}

pub fn locate() -> Result<PathBuf> {
    let folders = match env::var_os("CLEAT_LIBCLC") {
        Some(folder) => vec![PathBuf::from(folder)],
        None => ["/usr/lib/clc", "/usr/lib64/clc", "/usr/share/clc"].map(PathBuf::from).into(),
    };
    folders.iter().map(|folder| folder.join(FILE)).find(|path| path.exists()).with_context(|| {
        format!(
            "{FILE} is not in {folders:?}: install libclc 22, or set CLEAT_LIBCLC to its folder"
        )
    })
}

/// Returns IR text for `spir64` that defines `symbols`.
pub fn extract(library: &Path, symbols: &BTreeSet<String>, scratch: &Path) -> Result<String> {
    let originals: Vec<_> = symbols.iter().map(|symbol| original_symbol(symbol)).collect();
    let mut text = run(tool("opt")
        .args(["-S", "-passes=internalize,globaldce"])
        .arg(format!("-internalize-public-api-list=none,{}", originals.join(",")))
        .arg(library))?;

    for (symbol, original) in symbols.iter().zip(originals) {
        text = text.replace(&format!("@{original}("), &format!("@{symbol}("));
    }
    let text = text
        .replace("addrspace(4)", "addrspace(2)")
        .replace("@llvm.minimumnum.", "@llvm.minnum.")
        .replace("@llvm.maximumnum.", "@llvm.maxnum.");
    let lines: Vec<_> = text.lines().filter_map(retarget_line).collect();

    // Given a triple and no data layout, `opt` fills in the triple's.
    let retargeted = scratch.join("retargeted.ll");
    fs::write(&retargeted, lines.join("\n"))?;
    run(tool("opt").args(["-S", "-mtriple", TRIPLE]).arg(retargeted))
}

fn original_symbol(symbol: &str) -> String {
    let name = ir::source_name(symbol);
    let parameters = symbol.split_once(name).map_or("", |(_, rest)| rest);
    let name = &name[PREFIX.len()..];
    format!("_Z{}{name}{parameters}", name.len())
}

/// Drops the target, and gives functions the calling convention that Clang uses on `spir64`.
fn retarget_line(line: &str) -> Option<String> {
    if line.starts_with("target ") {
        return None;
    }
    if !line.contains('@') || line.contains("@llvm.") {
        return Some(line.to_owned());
    }
    let line = line.replace("fastcc ", "").replace("dso_local ", "").replace("hidden ", "");
    let line = ["define internal ", "define ", " call "]
        .iter()
        .find(|keyword| line.contains(*keyword))
        .map(|keyword| line.replacen(keyword, &format!("{keyword}spir_func "), 1))
        .unwrap_or(line);
    Some(line)
}
