//! Makes one function of a kernel, with its simple variables in registers, and deletes no fault.
//!
//! LLVM would drop an access at a constant offset outside a variable, and replace a read of an
//! unwritten one by any value that suits it. So `sroa` is shown only the variables whose accesses
//! are all in bounds, and each of those is first filled from a [`Pattern`].

use cleat_abi::check::{Checks, UNSET};
use cleat_llvm::Opcode::*;
use cleat_llvm::{Builder, Function, Layout, Machine, Module, Place, Type, TypeKind, Value};
use cleat_spmd::Offset;
use rustc_hash::FxHashMap;

use super::objects::root;
use super::operation::{
    self, Len, is_lifetime_mark, is_plain_access, opcode, spans, starts_lifetime,
};
use super::patterns::{Pattern, is_pattern};
use super::{GLOBAL, PRIVATE, accesses, meetings};
use crate::program::source_name;

/// The label of a variable's name.
pub const NAME: &str = "cleat.name";
const FILLED: &str = "cleat.filled";

/// The most instructions that inlining one function everywhere may add.
const MAX_GROWTH: usize = 40_000;
const MAX_PROMOTED_BYTES: u64 = 4096;
/// Moving one variable to registers can show that another is used simply.
const ROUNDS: usize = 4;

/// Built-ins whose result does not depend on all of each argument.
const SELECTIVE: [&str; 7] =
    ["bitselect", "cross", "rotate", "select", "shuffle", "shuffle2", "upsample"];

/// Returns the names of the program's functions that remain calls.
pub fn prepare(
    module: &Module<'_>,
    machine: &Machine,
    kernel: Function,
    own: &[Function],
    checks: Checks,
) -> Vec<String> {
    let instructions = || own.iter().flat_map(|function| function.instructions());
    for declaration in instructions().flat_map(Value::declarations) {
        if let Some(name) = declaration.name().filter(|_| declaration.address.is_a(LLVMAlloca)) {
            declaration.address.set_label(NAME, &name);
        }
    }
    machine.run(module, "strip-nonlinetable-debuginfo");
    let is_built_in = |call: &Value| call.callee().is_some_and(|callee| !own.contains(&callee));
    for call in instructions().filter(is_built_in) {
        meetings::mark(module, call, checks);
    }

    if checks.bounds {
        instructions().for_each(|instruction| restore_alignment(module.layout(), instruction));
    }

    // The inliner folds loads from constants, wherever they point.
    let mut constants = module.variables();
    constants.retain(|variable| variable.is_read_only_variable());
    constants.iter().for_each(|variable| variable.make_read_only(false));
    own.iter().for_each(|&function| promote(module, machine, function));
    let mut inliner = Inliner { own, sizes: FxHashMap::default(), declined: Vec::new() };
    for callee in kernel.instructions().into_iter().filter_map(Value::callee) {
        inliner.decide(callee);
    }
    machine.run(module, "always-inline");
    promote(module, machine, kernel);
    machine.run_on(kernel, "unreachableblockelim");

    // Functions without checks must not take a pattern for data.
    for function in module.defined_functions().into_iter().filter(|&function| function != kernel) {
        accesses::zero_patterns(module, function);
    }
    let patterns = module.variables().into_iter().filter(|&variable| is_pattern(variable));
    constants.into_iter().chain(patterns).for_each(|variable| variable.make_read_only(true));
    inliner.declined
}

/// Where Clang sees which array a cast pointer is in, it lowers the access's alignment to the array's.
/// The access is then harmless here, but not under other compilers. Packed structs are left alone.
fn restore_alignment(layout: Layout<'_>, access: Value) {
    let [span] = spans(layout, access)[..] else { return };
    let ty = if access.is_a(LLVMStore) { access.operand(0).ty() } else { access.ty() };
    if !is_plain_access(access) || span.alignment >= layout.alignment(ty) {
        return;
    }
    let is_dense = |mut ty: Type| {
        while let TypeKind::Array(element, _) = ty.kind() {
            ty = element;
        }
        ty.element().is_scalar()
    };
    let mut base = span.pointer;
    while match opcode(base) {
        Some(LLVMGetElementPtr) => is_dense(base.gep_source_type()),
        other => other == Some(LLVMAddrSpaceCast),
    } {
        base = base.operand(0);
    }
    let is_movable = base.is_global_variable() && base.ty().address_space() != Some(GLOBAL);
    if (base.is_a(LLVMAlloca) && is_dense(base.allocated_type()))
        || (is_movable && is_dense(base.value_type()))
    {
        access.set_alignment(layout.alignment(ty));
        base.set_alignment(base.alignment().max(layout.alignment(ty)));
    }
}

struct Inliner<'a> {
    own: &'a [Function],
    /// The instructions that a call turns into, and whether a barrier is among them.
    sizes: FxHashMap<Function, (usize, bool)>,
    declined: Vec<String>,
}

