//! Checks built-in functions through the first OpenCL device, against references computed here.
//!
//! `cargo xtask builtins` runs this on Cleat in several settings.

mod case;
mod conversions;
mod device;
mod formats;
mod geometric;
mod inputs;
mod integers;
mod math;
mod memory;
mod number;
mod relational;
mod samplers;

use anyhow::{Result, ensure};
use clap::Parser;
use device::Device;

type Check = fn(&Device) -> Result<()>;

#[derive(Parser)]
struct Options {
    /// Run only the cases whose names contain one of these
    filters: Vec<String>,
    /// How many random arguments each function gets, besides its edge cases
    #[arg(long, default_value_t = 2000)]
    samples: usize,
    /// Try every vector size, in place of one for each case
    #[arg(long)]
    all_sizes: bool,
    /// More options for the programs' builds
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    build_options: String,
    /// Print each function's worst error and its bound, in ulp
    #[arg(long)]
    errors: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let device = Device::first(&options.build_options)?;
    let is_wanted = |name: &str| {
        options.filters.is_empty() || options.filters.iter().any(|filter| name.contains(filter))
    };

    let (mut passed, mut failed) = (0, 0);
    let mut record = |name: &str, outcome: Result<()>| match outcome {
        Ok(()) => passed += 1,
        Err(error) => {
            println!("FAIL {name}: {error:#}");
            failed += 1;
        }
    };

    let groups = [
        math::cases(device.is_gpu),
        geometric::cases(),
        relational::cases(),
        integers::cases(),
        conversions::cases(),
    ];
    for (number, case) in groups.into_iter().flatten().enumerate() {
        if is_wanted(&case.name) {
            record(&case.name, case.run(&device, number, &options));
        }
    }
    let checks: [(&str, Check); 3] = [
        ("memory", memory::check),
        ("image formats", formats::check),
        ("image samplers", samplers::check),
    ];
    for (name, check) in checks.iter().filter(|(name, _)| is_wanted(name)) {
        record(name, check(&device));
    }

    println!("{passed} passed, {failed} failed");
    ensure!(failed == 0 && passed > 0, "not every case passed");
    Ok(())
}
