//! The findings of this process, and the journal through which `cleat run` learns of them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::finding::{Finding, Key, Kind};

/// The variable that names the journal: a file to which each process adds lines of JSON.
pub const JOURNAL_VARIABLE: &str = "CLEAT_FINDINGS";

static OWN: Mutex<Option<(u32, Ledger)>> = Mutex::new(None);

#[derive(Default)]
pub struct Ledger {
    pub findings: Vec<Finding>,
    positions: HashMap<Key, usize>,
}

impl Ledger {
    /// Returns the finding's position.
    fn add(&mut self, finding: Finding) -> usize {
        let position = *self.positions.entry(finding.key()).or_insert(self.findings.len());
        match self.findings.get_mut(position) {
            Some(known) => known.count += finding.count,
            None => self.findings.push(finding),
        }
        position
    }

    /// A process that was killed may have left half a line, which is passed over.
    pub fn read(journal: &Path) -> io::Result<Self> {
        let mut ledger = Self::default();
        for line in fs::read(journal)?.split(|&byte| byte == b'\n') {
            serde_json::from_slice(line).into_iter().for_each(|finding| _ = ledger.add(finding));
        }
        Ok(ledger)
    }

    pub fn kernel_faults(&self) -> usize {
        self.findings.iter().filter(|finding| finding.kind.is_kernel_fault()).count()
    }

    pub fn to_json(&self) -> String {
        let report = serde_json::json!({ "version": 1, "findings": self.findings });
        format!("{report:#}\n")
    }

    fn summary(&self) -> String {
        let mistakes = self.findings.iter().filter(|finding| finding.kind != Kind::Unchecked);
        let faults = self.kernel_faults();
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let mut text = match mistakes.count() - faults {
            0 if faults == 0 => return String::new(),
            hosts => {
                let (faults, hosts) =
                    (counted(faults, "kernel fault"), counted(hosts, "host mistake"));
                format!("cleat: {faults} and {hosts}\n")
            }
        };
        for finding in self.findings.iter().filter(|it| it.count > 1 && it.kind != Kind::Unchecked)
        {
            text += &format!("  {} times: {}\n", finding.count, finding.title());
        }
        text
    }
}

/// The child of a `fork` starts afresh.
fn own() -> MutexGuard<'static, Option<(u32, Ledger)>> {
    let mut own = OWN.lock().unwrap_or_else(PoisonError::into_inner);
    own.take_if(|(process, _)| *process != std::process::id());
    own
}

/// Prints a finding unless it is a repeat. Returns its position, for [`repeat`].
pub fn enter(finding: Finding) -> usize {
    let mut own = own();
    let (_, ledger) = own.get_or_insert_with(|| (std::process::id(), Ledger::default()));
    let known = ledger.findings.len();
    let position = ledger.add(finding);
    if position == known {
        // At once, since the kernel may yet hang or crash.
        journal(&ledger.findings[position]);
        print(&ledger.findings[position].to_string());
    }
    position
}

pub(crate) fn repeat(position: usize, times: u64) {
    if let Some(finding) = own().as_mut().and_then(|(_, ledger)| ledger.findings.get_mut(position))
    {
        finding.count += times;
    }
}

/// Gives the counts, as the process ends.
pub fn close() {
    let Some((_, ledger)) = own().take() else { return };
    print(&ledger.summary());
    for finding in ledger.findings.into_iter().filter(|finding| finding.count > 1) {
        journal(&Finding { count: finding.count - 1, ..finding });
    }
}

fn journal(finding: &Finding) {
    let Some(path) = std::env::var_os(JOURNAL_VARIABLE) else { return };
    let line = serde_json::to_string(finding).expect("a finding is plain data") + "\n";
    let written =
        File::options().append(true).open(&path).and_then(|mut f| f.write_all(line.as_bytes()));
    if let Err(error) = written {
        print(&format!("cleat: cannot add to {}: {error}\n", path.display()));
    }
}

/// The host may have closed standard error, which must not become a second failure.
pub(crate) fn print(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}
