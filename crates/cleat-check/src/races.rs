//! Finds data races, from a short history of each granule of shared memory.
//!
//! Two accesses are ordered if one work-item made both, or if one group did with a barrier between
//! them. So it does not matter in which order the work-items really ran. The history has the last
//! plain write, two reads and two atomic writes. Each pair is chosen so that if a later access is
//! unordered with any of that kind, it is unordered with one of the two.
//!
//! Threads share a history without locks. Two that reach a granule at the same instant may miss each
//! other, but never see a race that is not there.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use cleat_abi::check::{BY_ATOMICS, BY_SUB_GROUP, EPOCH_BITS, LAST_EPOCH, LOCAL_ID_BITS, Sharing};

use crate::linux::Zeroed;

const SITE_BITS: u32 = 13;
const ITEM_SHIFT: u32 = SITE_BITS + EPOCH_BITS;

/// The sites that a stamp has room for.
pub const MOST_SITES: u32 = (1 << SITE_BITS) - 1;

/// Who made an access, when and where. Zero stands for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    #[inline]
    pub fn new(item: u64, epoch: u32, site: u32) -> Self {
        Self(item << ITEM_SHIFT | u64::from(epoch & LAST_EPOCH) << SITE_BITS | u64::from(site + 1))
    }

    pub fn item(self) -> u64 {
        self.0 >> ITEM_SHIFT
    }

    pub fn site(self) -> u32 {
        (self.0 as u32 & MOST_SITES) - 1
    }

    fn epoch(self) -> u32 {
        (self.0 >> SITE_BITS) as u32 & LAST_EPOCH
    }

    fn group(self) -> u64 {
        self.item() >> LOCAL_ID_BITS
    }

    /// A stamp of another group in local memory is left from before that memory was handed on.
    #[inline]
    fn is_unordered(self, other: Stamp, is_local: bool) -> bool {
        self.0 != 0
            && self.item() != other.item()
            && match self.group() == other.group() {
                true => self.epoch() == other.epoch() && self.epoch() != LAST_EPOCH,
                false => !is_local,
            }
    }
}

/// The kinds of access that some memory sees.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub reads: bool,
    pub writes: bool,
    pub updates: bool,
}

impl Uses {
    pub fn may_race(self) -> bool {
        self.writes || (self.reads && self.updates)
    }
}

/// The memory for a [`History`].
pub struct Store {
    words: Zeroed,
    granules: usize,
    uses: Uses,
}

impl Store {
    pub fn new(granules: usize, uses: Uses) -> Option<Self> {
        let kinds = usize::from(uses.writes) + usize::from(uses.reads) + usize::from(uses.updates);
        Some(Self { words: Zeroed::new(granules.checked_mul(2 * kinds)?)?, granules, uses })
    }

    pub fn history(&self, is_local: bool) -> History<'_> {
        let mut pairs = self.words.words().as_chunks().0;
        let mut take = |is_used: bool| {
            pairs.split_off(..usize::from(is_used) * self.granules).expect("each kind has room")
        };
        let Uses { reads, writes, updates } = self.uses;
        History { writes: take(writes), reads: take(reads), updates: take(updates), is_local }
    }
}

type Pair = [AtomicU64; 2];

/// A kind of access that never happens has an empty list.
#[derive(Clone, Copy)]
pub struct History<'a> {
    /// A stamp, and the hash of the value.
    writes: &'a [Pair],
    reads: &'a [Pair],
    updates: &'a [Pair],
    is_local: bool,
}

#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub stamp: Stamp,
    pub sharing: Sharing,
    pub value: u32,
    pub sub_group_size: u32,
    /// What each site does.
    pub sites: &'a [Sharing],
}

impl Access<'_> {
    #[cold]
    fn races_with(&self, earlier: Stamp) -> bool {
        let (theirs, own) = (self.sites[earlier.site() as usize], self.sharing);
        let sub_group = |stamp: Stamp| stamp.item().checked_div(self.sub_group_size.into());
        let between = theirs.precedes & own.follows;
        !(theirs.is_atomic && own.is_atomic)
            && between & BY_ATOMICS == 0
            && (between & BY_SUB_GROUP == 0 || sub_group(earlier) != sub_group(self.stamp))
    }
}

