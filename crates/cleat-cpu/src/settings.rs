//! The processor's features, and the environment variables that override what follows from them.

use std::path::PathBuf;

use cleat_abi::code::{MAX_WIDTH, Processor, Settings};

use cleat_backend::specialize::When;

const MAX_THREADS: u32 = 1024;

pub struct Configuration {
    pub settings: Settings,
    /// `CLEAT_THREADS`, or the cores that the process may use.
    pub threads: u32,
    pub specialize: When,
    /// `CLEAT_AS_GPU`: the device gives its type as a GPU's.
    pub as_gpu: bool,
    /// `CLEAT_DUMP`: where loaded code is kept as files.
    pub dump: Option<PathBuf>,
    /// What is wrong with the variables. Each bad one has its default here, and no kernel may run.
    pub mistakes: Vec<String>,
}

impl Configuration {
    /// `variable` looks in the environment. An empty value counts as none.
    pub fn read(model: String, variable: impl Fn(&str) -> Option<std::ffi::OsString>) -> Self {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let mut mistakes = Vec::new();
        let mut number = |name, expected: String, valid: fn(u32) -> bool| {
            let text = variable(name)?;
            let number =
                text.to_str().and_then(|text| text.trim().parse().ok()).filter(|&n| valid(n));
            if number.is_none() {
                mistakes.push(format!("{name} is {text:?}, but must be {expected}"));
            }
            number
        };
        let width = number("CLEAT_WIDTH", format!("a power of two from 1 to {MAX_WIDTH}"), |n| {
            n.is_power_of_two() && n <= MAX_WIDTH
        });
        let threads = number("CLEAT_THREADS", format!("a number from 1 to {MAX_THREADS}"), |n| {
            (1..=MAX_THREADS).contains(&n)
        });
        let strict = number("CLEAT_STRICT", "0 or 1".into(), |n| n <= 1) == Some(1);
        let as_gpu = number("CLEAT_AS_GPU", "0 or 1".into(), |n| n <= 1) == Some(1);
        let specialize = When::parse(variable("CLEAT_SPECIALIZE")).unwrap_or_else(|mistake| {
            mistakes.push(mistake);
            When::Hot
        });
        // Only the compiler knows the names, and it reports a bad one.
        let name = variable("CLEAT_CPU").map(|name| name.to_string_lossy().trim().to_owned());
        let name = name.filter(|name| name != "native");
        Self {
            settings: Settings {
                processor: Processor { name, model, features: cleat_abi::host::features() },
                width,
                strict,
                checks: cleat_check::enabled().in_kernels(),
            },
            threads: threads.unwrap_or_else(usable_cores),
            specialize,
            as_gpu,
            dump: variable("CLEAT_DUMP").map(PathBuf::from),
            mistakes,
        }
    }

    pub fn vector_bytes(&self) -> u32 {
        let host = match () {
            () if self.has("avx512f") => 64,
            () if self.has("avx") => 32,
            () => 16,
        };
        match self.settings.processor.name.as_deref() {
            Some("x86-64" | "x86-64-v2") => 16,
            Some("x86-64-v3") => host.min(32),
            _ => host,
        }
    }

    /// The work-items in a vector of 32-bit values.
    pub fn lanes(&self) -> u32 {
        self.settings.width.unwrap_or(self.vector_bytes() / 4)
    }

    pub fn has_fma(&self) -> bool {
        self.has("neon") || (self.has("fma") && self.vector_bytes() > 16)
    }

    fn has(&self, feature: &str) -> bool {
        self.settings.processor.features.iter().any(|name| name == feature)
    }
}

/// The cores in the affinity mask, or fewer if a control group's quota allows no more.
pub fn usable_cores() -> u32 {
    std::thread::available_parallelism()
        .map_or(1, |cores| cores.get().min(MAX_THREADS as usize) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variables: &[(&str, &str)]) -> Configuration {
        Configuration::read(String::new(), |name| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into())
        })
    }

    #[test]
    fn variables_override_the_processor() {
        let set = with(&[
            ("CLEAT_WIDTH", "16"),
            ("CLEAT_THREADS", "64"),
            ("CLEAT_STRICT", "1"),
            ("CLEAT_CPU", "x86-64"),
        ]);
        assert_eq!((set.lanes(), set.threads, set.settings.strict), (16, 64, true));
        assert_eq!((set.vector_bytes(), set.mistakes.len()), (16, 0));
    }

    #[test]
    fn empty_variables_are_unset() {
        let empty = with(&[("CLEAT_WIDTH", ""), ("CLEAT_CPU", ""), ("CLEAT_STRICT", "")]);
        assert_eq!((&empty.settings, empty.mistakes.len()), (&with(&[]).settings, 0));
        assert!(empty.has("sse2") || empty.has("neon"));
    }

    #[test]
    fn bad_values_are_named() {
        let bad = with(&[("CLEAT_WIDTH", "12"), ("CLEAT_THREADS", "0"), ("CLEAT_STRICT", "yes")]);
        assert_eq!(
            bad.mistakes,
            [
                r#"CLEAT_WIDTH is "12", but must be a power of two from 1 to 64"#,
                r#"CLEAT_THREADS is "0", but must be a number from 1 to 1024"#,
                r#"CLEAT_STRICT is "yes", but must be 0 or 1"#,
            ]
        );
    }
}
