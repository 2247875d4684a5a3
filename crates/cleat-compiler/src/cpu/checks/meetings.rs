//! Counts barriers, and tests that a whole group or sub-group reaches those that wait for it.
//!
//! Before a barrier, each work-item leaves a stamp in local memory: which barrier this is, and how
//! many it has passed. After it, each compares its stamp with its neighbour's. If the group is
//! divided, some work-item that arrived has a neighbour that did not.

use cleat_abi::check::{Action, Checks, EPOCH_BITS, LAST_EPOCH, LOCAL_ID_BITS, NO_SITE, Space};
use cleat_llvm::Opcode::LLVMURem;
use cleat_llvm::{Builder, Module, Value};
use rustc_hash::FxHashMap;

use super::LOCAL;
use super::operation::{GLOBAL_FENCE, LOCAL_FENCE, barrier_flags, called, is_sub_group_barrier};
use super::origins::Origin;
use super::rewrite::{Details, Rewriter, ask};

/// The label of a barrier that stands for a collective, and of a call that needs a whole sub-group.
const STANDS_FOR: &str = "cleat.stands-for";
const NEEDS_SUB_GROUP: &str = "cleat.needs-sub-group";

const BARRIER: &str = "_Z7barrierj";
const SITE_BITS: i64 = 16;
/// The stamps of a group, and its first once more, as the last one's neighbour.
const STAMPS: i64 = (1 << LOCAL_ID_BITS) + 16;

pub struct Meetings {
    /// Private counts of the barriers so far: all of them, then those that order each memory.
    passed: Value,
    local_epoch: Value,
    global_epoch: Value,
    sub_group_size: Value,
    /// Two sets, used in turn, since one vector stamps again before the next has looked.
    stamps: Value,
    local_id: Value,
    group_size: Value,
    sites: FxHashMap<Value, u32>,
}

/// Before built-ins are inlined, marks a call to one that a whole group or sub-group must make.
pub fn mark(module: &Module<'_>, call: Value, checks: Checks) {
    const UNIFORM: [&str; 5] = ["barrier", "any", "all", "reduce_", "scan_"];
    let Some(name) = called(call).filter(|_| checks.barriers) else { return };
    if let Some(rest) = name.strip_prefix("sub_group_") {
        if rest == "broadcast" || UNIFORM.iter().any(|start| rest.starts_with(start)) {
            call.set_label(NEEDS_SUB_GROUP, &name);
        }
    } else if (name.contains("work_group_") || name == "wait_group_events")
        && barrier_flags(call).is_none()
    {
        let b = Builder::new(module);
        b.before(call);
        ask(&b, BARRIER, b.context.void(), &[b.i32(0)]).set_label(STANDS_FOR, &name);
    }
}

