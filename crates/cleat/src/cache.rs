//! `cleat cache`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use cleat_build_id::BUILD_ID;
use cleat_client::{CacheUsage, Config};

const OFF: &str = "off: CLEAT_CACHE_MEGABYTES is 0, or neither CLEAT_CACHE_DIR nor HOME is set";
const ADVICE: &str = "CLEAT_CACHE_DIR names another folder.";

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Action {
    /// Print the folder and how full it is
    #[default]
    Show,
    /// Remove the compiled programs and kernels, and the saved crashes
    Clear,
}

pub fn run(action: Action) -> Result<ExitCode> {
    let config = Config::from_environment(BUILD_ID);
    match (action, &config.cache_folder) {
        (Action::Clear, Some(folder)) => {
            let (held, name) = (contents(folder)?, folder.display());
            cleat_client::clear_cache(folder).with_context(|| format!("cannot clear {name}"))?;
            println!("Removed {held} from {name}");
        }
        _ => println!("{}", describe(&config)?),
    }
    Ok(ExitCode::SUCCESS)
}

pub fn describe(config: &Config) -> Result<String> {
    let Some(folder) = &config.cache_folder else { return Ok(OFF.into()) };
    let (held, most) = (contents(folder)?, config.cache_bytes >> 20);
    let mut text = format!("{}: {held}, of at most {most} MiB", folder.display());
    // The driver goes without a cache in silence, so this is where its owner finds out.
    let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    if let Err(error) = tempfile::tempfile_in(nearest) {
        let (name, cause) = (nearest.display(), error.kind());
        text +=
            &format!("\nNothing can be added, since {name} cannot be written: {cause}. {ADVICE}");
    }
    Ok(text)
}

fn contents(folder: &Path) -> Result<String> {
    let CacheUsage { entries, bytes } = cleat_client::cache_usage(folder)
        .with_context(|| format!("cannot read {}", folder.display()))?;
    let noun = if entries == 1 { "entry" } else { "entries" };
    Ok(format!("{entries} {noun} in {:.1} MiB", bytes as f64 / f64::from(1 << 20)))
}
