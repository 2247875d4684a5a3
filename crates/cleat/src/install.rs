//! `cleat install` and `cleat uninstall`.

use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

use crate::driver::{self, COMPILER, ICD_FILE, LIBRARY};
use crate::linux;

pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";
/// Where PyOpenCL's wheel keeps its own loader, which reads the `.icd` files beside it.
pub const PYOPENCL_VENDORS: &str = "pyopencl/.libs";
const WHEEL_ICD_FILE: &str = "cleat-opencl.icd";

#[derive(clap::Args)]
pub struct Options {
    /// For every program on this machine, even if a Python or conda environment is active
    #[arg(long, conflicts_with = "environment")]
    system: bool,
    /// For this Python or conda environment [default: the active one, or else the system]
    #[arg(long, value_name = "DIR")]
    environment: Option<PathBuf>,
}

/// The programs that a registration is for.
pub enum Scope {
    System,
    Environment(PathBuf),
}

impl Scope {
    /// A virtual environment is made from conda's Python, and not the other way round.
    pub fn active() -> Self {
        let prefixes = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
        let mut prefixes = prefixes.filter_map(|prefix| path::absolute(prefix).ok());
        prefixes.next().map_or(Self::System, Self::Environment)
    }

    fn chosen(options: &Options) -> Result<Self> {
        let scope = match &options.environment {
            Some(prefix) => Self::Environment(path::absolute(prefix)?),
            None if options.system => Self::System,
            None => Self::active(),
        };
        if let Self::Environment(prefix) = &scope {
            fs::read_dir(prefix).with_context(|| format!("cannot read {}", prefix.display()))?;
        }
        Ok(scope)
    }

    /// Where the scope's loaders look for `.icd` files.
    pub fn vendor_folders(&self) -> Vec<PathBuf> {
        let Self::Environment(prefix) = self else { return vec![SYSTEM_VENDORS.into()] };
        // Conda's PyOpenCL uses conda's loader, and PyPI's brings its own.
        let conda = prefix.join("conda-meta").is_dir().then(|| prefix.join("etc/OpenCL/vendors"));
        let pythons = fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
        let pythons = pythons.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let wheels = pythons.filter_map(|it| pyopencl_vendors(&it.path().join("site-packages")));
        conda.into_iter().chain(wheels).collect()
    }

    /// Where an embedded driver is unpacked. The cache would not do, since it may be deleted.
    fn driver_folder(&self) -> PathBuf {
        match self {
            Self::System => "/usr/local/lib/cleat".into(),
            Self::Environment(prefix) => prefix.join("lib/cleat"),
        }
    }
}

/// The folder alone proves nothing, since Cleat's wheel makes it too.
pub fn pyopencl_vendors(site_packages: &Path) -> Option<PathBuf> {
    let folder = site_packages.join(PYOPENCL_VENDORS);
    let mut files = fs::read_dir(&folder).ok()?.flatten();
    files.any(|file| file.file_name().to_string_lossy().starts_with("libOpenCL")).then_some(folder)
}

pub fn install(options: &Options) -> Result<ExitCode> {
    let scope = Scope::chosen(options)?;
    let folders = scope.vendor_folders();
    if let Scope::Environment(prefix) = &scope {
        ensure!(
            !folders.is_empty(),
            "{} has no OpenCL loader of its own: `pip install pyopencl` there first, or use --system",
            prefix.display()
        );
    }
    let driver = if driver::is_embedded() {
        let folder = scope.driver_folder();
        fs::create_dir_all(&folder).map_err(|error| cannot("make", &folder, &error))?;
        driver::unpack(&folder)?
    } else {
        driver::locate()?
    };
    for folder in folders {
        // A second file would outlive the wheel, and some loaders would list Cleat twice.
        if let Some(file) = naming(&folder, &driver) {
            println!("{} already registers {}", file.display(), driver.display());
            continue;
        }
        let file = folder.join(ICD_FILE);
        let written = fs::create_dir_all(&folder).and_then(|()| driver::write_icd(&file, &driver));
        written.map_err(|error| cannot("write", &file, &error))?;
        println!("Registered {} in {}", driver.display(), file.display());
    }
    if let Scope::System = scope {
        let needed = [driver, env::current_exe()?];
        let mut paths = needed.iter().flat_map(|file| file.ancestors());
        if let Some(closed) = paths.find(|path| linux::is_closed_to_others(path)) {
            println!(
                "Other users will not be able to use it: they cannot open {}",
                closed.display()
            );
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The `.icd` file in `folder` that names `driver`.
fn naming(folder: &Path, driver: &Path) -> Option<PathBuf> {
    let driver = driver.canonicalize().ok()?;
    let named = |file: &Path| driver::read_icd(file)?.canonicalize();
    driver::icd_files(folder).into_iter().find(|file| named(file).is_ok_and(|it| it == driver))
}

pub fn uninstall(options: &Options) -> Result<ExitCode> {
    let scope = Scope::chosen(options)?;
    let mut files: Vec<_> = scope.vendor_folders().iter().map(|it| it.join(ICD_FILE)).collect();
    // An unpacked driver is known by the link beside it.
    let unpacked = scope.driver_folder();
    if unpacked.join(COMPILER).is_symlink() {
        files.extend([unpacked.join(LIBRARY), unpacked.join(COMPILER)]);
    }
    files.retain(|file| file.symlink_metadata().is_ok());
    for file in &files {
        fs::remove_file(file).map_err(|error| cannot("remove", file, &error))?;
        println!("Removed {}", file.display());
    }
    if files.is_empty() {
        println!("There is no {ICD_FILE} to remove");
    } else {
        // This fails, rightly, if the folder holds anything else.
        _ = fs::remove_dir(unpacked);
    }
    if scope.vendor_folders().iter().any(|folder| folder.join(WHEEL_ICD_FILE).exists()) {
        println!("PyOpenCL finds Cleat through its wheel, until `pip uninstall cleat-opencl`");
    }
    Ok(ExitCode::SUCCESS)
}

fn cannot(verb: &str, path: &Path, error: &io::Error) -> anyhow::Error {
    let advice = match error.kind() {
        ErrorKind::PermissionDenied => "; run this as root, or use `cleat run`, which needs none",
        _ => "",
    };
    anyhow!("cannot {verb} {}: {}{advice}", path.display(), error.kind())
}
