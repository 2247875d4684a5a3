//! Gathers the licences of all that is linked in. `NOTICES.md` lists the parts.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::driver::cargo;

/// Debian's packages whose files are linked in.
const LIBRARIES: [&str; 5] =
    ["llvm-22-dev", "libclc-22", "libstdc++6", "libzstd-dev", "zlib1g-dev"];

pub fn collect(sh: &Shell, folder: &Path) -> Result<()> {
    sh.create_dir(folder)?;
    for name in ["LICENSE-APACHE", "LICENSE-MIT", "NOTICES.md"] {
        sh.copy_file(crate::root().join(name), folder)?;
    }
    let mut text = String::new();
    let mut add = |title: &str, file: &Path| -> Result<()> {
        let licence = sh.read_binary_file(file)?;
        text += &format!("======== {title}\n\n{}\n\n", String::from_utf8_lossy(&licence).trim());
        Ok(())
    };
    for name in LIBRARIES {
        add(name, &Path::new("/usr/share/doc").join(name).join("copyright"))?;
    }
    add("GPL-3.0, for libstdc++", "/usr/share/common-licenses/GPL-3".as_ref())?;
    add("Rust's standard library (MIT OR Apache-2.0)", &folder.join("LICENSE-APACHE"))?;

    for package in linked_crates(sh)? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let title = format!("{} {} ({})", field("name"), field("version"), field("license"));
        let mut files = sh.read_dir(Path::new(field("manifest_path")).with_file_name(""))?;
        files.retain(|file| file.is_file() && is_licence(file));
        if files.is_empty() {
            // Apache's licence names no owner, so one copy serves all.
            ensure!(field("license").contains("Apache-2.0"), "{title} has no licence file");
            add(&title, &folder.join("LICENSE-APACHE"))?;
        }
        files.iter().try_for_each(|file| add(&title, file))?;
    }
    Ok(sh.write_file(folder.join("THIRD-PARTY.txt"), text)?)
}

fn is_licence(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
    ["LICENSE", "LICENCE", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start))
}

/// Cargo's description of each crate from a registry that is in the executable or the driver.
fn linked_crates(sh: &Shell) -> Result<Vec<Value>> {
    let tree = cargo(sh, "tree")
        .args(["-p", "cleat", "-p", "cleat-icd", "--edges=normal,no-proc-macro", "--prefix=none"])
        .read()?;
    let host = cmd!(sh, "rustc --print host-tuple").read()?;
    let metadata = cargo(sh, "metadata").args(["--format-version=1", "--filter-platform", &host]);
    let metadata: Value = serde_json::from_str(&metadata.read()?)?;
    let is_linked = |package: &&Value| {
        let [name, version] =
            ["name", "version"].map(|it| package[it].as_str().unwrap_or_default());
        let start = format!("{name} v{version}");
        !package["source"].is_null() && tree.lines().any(|line| line.starts_with(&start))
    };
    let packages = metadata["packages"].as_array().context("Cargo lists no packages")?;
    Ok(packages.iter().filter(is_linked).cloned().collect())
}
