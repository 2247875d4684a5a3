//! The timeline that `--trace` writes, in the Trace Event format that Perfetto and Chrome read.
//!
//! Calls and builds lie on the thread that made them. Commands lie on tracks of their device, of
//! which it has as many as it ran commands at once, since the spans of a track must nest.

use std::io::{self, Write};

use serde_json::json;

use crate::{Activity, Device, Span};

/// Linux has no thread with so high a number.
const FIRST_TRACK: usize = 1 << 23;

struct Track<'a> {
    process: u32,
    device: &'a Device,
    free_from: u64,
}

/// `spans` are in the order that they began.
pub fn write(out: &mut impl Write, spans: &[Span]) -> io::Result<()> {
    let origin = spans.first().map_or(0, |span| span.start);
    let microseconds = |nanoseconds: u64| nanoseconds as f64 / 1e3;
    let mut tracks: Vec<Track<'_>> = Vec::new();
    let mut separator = "";
    write!(out, "{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[")?;
    let mut emit = |event| write!(out, "{}\n{event}", std::mem::replace(&mut separator, ","));
    for &Span { ref name, ref activity, start, duration, process, thread } in spans {
        let (category, device, args) = match activity {
            Activity::Call => ("api", None, json!({})),
            Activity::Build => ("build", None, json!({})),
            Activity::Compile(_) => ("compile", None, json!({ "kernel": name })),
            Activity::Kernel { device, global_size, local_size } => (
                "kernel",
                Some(device),
                json!({ "global_size": global_size, "local_size": local_size }),
            ),
            Activity::Transfer { device, bytes } => {
                ("transfer", Some(device), json!({ "bytes": bytes }))
            }
        };
        let thread = device.map_or(thread as usize, |device| {
            let is_free = |it: &Track<'_>| {
                (it.process, it.device) == (process, device) && it.free_from <= start
            };
            let number = tracks.iter().position(is_free).unwrap_or_else(|| {
                tracks.push(Track { process, device, free_from: 0 });
                tracks.len() - 1
            });
            tracks[number].free_from = start + duration;
            FIRST_TRACK + number
        });
        let name = if category == "compile" { &format!("compile {name}") } else { name };
        emit(json!({
            "ph": "X", "cat": category, "name": name, "pid": process, "tid": thread,
            "ts": microseconds(start - origin), "dur": microseconds(duration), "args": args,
        }))?;
    }
    for (thread, Track { process, device, .. }) in (FIRST_TRACK..).zip(tracks) {
        let args = json!({ "name": device.name });
        emit(
            json!({ "ph": "M", "name": "thread_name", "pid": process, "tid": thread, "args": args }),
        )?;
    }
    writeln!(out, "\n]}}")
}
