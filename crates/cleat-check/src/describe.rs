//! Turns the numbers that a kernel reports into a [`Finding`].

use std::collections::BTreeSet;

use cleat_abi::check::{
    Action, BOUNDLESS, Extent, LOCAL_ID_BITS, NULL_PAGE, Place, Sharing, Space, Table,
};
use cleat_abi::kernel::KernelInfo;
use cleat_abi::launch::Launch;

use crate::finding::{Event, Finding, Kind, Line, Object, WorkItem};
use crate::races::Stamp;

/// The arguments of a [`cleat_abi::check::Hook`].
#[derive(Clone, Copy)]
pub struct Fault {
    pub site: u32,
    pub object: u32,
    pub offset: i64,
    pub len: u64,
    pub item: u64,
    pub value: u32,
}

/// A launch, as far as a report needs it.
pub struct Scene<'a> {
    pub table: &'a Table,
    pub kernel: &'a KernelInfo,
    pub launch: Launch,
    /// For each argument.
    pub extents: &'a [Extent],
    pub addresses: &'a [u64],
    /// For each object.
    pub sizes: Vec<u64>,
    /// Whether the host or the kernel chose the size of a group.
    pub has_groups: bool,
}

impl Scene<'_> {
    pub fn fault(&self, fault: Fault) -> Finding {
        let Fault { site, offset, len, item, value, .. } = fault;
        let finding = |kind, message, action| self.finding(kind, message, fault, action);
        let unset = |effect: String| {
            let sources = self.sources(site);
            let from = if sources.is_empty() { "it".into() } else { from(&sources) };
            let message = format!("{from} {effect}");
            Finding { sources, ..finding(Kind::Uninitialized, message, "used by") }
        };
        match &self.table.sites[site as usize].action {
            &Action::BadAccess { writes, alignment } => self.bad_access(fault, writes, alignment),
            &Action::BadPixel { writes } => {
                let (y, z, image) = (len as i64, value as i32, self.name(fault));
                let message = format!("pixel ({offset}, {y}, {z}) is outside {image}");
                let finding = finding(Kind::OutOfBounds, message, verb(writes, false));
                Finding { offset: None, ..finding }
            }
            Action::UnsetBranch => unset("decides a branch".into()),
            Action::UnsetAddress => unset(format!("decides an address in {}", self.name(fault))),
            Action::UnsetStore => unset(format!("is written to {}", self.position(fault))),
            Action::GroupMeeting(name) => {
                let message = format!("only part of a work-group reaches this {name}");
                let mut finding = finding(Kind::Divergence, message, "reached by");
                let other = (item >> LOCAL_ID_BITS << LOCAL_ID_BITS) + offset as u64;
                finding.events.push(match self.table.sites.get(value as usize) {
                    Some(_) => self.event("another is reached by", value, other),
                    None => self.event("never reached by", value, other),
                });
                Finding { offset: None, ..finding }
            }
            Action::SubGroupMeeting(name) => {
                let message =
                    format!("only {offset} of a sub-group's {len} work-items reach this {name}");
                finding(Kind::Divergence, message, "reached by")
            }
            Action::Shared(_) => unreachable!("such a site is only recorded"),
        }
    }

    pub fn race(&self, fault: Fault, earlier: Stamp) -> Finding {
        let action = |site: u32| match self.table.sites[site as usize].action {
            Action::Shared(Sharing { writes, is_atomic, .. }) => verb(writes, is_atomic),
            _ => unreachable!("only such sites are recorded"),
        };
        let mut finding = self.finding(Kind::DataRace, String::new(), fault, action(fault.site));
        finding.events.push(self.event(action(earlier.site()), earlier.site(), earlier.item()));
        let [one, other] = [0, 1].map(|at| finding.events[at].work_item.group);
        let reason = match one == other {
            true => "with no barrier for this memory between the two",
            false => "from different work-groups",
        };
        Finding { message: format!("{}, {reason}", self.position(fault)), ..finding }
    }

    /// The names of the variables and buffers whose unwritten bits may reach a site.
    fn sources(&self, site: u32) -> Vec<String> {
        let objects = self.table.sites[site as usize].sources.iter();
        let suspects = objects.map(|&id| &self.table.objects[id as usize]).filter(|object| {
            let buffer = object.argument.filter(|_| object.space != Space::Local);
            buffer.is_none_or(|index| self.extents[index as usize].shadow != 0)
        });
        let names: BTreeSet<_> = suspects.filter_map(|object| object.name.clone()).collect();
        names.into_iter().collect()
    }

    fn bad_access(&self, fault: Fault, writes: bool, alignment: u64) -> Finding {
        let Fault { offset, len, .. } = fault;
        let object = &self.table.objects[fault.object as usize];
        let argument = object.argument.map(|index| index as usize);
        let is_buffer = matches!(object.space, Space::Global | Space::Constant);
        let buffer = argument.filter(|_| is_buffer);
        let size = self.sizes[fault.object as usize];
        let is_inside = (offset as u64).checked_add(len).is_some_and(|end| end <= size);
        let is_read_only = object.space == Space::Constant
            || buffer.is_some_and(|index| self.extents[index].writable == 0);
        let what = format!("{len} byte{} at", if len == 1 { "" } else { "s" });
        let place = format!("{what} {}", self.position(fault));
        let (kind, message) = match object.space {
            Space::Null => {
                (Kind::NullPointer, format!("{what} offset {offset} from a null or unset pointer"))
            }
            Space::Unknown if (-(NULL_PAGE as i64)..0).contains(&offset) => {
                (Kind::NullPointer, place)
            }
            _ if buffer.is_some_and(|index| self.addresses[index] == 0) => {
                let name = object.name.as_deref().unwrap_or_default();
                (
                    Kind::NullPointer,
                    format!("{what} offset {offset} from argument '{name}', which is NULL"),
                )
            }
            _ if !is_inside => (Kind::OutOfBounds, place),
            _ if writes && is_read_only => (Kind::ReadOnly, place),
            _ => (Kind::Misaligned, format!("{place}, but the type is aligned to {alignment}")),
        };
        self.finding(kind, message, fault, verb(writes, false))
    }

    fn finding(&self, kind: Kind, message: String, fault: Fault, action: &str) -> Finding {
        let object = self.object(fault);
        Finding {
            kernel: Some(self.kernel.name.clone()),
            offset: object.is_some().then_some(fault.offset),
            object,
            events: vec![self.event(action, fault.site, fault.item)],
            ..Finding::new(kind, message)
        }
    }

    fn object(&self, fault: Fault) -> Option<Object> {
        let (object, size) =
            (&self.table.objects[fault.object as usize], self.sizes[fault.object as usize]);
        let space = match object.space {
            _ if size == BOUNDLESS => return None,
            Space::Null | Space::Unknown => return None,
            Space::Global => "global",
            Space::Constant => "constant",
            Space::Local => "local",
            Space::Private => "private",
            Space::Image => "image",
        };
        Some(Object {
            space: space.into(),
            name: object.name.clone(),
            argument: object.argument,
            size,
        })
    }

    fn name(&self, fault: Fault) -> String {
        let Some(Object { space, name, argument, size }) = self.object(fault) else {
            return "memory of no known object".into();
        };
        let name = name.map(|name| format!(" '{name}'")).unwrap_or_default();
        match (space.as_str(), argument) {
            ("image", _) => format!("image{name}"),
            ("private", _) | (_, None) => format!("{space} variable{name} of {size} bytes"),
            (_, Some(_)) => format!("{space} buffer{name} of {size} bytes"),
        }
    }

    fn position(&self, fault: Fault) -> String {
        let object = &self.table.objects[fault.object as usize];
        let base = match object.argument.map(|index| index as usize) {
            Some(index) => self.addresses[index].wrapping_sub(self.extents[index].start),
            None => NULL_PAGE,
        };
        match object.space {
            _ if self.object(fault).is_none() => {
                format!("address {:#x}", base.wrapping_add_signed(fault.offset))
            }
            Space::Image => format!("pixel number {} of {}", fault.offset, self.name(fault)),
            _ => format!("offset {} of {}", fault.offset, self.name(fault)),
        }
    }

    fn event(&self, action: &str, site: u32, item: u64) -> Event {
        let line = |Place { file, line, column, text }: Place| Line { file, line, column, text };
        let places = self.table.sites.get(site as usize).into_iter().flat_map(|site| &site.places);
        let lines = places.cloned().map(line).collect();
        Event { action: action.into(), work_item: self.work_item(item), lines }
    }

    fn work_item(&self, item: u64) -> WorkItem {
        let Launch { global_offset, global_size, local_size, group_count, .. } = self.launch;
        let split = |linear: u64, [x, y, _]: [u64; 3]| [linear % x, linear / x % y, linear / x / y];
        let position = if self.table.has_groups {
            let group = split(item >> LOCAL_ID_BITS, group_count);
            let first = [0, 1, 2].map(|d| group[d] * local_size[d]);
            // The last group in a dimension may be smaller.
            let size =
                [0, 1, 2].map(|d| global_size[d].saturating_sub(first[d]).clamp(1, local_size[d]));
            let local = split(item % (1 << LOCAL_ID_BITS), size);
            [0, 1, 2].map(|d| first[d] + local[d])
        } else {
            split(item, global_size)
        };
        let each = |of: fn(u64, u64) -> u64| {
            self.has_groups.then(|| [0, 1, 2].map(|d| of(position[d], local_size[d])))
        };
        WorkItem {
            global: [0, 1, 2].map(|d| global_offset[d].wrapping_add(position[d])),
            local: each(|at, size| at % size),
            group: each(|at, size| at / size),
        }
    }
}

fn from(sources: &[String]) -> String {
    const MOST_NAMED: usize = 4;
    let mut names: Vec<_> =
        sources.iter().take(MOST_NAMED).map(|name| format!("'{name}'")).collect();
    names.extend((sources.len() > MOST_NAMED).then(|| "others".into()));
    format!("a value from {}", names.join(" or "))
}

fn verb(writes: bool, is_atomic: bool) -> &'static str {
    match (writes, is_atomic) {
        (true, true) => "updated atomically by",
        (true, false) => "written by",
        (false, _) => "read by",
    }
}
