//! Tests the commands that look after an installation, on folders made for the purpose.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::driver::Driver;

/// Runs `command`, which must print each of the `parts`. Returns what it printed.
pub fn expect(command: Cmd<'_>, parts: &[&str]) -> Result<String> {
    expect_status(command, 0, parts)
}

pub fn expect_status(command: Cmd<'_>, status: i32, parts: &[&str]) -> Result<String> {
    let (name, output) = (command.to_string(), command.ignore_status().output()?);
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let ended = output.status;
    ensure!(ended.code() == Some(status), "`{name}` ended with {ended}:\n{printed}");
    for part in parts {
        ensure!(printed.contains(part), "`{name}` did not print {part:?}:\n{printed}");
    }
    Ok(printed)
}

pub fn run(sh: &Shell, driver: &Driver) -> Result<()> {
    let scratch = sh.create_temp_dir()?;
    let (executable, folder) = (driver.library.with_file_name("cleat"), scratch.path());
    let cleat = |words: &[&str]| {
        let command = driver.serve(cmd!(sh, "{executable} {words...}"));
        let command = command.env("CLEAT_CACHE_DIR", folder.join("cache"));
        command.env("CLEAT_DEVICES", "cpu").env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX")
    };
    info(sh, &cleat, folder)?;
    cache(sh, &cleat, folder)?;
    install(sh, &cleat, folder)?;
    progress(&cleat, &executable)?;

    let device_type = ["clinfo", "--raw", "--prop", "CL_DEVICE_TYPE"];
    expect(cleat(&["run", "--"]).args(device_type), &["CL_DEVICE_TYPE_CPU"])?;
    expect(cleat(&["run", "--as-gpu", "--"]).args(device_type), &["CL_DEVICE_TYPE_GPU"])?;
    expect(cleat(&["run", "--as-gpu", "--"]).arg(&executable).arg("info"), &["(GPU,", "right"])?;
    // A rank that is bound to one core has one compute unit.
    let own = sh.read_file("/proc/self/stat")?;
    let core = own.split(' ').nth(38).unwrap_or("0");
    expect(cleat(&["run", "taskset", "-c", core]).arg(&executable).arg("info"), &[" 1 compute"])?;

    let script = expect(cleat(&["completions", "bash"]), &["uninstall", "--as-gpu"])?;
    ensure!(!script.contains("test-one"), "the completions offer a hidden command");
    cmd!(sh, "bash -n").stdin(script).quiet().run()?;
    expect(cleat(&["man"]), &[".TH cleat 1", "CLEAT RUN", r"\-\-as\-gpu", "CLEAT_THREADS"])?;
    expect(cleat(&["cache", "--help"]), &["Examples:\n  cleat cache\n"]).map(drop)
}

type Cleat<'a, 's> = &'a dyn Fn(&[&str]) -> Cmd<'s>;

fn info(sh: &Shell, cleat: Cleat, folder: &Path) -> Result<()> {
    expect(cleat(&["info"]), &["Device 0", "with the right result", "will find Cleat"])?;
    let vendors = sh.create_dir(folder.join("vendors"))?;
    let info = || cleat(&["info"]).env("OCL_ICD_VENDORS", &vendors);
    expect(info(), &["will NOT find Cleat", "No .icd file", "OCL_ICD_VENDORS has the loader"])?;
    let library = folder.join("libcleat.so");
    sh.write_file(vendors.join("cleat.icd"), library.as_os_str().as_encoded_bytes())?;
    expect(info(), &["will NOT find Cleat", "which does not exist"])?;
    sh.write_file(library, "damaged")?;
    expect(info(), &["will NOT find Cleat", "which does not load"])?;
    let no_compiler = info().env("CLEAT_COMPILER", "/absent");
    expect_status(no_compiler, 1, &["FAILED to run", "\"/absent\""]).map(drop)
}

fn kernel_test() -> PathBuf {
    crate::root().join("tests/tester/passes.program_test")
}

fn cache(sh: &Shell, cleat: Cleat, folder: &Path) -> Result<()> {
    let logged = || cleat(&["test"]).arg(kernel_test()).env("CLEAT_LOG", "info");
    expect(logged(), &["building a program", "compiling kernel k"])?;
    let notes = folder.join("cache/notes.txt");
    sh.write_file(&notes, "the user's")?;
    expect(cleat(&["cache"]), &["2 entries", "of at most 1024 MiB"])?;
    expect(cleat(&["cache", "clear"]), &["Removed 2 entries"])?;
    expect(cleat(&["cache"]), &[" 0 entries"])?;
    ensure!(notes.exists(), "`cleat cache clear` removed a file that is not Cleat's");
    expect(logged(), &["building a program", "compiling kernel k"])?;
    ensure!(!expect(logged(), &[])?.contains("compiling"), "a cached kernel was compiled again");
    let read_only = cleat(&["cache"]).env("CLEAT_CACHE_DIR", "/proc/self/cleat");
    expect(read_only, &["Nothing can be added"]).map(drop)
}

fn progress(cleat: Cleat, executable: &Path) -> Result<()> {
    let piped = expect(cleat(&["test"]).arg(kernel_test()), &["1 passed"])?;
    ensure!(!piped.contains('\r'), "progress went into a pipe: {piped:?}");
    let on_terminal = cleat(&["run", "script", "-qec", r#""$CLEAT" test "$FILE""#, "/dev/null"]);
    let on_terminal = on_terminal.env("CLEAT", executable).env("FILE", kernel_test());
    expect(on_terminal.env("TERM", "xterm").env("SHELL", "/bin/sh"), &["0 of 1 files"]).map(drop)
}

fn install(sh: &Shell, cleat: Cleat, folder: &Path) -> Result<()> {
    let prefix = sh.create_dir(folder.join("an environment"))?;
    let inside = |word| cleat(&[word]).env("CONDA_PREFIX", &prefix).env_remove("OCL_ICD_VENDORS");
    expect_status(inside("install"), 1, &["`pip install pyopencl` there first"])?;
    sh.create_dir(prefix.join("conda-meta"))?;
    let wheel = sh.create_dir(prefix.join("lib/python3.11/site-packages/pyopencl/.libs"))?;
    let files = [wheel.join("cleat.icd"), prefix.join("etc/OpenCL/vendors/cleat.icd")];

    sh.write_file(wheel.join("libOpenCL-0.so.1"), "")?;
    expect(inside("info"), &["Conda        will NOT"])?;
    expect(inside("install"), &["Registered"])?;
    expect(inside("info"), &["PyOpenCL     will find", "Conda        will find"])?;
    for file in &files {
        expect(cmd!(sh, "clinfo -l").env("OCL_ICD_VENDORS", file), &["Cleat"])?;
    }
    let (other, vendors) = (wheel.join("other.icd"), folder.join("vendors"));
    sh.write_file(&other, "libother.so")?;
    let info = inside("info").env("OPENCL_VENDOR_PATH", vendors);
    expect(info, &["Conda        will NOT", "Unset OPENCL_VENDOR_PATH"])?;
    expect(cleat(&["uninstall", "--environment"]).arg(&prefix), &["Removed"])?;
    ensure!(other.exists() && !files.iter().any(|file| file.exists()), "the wrong files are left");
    expect(inside("uninstall"), &["no cleat.icd to remove"]).map(drop)
}
