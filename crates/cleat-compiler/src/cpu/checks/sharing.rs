//! Decides which accesses may race, and so are recorded.
//!
//! An access is left out if nothing that could conflict with it can run at the same time: a read of
//! local memory between two barriers with no write between them, or a work-item's own element of an
//! array that all index by their ID.

use std::collections::BTreeSet;

use cleat_abi::check::{BY_ATOMICS, BY_SUB_GROUP, Sharing, Space};
use cleat_llvm::Opcode::*;
use cleat_llvm::{Function, Layout, Value};
use cleat_spmd::Offset;
use rustc_hash::{FxHashMap, FxHashSet};

use super::images::Pixel;
use super::objects::{Id, Objects};
use super::operation::{self, LOCAL_FENCE, Len, barrier_flags, called, is_atomic, opcode, spans};
use crate::cpu::Job;

/// The largest granule is that of a `float4`.
const MAX_GRANULE: u32 = 4;

#[derive(Default)]
pub struct Plan {
    /// By the instruction, and whether it is the span that is written.
    pub recorded: FxHashMap<(Value, bool), Sharing>,
    /// For each object, its recorded accesses, each with its granule.
    pub uses: FxHashMap<Id, FxHashSet<(Sharing, u32)>>,
    /// Whether a loop may wait for another work-item to write.
    pub polls: bool,
}

struct Access {
    at: usize,
    objects: BTreeSet<Id>,
    granule: u32,
    class: Class,
}

/// All that decides whether two accesses to one object may conflict.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Class {
    writes: bool,
    is_atomic: bool,
    /// The size of the element, if the access stays within the work-item's own.
    own_element: Option<i64>,
    /// The barriers after which it may run. In global memory these separate nothing.
    intervals: Option<Vec<usize>>,
}

impl Class {
    fn conflicts(&self, other: &Class) -> bool {
        let overlap = match (&self.intervals, &other.intervals) {
            (Some(one), Some(other)) => one.iter().any(|start| other.binary_search(start).is_ok()),
            _ => true,
        };
        overlap
            && (self.writes || other.writes)
            && !(self.is_atomic && other.is_atomic)
            && (self.own_element.is_none() || self.own_element != other.own_element)
    }
}

impl Plan {
    pub fn new(layout: Layout<'_>, kernel: Function, objects: &Objects<'_>, job: Job<'_>) -> Plan {
        let graph = Graph::new(kernel);
        let signals = Signals::new(&graph, layout, objects);
        let mut plan = Plan { polls: signals.polls, ..Plan::default() };
        if !job.settings.checks.races {
            return plan;
        }
        let mut accesses = find_accesses(&graph, layout, objects, &signals, job);
        excuse_peeks(&graph, &mut accesses);

        // Arguments that overlap count as one object, which the driver takes apart.
        let is_apart = |id: Id| {
            let object = &objects.get(id).described;
            job.variant.disjoint || object.space == Space::Local || object.argument.is_none()
        };
        let key = |&id: &Id| is_apart(id).then_some(id);
        let mut classes = FxHashMap::<_, FxHashSet<Class>>::default();
        for access in &mut accesses {
            if !access.objects.iter().copied().all(is_apart) {
                access.class.own_element = None;
            }
            for key in access.objects.iter().map(key) {
                classes.entry(key).or_default().insert(access.class.clone());
            }
        }
        let orders = signals.orders(&graph);
        for Access { at, objects, granule, class } in accesses {
            let mut others = objects.iter().flat_map(|id| &classes[&key(id)]);
            if others.any(|other| class.conflicts(other)) {
                let [follows, precedes] = orders[at];
                let Class { writes, is_atomic, .. } = class;
                let sharing = Sharing { writes, is_atomic, follows, precedes };
                plan.recorded.insert((graph.nodes[at], writes), sharing);
                for id in objects {
                    plan.uses.entry(id).or_default().insert((sharing, granule));
                }
            }
        }
        plan
    }
}

