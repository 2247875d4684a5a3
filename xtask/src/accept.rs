//! Installs Cleat in each way that a user can, and uses it there.

use std::cell::OnceCell;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::commands::expect;
use crate::dist::{self, Contents, Package};
use crate::driver::target_folder;
use crate::{packages, python};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Check {
    /// The wheel, in a new virtual environment and on glibc 2.28
    Wheel,
    /// The wheel, in one process with PoCL and Numba
    Neighbours,
    /// All three packages, in a minimal Debian that has no LLVM
    Debian,
    /// `cargo install --git`, which builds everything afresh
    Cargo,
}

pub fn run(sh: &Shell, checks: &[Check], cargo_options: &[String]) -> Result<()> {
    let made = OnceCell::new();
    let packed = || -> Result<&(Contents, PathBuf)> {
        if made.get().is_none() {
            let contents = Contents::build(sh)?;
            let wheel = contents.pack(sh, Package::Wheel)?;
            _ = made.set((contents, wheel));
        }
        made.get().context("there is no wheel")
    };
    crate::run_each(checks, |check| match check {
        Check::Wheel => wheel(sh, &packed()?.1),
        Check::Neighbours => neighbours(sh, &packed()?.1),
        Check::Debian => debian(sh, &packed()?.0, &packed()?.1),
        Check::Cargo => cargo_install(sh, cargo_options),
    })
}

/// With no variable but those that every login has.
fn as_user<'a>(command: Cmd<'a>, home: &Path, bin: &Path) -> Cmd<'a> {
    command.env_clear().env("HOME", home).env("PATH", format!("{}:/usr/bin:/bin", bin.display()))
}

pub fn wheel(sh: &Shell, wheel: &Path) -> Result<()> {
    let scratch = sh.create_temp_dir()?;
    let (home, pyopencl) = (scratch.path(), python::PYOPENCL);
    let (bin, example) = (home.join("venv/bin"), crate::root().join("examples/matmul.py"));
    let _folder = sh.push_dir(home);
    // Borrowing pip is quicker than installing it.
    let tools = python::environment(sh, "dist", &[])?;
    let pip =
        || cmd!(sh, "{tools} -m pip --python {bin}/python --quiet --disable-pip-version-check");
    cmd!(sh, "python3 -m venv --without-pip venv").run()?;
    pip().args(["install", "--no-compile", pyopencl]).arg(wheel).run()?;
    expect(as_user(cmd!(sh, "{bin}/python {example}"), home, &bin), &["Cleat on", "agrees"])?;
    let cleat = |words: &str| as_user(cmd!(sh, "sh -c").arg(format!("cleat {words}")), home, &bin);
    expect(cleat("info"), &["with the right result", "cleat-opencl.icd registers this Cleat"])?;
    expect(cleat("install").env("VIRTUAL_ENV", "venv"), &["already registers"])?;
    expect(cleat("uninstall").env("VIRTUAL_ENV", "venv"), &["pip uninstall cleat-opencl"])?;
    ensure!(home.join("venv/share/man/man1/cleat.1").exists(), "the wheel has no man page");

    // The driver and the compiler both run on the oldest C library, through its own loader.
    let where_it_is = "import cleat_opencl; print(cleat_opencl.__path__[0])";
    let installed = PathBuf::from(cmd!(sh, "{bin}/python -c {where_it_is}").read()?);
    let libraries = dist::sysroot(sh)?.join("lib64");
    let loader = libraries.join("ld-2.28.so");
    let old_libgcc = crate::conda::install(sh, "libgcc", "libgcc", "lib/libgcc_s.so.1")?;
    let search = env::join_paths([libraries, old_libgcc.join("lib")])?;
    let (patchelf, cleat) = (tools.with_file_name("patchelf"), installed.join("cleat"));
    cmd!(sh, "{patchelf} --set-interpreter {loader} {cleat}").run()?;
    let test = crate::root().join("tests/tester/passes.program_test");
    let on_old = as_user(cmd!(sh, "{cleat} test {test}"), home, &bin);
    expect(on_old.env("LD_LIBRARY_PATH", search), &["1 passed"])?;

    pip().args(["uninstall", "--yes", "cleat-opencl"]).run()?;
    let left = cmd!(sh, "find venv -iname *cleat*").read()?;
    ensure!(left.is_empty(), "the wheel left these behind:\n{left}");
    Ok(())
}

fn neighbours(sh: &Shell, wheel: &Path) -> Result<()> {
    packages::install_for_build(sh, &[&["pocl-opencl-icd"]])?;
    let python = python::environment(sh, "neighbours", &[python::PYOPENCL, "numba"])?;
    cmd!(sh, "{python} -m pip install --quiet --force-reinstall {wheel}").run()?;
    let (home, script) =
        (sh.create_temp_dir()?, crate::root().join("tests/packages/neighbours.py"));
    Ok(as_user(cmd!(sh, "{python} -B {script}"), home.path(), &python.with_file_name("")).run()?)
}

