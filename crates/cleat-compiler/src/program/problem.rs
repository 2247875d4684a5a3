//! Errors that are found in IR, written as Clang writes its own.

use std::fmt::Write;

use cleat_llvm::Position;

/// As many as Clang reports.
const MOST_REPORTED: usize = 20;
const LONGEST_EXCERPT: usize = 4096;

pub struct Problem {
    position: Option<Position>,
    reason: String,
}

impl Problem {
    pub fn new(position: Option<Position>, reason: impl Into<String>) -> Self {
        Self { position, reason: reason.into() }
    }
}

/// Writes the log. `text_of` gives a file's text, where it is at hand.
pub fn report<'t>(problems: &[Problem], text_of: impl Fn(&str) -> Option<&'t [u8]>) -> String {
    let mut log = String::new();
    for Problem { position, reason } in problems.iter().take(MOST_REPORTED) {
        let place = match position {
            Some(Position { file, line, column: 0 }) => format!("{file}:{line}: "),
            Some(Position { file, line, column }) => format!("{file}:{line}:{column}: "),
            None => String::new(),
        };
        let excerpt = position.as_ref().and_then(|at| excerpt(text_of(&at.file)?, at));
        write!(log, "{place}error: {reason}\n{}", excerpt.unwrap_or_default()).ok();
    }
    log
}

fn excerpt(text: &[u8], position: &Position) -> Option<String> {
    let lines = || text.split(|&byte| byte == b'\n');
    if lines().any(is_line_directive) {
        return None;
    }
    let line = lines().nth((position.line as usize).checked_sub(1)?)?.trim_ascii_end();
    if line.len() > LONGEST_EXCERPT {
        return None;
    }
    let shown = |bytes| {
        String::from_utf8_lossy(bytes).replace('\u{feff}', "").replace(char::is_control, " ")
    };
    let mut excerpt = format!("{:5} | {}\n", position.line, shown(line));
    if let Some(before) = position.column.checked_sub(1).and_then(|len| line.get(..len as usize)) {
        writeln!(excerpt, "      | {}^", " ".repeat(shown(before).chars().count())).ok();
    }
    Some(excerpt)
}

/// After one of these, a line's number no longer says where it is in the text.
fn is_line_directive(line: &[u8]) -> bool {
    let directive = line.trim_ascii_start().strip_prefix(b"#").map(<[u8]>::trim_ascii_start);
    matches!(directive, Some([b'l', b'i', b'n', b'e', ..] | [b'0'..=b'9', ..]))
}
