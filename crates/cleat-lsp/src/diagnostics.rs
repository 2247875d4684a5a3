//! Turns a build log into diagnostics. Reading the driver's own log is what keeps the two alike.

use std::ops::Range;
use std::path::Path;

use serde_json::{Value, json};

use crate::text::Text;
use crate::uri;

const MAIN_FILE: &str = "<source>";

#[derive(Clone, Copy)]
pub enum Severity {
    Error = 1,
    Warning = 2,
    Information = 3,
}

/// `None` is for a note, which belongs to the message before it.
const KINDS: [(&str, Option<Severity>); 4] = [
    ("fatal error: ", Some(Severity::Error)),
    ("error: ", Some(Severity::Error)),
    ("warning: ", Some(Severity::Warning)),
    ("note: ", None),
];

/// Lines and columns count from 1, and 0 stands for none.
#[derive(Default)]
struct Place<'l> {
    file: &'l str,
    line: usize,
    column: usize,
}

pub fn new(text: &Text, bytes: Range<usize>, severity: Severity, message: &str) -> Value {
    let range = text.range(bytes);
    json!({ "range": range, "severity": severity as u8, "source": "cleat", "message": message })
}

/// One about the document as a whole.
pub fn general(text: &Text, severity: Severity, message: &str) -> Value {
    new(text, text.code_of_line(0), severity, message.trim_end())
}

/// What lies in a header is shown at the `#include` that leads to it.
pub fn from_log(log: &str, text: &Text, own_uri: &str) -> Vec<Value> {
    let mut found: Vec<Value> = Vec::new();
    // Clang names the chain of headers only when it changes.
    let mut include_line = 0;
    for line in log.lines().filter(|line| !is_excerpt(line)) {
        if let Some(place) = line.strip_prefix("In file included from ").map(Place::parse) {
            include_line = if place.file == MAIN_FILE { place.line } else { include_line };
            continue;
        }
        let Some((place, severity, message)) = parse_line(line) else { continue };
        let related = place.location(text, own_uri);
        let related = related.map(|location| json!({ "location": location, "message": message }));
        match (severity, found.last_mut()) {
            (Some(severity), _) if place.file == MAIN_FILE => {
                found.push(new(text, place.bytes(text), severity, message));
            }
            (Some(severity), _) => {
                let mut outside =
                    new(text, text.code_of_line(include_line.saturating_sub(1)), severity, message);
                if place.line > 0 {
                    outside["message"] = format!("{}:{}: {message}", place.file, place.line).into();
                }
                relate(&mut outside, related);
                found.push(outside);
            }
            (None, Some(last)) if place.file.is_empty() => {
                last["message"] =
                    format!("{}\n{message}", last["message"].as_str().unwrap_or("")).into();
            }
            (None, Some(last)) => relate(last, related),
            (None, None) => {}
        }
    }
    found
}

pub fn is_error(diagnostic: &Value) -> bool {
    diagnostic["severity"] == Severity::Error as u8
}

fn relate(diagnostic: &mut Value, information: Option<Value>) {
    match (&mut diagnostic["relatedInformation"], information) {
        (Value::Array(list), information) => list.extend(information),
        (none, information) => *none = information.into_iter().collect(),
    }
}

/// Source text in the log may look like a message.
fn is_excerpt(line: &str) -> bool {
    line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|')
}

fn parse_line(line: &str) -> Option<(Place<'_>, Option<Severity>, &str)> {
    let mut starts = [0].into_iter().chain(line.match_indices(": ").map(|(at, _)| at + 2));
    starts.find_map(|at| {
        let (kind, severity) = KINDS.iter().find(|(kind, _)| line[at..].starts_with(kind))?;
        Some((Place::parse(&line[..at]), *severity, &line[at + kind.len()..]))
    })
}

impl<'l> Place<'l> {
    fn parse(text: &'l str) -> Self {
        let mut place = Self { file: text.trim_end().trim_end_matches(':'), ..Self::default() };
        for _ in 0..2 {
            let Some((file, number)) = place.file.rsplit_once(':') else { break };
            let Ok(number) = number.parse() else { break };
            place = Self { file, line: number, column: place.line };
        }
        place
    }

    fn bytes(&self, text: &Text) -> Range<usize> {
        let line = self.line.saturating_sub(1);
        self.column.checked_sub(1).map_or(text.code_of_line(line), |at| text.token(line, at))
    }

    /// `None` if no editor could open it, as for the built-in header.
    fn location(&self, text: &Text, own_uri: &str) -> Option<Value> {
        if self.file == MAIN_FILE {
            return Some(json!({ "uri": own_uri, "range": text.range(self.bytes(text)) }));
        }
        let path = Path::new(self.file).canonicalize().ok()?;
        let start = json!({ "line": self.line.saturating_sub(1), "character": 0 });
        Some(json!({ "uri": uri::from_path(&path), "range": { "start": start, "end": start } }))
    }
}
