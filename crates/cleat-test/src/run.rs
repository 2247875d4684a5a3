//! Runs one test file on one device.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use opencl_sys::*;

use crate::compare::differences;
use crate::device::{Device, Object};
use crate::file::{Argument, Expectation, Needs, Program, Test, TestFile};

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// With warnings, in lines.
    Passed(String),
    /// The device lacks what is named.
    Skipped(String),
    /// What went wrong, in lines.
    Failed(String),
}

/// Runs the file at `path`. Unless `is_strict`, a number in place of an expected infinity or NaN is
/// only a warning.
pub fn run(path: &Path, device: &Device, is_strict: bool) -> Verdict {
    let outcome = TestFile::read(path).and_then(|file| run_file(&file, path, device, is_strict));
    outcome.unwrap_or_else(|error| Verdict::Failed(format!("{error:#}")))
}

/// Runs the tests in the comment of `source`, strictly.
pub fn run_source(source: &[u8], device: &Device) -> Verdict {
    let outcome =
        TestFile::from_source(source).and_then(|file| run_file(&file, "".as_ref(), device, true));
    outcome.unwrap_or_else(|error| Verdict::Failed(format!("{error:#}")))
}

impl TestFile {
    fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("program_test"))
        {
            Self::from_description(&bytes)
        } else {
            Self::from_source(&bytes)
        }
    }
}

fn run_file(file: &TestFile, path: &Path, device: &Device, is_strict: bool) -> Result<Verdict> {
    if let Some(missing) = missing(&file.needs, device)? {
        return Ok(Verdict::Skipped(missing));
    }
    let read =
        |name| fs::read(path.with_file_name(name)).with_context(|| format!("cannot read {name}"));
    let program = match file.program.as_ref().context("there is no program")? {
        Program::Source(source) => device.program_from_source(source)?,
        Program::SourceFile(name) => device.program_from_source(&read(name)?)?,
        Program::BinaryFile(name) => device.program_from_binary(&read(name)?)?,
    };
    match device.build(&program, &options(file)) {
        Err(_) if file.expect_build_fail => return Ok(Verdict::Passed(String::new())),
        Ok(()) if file.expect_build_fail => bail!("the program builds, but should not"),
        built => built?,
    }

    let (mut report, mut has_failed, mut skipped) = (String::new(), false, 0);
    for (index, test) in file.tests.iter().enumerate() {
        if !local_size_fits(test, device)? {
            skipped += 1;
            continue;
        }
        let (lines, is_fault) = match run_test(test, &program, device) {
            Ok(results) => {
                let is_fault = !faults(test, &results, is_strict).is_empty();
                (faults(test, &results, !test.expect_fail || is_strict), is_fault)
            }
            Err(error) => (vec![format!("{error:#}")], true),
        };
        has_failed |= is_fault;
        if !lines.is_empty() {
            let name = test.name.clone().unwrap_or_else(|| format!("test {}", index + 1));
            let remark = if is_fault { "" } else { " (a warning; --strict makes it a failure)" };
            report += &format!("{name}{remark}:\n  {}\n", lines.join("\n").replace('\n', "\n  "));
        }
    }
    Ok(if has_failed {
        Verdict::Failed(report)
    } else if skipped > 0 {
        Verdict::Skipped(format!("{skipped} of {} tests need larger work-groups", file.tests.len()))
    } else {
        Verdict::Passed(report)
    })
}

/// Without `-cl-std`, drivers compile OpenCL C 1.2.
fn options(file: &TestFile) -> String {
    let newer = file.needs.oldest_language.filter(|&version| version > 12);
    let older = file.needs.newest_language.filter(|&version| version == 11);
    match newer.or(older).filter(|_| !file.build_options.contains("-cl-std=")) {
        Some(version) => {
            format!("{} -cl-std=CL{}.{}", file.build_options, version / 10, version % 10)
        }
        None => file.build_options.clone(),
    }
}