impl History<'_> {
    /// Adds an access, and gives an earlier one that it races with.
    #[inline]
    pub fn add(&self, granule: usize, access: &Access<'_>) -> Option<Stamp> {
        let (own, Sharing { writes, is_atomic, .. }) = (access.stamp, access.sharing);
        let races = |earlier: &Stamp| {
            earlier.is_unordered(own, self.is_local) && access.races_with(*earlier)
        };
        let among = |pairs: &[Pair]| {
            let [first, second] = pairs.get(granule)?;
            let first = Some(Stamp(first.load(Relaxed))).filter(|stamp| stamp.0 != 0)?;
            Some(first).filter(races).or_else(|| Some(Stamp(second.load(Relaxed))).filter(races))
        };

        let is_plain_write = writes && !is_atomic;
        let mut found = None;
        if let Some([stamp, value]) = self.writes.get(granule) {
            let is_same = || is_plain_write && value.load(Relaxed) == u64::from(access.value);
            found = Some(Stamp(stamp.load(Acquire))).filter(|stamp| races(stamp) && !is_same());
            if is_plain_write {
                value.store(access.value.into(), Relaxed);
                stamp.store(own.0, Release);
            }
        }
        if writes {
            found = found.or_else(|| among(self.reads));
        }
        if !is_atomic {
            found = found.or_else(|| among(self.updates));
        }
        let kind = if writes { self.updates } else { self.reads };
        if let Some(pair) = kind.get(granule).filter(|_| !is_plain_write) {
            self.remember(pair, own);
        }
        found
    }

    #[inline]
    fn remember(&self, [first, second]: &Pair, own: Stamp) {
        let kept = Stamp(first.load(Relaxed));
        if !kept.is_unordered(own, self.is_local) {
            return first.store(own.0, Relaxed);
        }
        // One of another group is unordered with all that the first's group will ever do.
        let other = Stamp(second.load(Relaxed));
        let is_as_good = other.is_unordered(kept, self.is_local)
            && (other.group() != kept.group() || own.group() == kept.group());
        if !is_as_good {
            second.store(own.0, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SITES: [Sharing; 3] = {
        let read = Sharing { writes: false, is_atomic: false, follows: 0, precedes: 0 };
        [read, Sharing { writes: true, ..read }, Sharing { writes: true, is_atomic: true, ..read }]
    };

    /// The definition, for two accesses that are each a group, an item, an epoch and a site.
    fn race(one: [u32; 4], other: [u32; 4]) -> bool {
        let is_unordered = one[0] != other[0] || (one[1] != other[1] && one[2] == other[2]);
        is_unordered && (one[3] != other[3] || one[3] == 1)
    }

    #[test]
    fn the_short_history_finds_the_first_race_that_a_full_one_would() {
        let mut seed = 1u32;
        let mut below = |bound: u32| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (seed >> 16) % bound
        };
        let mut racy = 0;
        for _ in 0..20_000 {
            let store = Store::new(1, Uses { reads: true, writes: true, updates: true }).unwrap();
            let (mut epochs, mut all, usual) = ([0; 2], Vec::new(), 2 * below(2));
            for value in 0..8 {
                let group = u32::from(below(8) == 0);
                epochs[group as usize] += below(2);
                let site = if below(4) == 0 { below(3) } else { usual };
                let new = [group, below(3), epochs[group as usize], site];
                let stamp = Stamp::new((group << LOCAL_ID_BITS | new[1]).into(), new[2], site);
                let sharing = SITES[site as usize];
                let access = Access { stamp, sharing, value, sub_group_size: 0, sites: &SITES };
                let expected = all.iter().any(|&old| race(old, new));
                assert_eq!(
                    store.history(false).add(0, &access).is_some(),
                    expected,
                    "{all:?} {new:?}"
                );
                all.push(new);
                if expected {
                    racy += 1;
                    break;
                }
            }
        }
        assert!((2000..18_000).contains(&racy), "{racy}");
    }
}
