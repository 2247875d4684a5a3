//! What the checker has found, as `--report` writes it and as people read it.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    Misaligned,
    NullPointer,
    ReadOnly,
    DataRace,
    Divergence,
    Uninitialized,
    FailedCall,
    MappedBuffer,
    Leak,
    /// Not a mistake: something could not be checked.
    Unchecked,
}

impl Kind {
    pub fn is_kernel_fault(self) -> bool {
        !matches!(self, Kind::FailedCall | Kind::MappedBuffer | Kind::Leak | Kind::Unchecked)
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::OutOfBounds => "out-of-bounds access",
            Kind::Misaligned => "misaligned access",
            Kind::NullPointer => "null pointer access",
            Kind::ReadOnly => "write to read-only memory",
            Kind::DataRace => "data race",
            Kind::Divergence => "barrier divergence",
            Kind::Uninitialized => "uninitialized value",
            Kind::FailedCall => "failed call",
            Kind::MappedBuffer => "mapped buffer",
            Kind::Leak => "leak",
            Kind::Unchecked => "not checked",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    /// How often it happened. The rest describes the first time.
    pub count: u64,
    pub kernel: Option<String>,
    pub object: Option<Object>,
    /// In bytes from the object's start, or in pixels.
    pub offset: Option<i64>,
    /// The variables and buffers that an uninitialized value may come from.
    pub sources: Vec<String>,
    /// The fault itself. A race has the earlier access too, and a barrier a work-item that is absent.
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub space: String,
    pub name: Option<String>,
    pub argument: Option<u32>,
    pub size: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub action: String,
    pub work_item: WorkItem,
    /// The source line, then the calls that lead to it.
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkItem {
    pub global: [u64; 3],
    /// The local ID and the group's, unless the driver chose groups that the kernel cannot see.
    pub local: Option<[u64; 3]>,
    pub group: Option<[u64; 3]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub text: Option<String>,
}

/// What repeats of a finding have in common.
#[derive(PartialEq, Eq, Hash)]
pub struct Key(Kind, Option<String>, Option<String>, Vec<Line>);

impl Finding {
    pub fn new(kind: Kind, message: String) -> Self {
        Self {
            kind,
            message,
            count: 1,
            kernel: None,
            object: None,
            offset: None,
            sources: Vec::new(),
            events: Vec::new(),
        }
    }

    pub fn key(&self) -> Key {
        let firsts = self.events.iter().filter_map(|event| event.lines.first());
        let mut lines: Vec<_> = firsts.map(|line| Line { column: 0, ..line.clone() }).collect();
        lines.sort();
        let subject = match self.events.is_empty() {
            true => Some(self.message.clone()),
            false => self.object.as_ref().and_then(|object| object.name.clone()),
        };
        Key(self.kind, self.kernel.clone(), subject, lines)
    }

    /// One line that tells it from the others.
    pub fn title(&self) -> String {
        let line = self.events.first().and_then(|event| event.lines.first());
        match line.zip(self.kernel.as_ref()) {
            Some((Line { file, line, .. }, kernel)) => {
                format!("{} in kernel '{kernel}', line {line} of {file}", self.kind)
            }
            None => format!("{}: {}", self.kind, self.message),
        }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kernel = self.kernel.as_ref().map(|name| format!(" in kernel '{name}'"));
        writeln!(f, "cleat: {}{}: {}", self.kind, kernel.unwrap_or_default(), self.message)?;
        for Event { action, work_item, lines } in &self.events {
            writeln!(f, "  {action} {work_item}")?;
            for (depth, Line { file, line, text, .. }) in lines.iter().enumerate() {
                // A source file must not drive the terminal.
                let text = text.as_deref().unwrap_or_default().replace(char::is_control, " ");
                let lead = if depth == 0 { "" } else { "called from " };
                writeln!(f, "    {}", format!("{lead}{file}:{line}: {text}").trim_end())?;
            }
        }
        Ok(())
    }
}

impl Display for WorkItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let triple = |[x, y, z]: [u64; 3]| format!("({x}, {y}, {z})");
        write!(f, "work-item {}", triple(self.global))?;
        match self.local.zip(self.group) {
            Some((local, group)) => {
                write!(f, ", local {} in group {}", triple(local), triple(group))
            }
            None => Ok(()),
        }
    }
}
