//! One checked launch: what its kernel is told, and the functions that it calls.

use std::collections::HashMap;
use std::ops::Range;

use cleat_abi::check::{
    Action, BOUNDLESS, EPOCH_BITS, Extent, Object, Sharing, Space, Table, Watch, local_stride,
};
use cleat_abi::image::ImageDescriptor;
use cleat_abi::kernel::{ArgKind, KernelInfo};
use cleat_abi::launch::Launch;

use crate::describe::{Fault, Scene};
use crate::finding::{Finding, Kind};
use crate::ledger;
use crate::races::{Access, History, MOST_SITES, Stamp, Store, Uses};
use crate::unwritten::Unwritten;

/// What a kernel may reach through an argument.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    /// The argument's offset in its object.
    start: u64,
    size: u64,
    writable: u64,
    /// The address of an [`Unwritten`], or 0, and the object's offset there.
    unwritten: [u64; 2],
}

impl Reach {
    /// For a pointer of which nothing is known.
    pub const ANYWHERE: Self =
        Self { start: BOUNDLESS / 2, size: BOUNDLESS, writable: BOUNDLESS, unwritten: [0; 2] };

    pub fn new(start: usize, size: usize, is_writable: bool) -> Self {
        let (start, size) = (start as u64, size as u64);
        Self { start, size, writable: if is_writable { size } else { 0 }, unwritten: [0; 2] }
    }

    /// The object lies at `offset` in the buffer that has `unwritten`.
    pub fn following(self, unwritten: &Unwritten, offset: usize) -> Self {
        let address = std::ptr::from_ref(unwritten).expose_provenance();
        Self { unwritten: [address as u64, offset as u64], ..self }
    }
}

/// Adds to an argument block the reach of each argument, for [`Watched::new`].
pub fn append_reaches(block: &mut impl Extend<u8>, reaches: impl Iterator<Item = Reach>) {
    for Reach { start, size, writable, unwritten: [address, offset] } in reaches {
        let words = [start, size, writable, address, offset];
        block.extend(words.into_iter().flat_map(u64::to_ne_bytes));
    }
}

pub struct Watched<'a> {
    table: &'a Table,
    kernel: &'a KernelInfo,
    extents: Vec<Extent>,
    /// Each argument's first eight bytes.
    addresses: Vec<u64>,
    /// Whether the host or the kernel chose the size of a group.
    has_groups: bool,
    sharings: Vec<Sharing>,
    regions: Vec<Region>,
}

/// Objects in global memory that overlap, and so share a history.
struct Region {
    /// With their offsets in the region.
    members: Vec<(usize, u64)>,
    granule: u8,
    store: Store,
}

/// Where an object's accesses are recorded.
#[derive(Clone, Copy)]
struct Track<'a> {
    history: History<'a>,
    start: u64,
    size: u64,
    granule: u8,
}

/// One thread's part of a launch.
#[repr(C)]
struct Watcher<'a> {
    watch: Watch,
    scene: Scene<'a>,
    sharings: &'a [Sharing],
    tracks: Vec<Option<Track<'a>>>,
    /// For a site, an object and another site: the finding's position, and its repeats so far.
    seen: HashMap<[u32; 3], (usize, u64)>,
}

impl<'a> Watched<'a> {
    /// `args` is an argument block with [`append_reaches`]. Its `local` arguments still hold their
    /// sizes, and are given the room that checked code needs.
    ///
    /// # Safety
    /// The address of each image's descriptor and each [`Unwritten`] in `args` stays valid.
    pub unsafe fn new(
        table: &'a Table,
        kernel: &'a KernelInfo,
        args: &mut [u8],
        has_groups: bool,
    ) -> Self {
        let (own, appended) = args.split_at_mut(kernel.args_size as usize);
        let (mut extents, mut addresses) = (Vec::new(), Vec::new());
        let given = appended.as_chunks().0.as_chunks::<5>().0;
        let mut buffers = Vec::new();
        for (arg, words) in kernel.args.iter().zip(given) {
            let [start, size, writable, unwritten, offset] = words.map(u64::from_ne_bytes);
            // A write that nobody would report must not be lost.
            let writable = if crate::enabled().bounds { writable } else { size };
            let unwritten = std::ptr::with_exposed_provenance::<Unwritten>(unwritten as usize);
            // SAFETY: The caller vouches for it.
            let unwritten = unsafe { unwritten.as_ref() };
            buffers.push(unwritten.map(|it| (it, offset as usize..(offset + size) as usize)));
            let slot = own[arg.offset as usize..].first_chunk_mut();
            let word = slot.as_deref().copied().map_or(0, u64::from_ne_bytes);
            let size = match arg.kind {
                ArgKind::Local => {
                    *slot.expect("it has eight bytes") = (2 * local_stride(word)).to_ne_bytes();
                    word
                }
                ArgKind::Image(..) => {
                    // SAFETY: The caller vouches for it.
                    let image = unsafe {
                        *std::ptr::with_exposed_provenance::<ImageDescriptor>(word as usize)
                    };
                    [image.width, image.height, image.depth].map(u64::from).iter().product()
                }
                _ => size,
            };
            extents.push(Extent { start, size, writable, recorded: 0, shadow: 0 });
            addresses.push(word);
        }
        assert_eq!(extents.len(), kernel.args.len(), "each argument has an extent");
        give_shadows(table, &buffers, &mut extents);

        let sharing = |action: &Action| match action {
            Action::Shared(sharing) => *sharing,
            _ => Sharing::default(),
        };
        let sharings = table.sites.iter().map(|site| sharing(&site.action)).collect();
        let regions = Vec::new();
        let mut this = Self { table, kernel, extents, addresses, has_groups, sharings, regions };
        for members in this.overlapping() {
            this.add_region(members);
        }
        for function in &table.unchecked {
            this.admit(format!("the function {function}, which is too large to copy to each call"));
        }
        if this.sharings.len() > MOST_SITES as usize && !this.regions.is_empty() {
            this.admit(format!("races past the first {MOST_SITES} checked places"));
        }
        this
    }

