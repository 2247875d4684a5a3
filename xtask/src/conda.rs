//! Programs from conda-forge.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

pub fn is_available(sh: &Shell) -> bool {
    cmd!(sh, "micromamba --version").read().is_ok()
}

/// The folder `name` among the peers, with `package` installed. `witness` is a path in it that
/// shows a finished installation.
pub fn install(sh: &Shell, name: &str, package: &str, witness: &str) -> Result<PathBuf> {
    let prefix = crate::peers_folder()?.join(name);
    if !prefix.join(witness).exists() {
        let created =
            cmd!(sh, "micromamba create -y -q -p {prefix} -c conda-forge {package}").run();
        created.with_context(|| {
            format!(
                "{package} comes from conda-forge through micromamba, which Debian 12 does not \
                 package: put it on PATH"
            )
        })?;
    }
    Ok(prefix)
}
