//! Compiles the C++ shim, and links the libraries of Clang and lld. `llvm-sys` links LLVM's own.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each comes before those that it uses.
const LIBRARIES: &str = "lldELF lldCommon clangCodeGen clangFrontend clangDriver clangOptions \
    clangParse clangSerialization clangSema clangAnalysis clangAnalysisLifetimeSafety \
    clangAPINotes clangEdit clangASTMatchers clangAST clangLex clangSupport clangBasic";

/// The back ends that are linked in. `shim/unused.cpp` stands in for the others.
const TARGETS: [&str; 4] = ["X86", "AArch64", "NVPTX", "AMDGPU"];

fn llvm_config(question: &str) -> String {
    let program = env::var("DEP_LLVM_22_CONFIG_PATH")
        .expect("LLVM 22 was not found: run `cargo xtask setup`, or set LLVM_SYS_221_PREFIX");
    let output = Command::new(program).arg(question).output().expect("llvm-config runs");
    String::from_utf8(output.stdout).expect("llvm-config prints text").trim().into()
}

fn main() {
    println!("cargo::rerun-if-changed=shim");
    let unused: String = (llvm_config("--targets-built").split_whitespace())
        .filter(|target| !TARGETS.contains(target))
        .map(|target| format!("OMIT({target})"))
        .collect();

    let mut build = cc::Build::new();
    for flag in llvm_config("--cxxflags").split_whitespace() {
        // As system headers, LLVM's raise no warnings.
        build.flag(flag.strip_prefix("-I").map_or(flag.into(), |path| format!("-isystem{path}")));
    }
    if llvm_config("--assertion-mode") == "OFF" {
        build.define("NDEBUG", None);
    }
    build
        .cpp(true)
        .cpp_link_stdlib(None)
        .opt_level(1)
        .debug(false)
        .define("UNUSED_TARGETS", unused.as_str())
        .files(
            ["clang", "constraints", "lld", "llvm", "mca", "spaces", "unused"]
                .map(|name| format!("shim/{name}.cpp")),
        )
        .compile("shim");

    let folder = PathBuf::from(llvm_config("--libdir"));
    println!("cargo::rustc-link-search=native={}", folder.display());
    for library in LIBRARIES.split_whitespace() {
        println!("cargo::rustc-link-lib=static:-bundle={library}");
    }
    // Loading a shared library costs every worker time, so these are linked in where they can be.
    for library in ["stdc++", "zstd", "z"] {
        if let Some(folder) = archive_folder(&build, library) {
            println!("cargo::rustc-link-search=native={}", folder.display());
            println!("cargo::rustc-link-lib=static:-bundle={library}");
        }
    }
    println!("cargo::rustc-env=CLANG_HEADERS={}", folder.join("clang/22/include").display());
}

fn archive_folder(build: &cc::Build, library: &str) -> Option<PathBuf> {
    let mut compiler = build.get_compiler().to_command();
    let output = compiler.arg(format!("-print-file-name=lib{library}.a")).output().ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    Path::new(path.trim()).parent().filter(|folder| folder.is_absolute()).map(Path::to_owned)
}
