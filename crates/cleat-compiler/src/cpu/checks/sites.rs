//! The numbered places that reports name.

use std::collections::hash_map::Entry;

use cleat_abi::check::{Action, Place, Site};
use cleat_llvm::{Function, Location, Module, SourceFile, Value};
use rustc_hash::FxHashMap;

/// A generated line can be as long as a whole program.
const MOST_CHARACTERS: usize = 300;

#[derive(Default)]
pub struct Sites {
    pub all: Vec<Site>,
    /// Copies of a place that inlining made share a site, which names the first of their calls.
    numbers: FxHashMap<(Action, Option<Place>), u32>,
    /// Whether the kernel only calls a function with its body, as Clang makes it.
    is_stub: bool,
    files: Vec<SourceFile>,
    /// By the file's name and the line's number, as `#line` has changed them.
    lines: FxHashMap<String, FxHashMap<u32, String>>,
}

impl Sites {
    /// Nothing has been inlined yet.
    pub fn new(module: &Module<'_>, kernel: Function) -> Self {
        let own_body = format!("__clang_ocl_kern_imp_{}", kernel.name());
        let mut callees = kernel.instructions().into_iter().filter_map(Value::callee);
        let mut sites =
            Self { is_stub: callees.any(|it| it.name() == own_body), ..Self::default() };
        module.main_files().into_iter().for_each(|file| sites.read(file));
        sites
    }

    pub fn number(&mut self, instruction: Value, action: Action) -> u32 {
        let place = instruction.location().map(|location| self.place(location));
        match self.numbers.entry((action.clone(), place)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                new.insert(self.all.len() as u32);
                self.add(instruction, action)
            }
        }
    }

    pub fn add_sources<'s>(
        &mut self,
        instruction: Value,
        action: Action,
        sources: impl IntoIterator<Item = &'s u32>,
    ) {
        let number = self.number(instruction, action);
        let known = &mut self.all[number as usize].sources;
        known.extend(sources);
        known.sort_unstable();
        known.dedup();
    }

    /// A site that no other instruction shares.
    pub fn add(&mut self, instruction: Value, action: Action) -> u32 {
        let chain = std::iter::successors(instruction.location(), |location| location.call_site());
        let is_stub = self.is_stub;
        let is_real = |at: &Location| at.line() != 0 && (!is_stub || at.call_site().is_some());
        let places = chain.filter(is_real).map(|location| self.place(location)).collect();
        self.all.push(Site { action, places, sources: Vec::new() });
        self.all.len() as u32 - 1
    }

    fn place(&mut self, location: Location) -> Place {
        let file = location.source_file().inspect(|&file| self.read(file));
        let (file, line) = (file.map(SourceFile::name).unwrap_or_default(), location.line());
        let text = self.lines.get(&file).and_then(|lines| lines.get(&line)).cloned();
        Place { file, line, column: location.column(), text }
    }

    fn read(&mut self, file: SourceFile) {
        if self.files.contains(&file) {
            return;
        }
        self.files.push(file);
        let (mut name, mut number) = (file.name(), 1u32);
        for line in file.text().lines() {
            if let Some((next, renamed)) = line_directive(line) {
                number = next;
                name = renamed.map_or(name, String::from);
                continue;
            }
            let text = line.trim().chars().take(MOST_CHARACTERS).collect();
            self.lines.entry(name.clone()).or_default().entry(number).or_insert(text);
            number = number.saturating_add(1);
        }
    }
}

/// The number and the name in `#line 7 "name"`, or in a preprocessor's `# 7 "name"`.
fn line_directive(line: &str) -> Option<(u32, Option<&str>)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start();
    let number = rest.strip_prefix("line").unwrap_or(rest).split_whitespace().next()?;
    Some((number.parse().ok()?, rest.split('"').nth(1)))
}
