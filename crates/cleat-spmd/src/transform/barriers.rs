//! Cuts a body into regions, each running from the start or a barrier to every next barrier.
//!
//! A value that is live across a barrier travels in the cheapest of three ways. One that the whole
//! group shares is kept once. One that follows from IDs and shared values is computed again. Any
//! other gets a slot: an array with an element for each work-item.
//!
//! Requires: the normal form, and no allocas if there is a barrier.

use cleat_llvm::{Function, Machine, Module, Opcode, Type, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::private::Storage;
use super::region::{Region, extract};
use crate::analysis::flow::Flow;
use crate::analysis::liveness::Liveness;
use crate::analysis::operation::{inputs, is_speculatable};
use crate::analysis::shape::Shape;
use crate::analysis::shapes::{Premises, Shapes};
use crate::body::is_barrier;

/// The most that computing a value again may cost, in integer operations.
const RECOMPUTE_BUDGET: u32 = 24;

/// An array in the per-item memory, at `offset` times the pitch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub offset: u64,
    pub ty: Type,
}

/// How the live values pass one barrier. Each list is in the order of the definitions.
#[derive(Default)]
pub struct Crossing {
    /// With their offsets in the group's state.
    pub shared: Vec<(Value, u64)>,
    pub stored: Vec<(Value, Slot, Shape)>,
    pub recomputed: Vec<Value>,
}

pub struct Cuts {
    /// Region `n + 1` starts after barrier `n`.
    pub barriers: Vec<(Value, Crossing)>,
    /// Set if some work-items may return while others go on to a barrier. Holds 0 for the former.
    pub alive: Option<Slot>,
}

/// Where the group's state holds the number of the next region, as an `i32`.
pub const NEXT_REGION: u64 = 0;

pub struct Regions {
    pub regions: Vec<Region>,
    pub state_bytes: u64,
    /// Whether every work-item leaves the same state, rather than some none at all.
    pub is_unanimous: bool,
}

/// `lanes` describes the vectors that will run the regions, unless there will be none.
pub fn cut(
    module: &Module<'_>,
    machine: &Machine,
    body: Function,
    lanes: Option<&Premises>,
    storage: &mut Storage,
) -> Regions {
    let flow = Flow::new(body);
    let order: Vec<Value> = flow.blocks.iter().flat_map(|block| block.instructions()).collect();
    let barriers: Vec<Value> = order.iter().copied().filter(|&inst| is_barrier(inst)).collect();
    if barriers.is_empty() {
        return Regions { regions: vec![Region::whole(body)], state_bytes: 0, is_unanimous: false };
    }
    let group = Shapes::new(module.layout(), body, &flow, &Premises::whole_group());
    let may_leave = barriers.iter().any(|inst| group.is_masked(&flow, flow.id(inst.block())));
    let mut planner = Planner {
        module,
        // A shape can only be restated while lane 0 is sure to be active.
        lanes: lanes.filter(|_| !may_leave).map(|p| Shapes::new(module.layout(), body, &flow, p)),
        group,
        position: order.into_iter().zip(0..).collect(),
        storage,
        slots: Vec::new(),
        homes: FxHashMap::default(),
        shared: FxHashMap::default(),
        state_bytes: NEXT_REGION + 4,
    };
    let alive = may_leave.then(|| planner.reserve(module.context().int(32)));
    let liveness = Liveness::new(&flow);
    let plan = |barrier: Value| {
        let mut crossing = Crossing::default();
        liveness.scan(&flow, flow.id(barrier.block()), |instruction, live| {
            if instruction == barrier {
                crossing = planner.cross(live);
            }
        });
        (barrier, crossing)
    };
    let cuts = Cuts { barriers: barriers.into_iter().map(plan).collect(), alive };
    let regions = (0..=cuts.barriers.len()).map(|n| extract(module, machine, body, &cuts, n));
    Regions {
        regions: regions.collect(),
        state_bytes: planner.state_bytes,
        is_unanimous: !may_leave,
    }
}

struct Planner<'a> {
    module: &'a Module<'a>,
    group: Shapes,
    lanes: Option<Shapes>,
    position: FxHashMap<Value, usize>,
    storage: &'a mut Storage,
    slots: Vec<Slot>,
    /// The slot that each value had last.
    homes: FxHashMap<Value, Slot>,
    shared: FxHashMap<Value, u64>,
    state_bytes: u64,
}

