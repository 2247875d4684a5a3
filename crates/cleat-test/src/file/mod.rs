//! Test files: `[config]` and `[test]` sections of `key: value` lines, either between `/*!` and `!*/`
//! in the source, or on their own in a `.program_test` file.

mod argument;

use anyhow::{Context, Result, bail, ensure};
use regex_lite::Regex;

pub use self::argument::{Argument, Data, Expectation, Image, Sampler, Tolerance};
use crate::number::parse_integer;

#[derive(Debug, Default)]
pub struct TestFile {
    pub program: Option<Program>,
    pub build_options: String,
    pub expect_build_fail: bool,
    pub needs: Needs,
    pub tests: Vec<Test>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Program {
    Source(Vec<u8>),
    /// Relative to the test file's folder, like the next.
    SourceFile(String),
    BinaryFile(String),
}

/// What a device must offer for the file to apply to it.
#[derive(Debug, Default)]
pub struct Needs {
    /// Versions of OpenCL C, with 12 for 1.2.
    pub oldest_language: Option<usize>,
    pub newest_language: Option<usize>,
    pub platform_name: Option<Regex>,
    pub device_name: Option<Regex>,
    pub platform_extensions: String,
    pub device_extensions: String,
    pub images: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Test {
    pub name: Option<String>,
    pub kernel: Option<String>,
    pub expect_fail: bool,
    pub dimensions: usize,
    pub global_size: [usize; 3],
    pub local_size: Option<[usize; 3]>,
    pub global_offset: Option<[usize; 3]>,
    pub inputs: Vec<(u32, Argument)>,
    pub outputs: Vec<(u32, Expectation)>,
}

impl TestFile {
    /// A source file. Without a `/*!` comment, the test is that it builds.
    pub fn from_source(source: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(source);
        // Doxygen's comments start with `/*!` too.
        let starts = text.match_indices("/*!").map(|(at, mark)| at + mark.len());
        let mut comments = starts.filter_map(|at| Some((at, text[at..].split_once("*/")?.0)));
        let is_tests = |comment: &str| comment.ends_with('!') || comment.contains("[config]");
        let mut file = match comments.find(|(_, comment)| is_tests(comment)) {
            Some((start, comment)) => {
                let lines_before = text[..start].matches('\n').count();
                Self::from_sections(comment.trim_end_matches('!'), lines_before)?
            }
            None => Self::default(),
        };
        file.program = Some(Program::Source(source.into()));
        Ok(file)
    }

    /// A `.program_test` file.
    pub fn from_description(bytes: &[u8]) -> Result<Self> {
        let lines = || bytes.split_inclusive(|&byte| byte == b'\n');
        let count = lines().take_while(|line| line.trim_ascii() != b"[program source]").count();
        let sections: Vec<u8> = lines().take(count).flatten().copied().collect();
        let mut file = Self::from_sections(&String::from_utf8_lossy(&sections), 0)?;
        if sections.len() < bytes.len() {
            // Blank lines in front make a build log's line numbers those of this file.
            let mut source = vec![b'\n'; count + 1];
            source.extend(lines().skip(count + 1).flatten());
            file.set_program(Program::Source(source))?;
        }
        ensure!(file.program.is_some(), "there is no [program source] or program_source_file");
        Ok(file)
    }

    fn from_sections(text: &str, lines_before: usize) -> Result<Self> {
        let (mut file, mut defaults) = (Self::default(), None);
        for (number, line) in logical_lines(text.trim_start_matches('\u{feff}')) {
            let read = file.read_line(&line, &mut defaults);
            read.with_context(|| format!("line {}", lines_before + number))?;
        }
        ensure!(defaults.is_some(), "there is no [config] section");
        Ok(file)
    }

    /// `defaults` holds what each test starts from, once `[config]` has been seen.
    fn read_line(&mut self, line: &str, defaults: &mut Option<Test>) -> Result<()> {
        let Some(defaults) = defaults else {
            ensure!(line == "[config]", "expected [config], found {line:?}");
            let (global_size, local_size) = ([1; 3], Some([1; 3]));
            *defaults = Some(Test { dimensions: 1, global_size, local_size, ..Test::default() });
            return Ok(());
        };
        if line == "[test]" {
            ensure!(!self.expect_build_fail, "a program that must not build can have no [test]");
            self.tests.push(defaults.clone());
            return Ok(());
        }
        let (key, value) = (line.split_once(':'))
            .with_context(|| format!("expected [test] or `key: value`, found {line:?}"))?;
        let (key, value) = (key.trim(), value.trim());
        match self.tests.last_mut() {
            Some(test) => test.set(key, value),
            None => self.set(key, value, defaults),
        }
    }

