//! The text of the IR, with what it declares and its metadata.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::value::quoted;
use crate::{Result, Translation};

const HEADER: &str = "target datalayout = \"e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-\
    v256:256-v512:512-v1024:1024-G1\"\ntarget triple = \"spir64\"\n";

const KEEP_LINES: &str = "!llvm.module.flags = !{!4000000000, !4000000001}\n\
    !4000000000 = !{i32 7, !\"Dwarf Version\", i32 4}\n\
    !4000000001 = !{i32 2, !\"Debug Info Version\", i32 3}\n";

#[derive(Default)]
pub struct Output {
    text: String,
    /// The names that the module itself defines or imports.
    symbols: FxHashSet<String>,
    /// The built-in functions and intrinsics that are called.
    declarations: BTreeMap<String, String>,
    nodes: FxHashMap<String, usize>,
    node_count: usize,
    /// The node of the compile unit, once there is a source line.
    unit: Option<String>,
}

impl Output {
    pub fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{line}");
    }

    /// Takes a name that is visible outside the module.
    pub fn claim(&mut self, name: &str) -> Result {
        ensure!(!name.is_empty(), "a kernel or a linked symbol has no name");
        ensure!(self.symbols.insert(name.into()), "{name:?} is defined more than once");
        Ok(())
    }

    pub fn is_claimed(&self, name: &str) -> bool {
        self.symbols.contains(name)
    }

    pub fn declare(&mut self, name: &str, declaration: impl FnOnce() -> String) {
        if !self.is_claimed(name) && !self.declarations.contains_key(name) {
            self.declarations.insert(name.into(), declaration());
        }
    }

    /// Adds a metadata node, in whose text `own` gives its name, and returns that name.
    pub fn new_node(&mut self, text: impl FnOnce(&str) -> String) -> String {
        let own = format!("!{}", self.node_count);
        self.node_count += 1;
        self.line(format_args!("{own} = {}", text(&own)));
        own
    }

    /// The name of the node that has this text.
    pub fn node(&mut self, text: String) -> String {
        if let Some(number) = self.nodes.get(&text) {
            return format!("!{number}");
        }
        self.nodes.insert(text.clone(), self.node_count);
        self.new_node(|_| text)
    }

    pub fn file(&mut self, name: &str) -> String {
        self.node(format!("!DIFile(filename: {}, directory: \".\")", quoted(name)))
    }

    pub fn subprogram(&mut self, name: &str, file: &str, line: u32) -> String {
        let file = self.file(file);
        let unit = self.unit.take().unwrap_or_else(|| {
            let fields = "language: DW_LANG_OpenCL, emissionKind: LineTablesOnly";
            self.new_node(|_| format!("distinct !DICompileUnit({fields}, file: {file})"))
        });
        let subprogram = self.new_node(|_| {
            format!(
                "distinct !DISubprogram(name: {}, scope: {file}, file: {file}, line: {line}, \
                 type: !DISubroutineType(types: !{{}}), spFlags: DISPFlagDefinition, unit: {unit})",
                quoted(name)
            )
        });
        self.unit = Some(unit);
        subprogram
    }

    pub fn finish(mut self) -> Translation {
        std::mem::take(&mut self.declarations).into_values().for_each(|line| self.line(line));
        let keep_lines = self.unit.take().map(|unit| {
            self.line(format_args!("!llvm.dbg.cu = !{{{unit}}}"));
            KEEP_LINES
        });
        self.text.insert_str(0, HEADER);
        Translation { ir: self.text, keep_lines }
    }
}
