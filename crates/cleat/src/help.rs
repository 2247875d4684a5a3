//! The examples under `--help`, the man page and shell completions.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

/// Each is shown under the command that it names. The first of each is shown for `cleat` too.
const EXAMPLES: &[&str] = &[
    "cleat run -- clinfo -l",
    "cleat run --as-gpu -- darktable",
    "cleat run --check -- ./program",
    "cleat run --check=bounds,races --report findings.json -- python script.py",
    "cleat run --profile --trace timeline.json -- ./program",
    "cleat build blur.cl -D RADIUS=3 --target x86-64-v3 -o blur.bin",
    "cleat build blur.cl --target gfx1030 --emit asm",
    "cleat analyze blur.cl --arg width=1920 --local-size 16,16",
    "cleat analyze blur.cl --target native --target sm_90 -o blur.html",
    "cleat analyze blur.cl --baseline before.json --watch",
    "cleat targets",
    "cleat lsp",
    "cleat info",
    "cleat install",
    "cleat install --environment ~/.venvs/science",
    "cleat uninstall --system",
    "cleat test tests/*.cl",
    "cleat test --device gpu --jobs 8 tests/*.cl",
    "cleat test --check halve.cl",
    "cleat test --platform portable halve.cl",
    "cleat cache",
    "cleat cache clear",
    "cleat completions bash > ~/.local/share/bash-completion/completions/cleat",
    "cleat man | man -l -",
    "cleat replay ~/.cache/cleat/cleat-crash-a1B2c3.request",
];

fn examples_of(command: &str) -> impl Iterator<Item = &'static str> {
    EXAMPLES.iter().copied().filter(move |example| example.split(' ').nth(1) == Some(command))
}

fn listed(examples: impl Iterator<Item = &'static str>) -> Option<String> {
    let lines: String = examples.map(|example| format!("\n  {example}")).collect();
    (!lines.is_empty()).then(|| format!("Examples:{lines}"))
}

pub fn with_examples(command: Command) -> Command {
    let first = command.get_subcommands().filter_map(|sub| examples_of(sub.get_name()).next());
    let overview = listed(first).unwrap_or_default();
    command.after_help(overview).mut_subcommands(|sub| {
        match listed(examples_of(sub.get_name())).filter(|_| sub.get_after_help().is_none()) {
            Some(examples) => sub.after_help(examples),
            None => sub,
        }
    })
}

pub fn completions(command: &Command, shell: Shell) -> Result<ExitCode> {
    // The generator would offer hidden commands too.
    let shown = command.get_subcommands().filter(|sub| !sub.is_hide_set()).cloned();
    let mut shown = Command::new("cleat").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    clap_complete::generate(shell, &mut shown, "cleat", &mut io::stdout());
    Ok(ExitCode::SUCCESS)
}

/// One page, with a section for each command.
pub fn man_page(command: Command) -> Result<ExitCode> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let (out, page) = (&mut io::stdout().lock(), Man::new(command.clone()));
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    for sub in command.get_subcommands().filter(|sub| !sub.is_hide_set()) {
        let (page, mut parts) = (Man::new(sub.clone()), Vec::new());
        page.render_synopsis_section(&mut parts)?;
        page.render_description_section(&mut parts)?;
        page.render_options_section(&mut parts)?;
        writeln!(out, ".SH \"CLEAT {}\"", sub.get_name().to_uppercase())?;
        for line in String::from_utf8(parts)?.lines() {
            writeln!(out, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
        if let Some(examples) = sub.get_after_help() {
            let mut text = Roff::new();
            text.control("PP", []).control("nf", []).text([roman(examples.to_string())]);
            text.control("fi", []).to_writer(out)?;
        }
    }
    environment().to_writer(out)?;
    Ok(ExitCode::SUCCESS)
}

/// The rows of the manual's tables of variables.
fn environment() -> Roff {
    let mut text = Roff::new();
    text.control("SH", ["ENVIRONMENT"]);
    let rows = include_str!("../../../docs/environment.md").lines();
    for row in rows.filter(|row| row.starts_with("| `")).map(|row| row.replace('`', "")) {
        if let [_, name, meaning, default, _] =
            row.split('|').map(str::trim).collect::<Vec<_>>()[..]
        {
            text.control("TP", []).text([bold(name)]);
            text.text([roman(format!("{meaning} [default: {default}]"))]);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    #[test]
    fn every_example_is_a_valid_command_line() {
        for example in super::EXAMPLES {
            let words = example.split(' ').take_while(|word| ![">", "|"].contains(word));
            if let Err(error) = crate::Arguments::try_parse_from(words) {
                panic!("{example}: {error}");
            }
        }
    }
}
