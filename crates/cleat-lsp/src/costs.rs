//! The analyzer's findings, as an editor shows them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use cleat_analyze::report::{KernelReport, Line};
use serde_json::{Value, json};

use crate::diagnostics::{self, Severity};
use crate::text::Text;

/// More would not fit in an editor's pop-up.
const MOST_INSTRUCTIONS: usize = 60;
const MOST_KERNELS_IN_HINT: usize = 3;

pub struct Costs<'a> {
    pub text: &'a Text,
    pub target: &'a str,
    pub kernels: &'a [KernelReport],
}

impl Costs<'_> {
    /// One at the end of each line that has code. Lines count from 0.
    pub fn inlay_hints(&self, lines: std::ops::RangeInclusive<usize>) -> Value {
        let mut by_line = BTreeMap::<usize, Vec<_>>::new();
        for kernel in self.kernels {
            for line in &kernel.lines {
                if let Some(number) = from_zero(line.line).filter(|it| lines.contains(it)) {
                    by_line.entry(number).or_default().push((&kernel.name, cost(line)));
                }
            }
        }
        let hints = by_line.into_iter().map(|(line, costs)| {
            let label = match &costs[..] {
                [(_, cost)] => cost.clone(),
                // A function's line has a cost in each kernel that calls it.
                _ => {
                    let named = costs.iter().map(|(kernel, cost)| format!("{kernel}: {cost}"));
                    let more = (costs.len() > MOST_KERNELS_IN_HINT).then(|| "…".into());
                    named.take(MOST_KERNELS_IN_HINT).chain(more).collect::<Vec<_>>().join(" · ")
                }
            };
            let position = self.text.position(self.text.line(line).end);
            json!({ "position": position, "label": label, "paddingLeft": true })
        });
        hints.collect()
    }

    pub fn code_lenses(&self) -> Value {
        let lenses = self.kernels.iter().filter_map(|kernel| {
            let range = self.text.range(self.text.code_of_line(from_zero(kernel.line)?));
            let command = json!({ "title": self.summary(kernel), "command": "" });
            Some(json!({ "range": range, "command": command }))
        });
        lenses.collect()
    }

    /// Paragraphs of Markdown. The summary is here too, for editors that show no lenses.
    pub fn hover(&self, line: usize) -> Vec<String> {
        let mut paragraphs = Vec::new();
        for kernel in self.kernels {
            if from_zero(kernel.line) == Some(line) {
                paragraphs.push(self.summary(kernel));
                paragraphs.extend(kernel.notes.iter().map(|note| format!("- {note}")));
            }
            if let Some(found) = kernel.at_line(line as u32 + 1) {
                paragraphs.push(format!("`{}` on {}: {}", kernel.name, self.target, cost(found)));
                paragraphs.push(assembly(kernel, found));
            }
        }
        paragraphs
    }

    /// The remarks that say what to change.
    pub fn advice(&self) -> Vec<Value> {
        let remarks: BTreeSet<_> = self.kernels.iter().flat_map(|it| &it.remarks).collect();
        let advice = remarks.into_iter().filter_map(|remark| {
            let message = format!("{}\n{}", remark.text, remark.advice.as_ref()?);
            let bytes = self.text.code_of_line(from_zero(remark.line)?);
            let mut diagnostic =
                diagnostics::new(self.text, bytes, Severity::Information, &message);
            diagnostic["code"] = remark.kind.as_str().into();
            Some(diagnostic)
        });
        advice.collect()
    }

    fn summary(&self, kernel: &KernelReport) -> String {
        let in_loop = || {
            let hottest = kernel.hottest_loop()?;
            let cycles = rounded(hottest.cycles_per_iteration?);
            Some(format!("{cycles} cycles per iteration of the loop at line {}", hottest.line))
        };
        let spills = kernel.spills.map_or(0, |spills| spills.stores + spills.loads);
        let memory = |kind, bytes| (bytes > 0).then(|| format!("{bytes} bytes of {kind} memory"));
        let parts = [
            Some(format!("{}: width {}", self.target, kernel.width)),
            (kernel.cycles_per_item)
                .map(|cycles| format!("{} cycles per work-item", rounded(cycles)))
                .or_else(in_loop),
            kernel.limit.as_ref().map(|limit| format!("limited by {limit}")),
            kernel.registers.map(|registers| format!("{} vector registers", registers.vector)),
            (spills > 0).then(|| format!("{spills} spills")),
            (kernel.occupancy.as_ref())
                .map(|it| format!("occupancy {}/{}", it.waves, it.max_waves)),
            memory("local", kernel.local_bytes),
            kernel.code_bytes.map(|bytes| format!("{bytes} bytes of code")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

fn from_zero(line: u32) -> Option<usize> {
    (line as usize).checked_sub(1)
}

fn cost(line: &Line) -> String {
    let Some(cycles) = line.cycles else {
        let count = line.instructions.len();
        return format!("{count} instruction{}", if count == 1 { "" } else { "s" });
    };
    let unit = if line.per_iteration { "cycles/iteration" } else { "cycles" };
    let share = line.share.map(|share| format!(" ({:.0}%)", share * 100.0));
    format!("{} {unit}{}", rounded(cycles), share.unwrap_or_default())
}

/// An estimate has no more than two or three digits that count.
fn rounded(cycles: f64) -> String {
    match cycles {
        ..0.005 => "<0.01".into(),
        ..1.0 => format!("{cycles:.2}"),
        ..10.0 => format!("{cycles:.1}"),
        _ => format!("{cycles:.0}"),
    }
}

/// The costliest instructions, in their order. Code that seldom runs would crowd them out.
fn assembly(kernel: &KernelReport, line: &Line) -> String {
    let mut shown = line.instructions.clone();
    let share = |&index: &usize| kernel.instructions[index].share.unwrap_or_default();
    shown.sort_by(|a, b| share(b).total_cmp(&share(a)));
    shown.truncate(MOST_INSTRUCTIONS);
    shown.sort_unstable();
    let mut block = String::from("```asm\n");
    for &index in &shown {
        _ = writeln!(block, "{}", kernel.instructions[index].text.replace('\t', " "));
    }
    match line.instructions.len() - shown.len() {
        0 => block + "```",
        more => format!("{block}```\nand {more} more"),
    }
}
