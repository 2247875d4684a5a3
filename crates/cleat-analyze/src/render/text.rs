//! The report for a terminal, with a column for each target.

use std::collections::{BTreeMap, BTreeSet};

use crate::report::{Change, KernelReport, Line, Remark, Report};

/// One kernel on each target that has it.
type Columns<'a> = [(&'a str, &'a KernelReport)];
type Figure = (&'static str, fn(&KernelReport) -> Option<String>);

const NONE: &str = "-";
const WIDTH: usize = 100;

const FIGURES: &[Figure] = &[
    ("cycles per work-item", |it| it.cycles_per_item.map(number)),
    ("cycles per iteration", |it| {
        let hottest = it.hottest_loop()?;
        Some(format!("{} (line {})", number(hottest.cycles_per_iteration?), hottest.line))
    }),
    ("limited by", |it| Some(it.limit.as_ref()?.to_string())),
    ("machine model", |it| it.model.clone()),
    ("vector width", |it| Some(it.width.to_string())),
    ("occupancy", |it| it.occupancy.as_ref().map(|it| format!("{} of {}", it.waves, it.max_waves))),
    ("occupancy limited by", |it| Some(it.occupancy.as_ref()?.limit.as_ref()?.replace('_', " "))),
    ("vector registers", |it| Some(it.registers?.vector.to_string())),
    ("scalar registers", |it| {
        it.registers.filter(|it| it.scalar > 0).map(|it| it.scalar.to_string())
    }),
    ("spills, reloads", |it| it.spills.map(|it| format!("{}, {}", it.stores, it.loads))),
    ("private bytes", |it| Some(it.private_bytes.to_string())),
    ("local bytes", |it| Some(it.local_bytes.to_string())),
    ("scratch bytes", |it| Some(it.scratch_bytes?.to_string())),
    ("code bytes", |it| Some(it.code_bytes?.to_string())),
    ("instructions", |it| Some(it.instructions.len().to_string())),
];

pub fn text(report: &Report) -> String {
    let mut kernels: Vec<Vec<(&str, &KernelReport)>> = Vec::new();
    for target in &report.targets {
        for kernel in &target.kernels {
            match kernels.iter_mut().find(|columns| columns[0].1.name == kernel.name) {
                Some(columns) => columns.push((&target.target, kernel)),
                None => kernels.push(vec![(&target.target, kernel)]),
            }
        }
    }
    let source = report.source.replace("\r\n", "\n");
    let source: Vec<_> = source.split(['\n', '\r']).collect();
    let mut sections = Vec::new();
    for columns in &kernels {
        let KernelReport { name, line, .. } = columns[0].1;
        sections.push(format!("kernel {name}, {}:{line}\n", report.file));
        sections.extend([figures(columns), loops(columns), lines(columns, &source)]);
        sections.extend([advice(columns, &report.file), notes(columns)]);
    }
    sections.extend(kernels.is_empty().then(|| format!("{} has no kernel.\n", report.file)));
    sections.extend(report.changes.as_deref().map(changes));
    sections.retain(|section| !section.is_empty());
    // The source must not steer the terminal.
    sections.join("\n").replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

fn row(first: impl ToString, rest: impl IntoIterator<Item = Option<String>>) -> Vec<String> {
    let rest = rest.into_iter().map(|cell| cell.unwrap_or_else(|| NONE.into()));
    [first.to_string()].into_iter().chain(rest).collect()
}

fn figures(columns: &Columns<'_>) -> String {
    let kernels = || columns.iter().map(|column| column.1);
    let mut rows = vec![row("", columns.iter().map(|column| Some(column.0.into())))];
    let known = FIGURES.iter().filter(|(_, read)| kernels().any(|it| read(it).is_some()));
    rows.extend(known.map(|(name, read)| row(name, kernels().map(read))));
    for kind in kernels().flat_map(|kernel| kernel.mix.keys()).collect::<BTreeSet<_>>() {
        let count = |kernel: &KernelReport| Some(kernel.mix.get(kind).unwrap_or(&0).to_string());
        rows.push(row(format!("  {kind}"), kernels().map(count)));
    }
    table(&rows, &[0])
}

fn loops(columns: &Columns<'_>) -> String {
    let titles = ["target", "iterations", "cycles each", "share", "limited by"];
    let mut rows = vec![row("loop", titles.map(|title| Some(title.into())))];
    for (target, kernel) in columns {
        let mut around: Vec<u32> = Vec::new();
        for found in kernel.loops.iter().filter(|found| found.line != 0) {
            around.retain(|&depth| depth < found.depth);
            let cells = [
                Some(target.to_string()),
                Some(found.iterations.map_or("unknown".into(), number)),
                found.cycles_per_iteration.map(number),
                found.share.map(percent),
                found.limit.as_ref().map(ToString::to_string),
            ];
            rows.push(row(format!("{}line {}", "  ".repeat(around.len()), found.line), cells));
            around.push(found.depth);
        }
    }
    if rows.len() > 1 { table(&rows, &[0, 1, 5]) } else { String::new() }
}

fn lines(columns: &Columns<'_>, source: &[&str]) -> String {
    let heading = |(target, _): &(&str, _)| [target.to_string(), String::new(), String::new()];
    let titles = |_| ["instr", "cycles", "share"].map(|title| Some(title.into()));
    let mut rows = vec![
        row("", columns.iter().flat_map(heading).map(Some)),
        row("line", columns.iter().flat_map(titles)),
    ];
    let all = || columns.iter().flat_map(|column| &column.1.lines);
    for line in all().map(|it| it.line).collect::<BTreeSet<_>>() {
        let cycles = |it: &Line| Some(number(it.cycles?) + if it.per_iteration { "*" } else { "" });
        let cells = |(_, kernel): &(&str, &KernelReport)| match kernel.at_line(line) {
            Some(it) => {
                [Some(it.instructions.len().to_string()), cycles(it), it.share.map(percent)]
            }
            None => std::array::from_fn(|_| Some(String::new())),
        };
        let (name, text) = match line.checked_sub(1) {
            Some(index) => (line.to_string(), *source.get(index as usize).unwrap_or(&"")),
            None => (String::new(), "(added by the compiler)"),
        };
        let text: String = text.replace('\t', "    ").chars().take(WIDTH).collect();
        rows.push(row(name, columns.iter().flat_map(cells).chain([Some(text)])));
    }
    let legend =
        all().any(|line| line.per_iteration).then_some("  * for one work-item in one iteration\n");
    table(&rows, &[1 + 3 * columns.len()]) + legend.unwrap_or_default()
}

/// What several targets say alike is said once.
fn gather<'a, T: Ord, I: Iterator<Item = T>>(
    columns: &Columns<'a>,
    said: impl Fn(&'a KernelReport) -> I,
) -> impl Iterator<Item = (T, String)> {
    let mut sayers = BTreeMap::<T, Vec<&str>>::new();
    for &(target, kernel) in columns {
        said(kernel).for_each(|item| sayers.entry(item).or_default().push(target));
    }
    let which = |targets: Vec<&str>| {
        if targets.len() == columns.len() {
            String::new()
        } else {
            format!(" [{}]", targets.join(", "))
        }
    };
    sayers.into_iter().map(move |(item, targets)| (item, which(targets)))
}

fn advice(columns: &Columns<'_>, file: &str) -> String {
    let matters = |remark: &&Remark| remark.advice.is_some() || remark.kind == "not_vectorized";
    let (mut text, mut given) = (String::new(), BTreeSet::new());
    for (remark, targets) in gather(columns, |kernel| kernel.remarks.iter().filter(matters)) {
        let line = if remark.line == 0 { columns[0].1.line } else { remark.line };
        text += &format!("  {file}:{line}: {}{targets}\n", remark.text);
        let advice = remark.advice.as_deref().filter(|&advice| given.insert(advice));
        text.extend(advice.map(|advice| wrap(advice, "      ")));
    }
    text
}

fn notes(columns: &Columns<'_>) -> String {
    let notes = gather(columns, |kernel| kernel.notes.iter());
    notes.map(|(note, targets)| wrap(&format!("note: {note}{targets}"), "  ")).collect()
}

fn changes(changes: &[Change]) -> String {
    if changes.is_empty() {
        return "Nothing has changed since the baseline.\n".into();
    }
    let titles = ["target", "figure", "before", "after", "change"];
    let mut rows = vec![row("kernel", titles.map(|title| Some(title.into())))];
    for Change { target, kernel, figure, before, after } in changes {
        let both = before.zip(*after).filter(|(before, _)| *before > 0.0);
        let change = both.map(|(before, after)| format!("{:+.1}%", 100.0 * (after / before - 1.0)));
        let [target, figure] = [target, figure].map(|text| Some(text.clone()));
        rows.push(row(kernel, [target, figure, before.map(number), after.map(number), change]));
    }
    format!("Changes since the baseline\n\n{}", table(&rows, &[0, 1, 2]))
}

/// Cells are flush right, except in the columns `left`.
fn table(rows: &[Vec<String>], left: &[usize]) -> String {
    let width = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|it: &String| it.chars().count()).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let cell = |(column, text): (usize, &String)| match (widths[column], left.contains(&column)) {
        (width, true) => format!("  {text:width$}"),
        (width, false) => format!("  {text:>width$}"),
    };
    let line = |row: &Vec<String>| row.iter().enumerate().map(cell).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

fn wrap(text: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n") + "\n"
}

/// With about three digits.
fn number(value: f64) -> String {
    let decimals = if value.fract() == 0.0 {
        0
    } else {
        [100.0, 10.0].iter().filter(|&&step| value < step).count()
    };
    format!("{value:.decimals$}")
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