    fn admit(&self, message: String) {
        let kernel = Some(self.kernel.name.clone());
        ledger::enter(Finding { kernel, ..Finding::new(Kind::Unchecked, message) });
    }

    fn size(&self, object: &Object) -> u64 {
        let index = object.argument.filter(|_| object.space != Space::Private);
        index.map_or(object.size, |index| self.extents[index as usize].size)
    }

    /// The objects that groups share, in sets that overlap, each with its bytes.
    fn overlapping(&self) -> Vec<Vec<(usize, Range<u64>)>> {
        let (mut sets, mut placed) = (Vec::new(), Vec::new());
        for (id, object) in self.table.objects.iter().enumerate() {
            let size = self.size(object);
            match (object.space, object.argument.map(|index| index as usize)) {
                (Space::Global, None) => sets.push(vec![(id, 0..size)]),
                (Space::Global | Space::Image, Some(index)) if size != BOUNDLESS => {
                    let start = self.addresses[index] - self.extents[index].start;
                    // An image overlaps only itself, and is known by its descriptor.
                    let reach = if object.space == Space::Image { 1 } else { size };
                    placed.push((start, start + reach, id, size));
                }
                _ => {}
            }
        }
        placed.sort_unstable();
        let mut end = 0;
        for (start, own_end, id, size) in placed {
            if start >= end {
                sets.push(Vec::new());
            }
            end = end.max(own_end);
            sets.last_mut().expect("the first starts a set").push((id, start..start + size));
        }
        sets
    }

    fn add_region(&mut self, members: Vec<(usize, Range<u64>)>) {
        let objects = || members.iter().map(|member| &self.table.objects[member.0]);
        let (uses, base) = (uses(objects()), members[0].1.start);
        if !uses.may_race() {
            return;
        }
        let size = members.iter().map(|member| member.1.end - base).max().unwrap_or(0);
        let is_used = |object: &&Object| object.is_read || object.is_written || object.is_updated;
        let granules = objects().filter(is_used).map(|object| object.granule);
        let offsets = members.iter().map(|member| (member.1.start - base).trailing_zeros() as u8);
        let granule = granules.chain(offsets).min().unwrap_or(0);
        let Some(store) = Store::new(size.div_ceil(1 << granule) as usize, uses) else {
            return self.admit(format!("races in {size} bytes, for lack of memory"));
        };
        for index in objects().filter_map(|object| object.argument) {
            self.extents[index as usize].recorded = 1;
        }
        let members = members.into_iter().map(|(id, bytes)| (id, bytes.start - base)).collect();
        self.regions.push(Region { members, granule, store });
    }

