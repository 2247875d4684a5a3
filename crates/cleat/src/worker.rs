//! The compiler as a process of its own, which answers requests until it is idle.
//!
//! One thread compiles. The main thread watches the time and the memory, and ends the process with
//! an answer when either passes its limit, since LLVM cannot be interrupted.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::process::{self, ExitCode};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use cleat_abi::limits::Limits;
use cleat_abi::protocol::{self, Failure, FailureKind, Hello, Product, Request, Response};
use cleat_compiler::TokenLimit;
use serde::Serialize;

use crate::linux;

/// Clang recurses once for each operator in a chain. Only the part that is used takes memory.
const STACK_BYTES: usize = 512 << 20;
const IDLE_TIME: Duration = Duration::from_secs(10);
const WATCH_INTERVAL: Duration = Duration::from_millis(25);
/// A worker that holds more than this after a job leaves, which gives the memory back.
const RETIRING_MEGABYTES: u64 = 1024;

/// When the job in progress started, and its limits.
static CURRENT: Mutex<Option<(Instant, Limits)>> = Mutex::new(None);

type Current = MutexGuard<'static, Option<(Instant, Limits)>>;

fn current() -> Current {
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn serve() -> Result<ExitCode> {
    linux::prepare_worker();
    send(&Hello { build_id: cleat_build_id::BUILD_ID.into(), process_id: process::id() });
    let compiler = with_large_stack(answer_requests)?;
    while !compiler.is_finished() && !linux::wait_for_hang_up(WATCH_INTERVAL) {
        let job = current();
        if let Some(reason) = job.and_then(|(start, limits)| passed_limit(start, &limits)) {
            give_up(job, Failure::new(FailureKind::Program, reason));
        }
    }
    linux::exit_at_once()
}

fn answer_requests() {
    let mut input = io::stdin().lock();
    while linux::wait_for_input(IDLE_TIME) {
        let Ok(request) = protocol::receive::<Request>(&mut input, &mut Vec::new()) else { break };
        *current() = Some((Instant::now(), request.limits));
        let response = perform(&request, |failure| give_up(current(), failure));
        *current() = None;
        send(&response);
        if linux::resident_megabytes() > RETIRING_MEGABYTES.min(request.limits.megabytes / 2) {
            break;
        }
        // An idle worker must not keep a file system from being unmounted.
        env::set_current_dir("/").ok();
    }
    linux::exit_at_once()
}

/// Holding the lock to the end keeps the other thread from answering too.
fn give_up(_job: Current, failure: Failure) -> ! {
    send::<Response>(&Err(failure));
    linux::exit_at_once()
}

fn perform(request: &Request, abandon: fn(Failure) -> !) -> Response {
    // Where the host's directory is gone or closed, no relative path may lead anywhere.
    if request.directory.as_ref().is_none_or(|path| env::set_current_dir(path).is_err()) {
        env::set_current_dir("/proc/self/fdinfo").ok();
    }
    cleat_analyze::perform(&request.job, TokenLimit { tokens: request.limits.tokens, abandon })
}

fn passed_limit(start: Instant, limits: &Limits) -> Option<String> {
    let (amount, unit, variable) = if start.elapsed().as_secs() >= limits.seconds {
        (limits.seconds, "s", "CLEAT_BUILD_SECONDS")
    } else if linux::resident_megabytes() > limits.megabytes {
        (limits.megabytes, "MiB of memory", "CLEAT_BUILD_MEGABYTES")
    } else {
        return None;
    };
    Some(format!("the compiler needed more than {amount} {unit}; {variable} is the limit"))
}

/// A failure means that the driver has gone, which the next read will show.
fn send<T: Serialize>(message: &T) {
    // Standard error is the same socket, and has no buffer.
    io::stderr().write_all(&protocol::encode(message)).ok();
}

fn with_large_stack<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<thread::JoinHandle<T>> {
    let bytes = STACK_BYTES.min(linux::address_space_limit() / 8);
    let builder = thread::Builder::new().name("compiler".into()).stack_size(bytes);
    builder.spawn(work).context("cannot start the compiler's thread")
}

/// Does a saved request in this process, where a debugger can watch it.
pub fn replay(path: &Path) -> Result<ExitCode> {
    let read = || protocol::receive::<Request>(&mut BufReader::new(File::open(path)?), &mut vec![]);
    let request =
        read().with_context(|| format!("cannot read a request from {}", path.display()))?;
    let abandon = |failure| {
        eprint!("{failure}");
        process::exit(1)
    };
    match with_large_stack(move || perform(&request, abandon))?.join() {
        Ok(Ok(Product::Program(built, _))) => eprint!("{}", built.log),
        Ok(Ok(_)) => {}
        Ok(Err(failure)) => abandon(failure),
        Err(_) => bail!("the compiler crashed"),
    }
    println!("The request succeeded.");
    Ok(ExitCode::SUCCESS)
}
