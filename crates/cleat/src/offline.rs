//! What `cleat build` and `cleat analyze` share: their flags, their input and their output.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use clap::error::ErrorKind;
use cleat_abi::binary::{Binary, BinaryError};
use cleat_abi::kernel::KernelInfo;
use cleat_abi::launch::MAX_GROUP_SIZE;
use cleat_abi::limits::SOURCE_BYTES;
use cleat_analyze::project::{MAX_RANGE, Project};
use cleat_analyze::{Architecture, Options, Target};
use cleat_client::{Built, Compiler, Config, Failure};
use cleat_options::quote;

#[derive(clap::Args)]
pub struct Input {
    /// OpenCL C source, SPIR-V, or a program binary
    pub file: PathBuf,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=TEXT]")]
    define: Vec<String>,
    /// Look for headers in this folder
    #[arg(short = 'I', value_name = "FOLDER")]
    include: Vec<String>,
    /// Options as for clBuildProgram
    #[arg(long, allow_hyphen_values = true, value_name = "TEXT")]
    options: Vec<String>,
    /// Take only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The size of the work-groups that kernels are launched with
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = local_size)]
    local_size: Option<[u32; 3]>,
    /// Do not read cleat.toml
    #[arg(long)]
    no_config: bool,
}

impl Input {
    /// The flags, completed from `cleat.toml`. `launch` has what only `analyze` is told.
    pub fn resolve(&self, targets: &[Target], launch: Options) -> Result<(Vec<Target>, Options)> {
        let project = if self.no_config { Project::default() } else { Project::of(&self.file)? };
        let macros = self.define.iter().map(|text| format!("-D {}", quote(text)));
        let folders = self.include.iter().map(|folder| format!("-I {}", quote(folder)));
        let words: Vec<_> = macros.chain(folders).chain(self.options.iter().cloned()).collect();
        let (build, kernel) = (words.join(" "), self.kernel.clone());
        let chosen = Options { build, kernel, local_size: self.local_size, ..launch };
        let mut options = project.options(chosen);
        // A driver gets only text, and so looks for headers in the working directory.
        let folder = self.file.parent().filter(|it| !it.as_os_str().is_empty());
        if let Some(folder) = folder.filter(|_| self.may_include()) {
            let beside = format!("{} -I {}", options.build, quote(&folder.to_string_lossy()));
            options.build = beside.trim_start().into();
        }
        Ok((project.targets(targets), options))
    }

    /// A pipe can be read only once.
    fn may_include(&self) -> bool {
        let mentions = |bytes: Vec<u8>| bytes.windows(7).any(|word| word == b"include");
        self.file.is_file() && self.read().is_ok_and(mentions)
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        // One more byte is enough for the compiler to refuse it.
        let read =
            File::open(&self.file).and_then(|it| it.take(SOURCE_BYTES + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {}", self.file.display()))?;
        Ok(bytes)
    }

    /// Refuses a local size that a kernel cannot be launched with.
    pub fn check(&self, kernels: &[&KernelInfo]) -> Result<()> {
        for KernelInfo { name, required_local_size, .. } in kernels {
            if let Some(([x, y, z], _)) =
                required_local_size.zip(self.local_size).filter(|(a, b)| a != b)
            {
                bail!("kernel '{name}' requires the local size {x},{y},{z}");
            }
        }
        Ok(())
    }
}

/// Makes an executable of a source or a binary.
pub fn build(compiler: &Compiler, bytes: &[u8], target: &Target, options: &str) -> Result<Built> {
    match Binary::from_bytes(bytes) {
        Err(BinaryError::Foreign) => Ok(cleat_analyze::build(compiler, bytes, target, options)?),
        binary => {
            let binary = binary?;
            let family = binary.family().name();
            ensure!(
                binary.family() == target.family(),
                "the binary is for {family} devices, and {target} is not one"
            );
            Ok(compiler.build_binary(&binary, options)?)
        }
    }
}

pub fn compiler() -> Compiler {
    Compiler::new(Config::from_environment(cleat_build_id::BUILD_ID))
}

pub fn sizes(text: &str) -> Result<[u64; 3], String> {
    let parts = text
        .split([',', 'x'])
        .map(|part| part.trim().parse().ok().filter(|n| (1..=MAX_RANGE).contains(n)));
    match parts.collect::<Option<Vec<u64>>>().filter(|sizes| sizes.len() <= 3) {
        Some(sizes) => Ok([0, 1, 2].map(|d| sizes.get(d).copied().unwrap_or(1))),
        None => Err("one to three positive numbers are expected, as in 16,16".into()),
    }
}

fn local_size(text: &str) -> Result<[u32; 3], String> {
    let sizes = sizes(text)?;
    if sizes.into_iter().fold(1, u64::saturating_mul) > MAX_GROUP_SIZE {
        return Err(format!("a group has at most {MAX_GROUP_SIZE} work-items"));
    }
    Ok(sizes.map(|size| size as u32))
}

/// Writes all of a file or none of it. No path, and `-`, mean standard output.
pub fn write(path: Option<&Path>, bytes: &[u8], input: &Input) -> Result<()> {
    let Some(path) = path.filter(|&path| path != Path::new("-")) else {
        return io::stdout()
            .write_all(bytes)
            .and_then(|()| io::stdout().flush())
            .context("cannot print");
    };
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let is_input = input.file.canonicalize().is_ok_and(|file| file == real);
    ensure!(!is_input, "the output {} would replace the input", path.display());
    let replace = || {
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return fs::write(path, bytes);
        }
        let folder =
            real.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::metadata(folder)?;
        let permissions =
            fs::metadata(path).map_or(PermissionsExt::from_mode(0o666), |it| it.permissions());
        let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        file.write_all(bytes)?;
        Ok(file.persist(&real).map(drop)?)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Prints a failed build's log just as it is.
pub fn conclude(outcome: Result<()>) -> Result<ExitCode> {
    match outcome.map_err(anyhow::Error::downcast::<Failure>) {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(Ok(failure)) => {
            eprint!("{failure}");
            Ok(ExitCode::FAILURE)
        }
        Err(Err(error)) => Err(error),
    }
}

/// Says in one line what is wrong with an option.
pub fn refuse(error: &clap::Error) -> ! {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let text = error.render().to_string();
    let cause = text.lines().map(str::trim).take_while(|line| !line.is_empty());
    eprintln!("{}", cause.collect::<Vec<_>>().join(" "));
    process::exit(error.exit_code())
}

pub fn list_targets() -> ExitCode {
    let line = |name: &str, kind: &str| println!("{name:23} {kind}");
    let native = Target::default();
    line(&native.to_string(), &format!("this machine ({})", native.settings().processor.model));
    for (architecture, kind) in
        Architecture::ALL.into_iter().zip(["x86-64", "AArch64", "NVIDIA", "AMD"])
    {
        architecture.processors().iter().for_each(|name| line(name, kind));
    }
    ExitCode::SUCCESS
}
