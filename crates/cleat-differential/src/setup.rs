//! The ways to run a kernel. Each has a process of its own, since drivers read their settings once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fmt, fs};

use anyhow::{Context, Result};
use serde_bytes::ByteBuf;
use tempfile::TempDir;

use crate::case::{Case, KERNEL_NAME};
use crate::runner::{Answer, Job, receive, send};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Setup {
    Cleat {
        width: Option<u32>,
        processor: Option<String>,
        /// Whether integer arguments become constants.
        specializes: bool,
        /// Builds the kernel as OpenCL C 3.0, with generic pointers and sub-groups of this size.
        sub_groups: Option<u32>,
    },
    /// Another driver, by what `OCL_ICD_VENDORS` must be for it.
    Peer(PathBuf),
}

impl Setup {
    /// What this must agree with. It has the same processor, because only some have FMA.
    pub fn reference(&self) -> Setup {
        let processor = match self {
            Setup::Cleat { processor, .. } => processor.clone(),
            Setup::Peer(_) => None,
        };
        Setup::Cleat { width: Some(1), processor, specializes: false, sub_groups: None }
    }

    fn build_options(&self) -> String {
        match self {
            Setup::Cleat { sub_groups: Some(size), .. } => format!(
                "-cl-std=CL3.0 '-Dget_global_id(d)=(sub_group_barrier(0), get_global_id(d))' \
                 '-Dkernel=__attribute__((intel_reqd_sub_group_size({size}))) kernel'"
            ),
            _ => String::new(),
        }
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        match self {
            Setup::Cleat { width, processor, specializes, .. } => {
                let width = width.map(|width| ("CLEAT_WIDTH", width.to_string()));
                let processor = processor.clone().map(|name| ("CLEAT_CPU", name));
                let constants = specializes.then(|| ("CLEAT_SPECIALIZE", "always".into()));
                [width, processor, constants].into_iter().flatten().collect()
            }
            Setup::Peer(vendors) => vec![("OCL_ICD_VENDORS", vendors.display().to_string())],
        }
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words: Vec<_> =
            self.variables().iter().map(|(name, to)| format!("{name}={to}")).collect();
        words.extend(Some(self.build_options()).filter(|options| !options.is_empty()));
        if words.is_empty() { f.write_str("the defaults") } else { f.write_str(&words.join(" ")) }
    }
}

pub struct Outcome {
    pub answer: Answer,
    /// What Cleat says of the code that it made.
    pub remarks: String,
}

/// Starts each setup's process when it is first needed, and again after it dies.
#[derive(Default)]
pub struct Runners(HashMap<Setup, Runner>);

struct Runner {
    child: Child,
    /// Its log, and the files that the driver writes.
    folder: TempDir,
}

impl Runners {
    /// Runs the case with `source` as its text. A reference gets no warm-up and no optimization.
    pub fn run(&mut self, setup: &Setup, case: &Case, source: &str) -> Result<Outcome> {
        let is_reference = *setup == setup.reference();
        let warms = !is_reference && matches!(setup, Setup::Cleat { .. });
        let job = Job {
            source: source.into(),
            options: if is_reference {
                "-w -cl-opt-disable".into()
            } else {
                format!("-w {}", setup.build_options())
            },
            launches: case
                .warm_ups
                .iter()
                .filter(|_| warms)
                .chain([&case.launch])
                .cloned()
                .collect(),
            buffers: case.buffers.iter().map(|buffer| ByteBuf::from(&buffer.data[..])).collect(),
            args: case.args.clone(),
        };
        let runner = match self.0.entry(setup.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Runner::start(setup)?),
        };
        let (answer, folder) = (runner.ask(&job), runner.folder.path().to_owned());
        let has_died = answer.is_err();
        let answer = match answer {
            Ok(answer) => answer,
            Err(_) => Err(format!("the process ended with {}", runner.child.wait()?)),
        };
        let log = fs::read_to_string(folder.join("log")).unwrap_or_default();
        fs::write(folder.join("log"), "")?;
        let remarks = fs::read_to_string(folder.join(format!("dump/kernel.{KERNEL_NAME}.txt")));
        fs::remove_dir_all(folder.join("dump"))?;
        fs::create_dir(folder.join("dump"))?;
        if has_died {
            self.0.remove(setup);
        }
        let answer = answer.map_err(|error| format!("{error}\n{log}").trim_end().to_owned());
        Ok(Outcome { answer, remarks: remarks.unwrap_or_default() })
    }
}

impl Runner {
    fn start(setup: &Setup) -> Result<Runner> {
        let folder = TempDir::with_prefix("cleat-differential-")?;
        let inside = |name| folder.path().join(name);
        fs::create_dir(inside("dump"))?;
        let child = Command::new(env::current_exe()?)
            .arg("--serve")
            .env_remove("CLEAT_WIDTH")
            .env_remove("CLEAT_CPU")
            .env("CLEAT_SPECIALIZE", "never")
            .env("CLEAT_DUMP_LISTINGS", "0")
            .envs([("CLEAT_STRICT", "1"), ("CLEAT_LOG", "warn"), ("CLEAT_CACHE_MEGABYTES", "0")])
            .envs([("CLEAT_DUMP", inside("dump")), ("POCL_CACHE_DIR", inside("pocl"))])
            .envs(setup.variables())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(fs::File::options().create(true).append(true).open(inside("log"))?)
            .spawn()?;
        Ok(Runner { child, folder })
    }

    fn ask(&mut self, job: &Job) -> Result<Answer> {
        send(self.child.stdin.as_mut().context("the process has ended")?, job)?;
        receive(self.child.stdout.as_mut().context("the process has ended")?)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        // Waiting closes its input, at which it leaves.
        _ = self.child.wait();
    }
}
