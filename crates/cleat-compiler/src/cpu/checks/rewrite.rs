//! Emits a kernel's instructions again, one after another, with the checks between them.
//!
//! LLVM's C API cannot split a block. So each block's instructions move to new blocks, of which the
//! last jumps to the old one. That keeps only its terminator, and the phis that name it stay right.

use std::cell::RefCell;
use std::mem::offset_of;

use cleat_abi::check::{Action, Checks, LOCAL_ID_BITS, Space, Table, Watch};
use cleat_llvm::Opcode::*;
use cleat_llvm::{Block, Builder, Function, Module, Place, Type, Value};
use rustc_hash::FxHashMap;

use super::meetings::Meetings;
use super::objects::{NULL, Objects};
use super::operation::{barrier_flags, is_sub_group_barrier, spans};
use super::origins::{Limits, Origin};
use super::sharing::Plan;
use super::sites::Sites;
use super::{WATCH_QUERY, shadows};
use crate::cpu::Job;

pub struct Rewriter<'a> {
    pub b: &'a Builder<'a>,
    pub checks: Checks,
    pub objects: &'a Objects<'a>,
    pub plan: &'a Plan,
    pub job: Job<'a>,
    pub sites: RefCell<Sites>,
    /// One for each object.
    pub limits: Vec<Limits>,
    pub origins: FxHashMap<Value, Origin>,
    pub doubts: shadows::Doubts,
    /// The unwritten bits of the values that may have any.
    pub shadows: FxHashMap<Value, Value>,
    pub meetings: Option<Meetings>,
    pub watch: Value,
    /// The work-item, as hooks take it.
    item: Value,
    /// Each hook's address, and the function that calls it.
    hooks: [(Value, Function); 2],
}

/// The arguments of a [`cleat_abi::check::Hook`] that differ from call to call.
#[derive(Clone, Copy)]
pub struct Details {
    pub origin: Origin,
    pub len: Value,
    pub value: Value,
}

/// Gives the table, but for the functions that have no checks.
pub fn rewrite(
    module: &Module<'_>,
    kernel: Function,
    objects: &Objects<'_>,
    plan: &Plan,
    sites: Sites,
    job: Job<'_>,
) -> Table {
    let (b, checks) = (&Builder::new(module), job.settings.checks);
    let (blocks, instructions) = (kernel.reverse_post_order(), kernel.instructions());
    let has_barriers = instructions
        .iter()
        .any(|&inst| barrier_flags(inst).is_some() || is_sub_group_barrier(inst));
    let is_local = |found: &super::objects::Found| found.described.space == Space::Local;
    let has_groups = has_barriers || (job.kernel.uses_groups && objects.all.iter().any(is_local));
    let doubts =
        checks.uninitialized.then(|| shadows::doubts(module.layout(), &instructions, objects));

    let heads: FxHashMap<Block, Block> =
        blocks.iter().map(|&block| (block, kernel.append_block())).collect();
    for terminator in blocks.iter().map(|block| block.terminator()) {
        for target in terminator.successors() {
            let operands = terminator.operands();
            let slots = (0..operands.len()).filter(|&at| operands[at] == target.value());
            slots.for_each(|at| terminator.set_operand(at, heads[&target].value()));
        }
    }
    let entry = kernel.append_block();
    entry.move_ahead_of(blocks[0]);
    b.at_end(entry);
    for alloca in instructions.iter().filter(|inst| inst.is_a(LLVMAlloca)) {
        alloca.detach();
        b.attach(*alloca);
    }

    let pointer = b.context.pointer(0);
    let watch = ask(b, WATCH_QUERY, pointer, &[]);
    let hook = |name, offset: usize| {
        (b.load(b.context.int(64), b.offset_by(watch, offset as i64), 8), caller(module, name))
    };
    let hooks =
        [hook(REPORT, offset_of!(Watch, report)), hook("record", offset_of!(Watch, record))];
    let mut this = Rewriter {
        b,
        checks,
        objects,
        plan,
        job,
        sites: RefCell::new(sites),
        limits: Vec::new(),
        origins: FxHashMap::default(),
        doubts: doubts.unwrap_or_default(),
        shadows: FxHashMap::default(),
        meetings: None,
        watch,
        item: item(b, has_groups, job),
        hooks,
    };
    this.limits = objects.all.iter().map(|found| this.limits_of(found)).collect();
    this.start_shadows();
    this.meetings = has_groups.then(|| this.start_meetings(&instructions));
    b.jump(heads[&blocks[0]]);

    let (mut phis, mut replaced) = (Vec::new(), Vec::new());
    for block in blocks {
        b.at_end(heads[&block]);
        for instruction in block.instructions() {
            b.locate(None);
            if instruction.is_a(LLVMPHI) {
                phis.push(instruction);
            }
            replaced.extend(this.emit(instruction).map(|new| (instruction, new)));
        }
        b.jump(block);
    }
    phis.into_iter().for_each(|phi| this.finish_phi(phi));
    for &(old, new) in &replaced {
        new.into_iter().for_each(|new| old.replace_uses(new));
    }
    replaced.into_iter().for_each(|(old, _)| old.erase());

    let describe = |(id, found): (u32, &super::objects::Found)| {
        let mut object = found.described.clone();
        let uses = || plan.uses.get(&id).into_iter().flatten();
        object.granule = uses().map(|(_, granule)| *granule as u8).min().unwrap_or(0);
        object.is_read = uses().any(|(sharing, _)| !sharing.writes);
        object.is_written = uses().any(|(sharing, _)| sharing.writes && !sharing.is_atomic);
        object.is_updated = uses().any(|(sharing, _)| sharing.writes && sharing.is_atomic);
        object
    };
    let objects = (0..).zip(&objects.all).map(describe).collect();
    Table { objects, sites: this.sites.into_inner().all, has_groups, unchecked: Vec::new() }
}

