//! The driver's side. Unless `cleat run` has asked for a record, each function only tests a flag.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use cleat_abi::binary::Binary;
use cleat_abi::code::{Settings, Variant};

use crate::linux::{nanoseconds, thread_id};
use crate::{Activity, CALLS_VARIABLE, Compiled, FOLDER_VARIABLE, SPANS, Span, program_path};

/// A process that is killed loses the spans that ended within this long of its last.
const MOST_DELAY: u64 = 50_000_000;

/// A span's name, and what is done in it.
pub type Label = (String, Activity);

struct Request {
    folder: PathBuf,
    has_calls: bool,
}

static REQUEST: LazyLock<Option<Request>> = LazyLock::new(|| {
    let folder = std::env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty())?.into();
    Some(Request { folder, has_calls: std::env::var_os(CALLS_VARIABLE).is_some() })
});

/// The spans that are not yet written, and when the last were.
static WAITING: Mutex<(Vec<Span>, u64)> = Mutex::new((Vec::new(), 0));

#[inline]
pub fn is_on() -> bool {
    REQUEST.is_some()
}

/// Does `work`, and records it under what `describe` gives, if anything.
#[inline]
pub fn timed<T>(describe: impl FnOnce() -> Option<Label>, work: impl FnOnce() -> T) -> T {
    let begun = if is_on() { describe().map(|what| (what, nanoseconds())) } else { None };
    let result = work();
    if let Some((label, start)) = begun {
        add(label, start..nanoseconds());
    }
    result
}

/// Does the work of the API function whose Rust path is `path`.
#[inline]
pub fn call<T>(path: &str, work: impl FnOnce() -> T) -> T {
    let name = || path.rsplit("::").next().unwrap_or(path).to_owned();
    timed(|| REQUEST.as_ref()?.has_calls.then(|| (name(), Activity::Call)), work)
}

/// Describes the making of a kernel's machine code, and keeps its program.
pub fn compilation(program: &Binary, variant: &Variant, settings: &Settings) -> Option<Activity> {
    let path = program_path(&REQUEST.as_ref()?.folder, program.digest());
    if !path.exists() {
        complain(fs::write(path, program.as_bytes()));
    }
    let (family, program) = (program.family(), *program.digest());
    let (variant, settings) = (variant.clone(), settings.clone());
    Some(Activity::Compile(Box::new(Compiled { family, program, variant, settings })))
}

/// Records work that a device has timed, by the monotonic clock.
#[cold]
pub fn add((name, activity): Label, Range { start, end }: Range<u64>) {
    let (process, thread) = (std::process::id(), thread_id());
    let mut waiting = waiting();
    waiting.0.push(Span {
        name,
        activity,
        start,
        duration: end.saturating_sub(start),
        process,
        thread,
    });
    if end.saturating_sub(waiting.1) > MOST_DELAY {
        drop(waiting);
        flush();
    }
}

fn waiting() -> MutexGuard<'static, (Vec<Span>, u64)> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn flush() {
    let Some(Request { folder, .. }) = &*REQUEST else { return };
    let (spans, _) = std::mem::replace(&mut *waiting(), (Vec::new(), nanoseconds()));
    // The child of a `fork` has a copy of its parent's.
    let process = std::process::id();
    let line = |span| serde_json::to_string(span).expect("a span is plain data") + "\n";
    let text: String = spans.iter().filter(|span| span.process == process).map(line).collect();
    let file = File::options().create(true).append(true).open(folder.join(SPANS));
    complain(file.and_then(|mut file| file.write_all(text.as_bytes())));
}

fn complain(outcome: io::Result<()>) {
    if let Err(error) = outcome {
        // The host may have closed standard error, which must not become a second failure.
        _ = writeln!(io::stderr(), "cleat: cannot record in {FOLDER_VARIABLE}: {error}");
    }
}
