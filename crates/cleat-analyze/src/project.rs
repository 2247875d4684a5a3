//! `cleat.toml`: the targets and options of the sources in and below its folder.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use cleat_abi::launch::MAX_GROUP_SIZE;
use cleat_options::{CompileOptions, Macro, quote};
use serde::Deserialize;

use crate::{Options, Target};

pub const FILE_NAME: &str = "cleat.toml";
/// The most work-items along one dimension.
pub const MAX_RANGE: u64 = (1 << 48) - 1;

/// What applies to one source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    targets: Vec<Target>,
    /// Options as a user writes them, with the macros.
    build: Vec<String>,
    include_folders: Vec<PathBuf>,
    arguments: Vec<(String, String)>,
    local_size: Option<[u32; 3]>,
    global_size: Option<[u64; 3]>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", path.display())]
pub struct ProjectError {
    path: PathBuf,
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Section {
    target: Option<Targets>,
    options: String,
    define: Vec<String>,
    include: Vec<PathBuf>,
    arguments: BTreeMap<String, Number>,
    local_size: Option<Vec<u32>>,
    global_size: Option<Vec<u64>>,
    /// More settings, for the file or folder at each path.
    files: BTreeMap<PathBuf, Section>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a target's name, or a list of names")]
enum Targets {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number")]
enum Number {
    Integer(i64),
    Float(f64),
}

impl Project {
    /// Reads the nearest `cleat.toml` in or above the folder of `source`, if there is one.
    pub fn of(source: &Path) -> Result<Self, ProjectError> {
        let source = real_path(source);
        for folder in source.ancestors().skip(1) {
            let path = folder.join(FILE_NAME);
            let parsed = match fs::read(&path) {
                Ok(bytes) => Self::parse(&String::from_utf8_lossy(&bytes), folder, &source),
                Err(error) if error.kind() == io::ErrorKind::NotFound || !path.exists() => continue,
                Err(error) => Err(error.to_string()),
            };
            return parsed.map_err(|reason| ProjectError { path, reason });
        }
        Ok(Self::default())
    }

    fn parse(text: &str, folder: &Path, source: &Path) -> Result<Self, String> {
        let top: Section = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            format!("line {}: {}", before.matches('\n').count() + 1, error.message().trim_end())
        })?;
        let mut project = Self::default();
        project.add(&top, folder)?;
        let sections = top.files.iter().map(|(path, it)| (real_path(&folder.join(path)), it));
        let mut sections: Vec<_> = sections.collect();
        // A folder sorts before what lies in it, so the narrowest section has the last word.
        sections.sort_by(|a, b| a.0.cmp(&b.0));
        for (path, section) in sections {
            if !section.files.is_empty() {
                return Err(format!("the section for {} has `files` of its own", path.display()));
            }
            if source.starts_with(path) {
                project.add(section, folder)?;
            }
        }
        Ok(project)
    }

    fn add(&mut self, section: &Section, folder: &Path) -> Result<(), String> {
        let names = match &section.target {
            Some(Targets::One(name)) => std::slice::from_ref(name),
            Some(Targets::Several(names)) => names,
            None => &[],
        };
        if !names.is_empty() {
            let targets = names.iter().map(|name| name.parse::<Target>());
            self.targets = targets.collect::<Result<_, _>>().map_err(|error| error.to_string())?;
        }
        let macros = section.define.iter().map(|definition| format!(" -D {}", quote(definition)));
        let build = section.options.clone() + &macros.collect::<String>();
        CompileOptions::parse(&build).map_err(|error| error.to_string())?;
        self.build.push(build);
        self.include_folders.splice(..0, section.include.iter().map(|path| folder.join(path)));
        self.arguments.extend(section.arguments.iter().map(|(name, value)| match value {
            Number::Integer(value) => (name.clone(), value.to_string()),
            Number::Float(value) => (name.clone(), value.to_string()),
        }));
        self.local_size = sizes("local-size", &section.local_size)?.or(self.local_size);
        self.global_size = sizes("global-size", &section.global_size)?.or(self.global_size);
        let items =
            self.local_size.into_iter().flatten().map(u64::from).fold(1, u64::saturating_mul);
        if items > MAX_GROUP_SIZE {
            return Err(format!("local-size has more than {MAX_GROUP_SIZE} work-items"));
        }
        if self.global_size.into_iter().flatten().any(|size| size > MAX_RANGE) {
            return Err(format!("global-size has a size above {MAX_RANGE}"));
        }
        Ok(())
    }

    /// The `chosen` targets, or else the file's, or else `native`. There is at least one.
    pub fn targets(&self, chosen: &[Target]) -> Vec<Target> {
        let lists = [chosen, &self.targets];
        let first = lists.into_iter().find(|targets| !targets.is_empty());
        first.map_or_else(|| vec![Target::default()], <[Target]>::to_vec)
    }

    /// Adds the file's settings to `chosen` ones, which take precedence.
    pub fn options(&self, chosen: Options) -> Options {
        let mut build = String::new();
        for layer in self.build.iter().chain([&chosen.build]).filter(|it| !it.trim().is_empty()) {
            // Clang warns about a second definition.
            let earlier = defined_names(&build);
            for name in defined_names(layer).iter().filter(|name| earlier.contains(name)) {
                build += &format!("-U{name} ");
            }
            build += &format!("{layer} ");
        }
        for folder in &self.include_folders {
            build += &format!("-I {} ", quote(&folder.to_string_lossy()));
        }
        Options {
            build: build.trim().into(),
            arguments: [self.arguments.clone(), chosen.arguments].concat(),
            local_size: chosen.local_size.or(self.local_size),
            global_size: chosen.global_size.or(self.global_size),
            ..chosen
        }
    }
}

/// Without `..` or links in its folder. The file itself may not be saved yet.
fn real_path(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.into());
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    in_real_folder().unwrap_or(path)
}

fn defined_names(options: &str) -> Vec<String> {
    let macros = CompileOptions::parse(options).unwrap_or_default().macros.into_iter();
    let names = macros.filter_map(|change| match change {
        Macro::Define(text) => text.split(['=', '(']).next().map(String::from),
        Macro::Undefine(_) => None,
    });
    names.collect()
}

fn sizes<T: Copy + Ord + From<u8>>(
    key: &str,
    given: &Option<Vec<T>>,
) -> Result<Option<[T; 3]>, String> {
    let Some(given) = given else { return Ok(None) };
    if !(1..=3).contains(&given.len()) || given.contains(&0.into()) {
        return Err(format!("{key} must list one to three sizes, none of them 0"));
    }
    Ok(Some(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1.into()))))
}
