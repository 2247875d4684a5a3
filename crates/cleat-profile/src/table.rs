//! The sums that `--profile` prints.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

use crate::{Activity, Compiled, Device, Span};

pub struct Profile<'a> {
    /// Each list has the longest first.
    pub kernels: Vec<Row<'a>>,
    transfers: Vec<Row<'a>>,
    builds: u64,
    build_time: u64,
}

/// All runs of one kernel, or of one kind of transfer, on one device. Times are in nanoseconds.
pub struct Row<'a> {
    pub name: &'a str,
    pub device: &'a Device,
    calls: u64,
    pub time: u64,
    bytes: u64,
    compile_time: u64,
    /// What the kernel was first compiled for.
    pub compiled: Option<&'a Compiled>,
}

impl<'a> Profile<'a> {
    pub fn of(spans: &'a [Span]) -> Self {
        let (mut kernels, mut transfers) = (HashMap::new(), HashMap::new());
        let mut compilations = HashMap::new();
        let (mut builds, mut build_time) = (0, 0);
        for Span { name, activity, duration, .. } in spans {
            let (rows, device, bytes) = match activity {
                Activity::Kernel { device, .. } => (&mut kernels, device, 0),
                Activity::Transfer { device, bytes } => (&mut transfers, device, *bytes),
                Activity::Compile(compiled) => {
                    let key = (name.as_str(), compiled.family);
                    compilations.entry(key).or_insert((0, &**compiled)).0 += duration;
                    continue;
                }
                Activity::Build => {
                    (builds, build_time) = (builds + 1, build_time + duration);
                    continue;
                }
                Activity::Call => continue,
            };
            let new =
                Row { name, device, calls: 0, time: 0, bytes: 0, compile_time: 0, compiled: None };
            let row = rows.entry((name, device)).or_insert(new);
            (row.calls, row.time, row.bytes) =
                (row.calls + 1, row.time + duration, row.bytes + bytes);
        }
        for row in kernels.values_mut() {
            if let Some(&(time, compiled)) = compilations.get(&(row.name, row.device.family)) {
                (row.compile_time, row.compiled) = (time, Some(compiled));
            }
        }
        let [kernels, transfers] = [kernels, transfers].map(|rows| {
            let mut rows: Vec<_> = rows.into_values().collect();
            rows.sort_by_key(|row| (std::cmp::Reverse(row.time), row.name));
            rows
        });
        Self { kernels, transfers, builds, build_time }
    }

    pub fn kernel_time(&self) -> u64 {
        self.kernels.iter().map(|row| row.time).sum()
    }
}

impl Display for Profile<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (builds, took) = (self.builds, time(self.build_time));
        let plural = if builds == 1 { "" } else { "s" };
        writeln!(
            f,
            "cleat: profile: {builds} build{plural} in {took}, kernels in {}",
            time(self.kernel_time())
        )?;
        let total = self.kernel_time().max(1) as f64;
        let header = ["kernel", "calls", "time", "share", "each", "compile", "device"];
        columns(f, header, &self.kernels, |row| {
            let share = format!("{:.1}%", 100.0 * row.time as f64 / total);
            [
                row.calls.to_string(),
                time(row.time),
                share,
                time(row.time / row.calls),
                time(row.compile_time),
            ]
        })?;
        let header = ["transfer", "calls", "time", "bytes", "each", "bandwidth", "device"];
        columns(f, header, &self.transfers, |row| {
            let rate = bytes(1e9 * row.bytes as f64 / row.time.max(1) as f64) + "/s";
            let [all, each] = [row.bytes, row.bytes / row.calls].map(|count| bytes(count as f64));
            [row.calls.to_string(), time(row.time), all, each, rate]
        })
    }
}

fn columns(
    f: &mut Formatter<'_>,
    header: [&str; 7],
    rows: &[Row<'_>],
    figures: impl Fn(&Row<'_>) -> [String; 5],
) -> fmt::Result {
    let cells = |row: &Row<'_>| {
        let [a, b, c, d, e] = figures(row);
        [row.name.into(), a, b, c, d, e, row.device.name.clone()]
    };
    let lines: Vec<_> =
        [header.map(String::from)].into_iter().chain(rows.iter().map(cells)).collect();
    let width = |at: usize| lines.iter().map(|line| line[at].chars().count()).max().unwrap_or(0);
    let widths: [usize; 7] = std::array::from_fn(width);
    for (number, line) in lines.iter().enumerate().filter(|_| !rows.is_empty()) {
        f.write_str(if number == 0 { "\n" } else { "" })?;
        write!(f, "{:1$}", line[0], widths[0])?;
        (1..6).try_for_each(|at| write!(f, "  {:>1$}", line[at], widths[at]))?;
        writeln!(f, "  {}", line[6])?;
    }
    Ok(())
}

fn time(nanoseconds: u64) -> String {
    scaled(nanoseconds as f64, ["ns", "µs", "ms", "s"])
}

fn bytes(count: f64) -> String {
    scaled(count, ["B", "kB", "MB", "GB"])
}

/// Each unit is a thousand of the one before.
fn scaled(value: f64, units: [&str; 4]) -> String {
    let step = (0..3).take_while(|&step| value >= 999.5 * 1e3f64.powi(step)).count();
    let value = value / 1e3f64.powi(step as i32);
    let decimals =
        if step == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[step])
}

#[cfg(test)]
mod tests {
    use cleat_abi::features::Family;

    use super::*;

    #[test]
    fn runs_are_summed_and_the_longest_come_first() {
        let device = || Device { name: "CPU".into(), family: Family::Cpu };
        let kernel =
            || Activity::Kernel { device: device(), global_size: [1; 3], local_size: None };
        let (program, variant, settings) = Default::default();
        let compiled = Compiled { family: Family::Cpu, program, variant, settings };
        let spans = [
            ("build", Activity::Build, 25_000_000),
            ("slow", Activity::Compile(Box::new(compiled)), 999_600),
            ("fast", kernel(), 500),
            ("slow", kernel(), 1000),
            ("slow", kernel(), 500),
            ("write buffer", Activity::Transfer { device: device(), bytes: 4_000_000 }, 2_000_000),
        ];
        let span = |(name, activity, duration): (&str, _, _)| Span {
            name: name.into(),
            activity,
            start: 0,
            duration,
            process: 1,
            thread: 1,
        };
        let expected = "\
cleat: profile: 1 build in 25.0 ms, kernels in 2.00 µs

kernel  calls     time  share    each  compile  device
slow        2  1.50 µs  75.0%  750 ns  1.00 ms  CPU
fast        1   500 ns  25.0%  500 ns     0 ns  CPU

transfer      calls     time    bytes     each  bandwidth  device
write buffer      1  2.00 ms  4.00 MB  4.00 MB  2.00 GB/s  CPU
";
        assert_eq!(Profile::of(&spans.map(span)).to_string(), expected);
    }
}
