//! The objects of a kernel, and those that each pointer may point into.
//!
//! A pointer belongs to the object that it was computed from, however far it has strayed. One that
//! comes out of memory is looked up by its address, among the objects whose address was stored.

use std::collections::BTreeSet;

use cleat_abi::check::{GAP, Object, Space};
use cleat_abi::kernel::{ArgKind, KernelInfo};
use cleat_llvm::Opcode::*;
use cleat_llvm::{Builder, Function, Layout, Module, Value};
use cleat_spmd::Offset;
use rustc_hash::FxHashMap;

use super::operation::{inputs, opcode};
use super::patterns::is_pattern;
use super::prepare::NAME;
use super::{CONSTANT, GLOBAL, LOCAL, PRIVATE};

/// A position in [`Objects::all`].
pub type Id = u32;

pub const NULL: Id = 0;
pub const UNKNOWN: Id = 1;

pub struct Found {
    pub base: Value,
    pub described: Object,
    /// Whether the kernel can see its address as data.
    pub escapes: bool,
}

impl Found {
    /// Whether it is the memory of an argument that all groups share.
    pub fn is_buffer(&self) -> bool {
        let Object { space, argument, .. } = self.described;
        matches!(space, Space::Global | Space::Constant) && argument.is_some()
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Target {
    pub objects: BTreeSet<Id>,
    /// The low bits that are zero in the offset.
    pub zero_bits: u32,
}

pub enum Derivation {
    Object(Id),
    /// The address of an element or member.
    Step(Value),
    Same(Value),
    /// A phi or a select.
    Choice(Vec<Value>),
    /// Integer arithmetic on this `ptrtoint`.
    Arithmetic(Value),
    Lookup,
}

pub struct Objects<'m> {
    layout: Layout<'m>,
    pub all: Vec<Found>,
    ids: FxHashMap<Value, Id>,
    targets: FxHashMap<Value, Target>,
}

impl<'m> Objects<'m> {
    pub fn find(
        module: &'m Module<'_>,
        kernel: Function,
        info: &KernelInfo,
        has_unchecked_calls: bool,
    ) -> Self {
        let all = list(module, kernel, info);
        let mut this = Self {
            layout: module.layout(),
            all,
            ids: FxHashMap::default(),
            targets: FxHashMap::default(),
        };
        this.trace(kernel);
        let escaped = kernel.instructions().into_iter().flat_map(escaping_pointers);
        let escaped: BTreeSet<Id> = escaped.flat_map(|p| this.target(p).objects).collect();
        let is_lookup = |&value: &Value| {
            value.ty().address_space().is_some() && matches!(this.derive(value), Derivation::Lookup)
        };
        let has_lookups = kernel.instructions().iter().any(is_lookup);

        for (id, found) in (0..).zip(&mut this.all) {
            let space = found.described.space;
            // The initializer of an array of pointers may hold a local variable's address.
            let is_in_constant = || found.base.users().iter().any(|user| user.is_constant());
            found.escapes = !matches!(space, Space::Null | Space::Unknown | Space::Image)
                && (escaped.contains(&id) || (space == Space::Local && is_in_constant()));
            // Only checked code must write to it, and a buffer's address may outlive the launch.
            let is_own = matches!(space, Space::Local | Space::Private);
            found.described.has_shadow &= !found.escapes || (is_own && !has_unchecked_calls);
            if found.escapes && has_lookups && is_own && found.described.argument.is_none() {
                found.base = with_gap(module, found.base);
            }
        }
        this.trace(kernel);
        this
    }

    pub fn get(&self, id: Id) -> &Found {
        &self.all[id as usize]
    }

    pub fn id(&self, base: Value) -> Option<Id> {
        self.ids.get(&base).copied()
    }

