//! How a kernel that was compiled with checks works with the driver.
//!
//! The kernel tests bounds, initialization and barriers itself, and calls [`Watch::report`] when a
//! test fails. It tells [`Watch::record`] of each access that may race. The numbers in those calls
//! are positions in a [`Table`], which the kernel's shared object exports.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::launch::ALIGNMENT;

/// What `CLEAT_CHECK` asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checks {
    pub bounds: bool,
    pub races: bool,
    pub barriers: bool,
    pub uninitialized: bool,
    pub host: bool,
}

impl Checks {
    pub fn any(self) -> bool {
        self != Self::default()
    }

    /// Those that change a kernel's code.
    pub fn in_kernels(self) -> Self {
        Self { host: false, ..self }
    }
}

impl std::fmt::Display for Checks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let all = [
            (self.bounds, "bounds"),
            (self.races, "races"),
            (self.barriers, "barriers"),
            (self.uninitialized, "uninitialized"),
            (self.host, "host"),
        ];
        f.write_str(&all.iter().filter(|it| it.0).map(|it| it.1).collect::<Vec<_>>().join(","))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a check; there are bounds, races, barriers, uninitialized, host, and all")]
pub struct UnknownCheck(String);

impl FromStr for Checks {
    type Err = UnknownCheck;

    fn from_str(list: &str) -> Result<Self, UnknownCheck> {
        let mut checks = Self::default();
        for name in list.split(',').map(str::trim) {
            match name {
                "bounds" => checks.bounds = true,
                "races" => checks.races = true,
                "barriers" => checks.barriers = true,
                "uninitialized" | "uninitialised" => checks.uninitialized = true,
                "host" => checks.host = true,
                "all" | "1" => checks = "bounds,races,barriers,uninitialized,host".parse()?,
                "" | "off" | "0" => {}
                _ => return Err(UnknownCheck(name.into())),
            }
        }
        Ok(checks)
    }
}

/// Where [`crate::launch::Launch::watch`] leads. The driver keeps its own data behind it.
#[repr(C)]
pub struct Watch {
    pub report: Hook,
    pub record: Hook,
    /// One for each of the kernel's arguments.
    pub extents: *const Extent,
}

/// `item` is the work-item's linear global ID or, if [`Table::has_groups`], its group's linear ID
/// above [`LOCAL_ID_BITS`] bits of its own. [`Action`] says what the other numbers are.
pub type Hook = unsafe extern "C" fn(
    watch: *mut Watch,
    site: u32,
    object: u32,
    offset: i64,
    len: u64,
    item: u64,
    value: u32,
    epoch: u32,
);

pub const LOCAL_ID_BITS: u32 = 12;

/// An epoch counts the barriers that have ordered the memory, up to this many.
pub const LAST_EPOCH: u32 = (1 << EPOCH_BITS) - 1;
/// The bits above hold the size of a sub-group, in a kernel that has barriers for those.
pub const EPOCH_BITS: u32 = 17;

/// The object that an argument points into.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// The argument's offset in the object.
    pub start: u64,
    /// In bytes, or for an image in pixels.
    pub size: u64,
    /// The size, or 0 if kernels may not write.
    pub writable: u64,
    /// 1 if the driver wants to hear of the accesses.
    pub recorded: u64,
    /// The address of a buffer's shadow, or 0 if all of it is written.
    pub shadow: u64,
}

/// The size of an object of which nothing is known.
pub const BOUNDLESS: u64 = 1 << 63;

/// A shadow has a one for each bit that was never written. A byte that is excused may be copied to
/// global memory with its struct, though it may not be used.
pub const UNSET: u8 = 0xff;
pub const EXCUSED: u8 = 0x7f;

/// A pointer that has been through memory still belongs to a local or private object that is this
/// near. Such objects are followed by [`GAP`] unused bytes.
pub const SLACK: u64 = 64;
pub const GAP: u64 = 4 * SLACK;

/// A `local` argument of `size` bytes takes twice this much. The second half says which of its bits
/// were never written.
pub fn local_stride(size: u64) -> u64 {
    size.next_multiple_of(ALIGNMENT as u64) + GAP
}

/// The exported [`Table`]: its length as a little-endian `u32`, then its `postcard` encoding.
pub const TABLE_SYMBOL: &str = "cleat.checks";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub objects: Vec<Object>,
    pub sites: Vec<Site>,
    pub has_groups: bool,
    /// Functions that were too large to be inlined, and so have no checks.
    pub unchecked: Vec<String>,
}

impl Table {
    pub fn to_bytes(&self) -> Vec<u8> {
        let encoded = postcard::to_stdvec(self).expect("a table is plain data");
        [&(encoded.len() as u32).to_le_bytes()[..], &encoded].concat()
    }

    /// `encoded` is what follows the length.
    pub fn decode(encoded: &[u8]) -> Option<Self> {
        postcard::from_bytes(encoded).ok()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub space: Space,
    pub name: Option<String>,
    /// An argument's size comes with the launch.
    pub argument: Option<u32>,
    pub size: u64,
    /// Whether the code keeps track of its unwritten bits.
    pub has_shadow: bool,
    /// Of the accesses that are recorded: the base-2 logarithm of a number that divides all their
    /// offsets and lengths, and whether there are reads, plain writes, and atomic writes.
    pub granule: u8,
    pub is_read: bool,
    pub is_written: bool,
    pub is_updated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Space {
    /// The first object, of no bytes.
    Null,
    /// The second: all memory from [`NULL_PAGE`] on.
    Unknown,
    Global,
    Constant,
    Local,
    Private,
    Image,
}

pub const NULL_PAGE: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub action: Action,
    /// The place itself, then the calls that lead there. Empty without line tables.
    pub places: Vec<Place>,
    /// The objects that an unset value may come from.
    pub sources: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    /// `len` bytes at `offset` are outside the object, misaligned or read-only.
    BadAccess {
        writes: bool,
        alignment: u64,
    },
    /// `offset`, `len` and `value` are the coordinates.
    BadPixel {
        writes: bool,
    },
    UnsetBranch,
    UnsetAddress,
    UnsetStore,
    /// The work-item waits at the named function, and the one whose linear local ID is `offset` does
    /// not. That one waits at the site `value`, or has returned if this is [`NO_SITE`].
    GroupMeeting(String),
    /// `offset` of the `len` work-items of a sub-group have reached the named function.
    SubGroupMeeting(String),
    /// For [`Watch::record`]. `value` is a hash of what is written.
    Shared(Sharing),
}

pub const NO_SITE: u32 = u32::MAX;

/// Besides barriers, what may keep an access from racing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sharing {
    pub writes: bool,
    pub is_atomic: bool,
    /// Sets of [`BY_ATOMICS`] and [`BY_SUB_GROUP`]: what may come before the access, and after it.
    pub follows: u8,
    pub precedes: u8,
}

/// An atomic operation that acquires (before) or releases (after).
pub const BY_ATOMICS: u8 = 1;
/// A barrier for a sub-group.
pub const BY_SUB_GROUP: u8 = 2;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_of_checks() {
        let two = Checks { bounds: true, races: true, ..Checks::default() };
        assert_eq!("races, bounds".parse(), Ok(two));
        assert_eq!("off".parse(), Ok(Checks::default()));
        assert!("all".parse::<Checks>().is_ok_and(|all| all.host && all.uninitialized));
        assert_eq!("bounds,leaks".parse::<Checks>(), Err(UnknownCheck("leaks".into())));
    }
}
