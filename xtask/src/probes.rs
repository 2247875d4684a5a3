//! Benchmarks of one thing each, on Cleat and its peers: math functions, threads, real programs.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::bench::{self, Peer};
use crate::clients::{self, Client};
use crate::driver::Driver;
use crate::packages;

/// A peer is stopped once it has taken this many times as long as Cleat.
const PATIENCE: f64 = 3.0;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Probe {
    /// Each math function on one core, beside SLEEF too
    Math,
    /// The cost of handing out a group, and of waking a thread
    Threads,
    /// clpeak's compute figures
    Peak,
    /// The six clients, with empty caches
    Clients,
}

/// A label and a figure for each row.
type Column = Vec<(String, String)>;

pub fn run(sh: &Shell, probes: &[Probe]) -> Result<()> {
    let driver =
        Driver::build(sh, &[packages::OPENCL, packages::PYTHON, &["libsleef3", "clpeak"]])?;
    let peers = bench::peers(sh)?;
    let scratch = sh.create_temp_dir()?;
    let compile = |name: &str| -> Result<_> {
        let (source, out) =
            (crate::root().join(format!("bench/{name}.c")), scratch.path().join(name));
        cmd!(sh, "cc -O2 -march=native -Wall -Wextra {source} -o {out} -lOpenCL -lm -ldl").run()?;
        Ok(out)
    };
    crate::run_each(probes, |probe| {
        let on_each = |program: &Path, arguments: &[&str], parse: fn(&str) -> Column| {
            let command = || cmd!(sh, "{program} {arguments...}");
            let of_peers = peers.iter().map(|peer| (peer.name, peer.serve(command())));
            let runs = [("cleat", driver.serve(command()))].into_iter().chain(of_peers);
            runs.map(|(name, run)| Ok((name, parse(&run.read()?)))).collect::<Result<Vec<_>>>()
        };
        let columns = match probe {
            Probe::Math => {
                let math = compile("math")?;
                let intel = peers.iter().filter(|peer| peer.name == "intel");
                let mut runs = vec![("cleat", driver.serve(cmd!(sh, "{math} opencl")))];
                runs.push(("relaxed", driver.serve(cmd!(sh, "{math} relaxed"))));
                runs.extend(intel.map(|peer| (peer.name, peer.serve(cmd!(sh, "{math} opencl")))));
                runs.push(("sleef", cmd!(sh, "{math} sleef")));
                let read = |(name, run): (_, Cmd)| Ok((name, labelled(&run.read()?)));
                runs.into_iter().map(read).collect::<Result<_>>()?
            }
            Probe::Threads => on_each(&compile("threads")?, &[], labelled)?,
            Probe::Peak => {
                let tests =
                    ["--compute-sp", "--compute-dp", "--compute-integer", "--compute-intfast"];
                on_each(Path::new("clpeak"), &tests, peak_figures)?
            }
            Probe::Clients => time_clients(sh, &driver, &peers)?,
        };
        print_table(&columns)
    })
}

fn labelled(text: &str) -> Column {
    let rows = text.lines().filter_map(|line| line.split_once('\t'));
    let row = |(label, value): (&str, &str)| {
        (label.into(), value.parse().map_or(value.into(), |value: f64| format!("{value:.2}")))
    };
    rows.map(row).collect()
}

fn peak_figures(text: &str) -> Column {
    let (mut section, mut column) = ("", Column::new());
    for line in text.lines().map(str::trim) {
        match line.split_once(':') {
            None => section = line,
            Some((ty, value)) if section.contains("compute") => {
                let suffix = if section.contains("24bit") { ", 24-bit" } else { "" };
                column.push((format!("{}{suffix}", ty.trim()), value.trim().into()));
            }
            Some(_) => {}
        }
    }
    column
}

fn time_clients(
    sh: &Shell,
    driver: &Driver,
    peers: &[Peer],
) -> Result<Vec<(&'static str, Column)>> {
    let peers: Vec<_> =
        peers.iter().filter(|peer| ["intel", "pocl"].contains(&peer.name)).collect();
    let names = ["cleat"].into_iter().chain(peers.iter().map(|peer| peer.name));
    let mut columns: Vec<_> = names.map(|name| (name, Column::new())).collect();
    for client in Client::TIMED {
        let mut limit = 3600.0;
        for (index, (name, column)) in columns.iter_mut().enumerate() {
            let (command, _home) = clients::command(sh, client, &[], Some(limit))?;
            let command = match index.checked_sub(1) {
                Some(peer) => peers[peer].serve(command),
                None => driver.serve(command).env_remove("CLEAT_CACHE_DIR"),
            };
            let start = Instant::now();
            let passed = command.ignore_status().output()?.status.success();
            let seconds = start.elapsed().as_secs_f64();
            let figure = match (seconds >= limit, passed) {
                (true, _) => format!("over {limit:.0}"),
                (false, true) => format!("{seconds:.1}"),
                (false, false) => format!("{seconds:.1}, fails"),
            };
            eprintln!("{client:?} on {name}: {figure}");
            column.push((format!("{client:?} (s)"), figure));
            limit = if index == 0 { PATIENCE * seconds } else { limit };
        }
    }
    Ok(columns)
}

fn print_table(columns: &[(&str, Column)]) -> Result<()> {
    let labels: Vec<_> = columns[0].1.iter().map(|row| &row.0).collect();
    let width = labels.iter().map(|label| label.len()).max().context("Cleat gave no figure")?;
    println!(
        "{:width$}{}",
        "",
        columns.iter().map(|it| format!("{:>14}", it.0)).collect::<String>()
    );
    for label in labels {
        let cell = |(_, column): &(_, Column)| {
            format!("{:>14}", column.iter().find(|row| row.0 == *label).map_or("", |row| &row.1))
        };
        println!("{label:width$}{}", columns.iter().map(cell).collect::<String>());
    }
    Ok(())
}
