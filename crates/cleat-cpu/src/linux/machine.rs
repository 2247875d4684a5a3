//! What the system says about the processor and the memory.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

pub struct Machine {
    pub name: String,
    /// The maker's PCI vendor ID, or 0.
    pub vendor_id: u32,
    /// Differs between designs, even where a virtual machine gives them one name.
    pub model: String,
    pub clock_mhz: u32,
    /// The bytes of memory that this process may use.
    pub memory: u64,
    /// The bytes in the last level of cache.
    pub cache: u64,
    pub cache_line: u32,
}

impl Machine {
    pub fn detect() -> Self {
        let facts = first_processor();
        let fact = |key: &str| facts.get(key).map(String::as_str);
        let vendor_id = match fact("vendor_id").or(fact("CPU implementer")) {
            Some("GenuineIntel") => 0x8086,
            Some("AuthenticAMD") => 0x1022,
            Some("0x41") => 0x13b5,
            _ => 0,
        };
        let model = ["vendor_id", "cpu family", "model", "stepping", "CPU implementer", "CPU part"];
        let top_khz = number_in("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
        let current_mhz = fact("cpu MHz").and_then(|mhz| mhz.parse::<f64>().ok());
        let caches = [libc::_SC_LEVEL3_CACHE_SIZE, libc::_SC_LEVEL2_CACHE_SIZE];
        Self {
            name: fact("model name").unwrap_or(std::env::consts::ARCH).to_owned(),
            vendor_id,
            model: model.into_iter().filter_map(fact).collect::<Vec<_>>().join("-"),
            clock_mhz: top_khz.map_or(current_mhz.unwrap_or(1000.0) as u32, |k| (k / 1000) as u32),
            memory: usable_memory(),
            cache: caches.into_iter().find_map(system_value).unwrap_or(1 << 20),
            cache_line: system_value(libc::_SC_LEVEL1_DCACHE_LINESIZE).unwrap_or(64) as u32,
        }
    }
}

/// Stops after one processor, since reading about hundreds takes milliseconds.
fn first_processor() -> HashMap<String, String> {
    let lines = File::open("/proc/cpuinfo").into_iter().flat_map(|f| BufReader::new(f).lines());
    lines
        .map_while(|line| {
            let line = line.ok()?;
            let (key, value) = line.split_once(':')?;
            Some((key.trim().to_owned(), value.trim().to_owned()))
        })
        .collect()
}

fn usable_memory() -> u64 {
    let pages = system_value(libc::_SC_PHYS_PAGES).zip(system_value(libc::_SC_PAGESIZE));
    let installed = pages.map_or(1 << 30, |(count, size)| count * size);
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or("0::/\n0:memory:/".into());
    memory_limit_files(&groups).filter_map(number_in).fold(installed, u64::min)
}

/// The limits of this process's control groups and of those above them. A container's is at the
/// root, and a batch job's some levels down.
fn memory_limit_files(groups: &str) -> impl Iterator<Item = PathBuf> {
    let places =
        groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
            ("", group) => Some(("/sys/fs/cgroup", group, "memory.max")),
            (controllers, group) => (controllers.split(',').any(|name| name == "memory"))
                .then_some(("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes")),
        });
    places.flat_map(|(root, group, file)| {
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.map(move |group| Path::new(root).join(group).join(file))
    })
}

fn number_in(path: impl AsRef<Path>) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

fn system_value(name: libc::c_int) -> Option<u64> {
    // SAFETY: `sysconf` takes any name.
    u64::try_from(unsafe { libc::sysconf(name) }).ok().filter(|&value| value > 0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_batch_job_is_limited_by_every_group_above_it() {
        let files = super::memory_limit_files("5:cpu:/other\n4:memory:/job\n0::/slurm/job\n");
        let expected = [
            "memory/job/memory.limit_in_bytes",
            "memory/memory.limit_in_bytes",
            "slurm/job/memory.max",
            "slurm/memory.max",
            "memory.max",
        ];
        let expected = expected.map(|file| std::path::Path::new("/sys/fs/cgroup").join(file));
        assert_eq!(files.collect::<Vec<_>>(), expected);
    }
}