impl Inliner<'_> {
    fn decide(&mut self, function: Function) -> (usize, bool) {
        let is_own = self.own.contains(&function);
        if function.is_declaration() || !(is_own || needs_looking_into(function)) {
            return (0, false);
        }
        if let Some(&known) = self.sizes.get(&function) {
            return known;
        }
        let (mut size, mut meets) = (0, false);
        for instruction in function.instructions() {
            let inner = instruction.callee().map_or((0, false), |callee| self.decide(callee));
            size += 1 + inner.0;
            meets |= inner.1 || operation::barrier_flags(instruction).is_some();
        }
        let growth = size * function.value().users().len().saturating_sub(1);
        if meets || !is_own || growth <= MAX_GROWTH {
            function.remove_attribute(Place::Function, "noinline");
            function.remove_attribute(Place::Function, "optnone");
            function.add_attribute(Place::Function, "alwaysinline", 0);
            for param in 0..function.params().len() {
                function.remove_attribute(Place::Param(param), "noalias");
            }
        } else {
            function.remove_attribute(Place::Function, "alwaysinline");
            self.declined.push(source_name(&function.name()).to_owned());
            size = 0;
        }
        self.sizes.insert(function, (size, meets));
        (size, meets)
    }
}

/// Any other built-in computes a value from all of its arguments.
fn needs_looking_into(built_in: Function) -> bool {
    let symbol = built_in.name();
    let name = source_name(&symbol);
    let takes_pointer = built_in.params().iter().any(|param| param.ty().address_space().is_some());
    SELECTIVE.contains(&name) || (takes_pointer && !name.contains("_image"))
}

fn promote(module: &Module<'_>, machine: &Machine, function: Function) {
    let (b, layout) = (Builder::new(module), module.layout());
    let pin = module.declare("cleat.pin", b.context.void().function(&[], true));
    for _ in 0..ROUNDS {
        let mut allocas = function.instructions();
        allocas.retain(|instruction| instruction.is_a(LLVMAlloca));
        let (mut simple, others): (Vec<_>, Vec<_>) =
            allocas.into_iter().partition(|&alloca| is_simple(layout, alloca));
        simple.retain(|alloca| alloca.label(FILLED).is_none());
        if simple.is_empty() {
            break;
        }
        simple.into_iter().for_each(|alloca| fill(&b, alloca));
        let pin = |alloca: Value| {
            b.before(alloca.next_instruction().expect("a block ends with a terminator"));
            b.call(pin, &[alloca])
        };
        let pins: Vec<_> = others.into_iter().map(pin).collect();
        machine.run_on(function, "sroa<preserve-cfg>");
        pins.into_iter().for_each(Value::erase);
    }
    // Most variables are written before they are read.
    for load in function.instructions().into_iter().filter(|it| it.is_a(LLVMLoad)) {
        if !load.is_used() && is_pattern(root(load.operand(0))) {
            load.erase();
        }
    }
}

/// The instructions before which a variable's life begins.
pub fn births(alloca: Value) -> Vec<Value> {
    let mut marks = alloca.users();
    marks.retain(|&user| starts_lifetime(user));
    if marks.is_empty() {
        marks.push(alloca);
    }
    marks.into_iter().filter_map(Value::next_instruction).collect()
}

fn fill(b: &Builder<'_>, alloca: Value) {
    let (ty, layout) = (alloca.allocated_type(), b.module.layout());
    let name = alloca.label(NAME).unwrap_or_default();
    let pattern = Pattern::of(layout, ty).variable(b.module, layout.size(ty), &name);
    alloca.set_label(FILLED, "");
    for birth in births(alloca) {
        b.before(birth);
        if ty.element().is_scalar() {
            b.store(b.load(ty, pattern, 1), alloca, alloca.alignment());
        } else {
            let to = (alloca, alloca.alignment());
            accesses::copy(b, to, (pattern, 1), b.i64(layout.size(ty) as i64));
        }
    }
}

/// Whether every use of a variable is an aligned access at a constant offset within it.
fn is_simple(layout: Layout<'_>, alloca: Value) -> bool {
    let size = layout.size(alloca.allocated_type());
    // What is excused may leave in a copy, which `sroa` would turn into stores.
    let is_plain = matches!(Pattern::of(layout, alloca.allocated_type()), Pattern::All(UNSET));
    let mut work = vec![(alloca, 0i64)];
    while let Some((pointer, offset)) = work.pop() {
        for user in pointer.users().into_iter().filter(|&user| !is_lifetime_mark(user)) {
            if user.is_a(LLVMAddrSpaceCast) {
                work.push((user, offset));
                continue;
            }
            if user.is_a(LLVMGetElementPtr) {
                let step = Offset::of_gep(layout, user);
                if !step.terms.is_empty() {
                    return false;
                }
                work.push((user, offset.wrapping_add(step.constant)));
                continue;
            }
            let spans = spans(layout, user);
            let fits = |span: &operation::Span| match (span.len, u64::try_from(offset)) {
                _ if span.pointer != pointer => {
                    is_plain || !span.writes || span.pointer.ty().address_space() == Some(PRIVATE)
                }
                (Len::Fixed(len), Ok(offset)) => {
                    offset.saturating_add(len) <= size && offset.is_multiple_of(span.alignment)
                }
                _ => false,
            };
            let is_ordinary = match user.opcode() {
                Some(LLVMLoad) => !user.is_volatile(),
                Some(LLVMStore) => !user.is_volatile() && user.operand(0) != pointer,
                _ => user.is_a(LLVMCall) && !spans.is_empty(),
            };
            if !is_ordinary || !spans.iter().all(fits) {
                return false;
            }
        }
    }
    (1..=MAX_PROMOTED_BYTES).contains(&size)
}