fn find_accesses(
    graph: &Graph,
    layout: Layout<'_>,
    objects: &Objects<'_>,
    signals: &Signals,
    job: Job<'_>,
) -> Vec<Access> {
    let mut intervals = vec![Vec::new(); graph.nodes.len()];
    let starts = (0..graph.nodes.len()).filter(|&at| at == 0 || graph.separates[at]);
    for start in starts {
        let reached = graph.reach(&graph.successors, [start], true);
        (0..reached.len()).filter(|&at| reached[at]).for_each(|at| intervals[at].push(start));
    }
    intervals[0].insert(0, 0);

    let mut accesses = Vec::new();
    for (at, &instruction) in graph.nodes.iter().enumerate() {
        let pixel = Pixel::of(instruction).filter(Pixel::is_direct).map(Pixel::span);
        for span in spans(layout, instruction).into_iter().chain(pixel) {
            let space = |id: &Id| objects.get(*id).described.space;
            let mut shared = objects.target(span.pointer).objects;
            shared.retain(|id| matches!(space(id), Space::Global | Space::Local | Space::Image));
            let is_local = shared.iter().all(|id| space(id) == Space::Local);
            let (id, is_line) = match is_local {
                true => ("get_local_id", job.variant.local_size.is_some_and(|n| n[1] * n[2] == 1)),
                false => ("get_global_id", job.variant.flat[1..] == [true; 2]),
            };
            let (len, own_element) = match span.len {
                Len::Fixed(len) if is_line => {
                    (len, own_element(layout, objects, span.pointer, len, id))
                }
                Len::Fixed(len) => (len, None),
                Len::Variable(_) => (0, None),
            };
            let class = Class {
                writes: span.writes,
                is_atomic: signals.is_signal[at],
                own_element,
                intervals: is_local.then(|| intervals[at].clone()),
            };
            let granule = (len | span.alignment).trailing_zeros().min(MAX_GRANULE);
            if !shared.is_empty() {
                accesses.push(Access { at, objects: shared, granule, class });
            }
        }
    }
    accesses
}

/// OpenCL C 1.x has no atomic load, so a plain one gives the first guess for `atomic_cmpxchg`, or
/// shows that `atomic_min` is needless. A load that such an update follows counts as atomic.
fn excuse_peeks(graph: &Graph, accesses: &mut [Access]) {
    use cleat_llvm::AtomicOp::*;
    let is_conditional = |update: Value| {
        update.is_a(LLVMAtomicCmpXchg)
            || (update.is_a(LLVMAtomicRMW)
                && !matches!(update.atomic_op(), LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpSub))
    };
    let mut updates = FxHashMap::<Id, Vec<usize>>::default();
    for access in accesses.iter().filter(|access| is_conditional(graph.nodes[access.at])) {
        access.objects.iter().for_each(|&id| updates.entry(id).or_default().push(access.at));
    }
    for (id, updates) in updates {
        let earlier = graph.reach(&graph.predecessors, updates, true);
        for access in accesses.iter_mut().filter(|access| access.objects.contains(&id)) {
            access.class.is_atomic |= earlier[access.at] && graph.nodes[access.at].is_a(LLVMLoad);
        }
    }
}

/// `size`, if the offset is `id(0) * size` plus a constant that keeps `len` bytes within `size`.
fn own_element(
    layout: Layout<'_>,
    objects: &Objects<'_>,
    mut pointer: Value,
    len: u64,
    id: &str,
) -> Option<i64> {
    let (mut size, mut within) = (0i64, 0i64);
    while objects.id(pointer).is_none() {
        match opcode(pointer)? {
            LLVMAddrSpaceCast => {}
            LLVMGetElementPtr => {
                let step = Offset::of_gep(layout, pointer);
                within = within.checked_add(step.constant)?;
                for (index, scale) in step.terms {
                    let [factor, constant] = linear(index, id)?;
                    size = size.checked_add(factor.checked_mul(scale)?)?;
                    within = within.checked_add(constant.checked_mul(scale)?)?;
                }
            }
            _ => return None,
        }
        pointer = pointer.operand(0);
    }
    (within >= 0 && within.checked_add_unsigned(len)? <= size).then_some(size)
}

/// The factor and the constant of an integer that is linear in `id(0)`, unless it wraps.
fn linear(value: Value, id: &str) -> Option<[i64; 2]> {
    if let Some(constant) = value.as_int() {
        return Some([0, constant]);
    }
    let operand = |index| linear(value.operand(index), id);
    let scaled = |[a, b]: [i64; 2], by: i64| Some([a.checked_mul(by)?, b.checked_mul(by)?]);
    match value.opcode().filter(|_| value.ty().int_bits() >= Some(32))? {
        LLVMCall => (called(value)? == id && value.operand(0).is_zero()).then_some([1, 0]),
        LLVMSExt | LLVMZExt | LLVMTrunc => operand(0),
        LLVMAdd if value.operands().iter().any(|operand| operand.is_constant()) => {
            let ([a, b], [c, d]) = (operand(0)?, operand(1)?);
            Some([a.checked_add(c)?, b.checked_add(d)?])
        }
        LLVMMul if value.operand(0).is_constant() => {
            scaled(operand(1)?, value.operand(0).as_int()?)
        }
        LLVMMul => value.operand(1).as_int().and_then(|by| scaled(operand(0)?, by)),
        LLVMShl => {
            let shift = value.operand(1).as_int().filter(|shift| (0..16).contains(shift))?;
            scaled(operand(0)?, 1 << shift)
        }
        _ => None,
    }
}