    pub fn derive(&self, pointer: Value) -> Derivation {
        if let Some(id) = self.id(pointer) {
            return Derivation::Object(id);
        }
        match opcode(pointer) {
            Some(LLVMGetElementPtr) => Derivation::Step(pointer.operand(0)),
            Some(LLVMAddrSpaceCast | LLVMBitCast | LLVMFreeze)
                if pointer.operand(0).ty().address_space().is_some() =>
            {
                Derivation::Same(pointer.operand(0))
            }
            Some(LLVMPHI) => Derivation::Choice(pointer.operands()),
            Some(LLVMSelect) => Derivation::Choice(pointer.operands().split_off(1)),
            Some(LLVMIntToPtr) => match address_in(pointer.operand(0), 16) {
                Some(address) => Derivation::Arithmetic(address),
                None => Derivation::Lookup,
            },
            Some(LLVMLoad) if is_pattern(root(pointer.operand(0))) => Derivation::Object(NULL),
            None if pointer.is_undefined() || pointer.is_zero() => Derivation::Object(NULL),
            _ => Derivation::Lookup,
        }
    }

    pub fn target(&self, pointer: Value) -> Target {
        if pointer.opcode().is_none() {
            return self.infer(pointer);
        }
        let nothing = || Target { objects: BTreeSet::new(), zero_bits: u64::BITS };
        self.targets.get(&pointer).cloned().unwrap_or_else(nothing)
    }

    fn trace(&mut self, kernel: Function) {
        self.ids = self.all.iter().map(|found| found.base).zip(0..).skip(2).collect();
        self.targets.clear();
        let mut pointers = kernel.instructions();
        pointers.retain(|value| value.ty().address_space().is_some());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &pointer in &pointers {
                let target = self.infer(pointer);
                changed |= self.targets.get(&pointer) != Some(&target);
                self.targets.insert(pointer, target);
            }
        }
    }

    fn infer(&self, pointer: Value) -> Target {
        match self.derive(pointer) {
            Derivation::Object(id) => Target { objects: [id].into(), zero_bits: u64::BITS },
            Derivation::Step(base) => {
                let (target, step) = (self.target(base), Offset::of_gep(self.layout, pointer));
                let bits = step.terms.iter().fold(step.constant, |bits, term| bits | term.1);
                Target { zero_bits: target.zero_bits.min(bits.trailing_zeros()), ..target }
            }
            Derivation::Same(source) => self.target(source),
            Derivation::Choice(sources) => {
                let join = |one: Target, other: Target| Target {
                    objects: &one.objects | &other.objects,
                    zero_bits: one.zero_bits.min(other.zero_bits),
                };
                let targets = sources.into_iter().map(|source| self.target(source));
                targets.reduce(join).expect("a choice has sources")
            }
            Derivation::Arithmetic(address) => {
                Target { zero_bits: 0, ..self.target(address.operand(0)) }
            }
            Derivation::Lookup => {
                let fits = |found: &Found| match pointer.ty().address_space() {
                    Some(space @ (PRIVATE | GLOBAL | CONSTANT | LOCAL)) => {
                        found.base.ty().address_space() == Some(space)
                    }
                    _ => true,
                };
                let candidates = (0..).zip(&self.all).filter(|(_, it)| it.escapes && fits(it));
                let objects = candidates.map(|(id, _)| id).chain([UNKNOWN]).collect();
                Target { objects, zero_bits: 0 }
            }
        }
    }
}

/// What a pointer is an element or member of.
pub fn root(mut pointer: Value) -> Value {
    while matches!(opcode(pointer), Some(LLVMGetElementPtr | LLVMAddrSpaceCast)) {
        pointer = pointer.operand(0);
    }
    pointer
}

/// The one `ptrtoint` that an integer is moved or rounded from.
fn address_in(integer: Value, depth: u32) -> Option<Value> {
    let within = |index| address_in(integer.operand(index), depth - 1);
    match opcode(integer).filter(|_| depth > 0 && integer.ty().int_bits() == Some(64))? {
        LLVMPtrToInt => Some(integer),
        // A difference of addresses that is added to a third leads to any of their objects.
        LLVMAdd | LLVMSub | LLVMAnd | LLVMOr if mentions_address(integer.operand(1), depth) => {
            let is_sum = opcode(integer) != Some(LLVMSub);
            within(1).filter(|_| is_sum && !mentions_address(integer.operand(0), depth))
        }
        LLVMAdd | LLVMSub | LLVMAnd | LLVMOr => within(0),
        _ => None,
    }
}

