//! Runs Clang and LLVM's tools.

use crate::ir;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

pub const TRIPLE: &str = "spir64-unknown-unknown";

/// What the sources use.
const EXTENSIONS: &str = "-cl-ext=-all,+cl_khr_fp16,+cl_khr_fp64,+__opencl_c_fp64,\
    +__opencl_c_images,+__opencl_c_read_write_images,+__opencl_c_subgroups,\
    +cl_khr_3d_image_writes,+__opencl_c_3d_image_writes,\
    +cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics";

/// Only helpers marked `always_inline` are inlined. A vector overload keeps its calls to the scalar
/// one, which keeps the modules small.
const PASSES: &str = "function(sroa),always-inline,\
    function(sroa,simplifycfg,loop(loop-rotate,loop-unroll-full),early-cse,\
    instcombine<no-verify-fixpoint>,simplifycfg,instcombine<no-verify-fixpoint>),\
    globaldce,cgscc(function-attrs)";

/// Short arms of `?:` become selects, as the vectorizer would make them anyway.
const PREFER_SELECTS: [&str; 2] =
    ["-phi-node-folding-threshold=8", "-two-entry-phi-node-folding-threshold=8"];

pub fn tool(name: &str) -> Command {
    let prefix = env::var_os("LLVM_SYS_221_PREFIX").unwrap_or("/usr/lib/llvm-22".into());
    Command::new(Path::new(&prefix).join("bin").join(name))
}

/// Returns what the command prints.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed ({}):\n{errors}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

pub fn version() -> Result<String> {
    run(tool("clang").arg("--version"))
}

/// Compiles an OpenCL C file to optimized IR text.
pub fn compile(source: &Path, scratch: &Path) -> Result<String> {
    let resources = run(tool("clang").arg("-print-resource-dir"))?;
    let text = run(tool("clang")
        .args(["-cc1", "-triple", TRIPLE, "-cl-std=CL3.0", EXTENSIONS])
        .args(["-Wall", "-Wno-bitwise-conditional-parentheses", "-Wno-bitwise-instead-of-logical"])
        .args(["-ffp-contract=off", "-fno-convergent-functions", "-no-enable-noundef-analysis"])
        .args(["-O1", "-disable-llvm-passes", "-relaxed-aliasing", "-discard-value-names"])
        .args(["-Werror", "-ferror-limit", "5", "-Iopencl", "-Iopencl/include", "-isystem"])
        .arg(Path::new(resources.trim()).join("include"))
        .args(["-emit-llvm", "-o", "-"])
        .arg(source))?;

    let unoptimized = scratch.join("unoptimized.ll");
    fs::write(&unoptimized, ir::replace_opaque_types(&text))?;
    let text =
        run(tool("opt").args(["-S", "-passes", PASSES]).args(PREFER_SELECTS).arg(&unoptimized))?;
    fs::remove_file(unoptimized)?;
    Ok(text)
}

/// Turns each `NAME.ll` in `folder` into `NAME.bc`. Unlike `llvm-as`, Clang takes many files in one
/// run, and starting a tool costs more than assembling a module.
pub fn assemble(folder: &Path, files: &[String]) -> Result<()> {
    if !files.is_empty() {
        run(tool("clang")
            .args(["-cc1", "-triple", TRIPLE, "-disable-llvm-passes", "-emit-llvm-bc"])
            .args(files)
            .current_dir(folder))?;
    }
    Ok(())
}
