//! `cleat info`: what is installed, whether it works, and whether programs will find it.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use cleat_build_id::BUILD_ID;
use cleat_client::Config;
use cleat_test::{Device, Platform, Verdict};

use crate::install::{self, PYOPENCL_VENDORS, SYSTEM_VENDORS, Scope};
use crate::{cache, driver};

/// Fails if a device cannot run a kernel. Not being registered is no fault.
pub fn run() -> Result<ExitCode> {
    let config = Config::from_environment(BUILD_ID);
    row("Version", format!("{} ({BUILD_ID})", env!("CARGO_PKG_VERSION")));
    row("Compiler", format!("{} (LLVM {})", config.executable.display(), cleat_llvm::version()));
    let driver = driver::locate()?;
    row("Driver", driver.display());
    row("Cache", cache::describe(&config).unwrap_or_else(|error| format!("{error:#}")));
    for (name, value) in env::vars_os() {
        if ["CLEAT_", "OCL_ICD_"].iter().any(|start| name.to_string_lossy().starts_with(start)) {
            row("Variable", format!("{}={}", name.display(), value.display()));
        }
    }

    // A cached kernel would hide a missing compiler.
    // SAFETY: no other thread exists before the driver is loaded.
    unsafe { env::set_var("CLEAT_CACHE_MEGABYTES", "0") };
    let (platform, mut all_work) = (Platform::of_driver(&driver)?, true);
    let devices = platform.devices()?;
    for (place, device) in devices.iter().enumerate() {
        let (name, kind, units) = (&device.name, device.kind, device.compute_units);
        let gibibytes = device.memory as f64 / f64::from(1 << 30);
        let summary = format!("{name} ({kind}, {units} compute units, {gibibytes:.1} GiB)");
        row(&format!("Device {place}"), summary);
        let tried = try_kernel(platform, place);
        all_work &= tried.is_ok();
        let fault = |error| format!("FAILED to run a test kernel: {error:#}");
        row("", tried.map_or_else(fault, |()| "ran a test kernel, with the right result".into()));
    }
    if !devices.iter().any(|device| device.kind == "GPU") {
        row("GPU", "none. Cleat needs NVIDIA's driver, libcuda.so.1, and a Volta or later");
    }

    for folder in private_loaders(&driver) {
        let label = if folder.ends_with(PYOPENCL_VENDORS) { "PyOpenCL" } else { "Conda" };
        row(label, for_private_loader(folder));
    }
    row("Programs", for_programs());
    Ok(if all_work { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn row(label: &str, text: impl ToString) {
    println!("{label:13}{}", text.to_string().trim_end().replace('\n', "\n             "));
}

fn try_kernel(platform: Platform, place: usize) -> Result<()> {
    match cleat_test::run_source(include_bytes!("info.cl"), &Device::open(platform, place)?) {
        Verdict::Passed(_) => Ok(()),
        Verdict::Skipped(reason) | Verdict::Failed(reason) => bail!("{reason}"),
    }
}

/// Asks the system's loader, and looks for the reason if it does not offer this Cleat.
fn for_programs() -> String {
    let platforms = match Platform::installed() {
        Ok(platforms) => platforms,
        Err(error) => {
            return format!(
                "will NOT find Cleat, unless they bring an OpenCL loader as PyOpenCL does.\n\
                 {error}\nInstall one, such as Debian's ocl-icd-libopencl1."
            );
        }
    };
    let names: Vec<_> = platforms.iter().map(|it| it.name().unwrap_or_default()).collect();
    let listed = if names.is_empty() { "no platform".into() } else { names.join(", ") };
    let cleats = platforms.iter().zip(&names).filter(|(_, name)| *name == "Cleat");
    let versions: Vec<_> = cleats.filter_map(|(platform, _)| driver_version(platform)).collect();
    if versions.iter().any(|version| version.contains(BUILD_ID)) {
        return format!("will find Cleat. The loader lists: {listed}");
    }
    let (places, reason) = match chosen_vendors() {
        Some((variable, place)) => {
            let reason = format!("{variable} has the loader read only {}.\n", place.display());
            (vec![place], reason)
        }
        None => (vec![SYSTEM_VENDORS.into()], String::new()),
    };
    let verdict = match versions.first() {
        Some(version) => format!("will find ANOTHER Cleat, {version}"),
        None => "will NOT find Cleat".into(),
    };
    let advice = if reason.is_empty() { "Run `cleat install --system`" } else { "Unset it" };
    format!(
        "{verdict}. The loader lists: {listed}\n{}\n{reason}\
         {advice}, or start programs with `cleat run`.",
        registration(&places).unwrap_or_else(|fault| fault)
    )
}

/// The folders of the active environment's loaders, and of the PyOpenCL beside Cleat's wheel.
fn private_loaders(driver: &Path) -> BTreeSet<PathBuf> {
    let active = match Scope::active() {
        Scope::System => Vec::new(),
        environment => environment.vendor_folders(),
    };
    let beside = driver.ancestors().nth(2).and_then(install::pyopencl_vendors);
    active.into_iter().chain(beside).map(|it| it.canonicalize().unwrap_or(it)).collect()
}

fn for_private_loader(folder: PathBuf) -> String {
    let (places, advice) = match chosen_vendors() {
        Some((variable, place)) => (vec![place], format!("Unset {variable}")),
        None if folder.ends_with(PYOPENCL_VENDORS) => {
            (vec![folder, SYSTEM_VENDORS.into()], "Run `cleat install`".into())
        }
        None => (vec![folder], "Run `cleat install`".into()),
    };
    match registration(&places) {
        Ok(found) => format!("will find Cleat. {found}"),
        Err(fault) => format!("will NOT find Cleat.\n{fault}\n{advice}, or use `cleat run`."),
    }
}

/// The variable that replaces a loader's own folder, and its value.
fn chosen_vendors() -> Option<(&'static str, PathBuf)> {
    ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"]
        .into_iter()
        .find_map(|name| Some((name, env::var_os(name).filter(|value| !value.is_empty())?.into())))
}

/// A sentence about the `.icd` file in `places` that names this Cleat, or about why none does.
fn registration(places: &[PathBuf]) -> Result<String, String> {
    let mut faults = Vec::new();
    for file in places.iter().flat_map(|place| driver::icd_files(place)) {
        let name = file.display();
        match driver::read_icd(&file) {
            Ok(library) if library.to_string_lossy().contains("libcleat") => {
                match check_library(&library) {
                    Ok(()) => return Ok(format!("{name} registers this Cleat.")),
                    Err(fault) => faults.push(format!("{name} names {library:?}, {fault}.")),
                }
            }
            Err(error) => faults.push(format!("{name} cannot be read: {error}.")),
            Ok(_) => {}
        }
    }
    let places: Vec<_> = places.iter().map(|place| place.to_string_lossy()).collect();
    Err(match faults.is_empty() {
        true => format!("No .icd file in {} names Cleat.", places.join(" or ")),
        false => faults.join("\n"),
    })
}

fn check_library(library: &Path) -> Result<(), String> {
    if library.is_absolute() && !library.exists() {
        return Err("which does not exist".into());
    }
    let loaded = Platform::of_driver(library);
    let platform = loaded.map_err(|error| format!("which does not load: {error}"))?;
    match driver_version(&platform) {
        Some(version) if version.contains(BUILD_ID) => Ok(()),
        Some(version) => Err(format!("which is another build, {version}")),
        None => Err("which has no device".into()),
    }
}

fn driver_version(platform: &Platform) -> Option<String> {
    Some(platform.devices().ok()?.into_iter().next()?.driver_version)
}
