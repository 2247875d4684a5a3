//! The wheel. It holds no extension module, so one file serves every Python.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::{Contents, GLIBC, SUMMARY, VERSION, finish, megabytes, place};
use crate::python;

const TOOLS: &[&str] = &["wheel", "auditwheel", "patchelf"];
const MOST_MEGABYTES: f64 = 70.0;

pub fn pack(sh: &Shell, contents: &Contents, tree: &Path, out: &Path) -> Result<PathBuf> {
    let package = tree.join("cleat_opencl");
    place(sh, &contents.executable, &package.join("cleat"))?;
    place(sh, &contents.driver, &package.join("libcleat.so"))?;
    sh.copy_file(crate::root().join("packaging/python/cleat_opencl/__init__.py"), &package)?;
    // PyOpenCL's wheel has a loader of its own, which reads this folder.
    let driver = "$ORIGIN/../../cleat_opencl/libcleat.so\n";
    sh.write_file(tree.join("pyopencl/.libs/cleat-opencl.icd"), driver)?;
    contents.write_help(sh, &tree.join(format!("cleat_opencl-{VERSION}.data/data")))?;

    let tag = format!("py3-none-manylinux_{}_{ARCH}", GLIBC.replace('.', "_"));
    let about = tree.join(format!("cleat_opencl-{VERSION}.dist-info"));
    place(sh, &contents.notices, &about.join("licenses"))?;
    sh.write_file(about.join("METADATA"), metadata(sh, contents)?)?;
    let layout =
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n");
    sh.write_file(about.join("WHEEL"), layout)?;
    sh.write_file(
        about.join("entry_points.txt"),
        "[console_scripts]\ncleat = cleat_opencl:main\n",
    )?;
    finish(sh, tree)?;

    let python = python::environment(sh, "dist", TOOLS)?;
    cmd!(sh, "{python} -m wheel pack {tree} --dest-dir {out}").run()?;
    let wheel = out.join(format!("cleat_opencl-{VERSION}-{tag}.whl"));
    let size = megabytes(fs::metadata(&wheel)?.len());
    ensure!(size <= MOST_MEGABYTES, "the wheel has {size:.1} MB, and may have {MOST_MEGABYTES}");
    audit(sh, &python, &wheel)?;
    Ok(wheel)
}

fn metadata(sh: &Shell, contents: &Contents) -> Result<String> {
    let mut text = format!(
        "Metadata-Version: 2.4\nName: cleat-opencl\nVersion: {VERSION}\nSummary: {SUMMARY}\n\
         Requires-Python: >=3.6\nDescription-Content-Type: text/markdown\n"
    );
    for file in sh.read_dir(&contents.notices)? {
        text += &format!("License-File: {}\n", file.file_name().unwrap_or_default().display());
    }
    Ok(text + "\n" + &sh.read_file(crate::root().join("README.md"))?)
}

/// `auditwheel` names the oldest platform that has every library and symbol that the files need.
fn audit(sh: &Shell, python: &Path, wheel: &Path) -> Result<()> {
    let verdict = cmd!(sh, "{python} -m auditwheel show {wheel}").read()?;
    let oldest = || verdict.split('"').nth(1)?.strip_prefix("manylinux_2_")?.split('_').next();
    let oldest: u32 = oldest().with_context(|| format!("auditwheel says:\n{verdict}"))?.parse()?;
    ensure!(oldest <= GLIBC["2.".len()..].parse()?, "auditwheel says:\n{verdict}");
    eprintln!("auditwheel accepts it for glibc 2.{oldest} and later");
    Ok(())
}
