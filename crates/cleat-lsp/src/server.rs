//! The protocol: what each message from the editor does, and what it is told in return.

use std::collections::HashMap;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use cleat_analyze::report::KernelReport;
use cleat_analyze::{analyze_kernel, project};
use cleat_client::{Built, Config, Failure, FailureKind};
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde_json::{Value, json};

use crate::diagnostics::{self, Severity};
use crate::document::{Document, Settings};
use crate::lane::Lane;
use crate::text::Text;

pub enum Event {
    Message(Message),
    EditorGone,
    /// For the document of this revision, like the next.
    Built(u64, Result<Built, Failure>),
    Analyzed(u64, Result<Vec<KernelReport>, Failure>),
}

#[derive(PartialEq)]
enum Phase {
    Starting,
    Serving,
    ShutDown,
}

pub struct Server {
    phase: Phase,
    /// The editor's.
    capabilities: Value,
    documents: HashMap<String, Document>,
    last_revision: u64,
    last_request: i32,
    builder: Lane,
    analyzer: Lane,
    events: Sender<Event>,
}

type Refusal = (ErrorCode, String);

impl Server {
    pub fn new(config: &Config, events: &Sender<Event>) -> Self {
        Self {
            phase: Phase::Starting,
            capabilities: Value::Null,
            documents: HashMap::new(),
            last_revision: 0,
            last_request: 0,
            builder: Lane::start(config),
            analyzer: Lane::start(config),
            events: events.clone(),
        }
    }

    /// Returns the server's status when it is time to end.
    pub fn handle(&mut self, event: Event) -> Option<ExitCode> {
        let status = ExitCode::from(u8::from(self.phase != Phase::ShutDown));
        match event {
            Event::EditorGone => return Some(status),
            Event::Message(Message::Notification(it)) if it.method == "exit" => {
                return Some(status);
            }
            Event::Message(Message::Notification(it)) => _ = self.notice(&it),
            Event::Message(Message::Request(request)) => self.request(request),
            Event::Message(Message::Response(_)) => {}
            Event::Built(revision, built) => _ = self.built(revision, built),
            Event::Analyzed(revision, kernels) => _ = self.analyzed(revision, kernels),
        }
        None
    }

    fn request(&mut self, request: Request) {
        let needs_costs = ["inlayHint", "codeLens", "hover"]
            .iter()
            .any(|name| request.method.strip_prefix("textDocument/") == Some(name));
        let document = uri_in(&request.params).and_then(|uri| self.documents.get_mut(uri));
        if let Some(document) = document.filter(|it| needs_costs && it.kernels.is_none()) {
            return document.waiting.push(request);
        }
        match contained(|| self.answer(&request)) {
            Some(Ok(result)) => send(Response::new_ok(request.id, result)),
            Some(Err(refusal)) => refuse(request.id, refusal),
            None => refuse(request.id, (ErrorCode::InternalError, "a fault in Cleat".into())),
        }
    }

    fn answer(&mut self, Request { method, params, .. }: &Request) -> Result<Value, Refusal> {
        match (&self.phase, method.as_str()) {
            (Phase::Starting, "initialize") => {
                (self.phase, self.capabilities) = (Phase::Serving, params["capabilities"].clone());
                return Ok(description());
            }
            (Phase::Starting, _) => {
                return Err((ErrorCode::ServerNotInitialized, "initialize comes first".into()));
            }
            (Phase::ShutDown, _) | (_, "initialize") => {
                return Err((ErrorCode::InvalidRequest, format!("it is too late for {method}")));
            }
            (Phase::Serving, "shutdown") => {
                self.phase = Phase::ShutDown;
                return Ok(Value::Null);
            }
            (Phase::Serving, _) => {}
        }
        let (answer, parameter): (fn(&Document, &Value) -> Option<Value>, _) = match &**method {
            "textDocument/inlayHint" => (Document::inlay_hints, "range"),
            "textDocument/codeLens" => (|it, _| Some(it.with_costs(|it| it.code_lenses())), ""),
            "textDocument/hover" => (Document::hover, "position"),
            "textDocument/completion" => (Document::completion, "position"),
            "textDocument/signatureHelp" => (Document::signature_help, "position"),
            _ => return Err((ErrorCode::MethodNotFound, format!("there is no method {method}"))),
        };
        let document = uri_in(params).and_then(|uri| self.documents.get(uri));
        let document =
            document.ok_or((ErrorCode::InvalidParams, "the document is not open".into()))?;
        answer(document, &params[parameter])
            .ok_or_else(|| (ErrorCode::InvalidParams, format!("the {parameter} is not valid")))
    }

