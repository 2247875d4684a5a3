//! Completion, signatures and descriptions for OpenCL C's built-in names.

mod header;

use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;

use cleat_options::Standard;
use serde_json::{Value, json};

use crate::text::Call;

const KEYWORDS: &str = "kernel global local constant private read_only write_only restrict \
    volatile image1d_t image1d_array_t image1d_buffer_t image2d_t image2d_array_t image3d_t \
    sampler_t event_t half";
const WIDTHS: [&str; 5] = ["16", "2", "3", "4", "8"];
const MOST_SIGNATURES_IN_HOVER: usize = 6;

pub struct Builtins(BTreeMap<String, Builtin>);

struct Builtin {
    kind: Kind,
    documentation: String,
    /// A constant's.
    value: String,
    /// A function's.
    signatures: Vec<Signature>,
}

/// With the protocol's numbers for kinds of completion.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Function = 3,
    Keyword = 14,
    Constant = 21,
    Type = 22,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Signature {
    result: String,
    parameters: Vec<String>,
}

impl Builtins {
    pub fn of(standard: Standard) -> &'static Self {
        static BY_STANDARD: [OnceLock<Builtins>; 8] = [const { OnceLock::new() }; 8];
        BY_STANDARD[standard as usize].get_or_init(|| {
            let mut names = header::read(standard);
            for builtin in names.values_mut() {
                builtin.signatures = with_widths_as_n(&builtin.signatures);
            }
            names.extend(KEYWORDS.split(' ').map(|word| {
                let (documentation, value, signatures) = Default::default();
                (word.into(), Builtin { kind: Kind::Keyword, documentation, value, signatures })
            }));
            Self(names)
        })
    }

    /// The names that start with the same letter. Editors narrow the list down in their own ways.
    pub fn complete(&self, typed: &str) -> Value {
        let first = typed.chars().next();
        let starts_alike = |name: &str| {
            first.is_none_or(|first| name.starts_with(|c: char| c.eq_ignore_ascii_case(&first)))
        };
        let items = self.0.iter().filter(|(name, _)| starts_alike(name)).map(|(name, builtin)| {
            let detail = builtin.signatures.first().map(|signature| signature.label(name));
            json!({
                "label": name,
                "kind": builtin.kind as u8,
                "detail": detail.as_ref().unwrap_or(&builtin.value),
                "documentation": builtin.documentation,
            })
        });
        items.collect()
    }

    /// In Markdown.
    pub fn describe(&self, name: &str) -> Option<String> {
        let Builtin { documentation, value, signatures, .. } = self.0.get(name)?;
        let shown = signatures.iter().take(MOST_SIGNATURES_IN_HOVER);
        let mut lines: Vec<_> = shown.map(|signature| signature.label(name)).collect();
        if signatures.len() > lines.len() {
            lines.push(format!("// and {} more", signatures.len() - lines.len()));
        }
        lines.extend((!value.is_empty()).then(|| format!("#define {name} {value}")));
        // A comment's `*` is a product, and no emphasis.
        let documentation = documentation.replace('*', "\\*").replace('<', "\\<");
        (!lines.is_empty()).then(|| format!("```c\n{}\n```\n{documentation}", lines.join("\n")))
    }

    pub fn signature_help(&self, call: &Call) -> Option<Value> {
        let builtin = self.0.get(call.name).filter(|builtin| builtin.kind == Kind::Function)?;
        let signatures = builtin.signatures.iter().map(|signature| {
            // By their places in the label, since two may read the same.
            let mut start = signature.result.len() + " (".len() + call.name.len();
            let parameters = signature.parameters.iter().map(|parameter| {
                let place = [start, start + parameter.len()];
                start += parameter.len() + ", ".len();
                json!({ "label": place })
            });
            json!({
                "label": signature.label(call.name),
                "documentation": builtin.documentation,
                "parameters": parameters.collect::<Value>(),
            })
        });
        let fitting = builtin.signatures.iter().position(|it| it.parameters.len() > call.argument);
        let active = fitting.unwrap_or_default();
        let parameters = &builtin.signatures.get(active)?.parameters;
        let rest = parameters.iter().position(|parameter| parameter == "...");
        Some(json!({
            "signatures": signatures.collect::<Value>(),
            "activeSignature": active,
            "activeParameter": call.argument.min(rest.unwrap_or(usize::MAX)),
        }))
    }
}

impl Signature {
    fn label(&self, name: &str) -> String {
        format!("{} {name}({})", self.result, self.parameters.join(", "))
    }

    /// With `to` in place of each vector type's width `from`.
    fn resized(&self, from: &str, to: &str) -> Self {
        let resize = |text: &String| {
            let words = text.split(' ').map(|word| match word.strip_suffix(from) {
                Some(scalar) if scalar.ends_with(char::is_alphabetic) => [scalar, to].concat(),
                _ => word.into(),
            });
            words.collect::<Vec<_>>().join(" ")
        };
        Self {
            result: resize(&self.result),
            parameters: self.parameters.iter().map(resize).collect(),
        }
    }
}

/// Writes five overloads that differ only in their width as one, like the specification: `floatn`.
fn with_widths_as_n(signatures: &[Signature]) -> Vec<Signature> {
    let all: HashSet<_> = signatures.iter().collect();
    let (mut covered, mut short) = (HashSet::new(), Vec::new());
    for signature in signatures {
        if covered.insert(signature.clone()) {
            let family = WIDTHS.map(|width| signature.resized("2", width));
            if family[0] != *signature && family.iter().all(|member| all.contains(member)) {
                covered.extend(family);
                short.push(signature.resized("2", "n"));
            } else {
                short.push(signature.clone());
            }
        }
    }
    short
}
