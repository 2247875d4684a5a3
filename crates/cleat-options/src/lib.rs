//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.
//!
//! Nothing that a user writes reaches Clang unchecked: each option is parsed into a field here.

mod words;

pub use words::{quote, split};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    #[error("unknown option {0:?}")]
    Unknown(String),
    #[error("the option {0} needs a value")]
    MissingValue(&'static str),
    #[error("a quotation mark in the options is not closed")]
    OpenQuote,
    #[error("{0:?} does not start with a macro's name")]
    MacroName(String),
    #[error(
        "unknown language version {0:?}; there are CL1.0, CL1.1, CL1.2, CL2.0, CL3.0, CLC++1.0 and CLC++2021"
    )]
    Standard(String),
    #[error("the option {0:?} is for compiling, not for linking")]
    NotForLinking(String),
    #[error("-enable-link-options needs -create-library")]
    LinkOptionsWithoutLibrary,
}

/// A version of OpenCL C, or of C++ for OpenCL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standard {
    Cl10,
    Cl11,
    #[default]
    Cl12,
    Cl20,
    Cl30,
    Cpp10,
    Cpp2021,
}

impl Standard {
    const ALL: [Self; 7] =
        [Self::Cl10, Self::Cl11, Self::Cl12, Self::Cl20, Self::Cl30, Self::Cpp10, Self::Cpp2021];

    /// As `-cl-std` spells it.
    pub fn name(self) -> &'static str {
        ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++1.0", "CLC++2021"][self as usize]
    }
}

/// The liberties that floating-point code may take. An option sets those that it implies too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Math {
    pub mad_enable: bool,
    pub no_signed_zeros: bool,
    pub unsafe_optimizations: bool,
    pub finite_only: bool,
    pub fast_relaxed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Macro {
    /// `NAME`, `NAME=TEXT` or `NAME(PARAMETERS)=TEXT`.
    Define(String),
    Undefine(String),
}

/// The options for building or compiling.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompileOptions {
    pub macros: Vec<Macro>,
    pub include_folders: Vec<String>,
    pub standard: Standard,
    pub math: Math,
    pub single_precision_constants: bool,
    pub denormals_are_zero: bool,
    /// `-cl-uniform-work-group-size`.
    pub uniform_groups: bool,
    pub rounds_divide_sqrt: bool,
    /// `-w`, `-Werror` and Clang's other `-W` options, in order.
    pub warnings: Vec<String>,
    /// `-g`.
    pub debug: bool,
    /// `-gembed-source`: the binary holds the names of variables and the source, for reports.
    pub embeds_source: bool,
    /// `-cl-opt-disable`, or `-O0` as the last level.
    pub optimization_disabled: bool,
    /// A last level above 0, which keeps `-g` from turning optimization off.
    pub optimization_requested: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LinkOptions {
    pub create_library: bool,
}

/// Options that ask for what Cleat always does, or permit what it has no use for.
const WITHOUT_EFFECT: [&str; 3] =
    ["-cl-kernel-arg-info", "-cl-no-subgroup-ifp", "-cl-strict-aliasing"];

impl CompileOptions {
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            let mut value = |flag| match word.strip_prefix(flag) {
                Some("") => words.next().ok_or(OptionError::MissingValue(flag)).map(Some),
                joined => Ok(joined.map(String::from)),
            };
            if let Some(definition) = value("-D")? {
                options.macros.push(Macro::Define(check_macro(definition)?));
            } else if let Some(name) = value("-U")? {
                options.macros.push(Macro::Undefine(check_macro(name)?));
            } else if let Some(folder) = value("-I")? {
                options.include_folders.push(folder);
            } else if let Some(name) = word.strip_prefix("-cl-std=") {
                let name = if name.eq_ignore_ascii_case("CLC++") { "CLC++1.0" } else { name };
                options.standard = Standard::ALL
                    .into_iter()
                    .find(|standard| standard.name().eq_ignore_ascii_case(name))
                    .ok_or_else(|| OptionError::Standard(name.into()))?;
            } else {
                options.set_flag(word)?;
            }
        }
        Ok(options)
    }

    fn set_flag(&mut self, flag: String) -> Result<(), OptionError> {
        let math = &mut self.math;
        match flag.as_str() {
            "-cl-single-precision-constant" => self.single_precision_constants = true,
            "-cl-denorms-are-zero" => self.denormals_are_zero = true,
            "-cl-fp32-correctly-rounded-divide-sqrt" => self.rounds_divide_sqrt = true,
            "-cl-uniform-work-group-size" => self.uniform_groups = true,
            "-cl-mad-enable" => math.mad_enable = true,
            // The specification has used both spellings.
            "-cl-no-signed-zeros" | "-cl-no-signed-zeroes" => math.no_signed_zeros = true,
            "-cl-unsafe-math-optimizations" => math.unsafe_optimizations = true,
            "-cl-finite-math-only" => math.finite_only = true,
            "-cl-fast-relaxed-math" => math.fast_relaxed = true,
            "-cl-opt-disable" | "-O0" | "-O" | "-O1" | "-O2" | "-O3" => {
                self.optimization_disabled = matches!(flag.as_str(), "-cl-opt-disable" | "-O0");
                self.optimization_requested = !self.optimization_disabled;
            }
            "-g" => self.debug = true,
            "-gembed-source" => self.embeds_source = true,
            other if is_about_warnings(other) => self.warnings.push(flag),
            // Hints for NVIDIA's compiler.
            other if other.starts_with("-cl-nv-") => {}
            other if WITHOUT_EFFECT.contains(&other) => {}
            _ => return Err(OptionError::Unknown(flag)),
        }
        math.finite_only |= math.fast_relaxed;
        math.unsafe_optimizations |= math.fast_relaxed;
        math.no_signed_zeros |= math.unsafe_optimizations;
        math.mad_enable |= math.unsafe_optimizations;
        Ok(())
    }
}

impl LinkOptions {
    /// Flags for compiling are accepted and change nothing, as the specification allows of the
    /// math options: code keeps the precision that it was compiled with.
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        let (mut create_library, mut enable_link_options) = (false, false);
        for word in split(text)? {
            match word.as_str() {
                "-create-library" => create_library = true,
                "-enable-link-options" => enable_link_options = true,
                _ if ["-D", "-U", "-I", "-cl-std="].iter().any(|flag| word.starts_with(flag)) => {
                    return Err(OptionError::NotForLinking(word));
                }
                _ => CompileOptions::default().set_flag(word)?,
            }
        }
        if enable_link_options && !create_library {
            return Err(OptionError::LinkOptionsWithoutLibrary);
        }
        Ok(Self { create_library })
    }
}

fn is_about_warnings(flag: &str) -> bool {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-=#+".contains(c))
    };
    flag == "-w" || flag.strip_prefix("-W").is_some_and(is_name)
}

fn check_macro(text: String) -> Result<String, OptionError> {
    if text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$') {
        Ok(text)
    } else {
        Err(OptionError::MacroName(text))
    }
}