    /// A notification that lacks something is dropped, since it cannot be answered.
    fn notice(&mut self, Notification { method, params }: &Notification) -> Option<()> {
        let new_text = |text: &Value| Some(Arc::new(Text::new(text.as_str()?.into())));
        let document = &params["textDocument"];
        match method.as_str() {
            _ if self.phase != Phase::Serving => {}
            "initialized" => self.watch_files(),
            "textDocument/didOpen" => {
                self.revise(uri_in(params)?, new_text(&document["text"])?, &document["version"]);
            }
            "textDocument/didChange" => {
                let text = new_text(&params["contentChanges"].as_array()?.last()?["text"])?;
                self.revise(uri_in(params)?, text, &document["version"]);
            }
            "textDocument/didClose" => {
                let uri = uri_in(params)?;
                self.forget(uri).into_iter().for_each(refuse_as_stale);
                publish(uri, &Value::Null, &[]);
            }
            // It may have been a header, or the settings.
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => self.revise_all(),
            "$/cancelRequest" => {
                let id: RequestId = serde_json::from_value(params["id"].clone()).ok()?;
                let mut lists = self.documents.values_mut().map(|document| &mut document.waiting);
                lists.find_map(|waiting| waiting.extract_if(.., |it| it.id == id).next())?;
                refuse(id, (ErrorCode::RequestCanceled, "cancelled".into()));
            }
            _ => {}
        }
        Some(())
    }

    /// Drops a document and its work, and returns the requests that waited for it.
    fn forget(&mut self, uri: &str) -> Vec<Request> {
        self.builder.cancel(uri);
        self.analyzer.cancel(uri);
        self.documents.remove(uri).map(|document| document.waiting).unwrap_or_default()
    }

    /// Starts afresh on a document.
    fn revise(&mut self, uri: &str, text: Arc<Text>, version: &Value) {
        let is_same = self.documents.get(uri).is_some_and(|old| Arc::ptr_eq(&old.text, &text));
        let mut waiting = self.forget(uri);
        if !is_same {
            waiting.drain(..).for_each(refuse_as_stale);
        }
        self.last_revision += 1;
        let (revision, events) = (self.last_revision, self.events.clone());
        let settings = Settings::read(uri);
        let document = Document {
            text: text.clone(),
            version: version.clone(),
            revision,
            settings: settings.as_ref().ok().cloned().unwrap_or_default(),
            diagnostics: Vec::new(),
            kernels: None,
            waiting,
        };
        self.documents.insert(uri.into(), document);
        self.builder.submit(uri, move |compiler| {
            let built = contained_job(|| {
                let Settings { target, options } =
                    settings.map_err(|error| Failure::new(FailureKind::Options, error))?;
                cleat_analyze::build(compiler, text.content.as_bytes(), &target, &options.build)
            });
            _ = events.send(Event::Built(revision, built));
        });
    }

    fn revise_all(&mut self) {
        let open = self.documents.iter();
        let mut open: Vec<_> = open
            .map(|(uri, it)| (it.revision, uri.clone(), it.text.clone(), it.version.clone()))
            .collect();
        // The one that was edited last is submitted last, and so built first.
        open.sort_by_key(|document| document.0);
        for (_, uri, text, version) in open {
            self.revise(&uri, text, &version);
        }
        for (capability, method) in [
            ("inlayHint", "workspace/inlayHint/refresh"),
            ("codeLens", "workspace/codeLens/refresh"),
        ] {
            if self.capabilities["workspace"][capability]["refreshSupport"] == true {
                self.ask(method, Value::Null);
            }
        }
    }

