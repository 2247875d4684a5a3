//! The driver's way to the compiler: a disk cache in front of a pool of worker processes.
//!
//! A [`Compiler`] may be used from any thread, and in the child of a `fork`. Making one touches no
//! file and starts no process, and neither does a request that the cache can answer start one.

mod cache;
mod config;
mod crash;
mod dump;
mod linux;
mod pool;
mod worker;

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use cleat_abi::binary::{Binary, BinaryKind};
use cleat_abi::code::{Code, Settings, Variant};
use cleat_abi::features::Family;
use cleat_abi::inspection::Inspection;
use cleat_abi::kernel::{INITIALIZER, KernelInfo};
use cleat_abi::limits::SOURCE_BYTES;
pub use cleat_abi::protocol::{Built, Failure, FailureKind, Header};
use cleat_abi::protocol::{Job, Product, Request, Source};
use cleat_options::{CompileOptions, LinkOptions, OptionError};
use cleat_profile::{Activity, record};
use serde::Serialize;

use crate::cache::{Cache, Key};
pub use crate::cache::{CacheUsage, cache_usage, clear_cache};
pub use crate::config::Config;
use crate::dump::Dump;
pub use crate::dump::Specialization;
use crate::pool::Pool;
use crate::worker::Fault;

pub struct Compiler {
    config: Config,
    cache: Cache,
    pool: Pool,
    dump: Option<Dump>,
    is_cancelled: Option<IsCancelled>,
}

/// Whether the caller has lost interest in the request in progress.
type IsCancelled = Arc<dyn Fn() -> bool + Send + Sync>;

impl Compiler {
    pub fn new(config: Config) -> Self {
        let cache = Cache::new(config.cache_folder.clone(), config.cache_bytes);
        Self {
            config,
            cache,
            pool: Pool::default(),
            dump: Dump::from_environment(),
            is_cancelled: None,
        }
    }

    /// While a worker is busy, `is_cancelled` is asked every few milliseconds. If it says so, the
    /// request fails and the worker ends.
    pub fn cancellable(self, is_cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_cancelled: Some(Arc::new(is_cancelled)), ..self }
    }

    /// `clBuildProgram` on source: gives an executable.
    pub fn build(&self, family: Family, source: &[u8], options: &str) -> Result<Built, Failure> {
        let built = self.program(Job::Build(checked_source(family, source, options, &[])?))?;
        self.dump.iter().for_each(|dump| dump.remember(&built.binary, source, options));
        Ok(built)
    }

    /// `clBuildProgram` on a binary of any kind: gives an executable.
    pub fn build_binary(&self, binary: &Binary, options: &str) -> Result<Built, Failure> {
        CompileOptions::parse(options).map_err(bad_options)?;
        match binary.kind() {
            BinaryKind::Executable => Ok(Built { binary: binary.clone(), log: String::new() }),
            BinaryKind::Object | BinaryKind::Library => self.link(&[binary], ""),
        }
    }

    /// `clCompileProgram`: gives a compiled object.
    pub fn compile(
        &self,
        family: Family,
        source: &[u8],
        options: &str,
        headers: &[Header],
    ) -> Result<Built, Failure> {
        self.program(Job::Compile(checked_source(family, source, options, headers)?))
    }

    /// `clLinkProgram`: gives an executable or, with `-create-library`, a library.
    pub fn link(&self, inputs: &[&Binary], options: &str) -> Result<Built, Failure> {
        LinkOptions::parse(options).map_err(bad_options)?;
        let inputs = inputs.iter().copied().cloned().collect();
        self.program(Job::Link { inputs, options: options.into() })
    }

    /// The machine code for one kernel of an executable.
    pub fn generate(
        &self,
        program: &Binary,
        kernel: &str,
        variant: &Variant,
        settings: &Settings,
    ) -> Result<Code, Failure> {
        let hidden = (kernel == INITIALIZER).then(KernelInfo::initializer);
        let info = program.kernel(kernel).or(hidden.as_ref()).ok_or_else(|| {
            Failure::new(FailureKind::Program, format!("the program has no kernel {kernel:?}"))
        })?;
        let job = || Job::Generate {
            bitcode: program.bitcode().to_vec(),
            kernel: info.clone(),
            variant: variant.clone(),
            settings: settings.clone(),
        };
        let key = self.key(&("code", program.digest(), kernel, variant, settings));
        let describe = || Some((kernel.into(), record::compilation(program, variant, settings)?));
        // Stored code is not specialized for a hot kernel, so it is then the second choice.
        let code = match program.machine_code(kernel, variant, settings) {
            Some(stored) if variant.constants.is_empty() => return Ok(stored),
            stored => match (record::timed(describe, || self.obtain(key, job)), stored) {
                (Ok(Product::Code(code)), _) => code,
                (_, Some(stored)) => return Ok(stored),
                (answer, None) => return Err(answer.err().unwrap_or_else(wrong_answer)),
            },
        };
        if let Some(dump) = &self.dump {
            let made = Specialization { variant: variant.clone(), settings: settings.clone() };
            dump.write(self, program, kernel, &made)?;
        }
        Ok(code)
    }

    /// A listing or an analysis of what [`Self::generate`] makes.
    pub fn inspect(&self, inspection: Inspection) -> Result<Vec<u8>, Failure> {
        match self.obtain(self.key(&("inspection", &inspection)), || Job::Inspect(inspection))? {
            Product::Listing(bytes) => Ok(bytes),
            _ => Err(wrong_answer()),
        }
    }

    /// Source to a SPIR-V module. It is not cached, since nothing records the headers that it read.
    pub fn spirv(&self, family: Family, source: &[u8], options: &str) -> Result<Vec<u8>, Failure> {
        let job = Job::WriteSpirv(checked_source(family, source, options, &[])?);
        let directory = std::env::current_dir().ok().map(Into::into);
        match self.ask_worker(&Request { directory, limits: self.config.limits, job })? {
            Product::Listing(bytes) => Ok(bytes),
            _ => Err(wrong_answer()),
        }
    }

    fn program(&self, job: Job) -> Result<Built, Failure> {
        let key = self.key(&("program", &job, self.config.limits.tokens));
        match record::timed(
            || Some(("build".into(), Activity::Build)),
            || self.obtain(key, || job),
        )? {
            Product::Program(built, _) => Ok(built),
            _ => Err(wrong_answer()),
        }
    }

    fn key(&self, inputs: &impl Serialize) -> Key {
        Key::of(&(&self.config.build_id, inputs))
    }

    fn obtain(&self, key: Key, job: impl FnOnce() -> Job) -> Result<Product, Failure> {
        self.cache.get_or_make(key, || {
            let directory = std::env::current_dir().ok().map(Into::into);
            self.ask_worker(&Request { directory, limits: self.config.limits, job: job() })
        })
    }

    fn ask_worker(&self, request: &Request) -> Result<Product, Failure> {
        announce(&request.job);
        self.pool.ask(&self.config, request, self.is_cancelled.as_ref()).unwrap_or_else(|fault| {
            let mut failure = Failure::new(FailureKind::Compiler, &fault);
            if let Fault::Died(_) = fault {
                let folder: Option<&Path> = self.cache.folder();
                failure.log += &crash::save(request, folder, &self.config.executable);
            }
            Err(failure)
        })
    }
}