impl Rewriter<'_> {
    /// If the instruction did not move, gives what replaces its result.
    fn emit(&mut self, instruction: Value) -> Option<Option<Value>> {
        let b = self.b;
        if instruction.next_instruction().is_none() {
            let condition = match instruction.is_a(LLVMSwitch) {
                true => Some(instruction.operand(0)),
                false => instruction.condition(),
            };
            if let Some(condition) = condition {
                let (is_unset, none) = (self.is_unset(condition), self.no_details());
                self.blame_if(is_unset, (instruction, condition), Action::UnsetBranch, none);
            }
            return None;
        }
        let spans = spans(b.module.layout(), instruction);
        let result = if spans.is_empty() {
            self.check_pixel(instruction);
            self.arrive(instruction);
            instruction.detach();
            b.attach(instruction);
            b.locate(None);
            self.depart(instruction);
            self.propagate(instruction);
            None
        } else {
            Some(self.access(instruction, &spans))
        };
        if instruction.ty().address_space().is_some() {
            let origin = self.derive_origin(instruction);
            self.origins.insert(instruction, origin);
        }
        result
    }

    fn finish_phi(&self, phi: Value) {
        let mut known = FxHashMap::default();
        for (value, from) in phi.incoming() {
            self.b.before(from.terminator());
            if let Some(whole) = self.origins.get(&phi) {
                // One block may have two edges here, and they must carry the very same value.
                let part = *known.entry(from).or_insert_with(|| self.origin(value));
                whole.offset.add_incoming(part.offset, from);
                if whole.object.is_a(LLVMPHI) {
                    whole.object.add_incoming(part.object, from);
                }
            }
            if let Some(whole) = self.shadows.get(&phi) {
                whole.add_incoming(self.shadow_or_zero(value), from);
            }
        }
    }

    /// Emits `then` behind a test. Its results are zero where it does not run.
    pub fn when(&self, condition: Value, then: impl FnOnce() -> Vec<Value>) -> Vec<Value> {
        let b = self.b;
        if condition.as_int().is_some_and(|bit| bit != 0) {
            return then();
        }
        let (before, inside, after) = (b.block(), b.new_block(), b.new_block());
        b.branch(condition, inside, after);
        b.at_end(inside);
        let (results, end) = (then(), b.block());
        b.jump(after);
        b.at_end(after);
        results.into_iter().map(|v| b.phi(v.ty(), &[(v, end), (v.ty().zero(), before)])).collect()
    }

    pub fn only_if(&self, condition: Value, then: impl FnOnce()) {
        if !condition.is_zero() {
            self.when(condition, || {
                then();
                Vec::new()
            });
        }
    }

    pub fn site(&self, instruction: Value, action: Action) -> Value {
        self.b.i32(self.sites.borrow_mut().number(instruction, action).into())
    }

    pub fn no_details(&self) -> Details {
        let origin = Origin { object: self.b.i32(NULL.into()), offset: self.b.i64(0) };
        Details { origin, len: self.b.i64(0), value: self.b.i32(0) }
    }

    pub fn item_hash(&self) -> Value {
        self.hash(self.b.not(self.item))
    }

    pub fn report(&self, site: Value, details: Details) {
        self.call_hook(self.hooks[0], site, details, self.b.i32(0));
    }

    pub fn report_if(
        &self,
        condition: Value,
        instruction: Value,
        action: Action,
        details: Details,
    ) {
        self.only_if(condition, || self.report(self.site(instruction, action), details));
    }

    pub fn record(&self, site: Value, details: Details, epoch: Value) {
        self.call_hook(self.hooks[1], site, details, epoch);
    }

    fn call_hook(&self, hook: (Value, Function), site: Value, details: Details, epoch: Value) {
        let Details { origin: Origin { object, offset }, len, value } = details;
        let watch = self.address(self.watch);
        self.b.call(hook.1, &[hook.0, watch, site, object, offset, len, self.item, value, epoch]);
    }
}