    fn built(&mut self, revision: u64, built: Result<Built, Failure>) -> Option<()> {
        let (uri, document) = self.documents.iter_mut().find(|(_, it)| it.revision == revision)?;
        let log = built.as_ref().map_or_else(|failure| &failure.log, |built| &built.log);
        document.diagnostics = diagnostics::from_log(log, &document.text, uri);
        if built.is_err() && !document.diagnostics.iter().any(diagnostics::is_error) {
            document.diagnostics.push(diagnostics::general(&document.text, Severity::Error, log));
        }
        publish(uri, &document.version, &document.diagnostics);

        let Ok(Built { binary, .. }) = built else { return self.analyzed(revision, Ok(vec![])) };
        let (Settings { target, options }, events) =
            (document.settings.clone(), self.events.clone());
        self.analyzer.submit(uri, move |compiler| {
            let analyze = |kernel| analyze_kernel(compiler, &binary, kernel, &target, &options);
            let kernels = contained_job(|| binary.kernels().iter().map(analyze).collect());
            _ = events.send(Event::Analyzed(revision, kernels));
        });
        Some(())
    }

    fn analyzed(&mut self, revision: u64, found: Result<Vec<KernelReport>, Failure>) -> Option<()> {
        let (uri, document) = self.documents.iter_mut().find(|(_, it)| it.revision == revision)?;
        let fault = found.as_ref().err().map(|failure| {
            let message = format!("no costs: {}", failure.log.trim_start_matches("error: "));
            diagnostics::general(&document.text, Severity::Warning, &message)
        });
        document.kernels = Some(found.unwrap_or_default());
        let mut more = document.with_costs(|costs| costs.advice());
        more.extend(fault);
        if !more.is_empty() {
            publish(uri, &document.version, &[&document.diagnostics[..], &more].concat());
        }
        std::mem::take(&mut document.waiting).into_iter().for_each(|it| self.request(it));
        Some(())
    }

    fn watch_files(&mut self) {
        const METHOD: &str = "workspace/didChangeWatchedFiles";
        if self.capabilities["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
            let patterns = [&format!("**/{}", project::FILE_NAME), "**/*.{h,clh,inc}"];
            let watchers = patterns.map(|pattern| json!({ "globPattern": pattern }));
            let options = json!({ "watchers": watchers });
            let watch = json!({ "id": METHOD, "method": METHOD, "registerOptions": options });
            self.ask("client/registerCapability", json!({ "registrations": [watch] }));
        }
    }

    fn ask(&mut self, method: &str, params: Value) {
        self.last_request = self.last_request.wrapping_add(1);
        send(Request::new(self.last_request.into(), method.into(), params));
    }
}

fn description() -> Value {
    // A kernel's source is short, and a whole text cannot get out of step.
    const WHOLE_TEXT: u8 = 1;
    json!({
        "serverInfo": { "name": "cleat", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "change": WHOLE_TEXT, "save": true },
            "inlayHintProvider": true,
            "codeLensProvider": {},
            "hoverProvider": true,
            "completionProvider": { "resolveProvider": false },
            "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        },
    })
}

fn uri_in(params: &Value) -> Option<&str> {
    params["textDocument"]["uri"].as_str()
}

/// A panic is printed, and costs one answer.
fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

fn contained_job<T>(job: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    contained(job).unwrap_or_else(|| Err(Failure::new(FailureKind::Compiler, "a fault in Cleat")))
}

fn publish(uri: &str, version: &Value, diagnostics: &[Value]) {
    let mut params = json!({ "uri": uri, "diagnostics": diagnostics });
    if !version.is_null() {
        params["version"] = version.clone();
    }
    send(Notification::new("textDocument/publishDiagnostics".into(), params));
}

fn refuse(id: RequestId, (code, reason): Refusal) {
    send(Response::new_err(id, code as i32, reason));
}

fn refuse_as_stale(request: Request) {
    refuse(request.id, (ErrorCode::ContentModified, "the document has changed".into()));
}

/// A failure means that the editor has gone, which the next read will show.
fn send(message: impl Into<Message>) {
    _ = message.into().write(&mut io::stdout().lock());
}
