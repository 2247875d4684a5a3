//! Tests the GPU's device, and packs what `tests/gpu/bundle.py` needs on a machine without Rust.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::driver::{Driver, cargo, target_folder};
use crate::{clients, packages, piglit, python};

/// That of Ubuntu 24.04.
const PYTHON_VERSION: &str = "3.12";

/// Has NVIDIA's assembler check the PTX, then runs what needs a GPU or reports it as skipped.
pub fn test(sh: &Shell, driver: &Driver) -> Result<()> {
    let python = python::environment(sh, "offline", &["pytest", python::PTXAS])?;
    let tests = crate::root().join("tests/gpu");
    let command = cmd!(sh, "{python} -B -m pytest -q -p no:cacheprovider {tests}");
    let cleat = driver.library.with_file_name("cleat");
    driver.serve_strictly(command).env("CLEAT_COMPILER", cleat).run()?;
    crate::test::run_suite(sh, driver, "tests/gpu/run")
}

pub fn bundle(sh: &Shell) -> Result<()> {
    let tools = ["binutils", "xz-utils"];
    Driver::build(
        sh,
        &[packages::OPENCL, packages::MPFR, packages::PYTHON, piglit::PACKAGES, &tools],
    )?;
    cargo(sh, "build").args(["--release", "--package", "cleat-builtin-tests"]).run()?;
    let (target, root) = (target_folder()?, crate::root());
    let top = target.join("cleat-gpu");
    sh.remove_path(&top)?;
    for folder in ["bin", "lib", "include", "piglit", "pyopencl"] {
        sh.create_dir(top.join(folder))?;
    }
    for name in ["cleat", "libcleat.so", "cleat-builtin-tests"] {
        cmd!(sh, "strip -o {top}/bin/{name} {target}/release/{name}").run()?;
    }
    cmd!(sh, "cp -r {root}/tests {root}/bench {top}").run()?;

    let libraries = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    cmd!(sh, "cp -r /usr/include/CL {top}/include").run()?;
    cmd!(sh, "cp -L {libraries}/libOpenCL.so {libraries}/libOpenCL.so.1 {top}/lib").run()?;
    let piglit = Path::new(&libraries).join("piglit");
    cmd!(sh, "cp -r {piglit}/tests/cl/program {piglit}/generated_tests/cl {top}/piglit").run()?;

    let python = python::environment(sh, "clients", &[python::PYOPENCL])?;
    let source = clients::pyopencl_source(sh, &python)?;
    cmd!(sh, "cp -r {source}/test {top}/pyopencl").run()?;
    let platforms = ["2_17", "2_28"]
        .map(|glibc| format!("--platform=manylinux_{glibc}_{}", std::env::consts::ARCH));
    let wheels =
        [python::PYOPENCL, "pytools", "platformdirs", "siphash24", "typing-extensions", "mako"];
    cmd!(sh, "{python} -m pip install --quiet --no-deps --no-compile --only-binary=:all:")
        .args(["--python-version", PYTHON_VERSION, "--target"])
        .arg(top.join("python"))
        .args(platforms)
        .args(wheels)
        .run()?;

    let archive = target.join("cleat-gpu.tar.xz");
    cmd!(sh, "tar -C {target} -cJf {archive} cleat-gpu").env("XZ_OPT", "-1 -T0").run()?;
    println!("Unpack {} there, and run cleat-gpu/tests/gpu/bundle.py.", archive.display());
    Ok(())
}