const REPORT: &str = "report";

/// A function that calls its first argument with the others. The vectorizer gives it a loop over the
/// lanes, which would otherwise stand at every check. It takes addresses as numbers, since a
/// function with pointers to private memory is always inlined.
fn caller(module: &Module<'_>, name: &str) -> Function {
    let (b, context) = (Builder::new(module), module.context());
    let (pointer, int, long) = (context.pointer(0), context.int(32), context.int(64));
    let params = [long, long, int, int, long, long, long, int, int];
    let function =
        module.add_function(&format!("check.{name}"), context.void().function(&params, false));
    function.value().internalize();
    function.add_attribute(Place::Function, "noinline", 0);
    if name == REPORT {
        function.add_attribute(Place::Function, "cold", 0);
    }
    cleat_spmd::body::keep_in_place(function);
    b.at_end(function.append_block());
    let mut given = function.params();
    given[..2].iter_mut().for_each(|address| *address = b.cast(LLVMIntToPtr, *address, pointer));
    let types: Vec<_> = given[1..].iter().map(|value| value.ty()).collect();
    b.call_pointer(context.void().function(&types, false), given[0], &given[1..]);
    b.ret(None);
    function
}

/// Calls a function of the back end's or the library's.
pub fn ask(b: &Builder<'_>, symbol: &str, result: Type, arguments: &[Value]) -> Value {
    let params: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    b.call(b.module.declare(symbol, result.function(&params, false)), arguments)
}

/// The vectorizer takes a kernel that asks for an ID to be spread over that dimension, so those in
/// which the range is flat are not asked for.
fn item(b: &Builder<'_>, has_groups: bool, job: Job<'_>) -> Value {
    let query = |symbol, d: usize| ask(b, symbol, b.context.int(64), &[b.i32(d as i64)]);
    let linear = |id: &dyn Fn(usize) -> Value, size| {
        let dimensions = (0..3).rev().filter(|&d| !job.variant.flat[d]);
        dimensions.fold(b.i64(0), |outer, d| b.add(b.mul(outer, query(size, d)), id(d)))
    };
    if !has_groups {
        let id = |d| b.sub(query("_Z13get_global_idj", d), query("_Z17get_global_offsetj", d));
        return linear(&id, "_Z15get_global_sizej");
    }
    let group = linear(&|d| query("_Z12get_group_idj", d), "_Z14get_num_groupsj");
    let within = linear(&|d| query("_Z12get_local_idj", d), "_Z14get_local_sizej");
    b.add(b.shl(group, b.i64(LOCAL_ID_BITS.into())), within)
}
