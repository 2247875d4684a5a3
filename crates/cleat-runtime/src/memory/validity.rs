//! Which places hold the current contents of each byte of an object.

use std::ops::Range;

/// A set of places, with a bit for each.
pub type Holders = u64;

/// Runs of bytes, each given by its end. Neighbours have different holders.
pub struct Validity(Vec<(usize, Holders)>);

impl Validity {
    pub fn new(size: usize, holders: Holders) -> Self {
        Self(vec![(size, holders)])
    }

    /// The runs that `bytes` touches, cut to it.
    pub fn runs(&self, bytes: Range<usize>) -> impl Iterator<Item = (Range<usize>, Holders)> {
        let first = self.0.partition_point(|&(end, _)| end <= bytes.start);
        let mut start = bytes.start;
        self.0[first..].iter().map_while(move |&(end, holders)| {
            let run = start..end.min(bytes.end);
            start = run.end;
            (!run.is_empty()).then_some((run, holders))
        })
    }

    pub fn set(&mut self, bytes: Range<usize>, holders: Holders) {
        if self.runs(bytes.clone()).all(|(_, known)| known == holders) {
            return;
        }
        // The run before the bytes is taken along, since it may join them or be cut short.
        let first = self.0.partition_point(|&(end, _)| end < bytes.start);
        let after = self.0.partition_point(|&(end, _)| end <= bytes.end);
        let before = (bytes.start, self.0[first].1);
        let keeps_before = bytes.start > 0 && before.1 != holders;
        let joins_next = self.0.get(after).is_some_and(|&(_, next)| next == holders);
        let runs = [keeps_before.then_some(before), (!joins_next).then_some((bytes.end, holders))];
        self.0.splice(first..after, runs.into_iter().flatten());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_agree_with_a_holder_for_each_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut validity, mut model) = (Validity::new(24, 0), [0; 24]);
        for _ in 0..20_000 {
            let holders = random.u64(..3);
            let [changed, read] = [(); 2].map(|()| {
                let start = random.usize(..24);
                start..random.usize(start..=24)
            });
            validity.set(changed.clone(), holders);
            model[changed].fill(holders);
            let runs: Vec<_> = validity.runs(read.clone()).collect();
            let bytes = runs.iter().flat_map(|(run, holders)| run.clone().map(|_| *holders));
            assert_eq!(bytes.collect::<Vec<_>>(), model[read]);
            assert!(runs.windows(2).all(|pair| pair[0].1 != pair[1].1), "{runs:?}");
        }
    }
}