    /// Calls `run` with `launch` as this thread's kernel must be given it.
    pub fn on_this_thread(&self, launch: Launch, run: impl FnOnce(Launch)) {
        let objects = &self.table.objects;
        let local_store = |object: &Object| {
            let uses =
                Some(uses([object])).filter(|it| it.may_race() && object.space == Space::Local);
            Store::new(self.size(object).div_ceil(1 << object.granule) as usize, uses?)
        };
        let stores: Vec<_> = objects.iter().map(local_store).collect();
        let mut tracks = vec![None; objects.len()];
        let sizes: Vec<_> = objects.iter().map(|object| self.size(object)).collect();
        for (id, store) in stores.iter().enumerate() {
            let (size, granule) = (sizes[id], objects[id].granule);
            tracks[id] = store.as_ref().map(|it| Track {
                history: it.history(true),
                start: 0,
                size,
                granule,
            });
        }
        for Region { members, granule, store } in &self.regions {
            for &(id, start) in members {
                let history = store.history(false);
                tracks[id] = Some(Track { history, start, size: sizes[id], granule: *granule });
            }
        }

        let Self { table, kernel, extents, addresses, has_groups, sharings, .. } = self;
        let scene =
            Scene { table, kernel, launch, extents, addresses, sizes, has_groups: *has_groups };
        let watch = Watch { report, record, extents: extents.as_ptr() };
        let mut watcher = Watcher { watch, scene, sharings, tracks, seen: HashMap::new() };
        run(Launch { watch: (&raw mut watcher).cast(), ..launch });
        for (position, repeats) in watcher.seen.into_values() {
            ledger::repeat(position, repeats);
        }
    }
}

/// `buffers` has each argument's bytes in a buffer that may be partly unwritten.
fn give_shadows(
    table: &Table,
    buffers: &[Option<(&Unwritten, Range<usize>)>],
    extents: &mut [Extent],
) {
    let followed = table.objects.iter().filter_map(|object| {
        let index = object.argument? as usize;
        Some((object.has_shadow, index, buffers[index].clone()?))
    });
    let (shadowed, others): (Vec<_>, Vec<_>) = followed.partition(|buffer| buffer.0);
    // Any byte of those may be written unseen.
    others.into_iter().for_each(|(_, _, (unwritten, _))| unwritten.mark_all_written());
    for (_, index, (unwritten, bytes)) in shadowed {
        extents[index].shadow = unwritten.shadow_for(bytes).unwrap_or(0);
    }
}

fn uses<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Uses {
    objects.into_iter().fold(Uses::default(), |uses, object| Uses {
        reads: uses.reads || object.is_read,
        writes: uses.writes || object.is_written,
        updates: uses.updates || object.is_updated,
    })
}

impl Watcher<'_> {
    #[cold]
    fn count(&mut self, fault: Fault, earlier: Option<Stamp>) {
        let key = [fault.site, fault.object, earlier.map_or(0, Stamp::site)];
        let describe = || match earlier {
            Some(earlier) => self.scene.race(fault, earlier),
            None => self.scene.fault(fault),
        };
        let entry = self.seen.entry(key).and_modify(|(_, repeats)| *repeats += 1);
        entry.or_insert_with(|| (ledger::enter(describe()), 0));
    }
}

/// # Safety
/// `watch` is what [`Watched::on_this_thread`] gave this thread.
unsafe extern "C" fn report(
    watch: *mut Watch,
    site: u32,
    object: u32,
    offset: i64,
    len: u64,
    item: u64,
    value: u32,
    _epoch: u32,
) {
    // SAFETY: A `Watcher` starts with its `Watch`, and no other thread has it.
    let watcher = unsafe { &mut *watch.cast::<Watcher<'_>>() };
    // After barriers have diverged, a work-item may go on with another's leftovers.
    let Table { sites, objects, .. } = watcher.scene.table;
    if (site as usize) < sites.len() && (object as usize) < objects.len() {
        watcher.count(Fault { site, object, offset, len, item, value }, None);
    }
}

/// # Safety
/// As for [`report`].
unsafe extern "C" fn record(
    watch: *mut Watch,
    site: u32,
    object: u32,
    offset: i64,
    len: u64,
    item: u64,
    value: u32,
    epoch: u32,
) {
    // SAFETY: As in `report`.
    let watcher = unsafe { &mut *watch.cast::<Watcher<'_>>() };
    let Some(Some(track)) = watcher.tracks.get(object as usize) else { return };
    let room = track.size.saturating_sub(offset as u64);
    if len == 0 || len > room || site >= MOST_SITES {
        return;
    }
    let (sites, sub_group_size) = (watcher.sharings, epoch >> EPOCH_BITS);
    let (stamp, sharing) = (Stamp::new(item, epoch, site), sites[site as usize]);
    let access = Access { stamp, sharing, value, sub_group_size, sites };
    let (first, mut found) = (track.start + offset as u64, None);
    for granule in first >> track.granule..((first + len - 1) >> track.granule) + 1 {
        let earlier = track.history.add(granule as usize, &access);
        found = found.or(earlier.map(|earlier| (earlier, granule << track.granule)));
    }
    if let Some((earlier, at)) = found {
        let offset = (at.max(first) - track.start) as i64;
        watcher.count(Fault { site, object, offset, len, item, value }, Some(earlier));
    }
}
