//! Compares one kernel in two setups, and reduces and describes it if they disagree.

use std::fmt::Write;

use anyhow::Result;

use crate::case::{Arg, Case};
use crate::marks;
use crate::setup::{Runners, Setup};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The kernel does not even build or run at width 1.
    Reference,
    /// It does not build, or it crashes.
    Error,
    Mismatch,
}

pub struct Verdict {
    pub fault: Option<(Fault, String)>,
    pub remarks: String,
}

pub fn compare(runners: &mut Runners, setup: &Setup, case: &Case, marked: &str) -> Result<Verdict> {
    let source = marks::source(marked);
    let expected = match runners.run(&setup.reference(), case, &source)?.answer {
        Ok(expected) => expected,
        Err(error) => {
            return Ok(Verdict { fault: Some((Fault::Reference, error)), remarks: String::new() });
        }
    };
    let outcome = runners.run(setup, case, &source)?;
    let fault = match outcome.answer {
        Ok(actual) => case.difference(&expected, &actual).map(|text| (Fault::Mismatch, text)),
        Err(error) => Some((Fault::Error, error)),
    };
    Ok(Verdict { fault, remarks: outcome.remarks })
}

/// A small kernel that still has a fault of the same kind.
pub fn reduce(
    runners: &mut Runners,
    setup: &Setup,
    case: &Case,
    fault: &(Fault, String),
) -> String {
    // A build's log changes with the text, but the OpenCL error that comes before it does not.
    let kind = |(fault, text): &(Fault, String)| {
        (
            *fault,
            (*fault != Fault::Mismatch).then(|| text.split([',', '\n']).next().map(str::to_owned)),
        )
    };
    if fault.1.starts_with("CL_BUILD_PROGRAM_FAILURE") {
        return case.marked.clone();
    }
    marks::reduce(case.marked.clone(), |candidate| {
        let verdict = compare(runners, setup, case, candidate);
        verdict.is_ok_and(|verdict| verdict.fault.is_some_and(|it| kind(&it) == kind(fault)))
    })
}

/// The source, under a comment that says how it was run and what went wrong.
pub fn describe(heading: &str, case: &Case, marked: &str) -> String {
    let mut comment = format!("{heading}\n{:?}\n", case.launch);
    if !case.warm_ups.is_empty() {
        comment += "after four launches with other local sizes\n";
    }
    for (number, arg) in case.args.iter().enumerate() {
        _ = match arg {
            Arg::Buffer(index) => {
                let buffer = &case.buffers[*index];
                let count = buffer.data.len() / buffer.element.layout().0;
                writeln!(comment, "argument {number}: {} {}[{count}]", buffer.element, buffer.name)
            }
            Arg::Ballast(bytes) => writeln!(comment, "argument {number}: {bytes} unused bytes"),
            Arg::Local(bytes) => writeln!(comment, "argument {number}: {bytes} local bytes"),
            Arg::Value(bytes) => writeln!(comment, "argument {number}: {bytes:02x?}"),
        };
    }
    comment.lines().map(|line| format!("// {line}\n")).collect::<String>() + &marks::source(marked)
}