/// The accesses by which work-items signal to each other.
struct Signals {
    /// Atomics, and volatile accesses to global memory in a kernel that polls or has fences.
    is_signal: Vec<bool>,
    polls: bool,
    has_fence: bool,
}

impl Signals {
    fn new(graph: &Graph, layout: Layout<'_>, objects: &Objects<'_>) -> Signals {
        let is_in = |instruction: Value, spaces: &[Space]| {
            let targets = spans(layout, instruction).into_iter().map(|s| objects.target(s.pointer));
            let mut ids = targets.flat_map(|target| target.objects);
            ids.any(|id| spaces.contains(&objects.get(id).described.space))
        };
        let is_volatile = |instruction: Value| {
            operation::is_plain_access(instruction)
                && instruction.is_volatile()
                && is_in(instruction, &[Space::Global, Space::Unknown])
        };
        let polls = graph.nodes.iter().enumerate().any(|(at, &node)| {
            node.is_a(LLVMLoad)
                && (node.is_atomic() || is_volatile(node))
                && graph.reach(&graph.successors, [at], true)[at]
        });
        let has_fence = graph.nodes.iter().any(|&node| {
            let name = called(node).unwrap_or_default();
            node.is_a(LLVMFence) || name.ends_with("mem_fence") || name == "atomic_work_item_fence"
        });
        let is_signal =
            |&node: &Value| is_atomic(node) || ((polls || has_fence) && is_volatile(node));
        Signals { is_signal: graph.nodes.iter().map(is_signal).collect(), polls, has_fence }
    }

    /// For each instruction, what may synchronize before it, and what after it.
    fn orders(&self, graph: &Graph) -> Vec<[u8; 2]> {
        let all = || 0..graph.nodes.len();
        let is_ordered = |at: usize, side: usize| {
            self.is_signal[at] && (self.has_fence || graph.nodes[at].synchronizes()[side])
        };
        let acquires = all().filter(|&at| is_ordered(at, 0) && graph.nodes[at].is_used());
        let releases = all().filter(|&at| is_ordered(at, 1) && !graph.nodes[at].is_a(LLVMLoad));
        let meets = || all().filter(|&at| operation::is_sub_group_barrier(graph.nodes[at]));
        let after_acquire = graph.reach(&graph.successors, acquires, false);
        let before_release = graph.reach(&graph.predecessors, releases, false);
        let after_meeting = graph.reach(&graph.successors, meets(), false);
        let before_meeting = graph.reach(&graph.predecessors, meets(), false);
        let set = |by_atomics: bool, by_sub_group: bool| {
            (u8::from(by_atomics) * BY_ATOMICS) | (u8::from(by_sub_group) * BY_SUB_GROUP)
        };
        let sides = |at: usize| {
            [set(after_acquire[at], after_meeting[at]), set(before_release[at], before_meeting[at])]
        };
        all().map(sides).collect()
    }
}

/// The flow of control between instructions.
struct Graph {
    nodes: Vec<Value>,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    /// The barriers that are sure to order local memory.
    separates: Vec<bool>,
}

impl Graph {
    fn new(kernel: Function) -> Graph {
        let nodes = kernel.instructions();
        let position: FxHashMap<Value, usize> = nodes.iter().copied().zip(0..).collect();
        let successors_of = |&node: &Value| match node.next_instruction() {
            Some(next) => vec![position[&next]],
            None => {
                let firsts = node.successors().into_iter().filter_map(|to| to.first_instruction());
                firsts.map(|first| position[&first]).collect()
            }
        };
        let successors: Vec<Vec<usize>> = nodes.iter().map(successors_of).collect();
        let mut predecessors = vec![Vec::new(); nodes.len()];
        for (from, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|&to| predecessors[to].push(from));
        }
        let separates = |&node: &Value| {
            barrier_flags(node).and_then(Value::as_int).is_some_and(|bits| bits & LOCAL_FENCE != 0)
        };
        Graph { separates: nodes.iter().map(separates).collect(), nodes, successors, predecessors }
    }

    /// The nodes that one or more `edges` lead to from `starts`, going past barriers or not.
    fn reach(
        &self,
        edges: &[Vec<usize>],
        starts: impl IntoIterator<Item = usize>,
        stops_at_barriers: bool,
    ) -> Vec<bool> {
        let (mut reached, mut work) = (vec![false; self.nodes.len()], Vec::from_iter(starts));
        while let Some(from) = work.pop() {
            for &to in &edges[from] {
                let is_new = !std::mem::replace(&mut reached[to], true);
                work.extend((is_new && !(stops_at_barriers && self.separates[to])).then_some(to));
            }
        }
        reached
    }
}
