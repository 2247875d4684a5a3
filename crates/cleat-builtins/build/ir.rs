//! Splits a module, given as the text that LLVM prints, into small ones.
//!
//! Working on text spares the build script from linking LLVM. What is written here is parsed and
//! verified again when it is assembled.

use std::collections::{BTreeMap, BTreeSet};

pub struct Module<'a> {
    /// The target and the named types.
    header: Vec<&'a str>,
    /// The lines of each function and variable.
    globals: BTreeMap<&'a str, Vec<&'a str>>,
    /// Each group of attributes, by its number.
    attributes: BTreeMap<&'a str, String>,
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (mut header, mut globals, mut attributes) =
            (Vec::new(), BTreeMap::new(), BTreeMap::new());
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            if line.starts_with("target ") || line.starts_with('%') {
                header.push(line);
            } else if let Some(group) = line.strip_prefix("attributes #") {
                attributes.insert(leading_name(group), without_target_attributes(line));
            } else if let Some(name) = names_after('@', line).next() {
                let mut definition = vec![line];
                if line.starts_with("define ") {
                    definition.extend(lines.by_ref().take_while(|line| *line != "}"));
                    definition.push("}");
                }
                globals.insert(name, definition);
            }
        }
        Self { header, globals, attributes }
    }

    /// The exported functions, grouped by their name in the source.
    pub fn families(&self) -> Vec<Vec<&'a str>> {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (&symbol, lines) in &self.globals {
            if is_exported(lines[0]) {
                families.entry(source_name(symbol)).or_default().push(symbol);
            }
        }
        families.into_values().collect()
    }

    pub fn imports(&self) -> Vec<&'a str> {
        let declared = self.globals.iter().filter(|(_, lines)| lines[0].starts_with("declare "));
        declared.map(|(&symbol, _)| symbol).collect()
    }

    /// A module with `family`, the variables and internal functions that it uses, and declarations
    /// of the rest. It has no metadata.
    pub fn extract(&self, family: &[&'a str]) -> String {
        let mut text = self.header.join("\n") + "\n";
        let mut pending = family.to_vec();
        let mut seen: BTreeSet<_> = family.iter().copied().collect();
        while let Some(symbol) = pending.pop() {
            let lines = &self.globals[symbol];
            let first = without_metadata(lines[0]);
            if !is_exported(lines[0]) {
                text += first;
            } else if family.contains(&symbol) {
                text += &first.replacen("define ", "define linkonce_odr ", 1);
            } else {
                text += &(first.replacen("define ", "declare ", 1) + "\n");
                continue;
            }
            text += if lines.len() > 1 { " {\n" } else { "\n" };
            for line in &lines[1..] {
                text += without_metadata(line);
                text += "\n";
                pending.extend(names_after('@', line).filter(|name| seen.insert(name)));
            }
        }

        let groups: BTreeSet<_> = names_after('#', &text).collect();
        let groups: Vec<_> =
            groups.iter().filter_map(|&group| self.attributes.get(group).cloned()).collect();
        text + &groups.join("\n")
    }
}

/// `sin` for `_Z3sinf`. A name that is not mangled is its own.
pub fn source_name(symbol: &str) -> &str {
    let Some(mangled) = symbol.strip_prefix("_Z") else { return symbol };
    let name = mangled.trim_start_matches(|c: char| c.is_ascii_digit());
    mangled[..mangled.len() - name.len()].parse().map_or(symbol, |length: usize| &name[..length])
}

/// Makes images, samplers and events pointers, as the front end does in programs.
pub fn replace_opaque_types(text: &str) -> String {
    let mut pieces = text.split("target(\"spirv.");
    let mut replaced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        replaced += "ptr addrspace(1)";
        replaced += piece.split_once(')').map_or(piece, |(_, rest)| rest);
    }
    replaced
}

fn is_exported(first_line: &str) -> bool {
    first_line.starts_with("define ") && !first_line.starts_with("define internal ")
}

fn names_after(sigil: char, text: &str) -> impl Iterator<Item = &str> {
    text.split(sigil).skip(1).map(leading_name)
}

fn leading_name(text: &str) -> &str {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    &text[..text.len() - text.trim_start_matches(is_in_name).len()]
}

/// Also drops the brace that opens a function.
fn without_metadata(line: &str) -> &str {
    if line.starts_with('@') {
        return line;
    }
    let code = line.split_once('!').map_or(line, |(code, _)| code);
    code.trim_end_matches([' ', ',', '{'])
}

/// Quoted attributes describe a target, and can stop inlining where they differ from the caller's.
/// The exception keeps `memmove`'s loop from becoming a call to `memmove`.
fn without_target_attributes(line: &str) -> String {
    let is_kept = |word: &&str| !word.starts_with('"') || *word == "\"no-builtins\"";
    let words: Vec<_> = line.split(' ').filter(is_kept).collect();
    words.join(" ").replace("{ }", "{ nounwind }")
}