impl Planner<'_> {
    fn cross(&mut self, live: &FxHashSet<Value>) -> Crossing {
        let mut needed = live.clone();
        let mut recomputed = FxHashSet::<Value>::default();
        for &value in live.iter().filter(|&&value| !self.group.is_uniform(value)) {
            let mut recipe = Vec::new();
            if self.find_recipe(value, &mut recipe, &mut { RECOMPUTE_BUDGET }).is_some() {
                recomputed.extend(recipe.iter().filter(|&&step| !self.group.is_uniform(step)));
                needed.extend(recipe);
            }
        }
        let mut needed: Vec<Value> = needed.into_iter().collect();
        needed.sort_by_key(|value| self.position[value]);

        let (mut crossing, mut stored) = (Crossing::default(), Vec::new());
        for value in needed {
            if self.group.is_uniform(value) {
                crossing.shared.push((value, self.share(value)));
            } else if recomputed.contains(&value) {
                crossing.recomputed.push(value);
            } else {
                stored.push(value);
            }
        }
        crossing.stored = self.assign_slots(&stored);
        crossing
    }

    /// Collects the instructions and shared values that give `value`, if they are cheap enough.
    fn find_recipe(&self, value: Value, recipe: &mut Vec<Value>, budget: &mut u32) -> Option<()> {
        if value.opcode().is_none() || recipe.contains(&value) {
            return Some(());
        }
        recipe.push(value);
        if self.group.is_uniform(value) {
            return Some(());
        }
        let cost = if let TypeKind::Float(_) = value.ty().element().kind() { 8 } else { 1 };
        *budget = budget.checked_sub(cost).filter(|_| is_speculatable(value))?;
        inputs(value).into_iter().try_for_each(|input| self.find_recipe(input, recipe, budget))
    }

    fn share(&mut self, value: Value) -> u64 {
        *self.shared.entry(value).or_insert_with(|| {
            let offset = self.state_bytes;
            self.state_bytes += self.module.layout().size(value.ty());
            offset
        })
    }

    /// A value that stays in its slot, or hands it on through a phi, need not be stored again.
    fn assign_slots(&mut self, values: &[Value]) -> Vec<(Value, Slot, Shape)> {
        let mut slots: Vec<Option<Slot>> = vec![None; values.len()];
        let same: fn(Value) -> Vec<Value> = |value| vec![value];
        for relatives in [same, phi_relatives] {
            for (index, &value) in values.iter().enumerate() {
                let homes =
                    relatives(value).into_iter().filter_map(|v| self.homes.get(&v).copied());
                let mut free = homes.filter(|&slot| !slots.contains(&Some(slot)));
                slots[index] = slots[index].or(free.next());
            }
        }
        let mut assigned = Vec::new();
        for (index, &value) in values.iter().enumerate() {
            // A vector of `i1` is packed in memory, and so cannot be addressed by work-item.
            let is_flag = value.ty().int_bits() == Some(1);
            let ty = if is_flag { self.module.context().int(32) } else { value.ty() };
            let free =
                self.slots.iter().find(|slot| slot.ty == ty && !slots.contains(&Some(**slot)));
            let slot = slots[index].or(free.copied()).unwrap_or_else(|| {
                let slot = self.reserve(ty);
                self.slots.push(slot);
                slot
            });
            slots[index] = Some(slot);
            self.homes.insert(value, slot);
            let known = self.lanes.as_ref().filter(|_| value.ty().is_scalar());
            assigned.push((value, slot, known.map_or(Shape::Varying, |lanes| lanes.of(value))));
        }
        assigned
    }

    fn reserve(&mut self, ty: Type) -> Slot {
        let offset = self.storage.per_item;
        self.storage.per_item += self.module.layout().size(ty).next_multiple_of(4);
        Slot { offset, ty }
    }
}

fn phi_relatives(value: Value) -> Vec<Value> {
    let mut relatives = value.users();
    relatives.retain(|user| user.is_a(Opcode::LLVMPHI));
    if value.is_a(Opcode::LLVMPHI) {
        relatives.extend(value.operands());
    }
    relatives
}
