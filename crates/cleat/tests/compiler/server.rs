//! `cleat lsp`, as an editor sees it.

use std::fs;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{CLEAT, assert_has};

const SCALE: &str = "kernel void scale(global float *p, global const int *to) {
    int i = get_global_id(0);
    p[i] = sqrt(p[i]) * 0.1;
}
";

/// It needs minutes, and little memory.
const ENDLESS: &str =
    "#if __INCLUDE_LEVEL__ < 40\n#include \"endless.h\"\n#include \"endless.h\"\n#endif\n";

struct Editor {
    server: Child,
    input: ChildStdin,
    messages: Receiver<Message>,
    folder: TempDir,
    last_number: i32,
}

impl Editor {
    fn start(variables: &[(&str, &str)]) -> Self {
        let folder = TempDir::with_prefix("my kernels ").unwrap();
        let mut command = Command::new(CLEAT);
        command.arg("lsp").envs(variables.iter().copied()).env("TMPDIR", folder.path());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let input = server.stdin.take().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut output) {
                _ = sender.send(message);
            }
        });
        let mut editor = Self { server, input, messages, folder, last_number: 0 };
        editor.ask("initialize", json!({ "capabilities": {} })).unwrap();
        editor.notify("textDocument/didOpen", json!({ "textDocument": { "text": "" } }));
        editor
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn with_uri(&self, mut params: Value) -> Value {
        let path = self.folder.path().join("k.cl").display().to_string();
        params["textDocument"]["uri"] = format!("file://{}", path.replace(' ', "%20")).into();
        params
    }

    fn notify(&mut self, method: &str, params: Value) {
        let notification = Notification::new(method.into(), self.with_uri(params));
        Message::from(notification).write(&mut self.input).unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> i32 {
        self.last_number += 1;
        let request = Request::new(self.last_number.into(), method.into(), self.with_uri(params));
        Message::from(request).write(&mut self.input).unwrap();
        self.last_number
    }

    fn next<T>(&self, mut wanted: impl FnMut(Message) -> Option<T>) -> T {
        loop {
            let message = self.messages.recv_timeout(Duration::from_secs(60)).expect("an answer");
            if let Some(found) = wanted(message) {
                return found;
            }
        }
    }

    fn answer(&self, number: i32) -> Result<Value, i32> {
        self.next(|message| match message {
            Message::Response(Response { id, response_result }) if id == number.into() => {
                Some(response_result.map_err(|error| error.code))
            }
            _ => None,
        })
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<Value, i32> {
        let number = self.send(method, params);
        self.answer(number)
    }

    fn ask_at(&mut self, what: &str, line: usize, character: usize) -> Value {
        let position = json!({ "position": { "line": line, "character": character } });
        self.ask(&format!("textDocument/{what}"), position).unwrap()
    }

    fn type_in(&mut self, text: &str) {
        self.last_number += 1;
        let document = json!({ "version": self.last_number });
        let params = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", params);
    }

    /// The next ones for the newest text.
    fn diagnostics(&self) -> Vec<Value> {
        self.next(|message| match message {
            Message::Notification(it) if it.params["version"] == self.last_number => {
                it.params["diagnostics"].as_array().cloned()
            }
            _ => None,
        })
    }

    fn check(&mut self, text: &str) -> Vec<Value> {
        self.type_in(text);
        self.diagnostics()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

fn span(diagnostic: &Value) -> [u64; 3] {
    let [start, end] = ["start", "end"].map(|end| &diagnostic["range"][end]);
    [&start["line"], &start["character"], &end["character"]].map(|it| it.as_u64().unwrap())
}

#[test]
fn errors_are_placed_in_utf16_whatever_ends_the_lines() {
    let mut editor = Editor::start(&[]);
    for end in ["\n", "\r\n", "\r"] {
        let line = "/* é😀 x:1:1: error: no */ *p = missing;";
        let found = editor.check(&format!("\u{feff}kernel void k(global int *p) {{{end}{line} }}"));
        assert_eq!((found.len(), span(&found[0])), (1, [1, 32, 39]), "{found:?}");
        assert_eq!(found[0]["message"], "use of undeclared identifier 'missing'");
    }
    // This one comes from Cleat's own checks, after Clang.
    let found = editor.check("int f(void);\nkernel void k(global int *p) { *p = f(); }");
    assert_eq!((span(&found[0]), &found[0]["severity"]), ([1, 36, 37], &json!(1)));
    let found = editor.check("constant int a = 1;\nconstant int a = 2;");
    assert_eq!(span(&found[0]["relatedInformation"][0]["location"]), [0, 13, 14]);
}

#[test]
fn a_header_beside_the_file_is_found_and_its_errors_show_at_the_include() {
    let mut editor = Editor::start(&[]);
    editor.write("a.h", "\n\nint f(void) { return x; }");
    let found = editor.check("\n#include \"a.h\"\n");
    assert_eq!(span(&found[0]), [1, 0, 14]);
    assert_has(&found[0]["message"].to_string(), "a.h:3: use of undeclared identifier 'x'");
    let related = found[0]["relatedInformation"][0]["location"]["uri"].to_string();
    assert_has(&related, "/my%20kernels%20");
    editor.write("a.h", "");
    editor.notify("workspace/didChangeWatchedFiles", json!({}));
    assert_eq!(editor.diagnostics(), [] as [Value; 0]);
}

#[test]
fn settings_come_from_the_project_file() {
    let mut editor = Editor::start(&[]);
    let source = "kernel void k(global int *p) { *p = N; }";
    assert_eq!(editor.check(source).len(), 1);
    editor.write("cleat.toml", "target = 'cortex-a53'\ndefine = ['N=1']");
    assert_eq!(editor.check(source).len(), 0);
    assert_has(&editor.ask("textDocument/codeLens", json!({})).unwrap().to_string(), "cortex-a53");
    editor.write("cleat.toml", "\ntagret = 'native'");
    assert_has(&editor.check(source)[0].to_string(), "cleat.toml: line 2: unknown field `tagret`");
}

#[test]
fn costs_are_those_of_the_newest_text() {
    let mut editor = Editor::start(&[]);
    editor.write("cleat.toml", "target = 'x86-64-v3'");
    editor.type_in(SCALE);
    editor.check(&format!("\n\n{SCALE}"));
    let advice = editor.diagnostics();
    assert!(advice.iter().any(|it| span(it)[0] == 4 && it.to_string().contains("double")));

    let range = json!({ "range": { "start": { "line": 4 }, "end": { "line": 4 } } });
    let hints = editor.ask("textDocument/inlayHint", range).unwrap();
    assert_eq!(hints[0]["position"], json!({ "line": 4, "character": 28 }));
    assert_has(hints[0]["label"].as_str().unwrap(), " cycles (");
    let lenses = editor.ask("textDocument/codeLens", json!({})).unwrap();
    assert_eq!(span(&lenses[0])[0], 2);
    assert_has(&lenses[0]["command"]["title"].to_string(), "cycles per work-item");
    let hover = editor.ask_at("hover", 4, 12).to_string();
    assert_has(&hover, "vsqrtps");
    assert_has(&hover, "floatn sqrt(floatn)");
}

#[test]
fn built_ins_complete_and_show_their_signatures() {
    let mut editor = Editor::start(&[]);
    editor.type_in("get_\nv.\nclamp(f(1, 2), /* , */ (float2)(a[0], ',');\nprintf(\"a,b\", 1, 2");
    let offered = editor.ask_at("completion", 0, 4).to_string();
    assert_has(&offered, "size_t get_global_id(uint)");
    assert_has(&offered, "unique global work-item ID");
    assert_eq!(editor.ask_at("completion", 1, 2), json!([]));
    let help = editor.ask_at("signatureHelp", 2, 41);
    assert_eq!(help["activeParameter"], 1);
    let first = json!({ "label": "char clamp(char, char, char)", "second": { "label": [17, 21] } });
    assert_eq!(help["signatures"][0]["label"], first["label"]);
    assert_eq!(help["signatures"][0]["parameters"][1], first["second"]);
    assert_eq!(editor.ask_at("signatureHelp", 3, 0), Value::Null);
    assert_eq!(editor.ask_at("signatureHelp", 3, 99)["activeParameter"], 1);
}

#[test]
fn every_function_that_is_offered_is_one_that_the_compiler_knows() {
    let mut editor = Editor::start(&[]);
    for standard in ["CL1.2", "CL3.0"] {
        let options = format!("-cl-std={standard}");
        editor.write("cleat.toml", &format!("options = '{options}'"));
        editor.type_in("");
        let offered = editor.ask_at("completion", 0, 0);
        let functions = offered.as_array().unwrap().iter().filter(|item| item["kind"] == 3);
        let names: Vec<_> = functions.map(|item| item["label"].as_str().unwrap()).collect();
        assert!(names.len() > 800 && names.contains(&"as_float4") && names.contains(&"printf"));
        assert_eq!(names.contains(&"atomic_fetch_add_explicit"), standard == "CL3.0");
        // `sizeof` keeps a name from being called, and Clang still looks it up.
        let uses = names.iter().filter(|name| !name.starts_with("as_"));
        let uses: Vec<_> =
            uses.map(|name| format!("(void)sizeof({name}(0,0,0,0,0,0,0,0,0));")).collect();
        for some in uses.chunks(18) {
            let log = crate::errors(format!("void f(void) {{ {} }}", some.join("\n")), &options);
            assert!(!log.contains("undeclared"), "{log}");
        }
    }
}

#[test]
fn a_build_that_would_not_end_is_cancelled_by_the_next_edit() {
    let mut editor = Editor::start(&[("CLEAT_BUILD_TOKENS", "1000000000000000")]);
    editor.write("endless.h", ENDLESS);
    editor.type_in(ENDLESS);
    let [cancelled, stale] = [(); 2].map(|()| editor.send("textDocument/codeLens", json!({})));
    editor.notify("$/cancelRequest", json!({ "id": cancelled }));
    assert_eq!(editor.answer(cancelled), Err(ErrorCode::RequestCanceled as i32));
    // Meanwhile the server answers, and the build gets under way.
    assert_has(&editor.ask_at("completion", 0, 0).to_string(), "barrier");
    editor.type_in("wrong");
    assert_eq!(editor.answer(stale), Err(ErrorCode::ContentModified as i32));
    assert_has(&editor.diagnostics()[0].to_string(), "wrong");
}

#[test]
fn nothing_that_is_typed_ends_the_server() {
    let mut editor = Editor::start(&[]);
    let source = format!("/* é */ #define S \"😀\\\"\"\n{SCALE}");
    for (end, _) in source.char_indices() {
        editor.type_in(&source[..end]);
        let line = source[..end].matches('\n').count();
        editor.ask_at("signatureHelp", line, end % 31);
        if end % 8 == 0 {
            editor.ask_at("hover", line + end % 3, end % 29);
        }
    }
    assert_has(&editor.check("#pragma clang __debug crash")[0].to_string(), "crashed");
    assert_has(&editor.check(&"(".repeat(100_000))[0].to_string(), "nesting");
    assert_eq!(span(&editor.check("#line 4000000\nwrong")[0]), [1, 5, 5]);

    editor.input.write_all(b"Content-Length: 2\r\n\r\n{]").unwrap();
    assert_eq!(editor.ask("textDocument/hover", json!({})), Err(ErrorCode::InvalidParams as i32));
    assert_eq!(editor.ask("unheard/of", json!({})), Err(ErrorCode::MethodNotFound as i32));
    assert_eq!(editor.check("").len(), 0);
    assert_eq!(editor.ask("shutdown", json!({})), Ok(Value::Null));
    editor.notify("exit", json!({}));
    assert!(editor.server.wait().unwrap().success());
}
