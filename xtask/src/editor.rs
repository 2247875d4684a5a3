//! Drives and times the language server.

use std::env;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::driver::Driver;
use crate::{conda, packages};

/// Debian's Neovim has no inlay hints.
pub fn test(sh: &Shell, driver: &Driver) -> Result<()> {
    let neovim = conda::install(sh, "neovim", "nvim=0.12", "bin/nvim")?.join("bin/nvim");
    let [settings, script] =
        ["editors/neovim/cleat.lua", "tests/editor/neovim.lua"].map(|it| crate::root().join(it));
    let home = sh.create_temp_dir()?;
    let _folder = sh.push_dir(home.path());
    let others = env::var_os("PATH").unwrap_or_default();
    let path = [driver.library.with_file_name("")].into_iter().chain(env::split_paths(&others));
    let command = cmd!(sh, "{neovim} --headless -n -i NONE -u {settings} -l {script}");
    let homes = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"];
    Ok(command.env("PATH", env::join_paths(path)?).envs(homes.map(|it| (it, home.path()))).run()?)
}

pub fn bench(sh: &Shell, options: &[String]) -> Result<()> {
    let cleat = Driver::build(sh, &[packages::PYTHON])?.library.with_file_name("cleat");
    let script = crate::root().join("bench/editor.py");
    Ok(cmd!(sh, "python3 -B {script} {cleat} {options...}").quiet().run()?)
}
