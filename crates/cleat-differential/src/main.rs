//! The vectorizer's net: random valid kernels must give the same bits at every width.

mod case;
mod generate;
mod linux;
mod marks;
mod runner;
mod setup;
mod tally;
mod trial;
mod types;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Result, ensure};
use clap::Parser;

use case::Case;
use setup::{Runners, Setup};
use tally::Tally;

/// Each kernel runs at one of these, by its seed. `None` leaves the choice to the compiler.
const WIDTHS: [Option<u32>; 11] =
    [None, Some(2), None, Some(4), None, Some(16), None, Some(64), None, Some(16), None];

/// One kernel in this many is compiled for the oldest processor.
const BASELINE_SHARE: u64 = 5;
const BASELINE: &str = if cfg!(target_arch = "x86_64") { "x86-64" } else { "generic" };

/// Of the kernels at the default width, one in this many is compiled for its integer arguments.
const SPECIALIZED_SHARE: u64 = 6;

/// Likewise for the size of its sub-groups. With one, the width has no effect.
const SUB_GROUPS: [Option<u32>; 13] =
    [None, None, Some(16), None, None, None, Some(4), None, None, None, Some(32), None, None];

/// Compares random kernels with their unoptimized width-1 builds, on the first OpenCL device.
#[derive(Parser)]
struct Options {
    /// How many kernels
    #[arg(long, default_value_t = 1000)]
    count: u32,
    /// The first kernel's seed. The next has the next
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// How many kernels run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<usize>,
    /// Compare the kernels without floating point with this driver too: a folder of .icd files
    #[arg(long, value_name = "VENDORS")]
    peer: Option<PathBuf>,
    /// Where failing kernels are saved
    #[arg(long, value_name = "FOLDER", default_value = "target/fuzz")]
    failures: PathBuf,
    /// Save failing kernels as they are, which is much quicker
    #[arg(long)]
    no_reduce: bool,
    /// Print the kernels, and run nothing
    #[arg(long)]
    print: bool,
    #[arg(long, hide = true)]
    serve: bool,
}

fn main() -> Result<()> {
    let options = &Options::parse();
    if options.serve {
        return runner::serve();
    }
    let seeds = u64::from(options.seed)..u64::from(options.seed) + u64::from(options.count);
    if options.print {
        for (seed, case) in seeds.map(|seed| (seed, generate::case(seed))) {
            let heading = format!("seed {seed}, with {}", setup_for(seed));
            println!("{}", trial::describe(&heading, &case, &case.marked));
        }
        return Ok(());
    }

    let (start, seeds, tally) = (Instant::now(), Mutex::new(seeds), Mutex::new(Tally::default()));
    let work = || {
        let (mut runners, next) = (Runners::default(), || seeds.lock().ok()?.next());
        std::iter::from_fn(next).try_for_each(|seed| try_seed(options, &mut runners, seed, &tally))
    };
    let jobs = options.jobs.unwrap_or(thread::available_parallelism()?.into()).max(1);
    thread::scope(|scope| {
        let threads: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("the generator is sound"))
    })?;
    let tally = tally.into_inner()?;
    println!("In {:.0} s: {tally}", start.elapsed().as_secs_f32());
    ensure!(tally.failures == 0, "the failing kernels are in {}", options.failures.display());
    Ok(())
}

fn setup_for(seed: u64) -> Setup {
    let processor = (seed.is_multiple_of(BASELINE_SHARE)).then(|| BASELINE.into());
    let width = WIDTHS[seed as usize % WIDTHS.len()];
    Setup::Cleat {
        width,
        processor,
        specializes: width.is_none() && seed.is_multiple_of(SPECIALIZED_SHARE),
        sub_groups: SUB_GROUPS[seed as usize % SUB_GROUPS.len()],
    }
}

fn try_seed(
    options: &Options,
    runners: &mut Runners,
    seed: u64,
    tally: &Mutex<Tally>,
) -> Result<()> {
    let case = generate::case(seed);
    let (mut agrees, remarks) = check(options, runners, seed, &case, &setup_for(seed))?;
    let peer = options.peer.as_ref().filter(|_| agrees && !case.uses_floats);
    if let Some(vendors) = peer {
        // Some loaders need the slash.
        agrees = check(options, runners, seed, &case, &Setup::Peer(vendors.join("")))?.0;
    }
    let mut tally = tally.lock().expect("counting cannot panic");
    tally.add(&case, &remarks);
    tally.failures += usize::from(!agrees);
    tally.seen_by_peer += usize::from(peer.is_some());
    if tally.kernels.is_multiple_of(500) {
        eprintln!("{} of {} kernels, {} failures", tally.kernels, options.count, tally.failures);
    }
    Ok(())
}

/// Gives whether `setup` agrees with its reference, and the compiler's remarks.
fn check(
    options: &Options,
    runners: &mut Runners,
    seed: u64,
    case: &Case,
    setup: &Setup,
) -> Result<(bool, String)> {
    let verdict = trial::compare(runners, setup, case, &case.marked)?;
    let Some(fault) = verdict.fault else { return Ok((true, verdict.remarks)) };
    let culprit =
        if fault.0 == trial::Fault::Reference { setup.reference() } else { setup.clone() };
    let heading = format!("seed {seed}, with {culprit}: {}", fault.1);
    println!("FAIL {}", heading.lines().take(4).collect::<Vec<_>>().join("\n     "));
    let marked = match options.no_reduce {
        true => case.marked.clone(),
        false => trial::reduce(runners, setup, case, &fault),
    };
    fs::create_dir_all(&options.failures)?;
    fs::write(
        options.failures.join(format!("{seed}.cl")),
        trial::describe(&heading, case, &marked),
    )?;
    Ok((false, verdict.remarks))
}
