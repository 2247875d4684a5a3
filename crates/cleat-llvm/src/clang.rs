//! Clang's front end, from source to a module that no pass has touched.

use std::collections::HashMap;
use std::ffi::{OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};

use crate::shim::{Bytes, Sink, with_arguments};
use crate::{Context, Module};

/// Clang's header of types and constants, which `-fdeclare-opencl-builtins` builds on.
pub const BASE_HEADER: &str = include_str!(concat!(env!("CLANG_HEADERS"), "/opencl-c-base.h"));

/// The declarations of the built-in functions, with comments. Clang itself uses a table.
pub static FULL_HEADER: &str = include_str!(concat!(env!("CLANG_HEADERS"), "/opencl-c.h"));

/// What a path leads to.
pub struct Node {
    /// Equal for two paths that lead to the same thing.
    pub identity: [u64; 2],
    /// `None` for a directory.
    pub text: Option<Vec<u8>>,
}

/// What a source has too much of.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excess {
    Tokens,
    Nesting,
}

/// All that Clang sees of the world.
pub trait Host {
    /// Called once for each spelling of a path.
    fn find(&mut self, path: &Path) -> Option<Node>;

    /// The source has expanded `__DATE__` or its like.
    fn clock_read(&mut self);

    /// The most tokens that the preprocessor may read, in files and in macro expansions.
    fn token_limit(&self) -> u64;

    /// A limit was passed at `place`. Clang cannot be stopped there, so this ends the process.
    fn abandon(&mut self, excess: Excess, place: &str) -> !;
}

struct State<'a> {
    host: &'a mut dyn Host,
    /// Holds the texts, each with a zero byte added, for as long as Clang points into them.
    nodes: HashMap<Vec<u8>, Option<Node>>,
}

#[repr(u32)]
enum Kind {
    Missing,
    Directory,
    File,
}

#[repr(C)]
struct Entry<'a> {
    kind: Kind,
    identity: [u64; 2],
    text: Bytes<'a>,
}

#[repr(C)]
struct Callbacks<'a, 'h> {
    state: &'a mut State<'h>,
    find: for<'s> extern "C" fn(&'s mut State<'_>, Bytes<'_>) -> Entry<'s>,
    clock_read: extern "C" fn(&mut State<'_>),
    abandon: extern "C" fn(&mut State<'_>, Excess, Bytes<'_>),
    token_limit: u64,
}

extern "C" fn find<'s>(state: &'s mut State<'_>, path: Bytes<'_>) -> Entry<'s> {
    let node = state.nodes.entry(path.get().to_vec()).or_insert_with(|| {
        let node = state.host.find(Path::new(OsStr::from_bytes(path.get())))?;
        Some(Node { text: node.text.map(|text| terminated(&text)), ..node })
    });
    let (kind, identity, text) = match node {
        None => (Kind::Missing, [0; 2], &[][..]),
        Some(Node { identity, text: None }) => (Kind::Directory, *identity, &[][..]),
        Some(Node { identity, text: Some(text) }) => {
            (Kind::File, *identity, &text[..text.len() - 1])
        }
    };
    Entry { kind, identity, text: Bytes::new(text) }
}

extern "C" fn clock_read(state: &mut State<'_>) {
    state.host.clock_read();
}

extern "C" fn abandon(state: &mut State<'_>, excess: Excess, place: Bytes<'_>) {
    state.host.abandon(excess, &String::from_utf8_lossy(place.get()))
}

fn terminated(text: &[u8]) -> Vec<u8> {
    [text, &[0]].concat()
}

unsafe extern "C" {
    fn cleat_clang(
        context: LLVMContextRef,
        arguments: *const *const c_char,
        argument_count: usize,
        name: Bytes<'_>,
        source: Bytes<'_>,
        is_whole_program: bool,
        callbacks: *mut c_void,
        log: Sink<'_>,
    ) -> LLVMModuleRef;
}

pub struct Input<'a> {
    /// The options of `clang -cc1`.
    pub arguments: &'a [String],
    /// What diagnostics and line tables call the text.
    pub name: &'a str,
    pub text: &'a [u8],
    /// Whether nothing else will be linked in, so that only kernels need to be visible.
    pub is_whole_program: bool,
}

/// Returns the module, unless there were errors, and the diagnostics.
pub fn compile<'c>(
    context: &'c Context,
    input: &Input<'_>,
    host: &mut dyn Host,
) -> (Option<Module<'c>>, String) {
    let token_limit = host.token_limit();
    let state = &mut State { host, nodes: HashMap::new() };
    let mut callbacks = Callbacks { state, find, clock_read, abandon, token_limit };
    let (name, text) = (Bytes::new(input.name), terminated(input.text));
    let source = Bytes::new(&text[..input.text.len()]);
    let mut log = Vec::new();
    // SAFETY: these are `count` C strings, a zero byte follows the source, and `Callbacks` is laid
    // out as the shim's `Host`. The shim keeps no pointer after it returns.
    let raw = with_arguments(input.arguments, |words, count| unsafe {
        let (host, log) = ((&raw mut callbacks).cast(), Sink::new(&mut log));
        cleat_clang(context.raw, words, count, name, source, input.is_whole_program, host, log)
    });
    let module = (!raw.is_null()).then(|| Module { raw, context });
    (module, String::from_utf8_lossy(&log).into_owned())
}
