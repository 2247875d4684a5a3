//! A language server for OpenCL C.
//!
//! One thread owns the documents and answers the editor, and never waits for the compiler. Two
//! [lanes](lane) do the slow work in the driver's own worker processes: one builds, for diagnostics,
//! and one analyzes, for costs. So a long analysis delays no diagnostic, and a source that crashes
//! the compiler costs a message.

mod builtins;
mod costs;
mod diagnostics;
mod document;
mod lane;
mod server;
mod text;
mod uri;

use std::io::{self, ErrorKind};
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};
use std::{env, thread};

use cleat_client::Config;
use lsp_server::Message;

use crate::server::{Event, Server};

/// Serves on standard input and output, until the editor says `exit` or goes away.
pub fn serve(config: Config) -> ExitCode {
    // Headers are looked for in the working directory, and the editor's has no bearing on a file.
    _ = env::set_current_dir("/");
    let (sender, events) = mpsc::channel();
    // Each keystroke would leave an entry in the disk cache.
    let mut server = Server::new(&Config { cache_folder: None, ..config }, &sender);
    thread::spawn(move || read_messages(&sender));
    events.into_iter().find_map(|event| server.handle(event)).unwrap_or(ExitCode::FAILURE)
}

fn read_messages(events: &Sender<Event>) {
    let mut input = io::stdin().lock();
    loop {
        match Message::read(&mut input) {
            Ok(Some(message)) => _ = events.send(Event::Message(message)),
            Err(error) if error.kind() == ErrorKind::InvalidData => eprintln!("cleat: {error}"),
            Ok(None) | Err(_) => break,
        }
    }
    _ = events.send(Event::EditorGone);
}
