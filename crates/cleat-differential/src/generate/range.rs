//! Chooses the launch, and names the IDs that a kernel works with.

use super::index::Index;
use super::{Generator, Spread};
use crate::case::{Arg, Launch};
use crate::marks::optional;
use crate::types::{INT, ULONG};

const MAX_ITEMS: usize = 1500;

const ROWS: [usize; 20] = [1, 2, 3, 4, 5, 7, 8, 8, 9, 12, 16, 16, 17, 24, 32, 32, 33, 64, 70, 128];

const LARGE_OFFSETS: [usize; 4] = [(1 << 31) - 5, (1 << 32) - 11, (1 << 32) + 3, 1 << 40];

/// What a kernel knows of its work-group.
#[derive(Clone)]
pub struct Group {
    /// Numbers the items of a group from 0, without gaps.
    pub item: Index,
    pub size: Index,
    /// Differs between all groups.
    pub number: Index,
}

impl Generator {
    /// The launch that counts, and those that come before it. They are smaller in every way.
    pub fn launches(&self, uses_groups: bool) -> (Launch, Vec<Launch>) {
        let dice = &self.dice;
        let dimensions = dice.pick(&[1, 1, 1, 2, 2, 2, 3]);
        let long = if dice.percent(80) { 0 } else { dice.below(dimensions) };
        // Groups this small are merged, if nothing in the kernel keeps them apart.
        let is_tiny = dice.percent(8);
        let (local, global) = loop {
            let size = |d| match d == long {
                _ if is_tiny => 1 + dice.below(3),
                true => dice.pick(&ROWS),
                false => dice.pick(&[1, 2, 2, 3, 4, 8]),
            };
            let local: Vec<usize> = (0..dimensions).map(size).collect();
            let groups = |d| match d == long {
                true if is_tiny => 1 + dice.below(40),
                true => dice.pick(&[1, 2, 3, 5]),
                false => dice.pick(&[1, 1, 2, 3]),
            };
            let global: Vec<usize> = (0..dimensions).map(|d| local[d] * groups(d)).collect();
            if local.iter().product::<usize>() <= 256
                && global.iter().product::<usize>() <= MAX_ITEMS
            {
                break (local, global);
            }
        };
        let mut offset = vec![0; dimensions];
        match dice.below(100) {
            0..20 => offset.fill_with(|| dice.below(4)),
            20..28 => {
                offset[dice.pick(&[long, dice.below(dimensions)])] = dice.pick(&LARGE_OFFSETS)
            }
            _ => {}
        }
        let warm_up = |less| {
            let mut size = local.clone();
            size[long] -= less;
            Launch { offset: offset.clone(), global: size.clone(), local: Some(size) }
        };
        let warms = uses_groups && local[long] > 4 && dice.percent(6);
        let warm_ups = if warms { (1..=4).map(warm_up).collect() } else { Vec::new() };
        let local = (uses_groups || dice.percent(50)).then_some(local);
        (Launch { offset, global, local }, warm_ups)
    }

    /// Declares a variable that holds `index`.
    fn name(&mut self, name: &str, index: Index, text: &mut String) -> Index {
        let ty = if self.dice.percent(75) { self.id_type } else { self.index_type() };
        *text += &optional(format!("const {ty} {name} = {index};\n"));
        let named = Index { text: name.into(), ty, ..index };
        self.scope.indices.push(named.clone());
        named
    }

    /// A new `int` parameter. The compiler does not know its value.
    pub fn parameter(&mut self, value: i64) -> Index {
        let name = self.fresh("n");
        self.params.push((format!("int {name}"), Arg::Value((value as i32).to_le_bytes().into())));
        let index = Index::new(name, INT, value, value, Spread::Uniform);
        self.scope.indices.push(index.clone());
        index
    }

    /// Declares the global IDs, and gives a number that differs between all work-items.
    pub fn declare_ids(&mut self, launch: &Launch, text: &mut String) -> Index {
        let mut ids = Vec::new();
        for (d, (&offset, &size)) in launch.offset.iter().zip(&launch.global).enumerate() {
            let (id, most) = (format!("get_global_id({d})"), size as i64 - 1);
            let id = if offset < 4 && self.dice.percent(80) {
                Index::new(id, ULONG, 0, most + offset as i64, Spread::Varying)
            } else {
                Index::new(
                    format!("({id} - get_global_offset({d}))"),
                    ULONG,
                    0,
                    most,
                    Spread::Varying,
                )
            };
            self.queries.push(id.clone());
            ids.push(self.name(["x", "y", "z"][d], id, text));
        }
        if self.dice.percent(25) {
            ids.reverse();
        }
        let mut item = ids.pop().expect("a launch has a dimension");
        for id in ids.into_iter().rev() {
            let pitch = if self.dice.percent(50) {
                self.parameter(id.most + 1)
            } else {
                (id.most + 1).into()
            };
            item = item.apply('*', pitch).apply('+', id);
        }
        self.name("item", item, text)
    }

    /// With `may_shrink`, the kernel is also right for smaller groups and ranges.
    pub fn declare_group(&mut self, launch: &Launch, may_shrink: bool, text: &mut String) -> Group {
        let local = launch.local.as_ref().expect("results that depend on groups need their size");
        let (mut item, mut size, mut number) = (Index::from(0), Index::from(1), Index::from(0));
        for d in (0..local.len()).rev() {
            let (items, groups) = (local[d] as i64, (launch.global[d] / local[d]) as i64);
            let query = |name, least, most, spread| {
                Index::new(format!("get_{name}({d})"), ULONG, least, most, spread)
            };
            let id = query("local_id", 0, items - 1, Spread::Varying);
            let extent =
                query("local_size", if may_shrink { 1 } else { items }, items, Spread::Uniform);
            let group = query("group_id", 0, groups - 1, Spread::Uniform);
            // The same for a whole group, which the compiler cannot easily tell.
            let disguised = match self.dice.below(3) {
                0 => format!("((get_global_id({d}) - get_global_offset({d})) / {extent})"),
                1 => format!("({group} * ({id} < {items}))"),
                _ => format!("((get_global_id({d}) - get_global_offset({d}) - {id}) / {items})"),
            };
            self.queries.extend([id.clone(), group.clone()]);
            self.scope.indices.extend([group.clone(), Index { text: disguised, ..group.clone() }]);
            let id = self.name(["lx", "ly", "lz"][d], id, text);
            item = item.apply('*', extent.clone()).apply('+', id);
            size = size.apply('*', extent);
            number = number.apply('*', groups).apply('+', group);
        }
        Group { item: self.name("seat", item, text), size: self.name("seats", size, text), number }
    }
}
