//! An open document, and what is known about its present text.

use std::path::Path;
use std::sync::Arc;

use cleat_analyze::project::{Project, ProjectError};
use cleat_analyze::report::KernelReport;
use cleat_analyze::{Options, Target};
use cleat_options::{CompileOptions, Standard, quote};
use lsp_server::Request;
use serde_json::{Value, json};

use crate::builtins::Builtins;
use crate::costs::Costs;
use crate::text::Text;
use crate::uri;

pub struct Document {
    pub text: Arc<Text>,
    /// The editor's number for the text.
    pub version: Value,
    /// The server's number for the text and its settings, which tells results from stale ones.
    pub revision: u64,
    pub settings: Settings,
    /// Those of the build.
    pub diagnostics: Vec<Value>,
    /// `None` until the analysis has ended, and empty if it or the build failed.
    pub kernels: Option<Vec<KernelReport>>,
    /// Requests that wait for the analysis.
    pub waiting: Vec<Request>,
}

#[derive(Clone, Default)]
pub struct Settings {
    pub target: Target,
    pub options: Options,
}

impl Settings {
    /// Those of `cleat analyze`, run in the file's folder.
    pub fn read(uri: &str) -> Result<Self, ProjectError> {
        let Some(path) = uri::to_path(uri) else { return Ok(Self::default()) };
        let project = Project::of(&path)?;
        let mut options = project.options(Options::default());
        let folder = path.parent().unwrap_or(Path::new("/"));
        options.build += &format!(" -I {}", quote(&folder.to_string_lossy()));
        Ok(Self { target: project.targets(&[]).swap_remove(0), options })
    }

    fn standard(&self) -> Standard {
        CompileOptions::parse(&self.options.build).unwrap_or_default().standard
    }
}

impl Document {
    pub fn with_costs<T>(&self, show: impl FnOnce(Costs) -> T) -> T {
        let (target, kernels) = (&self.settings.target.to_string(), self.kernels.as_deref());
        show(Costs { text: &self.text, target, kernels: kernels.unwrap_or_default() })
    }

    fn builtins(&self) -> &'static Builtins {
        Builtins::of(self.settings.standard())
    }

    pub fn inlay_hints(&self, range: &Value) -> Option<Value> {
        let [first, last] = ["start", "end"].map(|end| range[end]["line"].as_u64());
        let lines = first? as usize..=last? as usize;
        Some(self.with_costs(|costs| costs.inlay_hints(lines)))
    }

    pub fn hover(&self, position: &Value) -> Option<Value> {
        let offset = self.text.offset(position)?;
        let word = &self.text.content[self.text.word(offset)];
        let mut paragraphs = Vec::from_iter(self.builtins().describe(word));
        paragraphs.extend(self.with_costs(|costs| costs.hover(self.text.line_at(offset))));
        let contents = json!({ "kind": "markdown", "value": paragraphs.join("\n\n") });
        Some(if paragraphs.is_empty() { Value::Null } else { json!({ "contents": contents }) })
    }

    pub fn completion(&self, position: &Value) -> Option<Value> {
        let offset = self.text.offset(position)?;
        let (before, typed) = self.text.content[..offset].split_at(self.text.word(offset).start);
        let is_member = before.ends_with('.') || before.ends_with("->");
        Some(if is_member { json!([]) } else { self.builtins().complete(typed) })
    }

    pub fn signature_help(&self, position: &Value) -> Option<Value> {
        let calls = self.text.calls_around(self.text.offset(position)?);
        let help = calls.iter().rev().find_map(|call| self.builtins().signature_help(call));
        Some(help.unwrap_or_default())
    }
}
