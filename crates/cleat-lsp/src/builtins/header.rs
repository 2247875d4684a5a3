//! Reads as much of Clang's OpenCL headers as an editor needs: names, parameters and comments.

use std::collections::{BTreeMap, HashSet};

use cleat_abi::features;
use cleat_llvm::clang::{BASE_HEADER, FULL_HEADER};
use cleat_options::Standard;

use super::{Builtin, Kind, Signature};

/// Macros for attributes, which say nothing to the caller.
const NOISE: [&str; 5] = ["__ovld", "__cnfn", "__purefn", "__conv", "CLINKAGE"];

#[derive(Default)]
struct Reader {
    /// As `__OPENCL_C_VERSION__`.
    version: u32,
    defined: HashSet<String>,
    /// For each open `#if`, whether its present branch counts, and whether any has.
    conditions: Vec<(bool, bool)>,
    /// The last `/** … */`, until a name takes it.
    comment: String,
    /// The start of a declaration that goes on in the next line.
    statement: String,
    found: BTreeMap<String, Builtin>,
}

/// What the headers declare for this language, with the CPU device's extensions.
pub fn read(standard: Standard) -> BTreeMap<String, Builtin> {
    let language = features::CPU;
    let mut reader =
        Reader { version: version_number(&standard.name()["CL".len()..]), ..Reader::default() };
    let features = if standard >= Standard::Cl20 { language.features } else { &[] };
    reader.defined.extend(language.extensions.iter().chain(features).map(|&name| name.into()));
    for header in [BASE_HEADER, FULL_HEADER] {
        let joined = header.replace("\\\n", " ");
        let mut lines = joined.lines();
        while let Some(line) = lines.next() {
            let line = line.trim();
            if line.starts_with("/*") && !line.contains("*/") {
                let inside = lines.by_ref().take_while(|line| !line.contains("*/"));
                let inside = inside.map(|line| line.trim_start_matches([' ', '*']).trim_end());
                reader.comment = inside.collect::<Vec<_>>().join("\n");
            } else {
                let code = line.split("//").next().and_then(|code| code.split("/*").next());
                reader.read_line(code.unwrap_or_default().trim_end());
            }
        }
    }
    reader.found
}

/// 120 for `1.2` or `1_2`.
fn version_number(text: &str) -> u32 {
    text.replace(['.', '_'], "").parse::<u32>().map_or(0, |number| number * 10)
}

impl Reader {
    fn is_active(&self) -> bool {
        self.conditions.iter().all(|&(counts, _)| counts)
    }

    fn read_line(&mut self, line: &str) {
        if let Some(directive) = line.strip_prefix('#') {
            let (word, rest) = split_word(directive.trim_start());
            self.directive(word, rest.trim());
        } else if !self.is_active() {
            // The comment was about what is left out.
            self.comment.retain(|_| line.is_empty());
        } else if line.starts_with("memory_") && line.contains(" = ") {
            self.add(split_word(line).0, Kind::Constant);
        } else {
            self.statement.extend([line, " "]);
            if line.ends_with(';') {
                let statement = std::mem::take(&mut self.statement);
                self.declaration(&statement);
            }
        }
    }

    fn directive(&mut self, word: &str, rest: &str) {
        match word {
            "if" | "ifdef" | "ifndef" => {
                let holds = match word {
                    "if" => self.holds(rest),
                    _ => self.defined.contains(rest) == (word == "ifdef"),
                };
                self.conditions.push((holds, holds));
            }
            "elif" | "else" => {
                let holds = word == "else" || self.holds(rest);
                if let Some((counts, any_has)) = self.conditions.last_mut() {
                    (*counts, *any_has) = (holds && !*any_has, holds || *any_has);
                }
            }
            "endif" => _ = self.conditions.pop(),
            "define" if self.is_active() => {
                let (name, body) = split_word(rest);
                self.defined.insert(name.into());
                if let Some(ty) = name.strip_prefix("as_") {
                    self.function(ty, name, "gentype");
                } else if !body.trim().is_empty() && !body.starts_with('(') {
                    self.add(name, Kind::Constant).into_iter().for_each(|constant| {
                        constant.value = body.trim().into();
                    });
                }
            }
            _ => {}
        }
    }

    fn holds(&self, condition: &str) -> bool {
        let condition = condition.trim();
        if let Some((left, right)) = split_outside_parentheses(condition, "||") {
            return self.holds(left) || self.holds(right);
        }
        if let Some((left, right)) = split_outside_parentheses(condition, "&&") {
            return self.holds(left) && self.holds(right);
        }
        if let Some(negated) = condition.strip_prefix('!') {
            return !self.holds(negated);
        }
        if let Some(inside) = condition.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
            return self.holds(inside);
        }
        match condition.split_whitespace().collect::<Vec<_>>()[..] {
            ["__OPENCL_C_VERSION__", operator, version] => {
                let version = version_number(version.trim_start_matches("CL_VERSION_"));
                (self.version >= version) == (operator == ">=")
            }
            _ => {
                let name = condition.trim_start_matches("defined").trim_matches(['(', ')', ' ']);
                self.defined.contains(name)
            }
        }
    }

    fn declaration(&mut self, statement: &str) -> Option<()> {
        let statement = statement.split("__attribute__").next()?.trim_matches([' ', ';']);
        if statement.starts_with("typedef") {
            return self.add(statement.rsplit(' ').next()?, Kind::Type).map(drop);
        }
        let (head, parameters) = statement.strip_suffix(')')?.split_once('(')?;
        let head = tidy(head);
        let (result, name) = head.rsplit_once(' ')?;
        self.function(result, name, parameters)
    }

    fn function(&mut self, result: &str, name: &str, parameters: &str) -> Option<()> {
        let parameters = parameters.split(',').map(tidy).filter(|it| !matches!(&**it, "" | "void"));
        let signature = Signature { result: result.into(), parameters: parameters.collect() };
        self.add(name, Kind::Function)?.signatures.push(signature);
        Some(())
    }

    fn add(&mut self, name: &str, kind: Kind) -> Option<&mut Builtin> {
        let documentation = std::mem::take(&mut self.comment);
        let new = Builtin { kind, documentation, value: String::new(), signatures: Vec::new() };
        let is_public = !name.starts_with('_') && !name.starts_with("cl_");
        is_public.then(|| self.found.entry(name.into()).or_insert(new))
    }
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

fn split_outside_parentheses<'t>(text: &'t str, operator: &str) -> Option<(&'t str, &'t str)> {
    let is_outside = |before: &str| before.matches('(').count() == before.matches(')').count();
    let (at, _) = text.match_indices(operator).find(|&(at, _)| is_outside(&text[..at]))?;
    Some((&text[..at], &text[at + operator.len()..]))
}

/// With single spaces, no attributes, and address spaces as people write them.
fn tidy(text: &str) -> String {
    let words = text.split_whitespace().filter(|word| !NOISE.contains(word));
    words.map(|word| word.trim_start_matches("__")).collect::<Vec<_>>().join(" ")
}
