//! Gives private variables their place in scratch memory.
//!
//! Where it can, it interleaves them across work-items: granule `g` of item `i` goes to position
//! `g * count + i`, so that a uniform index costs one vector access instead of a gather. A variable
//! that lives across a barrier has room for the whole tile, and any other for one vector.
//!
//! Ensures: the body has no allocas, and no two running work-items share a byte.
//! Declines to interleave, with a remark: a variable whose address escapes.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Builder, Function, Layout, Machine, Module, Type, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::copies;
use crate::Remarks;
use crate::analysis::address::{Offset, sources};
use crate::analysis::flow::Flow;
use crate::analysis::operation::{access, is_hint, is_packable};
use crate::body::{Param, is_barrier};

/// The scratch memory that a body uses, in bytes.
#[derive(Clone, Copy, Default)]
pub struct Storage {
    pub per_lane: u64,
    pub per_item: u64,
}

/// Allocas that one pointer may point into, and so share a layout.
#[derive(Default)]
struct Family {
    allocas: Vec<Value>,
    /// Loads, stores and comparisons of pointers.
    uses: Vec<Value>,
    copies: Vec<Value>,
    escapes_at: Option<Value>,
}

pub fn place(
    module: &Module<'_>,
    machine: &Machine,
    body: Function,
    interleave: bool,
    packs: bool,
    remarks: &mut Remarks,
) -> Storage {
    if interleave {
        let (mut calls, mut seen) = (Vec::new(), FxHashSet::default());
        for family in families(body).into_iter().filter(|family| family.escapes_at.is_none()) {
            calls.extend(family.copies.into_iter().filter(|&call| seen.insert(call)));
        }
        copies::expand(module, machine, &calls);
    }
    let flow = Flow::new(body);
    let barriers: Vec<_> = body.instructions().into_iter().filter(|&i| is_barrier(i)).collect();
    let (b, mut storage) = (Builder::new(module), Storage::default());
    for family in families(body) {
        if let (true, Some(escape)) = (interleave, family.escapes_at) {
            remarks.add(escape, "a private variable's address escapes, so it is not interleaved");
        }
        if interleave && family.escapes_at.is_none() {
            let shared = crosses_barrier(&flow, &barriers, &family.uses);
            let granule = choose_granule(module.layout(), &flow, &family.uses, packs);
            Interleaver::new(&b, &family, Area::new(body, shared), granule, &mut storage).run();
        } else {
            let area = Area::new(body, !barriers.is_empty());
            family.allocas.iter().for_each(|&alloca| place_whole(&b, alloca, &area, &mut storage));
        }
    }
    machine.run_on(body, "adce");
    storage
}

fn families(body: Function) -> Vec<Family> {
    let instructions = body.instructions();
    let (mut seen, mut families) = (FxHashSet::default(), Vec::new());
    for &alloca in instructions.iter().filter(|inst| inst.is_a(LLVMAlloca)) {
        let (mut family, mut work) = (Family::default(), vec![alloca]);
        while let Some(pointer) = work.pop() {
            if pointer.is_undefined() || (pointer.opcode().is_some() && !seen.insert(pointer)) {
                continue;
            }
            match sources(pointer) {
                Some(sources) => work.extend(sources),
                None if pointer.is_a(LLVMAlloca) => family.allocas.push(pointer),
                None => {
                    family.escapes_at = Some(alloca);
                    continue;
                }
            }
            for user in pointer.users() {
                match user.opcode() {
                    Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect) => work.push(user),
                    // Both sides must have the same origin for their offsets to be compared.
                    Some(LLVMICmp) => {
                        work.extend(user.operands());
                        family.uses.extend(seen.insert(user).then_some(user));
                    }
                    _ if access(user).is_some_and(|(_, v)| is_splittable(user, v, pointer)) => {
                        family.uses.push(user);
                    }
                    _ if copies::can_expand(user) => family.copies.push(user),
                    _ => family.escapes_at = Some(user),
                }
            }
        }
        if !family.allocas.is_empty() {
            families.push(family);
        }
    }
    families
}

fn is_splittable(access: Value, value: Value, pointer: Value) -> bool {
    let stores_address = access != value && value == pointer;
    !stores_address
        && !access.is_atomic()
        && match value.ty().element().kind() {
            TypeKind::Int(bits) => bits % 8 == 0,
            TypeKind::Float(_) => true,
            TypeKind::Pointer(_) => value.ty().is_scalar(),
            _ => false,
        }
}