    fn set(&mut self, key: &str, value: &str, defaults: &mut Test) -> Result<()> {
        let path = || value.trim_matches('"').to_owned();
        match key {
            "name" => {}
            "build_options" => self.build_options = value.into(),
            "expect_build_fail" => self.expect_build_fail = parse_bool(value)?,
            "clc_version_min" => self.needs.oldest_language = Some(parse_size(value)?),
            "clc_version_max" => self.needs.newest_language = Some(parse_size(value)?),
            "platform_regex" => self.needs.platform_name = Some(Regex::new(value)?),
            "device_regex" => self.needs.device_name = Some(Regex::new(value)?),
            "require_platform_extensions" => self.needs.platform_extensions = value.into(),
            "require_device_extensions" => self.needs.device_extensions = value.into(),
            "need_image_support" => self.needs.images = parse_bool(value)?,
            "program_source_file" => self.set_program(Program::SourceFile(path()))?,
            "program_binary_file" => self.set_program(Program::BinaryFile(path()))?,
            "arg_in" | "arg_out" => bail!("{key} belongs in a [test] section"),
            _ => defaults.set(key, value)?,
        }
        Ok(())
    }

    fn set_program(&mut self, program: Program) -> Result<()> {
        ensure!(self.program.replace(program).is_none(), "there is more than one program");
        Ok(())
    }
}

impl Test {
    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let unless_null = Some(value).filter(|value| !value.eq_ignore_ascii_case("null"));
        match key {
            "name" => self.name = Some(value.into()),
            "kernel_name" => self.kernel = unless_null.map(String::from),
            "expect_test_fail" => self.expect_fail = parse_bool(value)?,
            "dimensions" => {
                self.dimensions = parse_size(value)?;
                ensure!((1..=3).contains(&self.dimensions), "dimensions must be 1, 2 or 3");
            }
            "global_size" => self.global_size = parse_sizes(value)?,
            "local_size" => self.local_size = unless_null.map(parse_sizes).transpose()?,
            "global_offset" => self.global_offset = unless_null.map(parse_sizes).transpose()?,
            "arg_in" => add(&mut self.inputs, argument::parse_input(value)?)?,
            "arg_out" => add(&mut self.outputs, argument::parse_output(value)?)?,
            _ => bail!("unknown key {key:?} in this section"),
        }
        self.check_inputs_match_outputs()
    }

    fn check_inputs_match_outputs(&self) -> Result<()> {
        for (index, output) in &self.outputs {
            let fits = match self.inputs.iter().find(|(input, _)| input == index) {
                Some((_, Argument::Buffer(data))) => {
                    output.image.is_none() && data.bytes() == output.data.bytes()
                }
                input => input.is_none(),
            };
            ensure!(fits, "to be both in and out, argument {index} must be a buffer of one size");
        }
        Ok(())
    }
}

fn add<T>(arguments: &mut Vec<(u32, T)>, (index, argument): (u32, T)) -> Result<()> {
    ensure!(arguments.iter().all(|(other, _)| *other != index), "argument {index} is given twice");
    arguments.push((index, argument));
    Ok(())
}

/// Lines without their comments, joined where one ends with a backslash, each with its number.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut continues = false;
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let line = line.split('#').next().unwrap_or_default().trim();
        let content = line.trim_end_matches('\\');
        match lines.last_mut() {
            Some((_, last)) if continues => last.extend([" ", content]),
            _ if !line.is_empty() => lines.push((index + 1, content.into())),
            _ => {}
        }
        continues = content != line;
    }
    lines
}

fn parse_bool(word: &str) -> Result<bool> {
    match word {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => bail!("{word:?} is neither true nor false"),
    }
}

fn parse_size(word: &str) -> Result<usize> {
    parse_integer(word)?.try_into().ok().with_context(|| format!("{word} is negative"))
}

fn parse_sizes(text: &str) -> Result<[usize; 3]> {
    let mut sizes = text.split_whitespace().map(parse_size).collect::<Result<Vec<_>>>()?;
    ensure!((1..=3).contains(&sizes.len()), "expected up to three sizes, found {text:?}");
    sizes.resize(3, 0);
    Ok([sizes[0], sizes[1], sizes[2]])
}