fn debian(sh: &Shell, contents: &Contents, wheel: &Path) -> Result<()> {
    packages::install_for_build(sh, &[&["debootstrap"]])?;
    let (as_root, folder) =
        (packages::as_root(sh)?, sh.create_dir(target_folder()?.join("accept"))?);
    let (pristine, root) = (folder.join("bookworm"), folder.join("root"));
    if !pristine.join("usr/bin/clinfo").exists() {
        let sources =
            cmd!(sh, "apt-get indextargets --format $(REPO_URI)").arg("Codename: bookworm");
        let mirror = sources.read()?.lines().next().map(String::from);
        let extra = "--include=clinfo,ocl-icd-libopencl1,python3-venv";
        cmd!(sh, "{as_root} debootstrap --variant=minbase {extra} bookworm {pristine} {mirror...}")
            .ignore_stdout()
            .run()?;
    }

    // The root gets no network, so all that it needs is brought to it.
    let scratch = sh.create_temp_dir()?;
    let (files, pyopencl) = (scratch.path(), python::PYOPENCL);
    let python = python::environment(sh, "dist", &[])?;
    let for_root = ["--only-binary=:all:", "--python-version=3.11", "--quiet"];
    cmd!(sh, "{python} -m pip download {for_root...} --dest {files} {pyopencl}").run()?;
    let packed = [contents.pack(sh, Package::Deb)?, contents.pack(sh, Package::Archive)?];
    let scripts =
        ["examples/matmul.py", "tests/packages/debian.sh"].map(|it| crate::root().join(it));
    cmd!(sh, "cp {wheel} {packed...} {scripts...} {files}").run()?;
    cmd!(sh, "{as_root} rm -rf --one-file-system {root}").run()?;
    cmd!(sh, "{as_root} cp -a {pristine} {root}").run()?;
    cmd!(sh, "{as_root} cp -r {files} {root}/files").run()?;
    let apart = ["--mount", "--pid", "--fork", "--mount-proc", "--wd=/files"];
    let inside = ["env", "-i", "HOME=/root", "PATH=/usr/sbin:/usr/bin", "sh", "debian.sh"];
    Ok(cmd!(sh, "{as_root} unshare --root={root} {apart...} {inside...}").run()?)
}

fn cargo_install(sh: &Shell, options: &[String]) -> Result<()> {
    packages::install_for_build(sh, &[packages::OPENCL, &["clinfo", "git"]])?;
    let scratch = tempfile::Builder::new().prefix("cleat-install-").tempdir()?;
    let (home, name) = (scratch.path(), scratch.path().file_name().context("it has a name")?);
    let (source, build, root) = (home.join(name), home.join("build"), crate::root());
    let _folder = sh.push_dir(home);
    // The files as they are now, committed or not.
    for file in cmd!(sh, "git -C {root} ls-files -z --cached --others --exclude-standard")
        .read()?
        .split_terminator('\0')
    {
        if root.join(file).is_file() {
            sh.write_file(source.join(file), sh.read_binary_file(root.join(file))?)?;
        }
    }
    cmd!(sh, "git -C {source} init --quiet").run()?;
    cmd!(sh, "git -C {source} add --all").run()?;
    cmd!(sh, "git -C {source} -c user.name=xtask -c user.email= commit --quiet -m copy").run()?;

    let mut install = cmd!(sh, "cargo install --locked --git file://{source} cleat {options...}");
    // `cargo xtask` has these from the repository's settings, which a user's Cargo does not read.
    install = install.env_remove("CLEAT_EMBED_DRIVER").env_remove("CLEAT_SYSROOT");
    if env::var_os("LLVM_SYS_221_PREFIX").is_some_and(|prefix| prefix == packages::DEBIAN_LLVM) {
        install = install.env_remove("LLVM_SYS_221_PREFIX");
    }
    install.arg("--root").arg(home).arg("--target-dir").arg(&build).run()?;

    // Cargo keeps two clones, under the name of the repository's folder.
    let cargo_home = PathBuf::from(env::var_os("CARGO_HOME").context("CARGO_HOME is not set")?);
    let mut gone =
        [sh.read_dir(cargo_home.join("git/db"))?, sh.read_dir(cargo_home.join("git/checkouts"))?]
            .concat();
    gone.retain(|clone| clone.to_string_lossy().contains(&*name.to_string_lossy()));
    gone.into_iter().chain([source, build]).try_for_each(|folder| sh.remove_path(folder))?;

    let bin = home.join("bin");
    let cleat = |words: &[&str]| as_user(cmd!(sh, "{bin}/cleat {words...}"), home, &bin);
    expect(cleat(&["run", "--", "clinfo", "-l"]), &["Platform #0: Cleat"])?;
    expect(cleat(&["info"]), &["with the right result"])?;
    // A registration outlives the cache.
    let conda = sh.create_dir("conda/conda-meta")?.with_file_name("");
    expect(cleat(&["install"]).env("CONDA_PREFIX", &conda), &["Registered"])?;
    sh.remove_path(".cache")?;
    let test = root.join("tests/tester/passes.program_test");
    let through_loader = cleat(&["test", "--platform=clea"]).arg(test);
    expect(through_loader.env("OCL_ICD_VENDORS", conda.join("etc/OpenCL/vendors")), &["1 passed"])?;
    expect(cleat(&["uninstall"]).env("CONDA_PREFIX", &conda), &["Removed"])?;
    ensure!(!conda.join("lib/cleat").exists(), "`cleat uninstall` left the driver behind");
    Ok(())
}