fn crosses_barrier(flow: &Flow, barriers: &[Value], uses: &[Value]) -> bool {
    let blocks: FxHashSet<_> = uses.iter().map(|inst| flow.id(inst.block())).collect();
    let after = Flow::reach(&flow.successors, blocks.iter().copied());
    let before = Flow::reach(&flow.predecessors, blocks.iter().copied());
    let between = |block| blocks.contains(&block) || (after[block] && before[block]);
    barriers.iter().any(|barrier| between(flow.id(barrier.block())))
}

/// Scratch memory that `count` work-items share, of which this one is number `index`.
struct Area {
    per_item: bool,
    base: Value,
    count: Value,
    index: Value,
}

impl Area {
    fn new(body: Function, per_item: bool) -> Area {
        let params = match per_item {
            true => [Param::PerItem, Param::Pitch, Param::Item],
            false => [Param::PerLane, Param::Width, Param::Lane],
        };
        let [base, count, index] = params.map(|param| param.of(body));
        Area { per_item, base, count, index }
    }

    /// Reserves room for an alloca. Returns where it starts and its size, both for one work-item.
    fn reserve(&self, layout: Layout<'_>, alloca: Value, storage: &mut Storage) -> (i64, i64) {
        let used = if self.per_item { &mut storage.per_item } else { &mut storage.per_lane };
        let start = used.next_multiple_of(alloca.alignment().max(MAX_GRANULE));
        let size = layout.size(alloca.allocated_type()).next_multiple_of(alloca.alignment());
        *used = (start + size).next_multiple_of(MAX_GRANULE);
        (start as i64, size as i64)
    }

    /// The address of this work-item's `size` bytes in the row that starts at `offset`.
    fn address(&self, b: &Builder<'_>, offset: Value, size: i64) -> Value {
        let row = b.offset(self.base, b.mul(offset, self.count));
        b.offset(row, b.mul(self.index, b.i64(size)))
    }
}

fn place_whole(b: &Builder<'_>, alloca: Value, area: &Area, storage: &mut Storage) {
    let (start, size) = area.reserve(b.module.layout(), alloca, storage);
    b.before(alloca);
    let address = area.address(b, b.i64(start), size);
    alloca.replace_and_erase(b.cast(LLVMAddrSpaceCast, address, alloca.ty()));
}

const MAX_GRANULE: u64 = 32;

struct Interleaver<'a> {
    b: &'a Builder<'a>,
    family: &'a Family,
    area: Area,
    granule: u64,
    /// Each pointer's offset, as if the work-item had the area to itself.
    offsets: FxHashMap<Value, Value>,
}