/// `CLEAT_LOG=info` names the work that the cache did not save.
fn announce(job: &Job) {
    static IS_WANTED: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("CLEAT_LOG").is_some_and(|level| level == "info"));
    if *IS_WANTED {
        let line = match job {
            Job::Generate { kernel, .. } => format!("cleat: compiling kernel {}\n", kernel.name),
            Job::Inspect(_) => "cleat: making a listing\n".into(),
            _ => "cleat: building a program\n".into(),
        };
        // In one piece, since the ranks of a job share a terminal.
        _ = io::stderr().write_all(line.as_bytes());
    }
}

fn checked_source(
    family: Family,
    text: &[u8],
    options: &str,
    headers: &[Header],
) -> Result<Source, Failure> {
    CompileOptions::parse(options).map_err(bad_options)?;
    let bytes = text.len() + headers.iter().map(|header| header.text.len()).sum::<usize>();
    if bytes as u64 > SOURCE_BYTES {
        let reason = format!("the source has {bytes} bytes, and the limit is {SOURCE_BYTES}");
        return Err(Failure::new(FailureKind::Program, reason));
    }
    let text = without_cache_buster(text).to_vec();
    Ok(Source { family, text, options: options.into(), headers: headers.to_vec() })
}

/// PyOpenCL ends each source with an unused constant of a random name, for drivers whose caches miss
/// a changed header. This cache misses none, and the ranks of a job should share one compilation.
fn without_cache_buster(text: &[u8]) -> &[u8] {
    let stripped = || {
        let (rest, name) = text.strip_suffix(b" = 0;")?.split_last_chunk::<32>()?;
        let rest = rest.strip_suffix(b"__constant int pyopencl_defeat_cache_")?;
        (rest.ends_with(b"\n\n") && name.iter().all(u8::is_ascii_hexdigit)).then_some(rest)
    };
    stripped().unwrap_or(text)
}

fn bad_options(error: OptionError) -> Failure {
    Failure::new(FailureKind::Options, error)
}

fn wrong_answer() -> Failure {
    Failure::new(FailureKind::Compiler, "the compiler answered another kind of request")
}