fn missing(needs: &Needs, device: &Device) -> Result<Option<String>> {
    let language = device.text(CL_DEVICE_OPENCL_C_VERSION)?;
    let digits: String = language.chars().filter(char::is_ascii_digit).take(2).collect();
    let offered = digits.parse().unwrap_or(0);
    if let Some(version) = needs.oldest_language.filter(|&oldest| oldest > offered) {
        return Ok(Some(format!("needs OpenCL C {}.{}", version / 10, version % 10)));
    }
    let names = [
        ("platform", &needs.platform_name, device.platform_text(CL_PLATFORM_NAME)?),
        ("device", &needs.device_name, device.text(CL_DEVICE_NAME)?),
    ];
    for (what, pattern, name) in names {
        if let Some(pattern) = pattern.as_ref().filter(|pattern| !pattern.is_match(&name)) {
            return Ok(Some(format!("needs a {what} named like {pattern}")));
        }
    }
    let extensions = [
        (&needs.platform_extensions, device.platform_text(CL_PLATFORM_EXTENSIONS)?),
        (&needs.device_extensions, device.text(CL_DEVICE_EXTENSIONS)?),
    ];
    for (wanted, offered) in extensions {
        let is_absent = |name: &&str| !offered.split_whitespace().any(|offered| offered == *name);
        if let Some(name) = wanted.split_whitespace().find(is_absent) {
            return Ok(Some(format!("needs {name}")));
        }
    }
    let lacks_images = needs.images && device.numbers(CL_DEVICE_IMAGE_SUPPORT)? == [0];
    Ok(lacks_images.then(|| "needs images".into()))
}

fn local_size_fits(test: &Test, device: &Device) -> Result<bool> {
    let most = device.numbers(CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
    Ok(test.local_size.is_none_or(|sizes| sizes.iter().zip(most).all(|(&size, most)| size <= most)))
}

/// Returns the contents of each output.
fn run_test(test: &Test, program: &Object, device: &Device) -> Result<Vec<Vec<u8>>> {
    let kernel =
        device.kernel(program, test.kernel.as_ref().context("there is no kernel_name")?)?;
    let mut objects = HashMap::new();
    for (index, argument) in &test.inputs {
        let object = bind(argument, &kernel, *index, device);
        objects.insert(index, object.with_context(|| format!("argument {index}"))?);
    }
    for (index, expected) in &test.outputs {
        if !objects.contains_key(index) {
            let zeros = vec![0; expected.data.bytes()];
            let object = match &expected.image {
                Some(image) => device.image(image, CL_MEM_WRITE_ONLY, &zeros),
                None => device.buffer(&zeros),
            };
            let bound =
                object.and_then(|made| device.set_object(&kernel, *index, &made).map(|()| made));
            objects.insert(index, Some(bound.with_context(|| format!("argument {index}"))?));
        }
    }
    device.launch(&kernel, test)?;

    let read = |(index, expected): &(u32, Expectation)| {
        let memory = objects[index].as_ref().expect("an output is a buffer or an image");
        device.read(memory, expected.image, expected.data.bytes())
    };
    test.outputs.iter().map(read).collect()
}

fn faults(test: &Test, results: &[Vec<u8>], is_strict: bool) -> Vec<String> {
    let mut faults = Vec::new();
    for ((index, expected), found) in test.outputs.iter().zip(results) {
        let lines = differences(expected, found, is_strict);
        match (lines.is_empty(), test.expect_fail) {
            (false, false) => faults.push(format!("argument {index}: {}", lines.join("\n"))),
            (true, true) => faults.push(format!("argument {index} matches, but should not")),
            _ => {}
        }
    }
    faults
}

/// Sets an argument, and returns the object that it refers to.
fn bind(
    argument: &Argument,
    kernel: &Object,
    index: u32,
    device: &Device,
) -> Result<Option<Object>> {
    let object = match argument {
        Argument::Value(data) => {
            return device.set_value(kernel, index, &data.to_memory()).map(|()| None);
        }
        Argument::Null { bytes } => return device.set_null(kernel, index, *bytes).map(|()| None),
        Argument::Buffer(data) => device.buffer(&data.to_memory())?,
        Argument::Image(image, data) => device.image(image, CL_MEM_READ_ONLY, &data.to_memory())?,
        Argument::Sampler(sampler) => device.sampler(sampler)?,
    };
    device.set_object(kernel, index, &object)?;
    Ok(Some(object))
}