impl<'a> Interleaver<'a> {
    fn new(
        b: &'a Builder<'a>,
        family: &'a Family,
        area: Area,
        granule: u64,
        storage: &mut Storage,
    ) -> Interleaver<'a> {
        let layout = b.module.layout();
        let start = |&alloca: &Value| (alloca, b.i64(area.reserve(layout, alloca, storage).0));
        let offsets = family.allocas.iter().map(start).collect();
        Interleaver { b, family, area, granule, offsets }
    }

    fn run(mut self) {
        let b = self.b;
        for &user in &self.family.uses {
            let Some((pointer, value)) = access(user) else {
                let (left, right) = (self.offset(user.operand(0)), self.offset(user.operand(1)));
                b.before(user);
                // A pointer just before the first variable has a negative offset.
                let [left, right] = [left, right].map(|offset| b.add(offset, b.i64(1 << 62)));
                user.replace_and_erase(b.icmp(user.int_predicate(), left, right));
                continue;
            };
            let offset = self.offset(pointer);
            b.before(user);
            self.rewrite(user, value, offset);
        }
    }

    fn offset(&mut self, pointer: Value) -> Value {
        let b = self.b;
        if let Some(&offset) = self.offsets.get(&pointer) {
            return offset;
        }
        let offset = match pointer.opcode() {
            Some(LLVMPHI) => {
                b.before(pointer);
                let phi = b.phi(b.context.int(64), &[]);
                self.offsets.insert(pointer, phi);
                for (source, from) in pointer.incoming() {
                    phi.add_incoming(self.offset(source), from);
                }
                phi
            }
            Some(LLVMSelect) => {
                let (yes, no) = (self.offset(pointer.operand(1)), self.offset(pointer.operand(2)));
                b.before(pointer);
                b.select(pointer.operand(0), yes, no)
            }
            Some(LLVMGetElementPtr) => {
                let base = self.offset(pointer.operand(0));
                let Offset { terms, constant } = Offset::of_gep(b.module.layout(), pointer);
                b.before(pointer);
                let scaled = |(index, scale)| b.mul(b.resize(index, 64, true), b.i64(scale));
                let sum = terms.into_iter().map(scaled).fold(base, |sum, term| b.add(sum, term));
                b.add(sum, b.i64(constant))
            }
            _ => b.i64(0),
        };
        self.offsets.insert(pointer, offset);
        offset
    }

    /// Replaces an access by one for each granule that it touches.
    fn rewrite(&self, user: Value, value: Value, offset: Value) {
        let (b, ty) = (self.b, value.ty());
        let (size, element) = (self.size(ty), self.size(ty.element()));
        let piece = (1 << size.trailing_zeros()).min(user.alignment()).min(self.granule);
        // Integers wider than a register would be widened one lane at a time.
        let piece = if size == piece { piece } else { piece.min(8) };
        let piece_type = match () {
            () if element == piece => ty.element(),
            () if size == piece && is_packable(ty) => ty,
            () => b.context.int(8 * piece as u32),
        };
        let pieces_type = || piece_type.vector((size / piece) as u32);
        let addresses = (0..size).step_by(piece as usize).map(|at| {
            let (offset, granule) = (b.add(offset, b.i64(at as i64)), self.granule as i64);
            if piece == self.granule {
                return self.area.address(b, offset, granule);
            }
            let row = self.area.address(b, b.and(offset, b.i64(-granule)), granule);
            b.offset(row, b.and(offset, b.i64(granule - 1)))
        });
        if value == user {
            let loads: Vec<_> = addresses.map(|at| b.load(piece_type, at, piece)).collect();
            let whole = if size == piece { loads[0] } else { b.compose(pieces_type(), loads) };
            user.replace_uses(self.reinterpret(whole, ty));
        } else if size == piece {
            let value = self.reinterpret(value, piece_type);
            addresses.for_each(|address| _ = b.store(value, address, piece));
        } else {
            let pieces = self.reinterpret(value, pieces_type());
            for (index, address) in (0..).zip(addresses) {
                b.store(b.member(pieces, index), address, piece);
            }
        }
        user.erase();
    }

    fn size(&self, ty: Type) -> u64 {
        self.b.module.layout().store_size(ty)
    }

    fn reinterpret(&self, value: Value, to: Type) -> Value {
        let (b, address) = (self.b, self.b.context.int(64));
        match (value.ty().address_space(), to.address_space()) {
            _ if value.ty() == to => value,
            (Some(_), _) => b.bitcast(b.cast(LLVMPtrToInt, value, address), to),
            (_, Some(_)) => b.cast(LLVMIntToPtr, b.bitcast(value, address), to),
            _ => b.bitcast(value, to),
        }
    }
}

/// The size of the accesses that run most often. Those that are split count for little, since
/// copies are among them.
fn choose_granule(layout: Layout<'_>, flow: &Flow, uses: &[Value], packs: bool) -> u64 {
    let mut votes = [0.0; MAX_GRANULE.ilog2() as usize + 1];
    for &user in uses {
        let Some((_, value)) = access(user) else { continue };
        let unit = if packs && is_packable(value.ty()) { value.ty() } else { value.ty().element() };
        let size = layout.store_size(unit).min(user.alignment()).min(MAX_GRANULE);
        let weight = crate::plan::frequency(flow, flow.id(user.block()));
        votes[size.ilog2() as usize] += if unit == value.ty() { weight } else { weight / 64.0 };
    }
    (0..votes.len()).max_by(|&a, &b| votes[a].total_cmp(&votes[b])).map_or(1, |log| 1 << log)
}

/// Erases what only informs the optimizer, and would stand in the way of moving variables.
pub fn erase_hints(function: Function) {
    function.instructions().into_iter().filter(|&inst| is_hint(inst)).for_each(Value::erase);
}