impl Rewriter<'_> {
    /// Also marks local memory as unset, before any work-item goes on.
    pub fn start_meetings(&self, instructions: &[Value]) -> Meetings {
        let (b, int, long) = (self.b, self.b.context.int(32), self.b.context.int(64));
        let [passed, local_epoch, global_epoch] = [0; 3].map(|_| {
            let count = b.alloca(int, 4);
            b.store(b.i32(0), count, 4);
            count
        });
        let size = |d| ask(b, "_Z14get_local_sizej", long, &[b.i32(d)]);
        let meets_in_sub_groups = instructions.iter().copied().any(is_sub_group_barrier);
        let mut sites = FxHashMap::default();
        for &barrier in instructions.iter().filter(|&&call| barrier_flags(call).is_some()) {
            let name = barrier.label(STANDS_FOR).or_else(|| called(barrier)).unwrap_or_default();
            sites.insert(barrier, self.sites.borrow_mut().add(barrier, Action::GroupMeeting(name)));
        }
        sites.retain(|_, site| self.checks.barriers && *site >> SITE_BITS == 0);
        let stamps =
            b.module.define_variable("stamps", LOCAL, int.array(2 * STAMPS as u64).poison());
        stamps.set_alignment(64);
        let meetings = Meetings {
            passed,
            local_epoch,
            global_epoch,
            sub_group_size: match meets_in_sub_groups {
                true => ask(b, "_Z22get_max_sub_group_sizev", int, &[]),
                false => b.i32(0),
            },
            stamps,
            local_id: ask(b, "_Z19get_local_linear_idv", long, &[]),
            group_size: b.mul(b.mul(size(0), size(1)), size(2)),
            sites,
        };
        for set in (0..2).filter(|_| !meetings.sites.is_empty()) {
            self.stamp(&meetings, b.i32(set), b.i32(-1));
        }

        let is_local = |&id: &usize| self.objects.all[id].described.space == Space::Local;
        let mut locals: Vec<_> = (0..self.limits.len()).filter(is_local).collect();
        locals.retain(|&id| self.limits[id].shadow.is_some());
        if !locals.is_empty() {
            self.when(b.eq(meetings.local_id, b.i64(0)), || {
                locals.iter().for_each(|&id| self.unset(id as u32));
                Vec::new()
            });
            ask(b, BARRIER, b.context.void(), &[b.i32(LOCAL_FENCE)]);
        }
        meetings
    }

    pub fn epoch(&self, space: Space) -> Value {
        let b = self.b;
        let Some(meetings) = &self.meetings else { return b.i32(0) };
        let count =
            if space == Space::Local { meetings.local_epoch } else { meetings.global_epoch };
        let epoch = b.load(b.context.int(32), count, 4);
        b.or(epoch, b.shl(meetings.sub_group_size, b.i32(EPOCH_BITS.into())))
    }

    fn stamp_address(&self, meetings: &Meetings, passed: Value, item: Value) -> Value {
        let b = self.b;
        let set = b.mul(b.resize(b.and(passed, b.i32(1)), 64, false), b.i64(STAMPS));
        b.gep(b.context.int(32), meetings.stamps, &[b.add(set, item)])
    }

    fn stamp(&self, meetings: &Meetings, passed: Value, stamp: Value) {
        let b = self.b;
        b.store(stamp, self.stamp_address(meetings, passed, meetings.local_id), 4);
        self.when(b.eq(meetings.local_id, b.i64(0)), || {
            b.store(stamp, self.stamp_address(meetings, passed, meetings.group_size), 4);
            Vec::new()
        });
    }

    pub fn arrive(&self, call: Value) {
        let (b, int) = (self.b, self.b.context.int(32));
        if let Some(name) = call.label(NEEDS_SUB_GROUP) {
            let lanes = ask(b, "__cleat_sub_group_ballot", b.context.int(64), &[b.bool(true)]);
            let offset = b.intrinsic("llvm.ctpop", &[lanes]);
            let len = b.resize(ask(b, "_Z18get_sub_group_sizev", int, &[]), 64, false);
            let none = self.no_details();
            let details = Details { origin: Origin { offset, ..none.origin }, len, ..none };
            self.report_if(b.ne(offset, len), call, Action::SubGroupMeeting(name), details);
        }
        let Some(meetings) = &self.meetings else { return };
        if let Some(&site) = meetings.sites.get(&call) {
            let passed = b.load(int, meetings.passed, 4);
            self.stamp(meetings, passed, b.or(b.shl(passed, b.i32(SITE_BITS)), b.i32(site.into())));
        }
    }

    pub fn depart(&self, call: Value) {
        let (b, int) = (self.b, self.b.context.int(32));
        let Some((meetings, flags)) = self.meetings.as_ref().zip(barrier_flags(call)) else {
            return;
        };
        // Images have a flag of their own, but share the epoch of global memory.
        let counts = [(meetings.local_epoch, LOCAL_FENCE), (meetings.global_epoch, -GLOBAL_FENCE)];
        for (count, fences) in counts {
            let step = b.resize(b.ne(b.and(flags, b.i32(fences)), b.i32(0)), 32, false);
            let next = b.add(b.load(int, count, 4), step);
            b.store(b.intrinsic("llvm.umin", &[next, b.i32(LAST_EPOCH.into())]), count, 4);
        }
        if !meetings.sites.contains_key(&call) {
            return;
        }
        let (passed, next) = (b.load(int, meetings.passed, 4), b.add(meetings.local_id, b.i64(1)));
        let [own, theirs] = [meetings.local_id, next]
            .map(|item| b.load(int, self.stamp_address(meetings, passed, item), 4));
        b.store(b.add(passed, b.i32(1)), meetings.passed, 4);
        self.when(b.ne(own, theirs), || {
            // All go on behind one of the barriers that were reached, which need not be their own.
            let site = |stamp| b.and(stamp, b.i32((1 << SITE_BITS) - 1));
            let waits = b.eq(b.lshr(b.xor(own, theirs), b.i32(SITE_BITS)), b.i32(0));
            let value = b.select(waits, site(theirs), b.i32(NO_SITE.into()));
            let (none, offset) = (self.no_details(), b.binary(LLVMURem, next, meetings.group_size));
            self.report(
                site(own),
                Details { origin: Origin { offset, ..none.origin }, value, ..none },
            );
            Vec::new()
        });
    }
}