fn mentions_address(integer: Value, depth: u32) -> bool {
    match opcode(integer).filter(|_| depth > 8) {
        Some(LLVMPtrToInt) => true,
        Some(LLVMAdd | LLVMSub) => {
            integer.operands().into_iter().any(|operand| mentions_address(operand, depth - 1))
        }
        _ => false,
    }
}

/// The pointers that an instruction turns into data, or gives to code without checks.
fn escaping_pointers(instruction: Value) -> Vec<Value> {
    fn within(constant: Value) -> Vec<Value> {
        match constant.is_constant_expression().then(|| constant.constant_opcode()) {
            Some(LLVMPtrToInt) => constant.operands(),
            Some(_) => constant.operands().into_iter().flat_map(within).collect(),
            None => Vec::new(),
        }
    }
    let mut pointers = match instruction.opcode() {
        Some(LLVMStore) => vec![instruction.operand(0)],
        Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) => instruction.operands().split_off(1),
        Some(LLVMPtrToInt | LLVMInsertValue | LLVMInsertElement) => instruction.operands(),
        Some(LLVMCall) if instruction.callee().is_some_and(|callee| !callee.is_declaration()) => {
            instruction.arguments()
        }
        _ => Vec::new(),
    };
    pointers.extend(inputs(instruction).into_iter().flat_map(within));
    pointers.retain(|pointer| pointer.ty().address_space().is_some());
    pointers
}

/// Replaces a variable by a larger one, so that its end is not the start of another.
fn with_gap(module: &Module<'_>, variable: Value) -> Value {
    let (b, context) = (Builder::new(module), module.context());
    let padded = |ty| context.structure(&[ty, context.int(8).array(GAP)]);
    let larger = if variable.is_global_variable() {
        module.define_variable("padded", LOCAL, padded(variable.value_type()).poison())
    } else {
        b.before(variable);
        b.alloca(padded(variable.allocated_type()), 1)
    };
    larger.set_alignment(variable.alignment());
    variable.replace_uses(larger);
    if !variable.is_global_variable() {
        variable.erase();
    }
    larger
}

fn list(module: &Module<'_>, kernel: Function, info: &KernelInfo) -> Vec<Found> {
    let layout = module.layout();
    let found = |base, space, name, size, argument| Found {
        base,
        described: Object {
            space,
            name,
            argument,
            size,
            has_shadow: match space {
                Space::Local => true,
                Space::Private => argument.is_none(),
                Space::Global | Space::Constant => argument.is_some(),
                Space::Null | Space::Unknown | Space::Image => false,
            },
            granule: 0,
            is_read: false,
            is_written: false,
            is_updated: false,
        },
        escapes: false,
    };
    let null = module.context().pointer(GLOBAL).zero();
    let mut all: Vec<_> = [(Space::Null, 0), (Space::Unknown, 1 << 63)]
        .map(|(space, size)| found(null, space, None, size, None))
        .into();
    for (index, (param, arg)) in (0..).zip(kernel.params().into_iter().zip(&info.args)) {
        let space = match arg.kind {
            ArgKind::Global => Space::Global,
            ArgKind::Constant => Space::Constant,
            ArgKind::Local => Space::Local,
            ArgKind::Image(..) => Space::Image,
            _ if kernel.by_value_type(index as usize).is_some() => Space::Private,
            _ => continue,
        };
        all.push(found(param, space, Some(arg.name.clone()), arg.size.into(), Some(index)));
    }
    for variable in module.variables().into_iter().filter(|variable| variable.is_used()) {
        let space = match variable.ty().address_space() {
            Some(LOCAL) => Space::Local,
            _ if variable.is_read_only_variable() => Space::Constant,
            _ => Space::Global,
        };
        // Clang puts the function's name in front.
        let name =
            variable.name().rsplit('.').find(|part| part.parse::<u32>().is_err()).map(Into::into);
        let name = name.filter(|name: &String| !name.is_empty());
        all.push(found(variable, space, name, layout.size(variable.value_type()), None));
    }
    for alloca in kernel.instructions().into_iter().filter(|inst| inst.is_a(LLVMAlloca)) {
        let count = alloca.operand(0).as_int().unwrap_or(1) as u64;
        let size = count * layout.size(alloca.allocated_type());
        all.push(found(alloca, Space::Private, alloca.label(NAME), size, None));
    }
    all
}
