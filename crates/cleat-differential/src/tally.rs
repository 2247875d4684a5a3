//! Counts what the kernels of a run were like, to show that they reach the vectorizer.

use std::fmt;

use crate::case::Case;

/// Looks at a case, its source and the compiler's remarks.
type Test = fn(&Case, &str, &str) -> bool;

const TRAITS: [(&str, Test); 10] = [
    ("vectorize", |_, _, remarks| !remarks.is_empty() && !remarks.starts_with("width 1\n")),
    ("diverge", |_, _, remarks| remarks.contains("divergent")),
    ("have a divergent loop", |_, _, remarks| remarks.contains("divergent loop")),
    ("use barriers", |_, source, _| source.contains("barrier(")),
    ("use local memory", |_, source, _| source.contains("local ")),
    ("use atomics", |_, source, _| source.contains("atomic_")),
    ("use goto", |_, source, _| source.contains("goto ")),
    ("use floating point", |case, _, _| case.uses_floats),
    ("run in the code for any local size", |case, _, _| !case.warm_ups.is_empty()),
    ("have IDs past 2^31", |case, _, _| case.launch.offset.iter().any(|&at| at >= 1 << 30)),
];

#[derive(Default)]
pub struct Tally {
    pub kernels: usize,
    pub failures: usize,
    pub seen_by_peer: usize,
    traits: [usize; TRAITS.len()],
}

impl Tally {
    pub fn add(&mut self, case: &Case, remarks: &str) {
        self.kernels += 1;
        let source = crate::marks::plain(&case.marked);
        for (count, (_, has)) in self.traits.iter_mut().zip(TRAITS) {
            *count += usize::from(has(case, &source, remarks));
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally { kernels, failures, seen_by_peer, traits } = self;
        write!(f, "{kernels} kernels, {seen_by_peer} also on a peer, {failures} failures")?;
        for (count, (name, _)) in traits.iter().zip(TRAITS) {
            write!(f, "\n{:5.1}% {name}", 100.0 * *count as f64 / (*kernels).max(1) as f64)?;
        }
        Ok(())
    }
}
