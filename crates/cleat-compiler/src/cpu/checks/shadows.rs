//! Computes, beside each value, the bits of it that come from memory that was never written.
//!
//! Moving such bits around is no fault. The shadow is exact for moves, shifts and masks, so a
//! struct or vector may be built in parts. Other arithmetic spreads it over the element.

use std::collections::BTreeSet;
use std::rc::Rc;

use cleat_abi::check::{Action, Space};
use cleat_llvm::Opcode::*;
use cleat_llvm::{Layout, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::LOCAL;
use super::accesses::{copy, fill};
use super::objects::{Id, Objects};
use super::operation::{called, inputs, spans, starts_lifetime};
use super::patterns::{Pattern, is_pattern};
use super::rewrite::{Details, Rewriter};

/// The values that may have unset bits, each with the objects that those may come from. All others
/// need no shadow.
pub type Doubts = FxHashMap<Value, Rc<BTreeSet<Id>>>;

pub fn doubts(layout: Layout<'_>, instructions: &[Value], objects: &Objects<'_>) -> Doubts {
    let has_shadow =
        |&id: &Id| objects.get(id).described.has_shadow || is_pattern(objects.get(id).base);
    let (mut doubts, mut computations) = (Doubts::default(), Vec::new());
    for &instruction in instructions.iter().filter(|instruction| !instruction.ty().is_void()) {
        if let [span] = spans(layout, instruction)[..] {
            let mut sources = objects.target(span.pointer).objects;
            sources.retain(has_shadow);
            doubts.extend((!sources.is_empty()).then(|| (instruction, Rc::new(sources))));
        } else if !is_opaque_call(instruction) {
            computations.push((instruction, inputs(instruction)));
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (value, inputs) in &computations {
            let known = [value].into_iter().chain(inputs).filter_map(|it| doubts.get(it).cloned());
            let join = |one: Rc<BTreeSet<Id>>, other: Rc<BTreeSet<Id>>| {
                if other.is_subset(&one) { one } else { Rc::new(&*one | &*other) }
            };
            if let Some(all) = known.reduce(join) {
                let count = all.len();
                changed |= doubts.insert(*value, all).is_none_or(|old| old.len() != count);
            }
        }
    }
    doubts
}

/// A function of the program's may ignore an argument, and a collective may take another work-item's.
fn is_opaque_call(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| {
        let name = called(instruction).unwrap_or_default();
        let is_known =
            callee.intrinsic().is_some() || cleat_builtins::find(&callee.name()).is_some();
        let parts = ["_image", "_broadcast", "group_shuffle", "group_rotate", "_exclusive"];
        !is_known || parts.iter().any(|part| name.contains(part))
    })
}

impl Rewriter<'_> {
    /// Gives objects their shadows, and marks as unset the private ones that live from the start.
    pub fn start_shadows(&mut self) {
        let b = self.b;
        for (id, found) in (0..).zip(&self.objects.all).filter(|_| self.checks.uninitialized) {
            let (base, size) = (found.base, found.described.size);
            let bytes = b.context.int(8).array(size);
            self.limits[id as usize].shadow = match found.described.space {
                _ if is_pattern(base) => Some(base),
                _ if found.is_buffer() => continue,
                _ if !found.described.has_shadow => None,
                Space::Private => Some(b.alloca(bytes, base.alignment())),
                _ if base.is_global_variable() => {
                    let shadow = b.module.define_variable("shadow", LOCAL, bytes.poison());
                    shadow.set_alignment(base.alignment());
                    Some(shadow)
                }
                _ => Some(b.offset(base, self.local_stride(self.limits[id as usize].size))),
            };
            if base.is_a(LLVMAlloca) && !base.users().into_iter().any(starts_lifetime) {
                self.unset(id);
            }
        }
    }

    /// Marks an object as never written. It gets zeros, since LLVM assumes that nothing looks at it.
    pub fn unset(&self, id: Id) {
        let (b, found, limits) = (self.b, self.objects.get(id), self.limits[id as usize]);
        let Some(shadow) = limits.shadow else { return };
        let (base, byte) = (found.base, b.context.int(8));
        let of_type = |mut ty: Type| {
            let layout = b.module.layout();
            // It may have been given a gap.
            if layout.size(ty) > found.described.size {
                ty = ty.members()[0];
            }
            (Pattern::of(layout, ty), base.alignment().max(1))
        };
        let (pattern, alignment) = match found.described.argument {
            Some(index) => (Pattern::of_name(&self.job.kernel.args[index as usize].type_name), 1),
            None if base.is_global_variable() => of_type(base.value_type()),
            None => of_type(base.allocated_type()),
        };
        if base.is_a(LLVMAlloca) {
            fill(b, (base, alignment), byte.zero(), limits.size);
        }
        if let Pattern::All(bits) = pattern {
            return fill(b, (shadow, alignment), byte.constant(bits.into()), limits.size);
        }
        let source = pattern.variable(b.module, found.described.size, "");
        source.make_read_only(true);
        copy(b, (shadow, alignment), (source, alignment.min(16)), limits.size);
    }

    /// A struct or an array has one bit for all of it.
    pub fn shadow_type(&self, ty: Type) -> Type {
        let context = self.b.context;
        ty.with_element(match ty.element().kind() {
            TypeKind::Int(bits) | TypeKind::Float(bits) => context.int(bits),
            TypeKind::Pointer(_) => context.int(64),
            _ => context.int(1),
        })
    }

    pub fn shadow(&self, value: Value) -> Option<Value> {
        self.shadows.get(&value).copied()
    }

    pub fn shadow_or_zero(&self, value: Value) -> Value {
        self.shadow(value).unwrap_or_else(|| self.shadow_type(value.ty()).zero())
    }

    pub fn any_bit(&self, shadow: Value) -> Value {
        let b = self.b;
        let elements = (0..shadow.ty().vector_len().unwrap_or(0)).map(|at| b.member(shadow, at));
        let all = elements.reduce(|one, other| b.or(one, other)).unwrap_or(shadow);
        b.ne(all, all.ty().zero())
    }

    pub fn is_unset(&self, value: Value) -> Value {
        self.shadow(value).map_or(self.b.bool(false), |shadow| self.any_bit(shadow))
    }

    /// Reports `instruction` if `condition` holds, and blames the objects that `value` comes from.
    pub fn blame_if(
        &self,
        condition: Value,
        (instruction, value): (Value, Value),
        action: Action,
        details: Details,
    ) {
        let sources = self.doubts.get(&value).into_iter().flat_map(|sources| sources.iter());
        self.report_unset_if(condition, instruction, action, details, sources);
    }

    pub fn report_unset_if<'s>(
        &self,
        condition: Value,
        instruction: Value,
        action: Action,
        details: Details,
        sources: impl IntoIterator<Item = &'s Id>,
    ) {
        if !condition.is_zero() {
            self.sites.borrow_mut().add_sources(instruction, action.clone(), sources);
            self.report_if(condition, instruction, action, details);
        }
    }

    /// For an instruction that touches no memory.
    pub fn propagate(&mut self, instruction: Value) {
        if starts_lifetime(instruction) {
            let variable = instruction.arguments().pop().and_then(|base| self.objects.id(base));
            variable.into_iter().for_each(|id| self.unset(id));
        } else if self.doubts.contains_key(&instruction) {
            let shadow = self.transfer(instruction);
            self.shadows.insert(instruction, shadow);
        }
    }

    fn transfer(&self, instruction: Value) -> Value {
        let (b, ty) = (self.b, self.shadow_type(instruction.ty()));
        let operand = |index| instruction.operand(index);
        let shadow = |index| self.shadow_or_zero(operand(index));
        // An operand may be poison where its shadow is all that matters.
        let bits = |index| b.freeze(operand(index));
        let with_spread = |exact: Value, index| match self.shadow(operand(index)) {
            Some(other) => b.or(exact, self.spread(other, ty)),
            None => exact,
        };
        match instruction.opcode().expect("only instructions have shadows") {
            LLVMPHI => b.phi(ty, &[]),
            LLVMFreeze | LLVMFNeg | LLVMAddrSpaceCast => shadow(0),
            LLVMBitCast => b.bitcast(shadow(0), ty),
            opcode @ (LLVMTrunc | LLVMZExt | LLVMSExt | LLVMPtrToInt | LLVMIntToPtr) => {
                let width = ty.element().int_bits().expect("a shadow is made of integers");
                b.resize(shadow(0), width, opcode == LLVMSExt)
            }
            LLVMXor | LLVMAdd | LLVMSub | LLVMFAdd | LLVMFSub | LLVMFMul => {
                b.or(shadow(0), shadow(1))
            }
            // A zero decides an `and` or a product alone, and a one decides an `or`.
            opcode @ (LLVMAnd | LLVMOr | LLVMMul) => {
                let lets_through = |index| match opcode {
                    LLVMAnd => b.or(bits(index), shadow(index)),
                    LLVMOr => b.or(b.not(bits(index)), shadow(index)),
                    _ => self.spread(b.or(bits(index), shadow(index)), ty),
                };
                b.or(b.and(shadow(0), lets_through(1)), b.and(shadow(1), lets_through(0)))
            }
            opcode @ (LLVMShl | LLVMLShr | LLVMAShr) => {
                with_spread(b.freeze(b.binary(opcode, shadow(0), bits(1))), 1)
            }
            LLVMSelect => with_spread(b.select(bits(0), shadow(1), shadow(2)), 0),
            LLVMExtractElement => with_spread(b.freeze(b.extract_element(shadow(0), bits(1))), 1),
            LLVMInsertElement => {
                with_spread(b.freeze(b.insert_element(shadow(0), shadow(1), bits(2))), 2)
            }
            LLVMShuffleVector => {
                let sources = instruction.shuffle_mask();
                let moved = b.shuffle(shadow(0), shadow(1), sources.iter().map(|s| s.unwrap_or(0)));
                let keep =
                    |source: &Option<u32>| ty.element().constant(-i64::from(source.is_some()));
                b.and(moved, Value::vector(&sources.iter().map(keep).collect::<Vec<_>>()))
            }
            LLVMCall if instruction.intrinsic().as_deref() == Some("llvm.bswap") => {
                b.intrinsic("llvm.bswap", &[shadow(0)])
            }
            LLVMCall
                if let Some(name @ ("llvm.fshl" | "llvm.fshr")) =
                    instruction.intrinsic().as_deref() =>
            {
                with_spread(b.intrinsic(name, &[shadow(0), shadow(1), bits(2)]), 2)
            }
            _ => {
                let shadows = inputs(instruction).into_iter().filter_map(|v| self.shadow(v));
                let spread = shadows.map(|shadow| self.spread(shadow, ty));
                spread.reduce(|one, other| b.or(one, other)).unwrap_or(ty.zero())
            }
        }
    }

    /// All ones in each element of `ty` for which `shadow` has a bit set.
    fn spread(&self, shadow: Value, ty: Type) -> Value {
        let b = self.b;
        let is_unset = match shadow.ty().vector_len() == ty.vector_len() {
            true => b.ne(shadow, shadow.ty().zero()),
            false => self.any_bit(shadow),
        };
        b.select(is_unset, ty.constant(-1), ty.zero())
    }
}
