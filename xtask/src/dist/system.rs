//! The `.deb` and the archive, which are laid out as a Unix prefix is.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use super::{Contents, GLIBC, SUMMARY, VERSION, finish, place};

const DESCRIPTION: &str = "It runs OpenCL programs on the CPU and on NVIDIA GPUs. The cleat command also\n \
    builds, tests and checks kernels, and is a language server.";

/// It has no scripts and no configuration files, so removing it leaves nothing behind.
pub fn deb(sh: &Shell, contents: &Contents, tree: &Path, out: &Path) -> Result<PathBuf> {
    let prefix = tree.join("usr");
    fill_prefix(sh, contents, &prefix, "lib/cleat", "lib/cleat")?;
    let bin = sh.create_dir(prefix.join("bin"))?;
    std::os::unix::fs::symlink("../lib/cleat/cleat", bin.join("cleat"))?;
    cmd!(sh, "gzip -9n {prefix}/share/man/man1/cleat.1").quiet().run()?;
    place(sh, &contents.notices.join("NOTICES.md"), &prefix.join("share/doc/cleat/copyright"))?;
    sh.write_file(tree.join("etc/OpenCL/vendors/cleat.icd"), "/usr/lib/cleat/libcleat.so\n")?;

    sh.create_dir(tree.join("DEBIAN"))?;
    let kibibytes = finish(sh, tree)?.div_ceil(1024);
    let architecture = cmd!(sh, "dpkg --print-architecture").read()?;
    let control = format!(
        "Package: cleat\nVersion: {VERSION}\nArchitecture: {architecture}\n\
         Maintainer: The Cleat developers\nSection: libs\nPriority: optional\n\
         Installed-Size: {kibibytes}\nProvides: opencl-icd\n\
         Depends: libc6 (>= {GLIBC}), libgcc-s1 | libgcc1, ocl-icd-libopencl1 | libopencl1\n\
         Description: {SUMMARY}\n {DESCRIPTION}\n"
    );
    sh.write_file(tree.join("DEBIAN/control"), control)?;
    let file = out.join(format!("cleat_{VERSION}_{architecture}.deb"));
    // Higher levels take several times as long, for a tenth of the size.
    cmd!(sh, "dpkg-deb --root-owner-group -Zxz -z1 --build {tree} {file}").run()?;
    Ok(file)
}

pub fn archive(sh: &Shell, contents: &Contents, tree: &Path, out: &Path) -> Result<PathBuf> {
    let name = format!("cleat-{VERSION}-{ARCH}-linux");
    fill_prefix(sh, contents, &tree.join(&name), "bin", "lib")?;
    finish(sh, tree)?;
    let file = out.join(format!("{name}.tar.gz"));
    cmd!(sh, "tar --owner=0 --group=0 --sort=name -czf {file} -C {tree} {name}").run()?;
    Ok(file)
}

fn fill_prefix(sh: &Shell, contents: &Contents, prefix: &Path, bin: &str, lib: &str) -> Result<()> {
    let Contents { executable, driver, notices, .. } = contents;
    place(sh, executable, &prefix.join(bin).join("cleat"))?;
    place(sh, driver, &prefix.join(lib).join("libcleat.so"))?;

    let (root, manual) = (crate::root(), prefix.join("share/doc/cleat"));
    place(sh, notices, &manual)?;
    cmd!(sh, "cp --recursive {root}/README.md {root}/docs {manual}").quiet().run()?;
    let tracked =
        cmd!(sh, "tar -C {root} --exclude=node_modules --exclude=target -c editors examples");
    cmd!(sh, "tar -x -C {manual}").stdin(tracked.output()?.stdout).quiet().run()?;

    contents.write_help(sh, prefix)
}
