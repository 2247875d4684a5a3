//! One worker process, and the ways in which it can fail.

use std::io::{self, BufReader, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use cleat_abi::limits::Limits;
use cleat_abi::protocol::{self, Hello, Response};

use crate::IsCancelled;
use crate::config::Config;
use crate::linux::{self, Socket};

/// Enough to load the executable from a slow disk.
const START_TIME: Duration = Duration::from_secs(60);
/// A worker keeps the time limit itself. One that is silent for this much longer is stuck.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot start Cleat's compiler {0:?}: {1}; CLEAT_COMPILER gives its location")]
    NotStarted(PathBuf, String),
    #[error("Cleat's compiler {path:?} is build {theirs}, but the driver is build {ours}")]
    Mismatch { path: PathBuf, theirs: String, ours: String },
    /// It left without reading the request, as it does after being idle.
    #[error("the compiler ended before it read the request")]
    Gone,
    #[error("the compiler crashed or was killed{0}")]
    Died(String),
    #[error(
        "the compiler gave no answer in {0} s and was killed; CLEAT_BUILD_SECONDS is the limit"
    )]
    Stuck(u64),
    /// It ends as soon as its socket is closed.
    #[error("the request was cancelled")]
    Cancelled,
}

pub struct Worker {
    socket: BufReader<Socket>,
    process_id: u32,
}

impl Worker {
    pub fn start(config: &Config) -> Result<Self, Fault> {
        let path = &config.executable;
        let not_started = |reason: String| Fault::NotStarted(path.clone(), reason);
        let mut socket = linux::spawn_detached(path, c"worker")
            .map_err(|error| not_started(error.to_string()))?;
        socket.allow(START_TIME);
        let mut socket = BufReader::new(socket);
        let mut printed = Vec::new();
        let hello: Hello = protocol::receive(&mut socket, &mut printed)
            .map_err(|_| not_started(format!("it did not answer{}", last_words(&printed))))?;
        if hello.build_id != config.build_id {
            let ours = config.build_id.clone();
            return Err(Fault::Mismatch { path: path.clone(), theirs: hello.build_id, ours });
        }
        Ok(Self { socket, process_id: hello.process_id })
    }

    pub fn ask(
        &mut self,
        message: &[u8],
        limits: &Limits,
        is_cancelled: Option<&IsCancelled>,
    ) -> Result<Response, Fault> {
        let socket = self.socket.get_mut();
        if !socket.is_ours() {
            return Err(Fault::Gone);
        }
        socket.allow(Duration::from_secs(limits.seconds).saturating_add(GRACE));
        socket.is_cancelled = is_cancelled.cloned();
        let mut printed = Vec::new();
        let exchange = socket.send(message);
        let exchange = exchange.and_then(|()| protocol::receive(&mut self.socket, &mut printed));
        exchange.map_err(|error: io::Error| match error.kind() {
            ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => Fault::Gone,
            ErrorKind::ConnectionAborted => Fault::Cancelled,
            ErrorKind::TimedOut => {
                // Its end of the socket is still open, so the number is still its own.
                linux::kill(self.process_id);
                Fault::Stuck(limits.seconds)
            }
            _ => Fault::Died(last_words(&printed)),
        })
    }
}

fn last_words(printed: &[u8]) -> String {
    let text = String::from_utf8_lossy(&printed[printed.len().saturating_sub(4096)..]);
    match text.trim() {
        "" => String::new(),
        text => format!(": {text}"),
    }
}
