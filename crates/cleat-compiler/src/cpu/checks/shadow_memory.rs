//! Keeps the shadow of memory in step with each access, and reports the unset bits that reach global
//! memory. Once reported they count as written, so a buffer's shadow only ever gets zeros.

use cleat_abi::check::{Action, EXCUSED, Space, UNSET};
use cleat_llvm::AtomicOp::LLVMAtomicRMWBinOpXchg;
use cleat_llvm::Opcode::*;
use cleat_llvm::Value;

use super::GLOBAL;
use super::accesses::{Located, copy, fill};
use super::objects::Id;
use super::operation::{Len, is_merged};
use super::origins::Origin;
use super::rewrite::{Details, Rewriter};

/// Where a place's shadow lies.
#[derive(Clone, Copy)]
struct Shadowed {
    at: Value,
    is_buffer: bool,
}

impl Rewriter<'_> {
    /// Gives the shadow of the instruction's result.
    pub fn move_shadow(&self, instruction: Value, places: &[Located]) -> Option<Value> {
        let (b, place) = (self.b, &places[0]);
        let expect_set = |value: Value| {
            let condition = self.both(self.is_unset(value), self.is_global(place));
            let details = place.details(b.i32(0));
            self.blame_if(condition, (instruction, value), Action::UnsetStore, details);
        };
        match (instruction.opcode(), places) {
            _ if !self.checks.uninitialized => None,
            (Some(LLVMLoad), _) => {
                // A buffer's vector counts as written with its first element.
                let skips_buffers = is_merged(instruction);
                self.load_shadow(place, instruction, |it| !(it.is_buffer && skips_buffers))
            }
            (Some(LLVMStore), _) => {
                let value = instruction.operand(0);
                expect_set(value);
                match value.ty().element().is_scalar() {
                    true => self.store_shadow(place, self.shadow_or_zero(value)),
                    false => self.fill_shadow(place, b.context.int(8).zero()),
                }
                None
            }
            (Some(LLVMAtomicCmpXchg), _) => {
                expect_set(instruction.operand(2));
                self.update_shadow(instruction, place).map(|old| self.any_bit(old))
            }
            (Some(LLVMAtomicRMW), _) => {
                let value = instruction.operand(1);
                expect_set(value);
                if instruction.atomic_op() == LLVMAtomicRMWBinOpXchg {
                    let old = self.load_shadow(place, value, |_| true);
                    self.store_shadow(place, self.shadow_or_zero(value));
                    return old;
                }
                let old = self.update_shadow(instruction, place);
                if let Some(shadow) = self.shadow(value) {
                    self.only_if(self.any_bit(shadow), || self.store_shadow(place, shadow));
                }
                old
            }
            (_, [to, from]) => {
                self.copy_shadow(instruction, to, from);
                None
            }
            _ => {
                expect_set(instruction.operand(1));
                self.fill_shadow(place, self.shadow_or_zero(instruction.operand(1)));
                None
            }
        }
    }

    fn both(&self, one: Value, other: Value) -> Value {
        match (one.as_int(), other.as_int()) {
            (Some(0), _) | (None, Some(1 | -1)) => one,
            (Some(_), _) | (_, Some(_)) => other,
            (None, None) => self.b.and(one, other),
        }
    }

    fn is_shadowed(&self, id: Id) -> Value {
        match self.limits[id as usize].shadow {
            Some(shadow) if self.objects.get(id).is_buffer() => {
                self.b.ne(shadow, shadow.ty().zero())
            }
            shadow => self.b.bool(shadow.is_some()),
        }
    }

    /// Emits `emit` for each shadow that the place may have, and joins the results.
    fn in_shadow(
        &self,
        place: &Located,
        emit: impl Fn(Shadowed) -> Option<Value>,
    ) -> Option<Value> {
        let visit = |&id: &Id| {
            let (start, is_buffer) =
                (self.limits[id as usize].shadow?, self.objects.get(id).is_buffer());
            let inside = || {
                let at = self.b.offset(start, place.origin.offset);
                emit(Shadowed { at, is_buffer }).into_iter().collect()
            };
            self.when(self.both(self.is_object(place.origin, id), self.is_shadowed(id)), inside)
                .pop()
        };
        place.target.objects.iter().filter_map(visit).reduce(|one, other| self.b.or(one, other))
    }

    fn each_shadow(&self, place: &Located, emit: impl Fn(Shadowed)) {
        self.in_shadow(place, |shadowed| {
            emit(shadowed);
            None
        });
    }

    /// The shadow of a value `like` that at the place, as far as it `counts`.
    fn load_shadow(
        &self,
        place: &Located,
        like: Value,
        counts: impl Fn(Shadowed) -> bool,
    ) -> Option<Value> {
        let ty = like.ty().element().is_scalar().then(|| self.shadow_type(like.ty()))?;
        self.in_shadow(place, |it| counts(it).then(|| self.b.load(ty, it.at, place.span.alignment)))
    }

    fn store_shadow(&self, place: &Located, shadow: Value) {
        self.each_shadow(place, |Shadowed { at, is_buffer }| {
            let shadow = if is_buffer { shadow.ty().zero() } else { shadow };
            self.b.store(shadow, at, place.span.alignment);
        });
    }

    fn fill_shadow(&self, place: &Located, byte: Value) {
        self.each_shadow(place, |Shadowed { at, is_buffer }| {
            let byte = if is_buffer { byte.ty().zero() } else { byte };
            fill(self.b, (at, place.span.alignment), byte, place.len);
        });
    }

    /// For an atomic operation whose new value depends on the old. Gives the old one's shadow.
    fn update_shadow(&self, instruction: Value, place: &Located) -> Option<Value> {
        let old = self.load_shadow(place, instruction.operand(1), |_| true)?;
        let condition = self.both(self.is_global(place), self.any_bit(old));
        let details = place.details(self.b.i32(0));
        self.blame_if(condition, (instruction, instruction), Action::UnsetStore, details);
        self.only_if(condition, || self.store_shadow(place, old));
        Some(old)
    }

    fn copy_shadow(&self, instruction: Value, to: &Located, from: &Located) {
        let (b, zero) = (self.b, self.b.context.int(8).zero());
        self.each_shadow(from, |source| {
            let place = (source.at, from.span.alignment);
            // All of a buffer's unwritten bytes are excused.
            if !source.is_buffer {
                self.expect_copy_set(instruction, [to, from], place);
            }
            self.each_shadow(to, |Shadowed { at, is_buffer }| match is_buffer {
                true => fill(b, (at, to.span.alignment), zero, to.len),
                false => copy(b, (at, to.span.alignment), place, to.len),
            });
        });
        let has_shadow = self.choose(&from.target, from.origin, |id| self.is_shadowed(id));
        self.only_if(b.not(has_shadow), || self.fill_shadow(to, zero));
    }

    /// Whether others will see what is written there, and cannot be warned.
    fn is_global(&self, place: &Located) -> Value {
        self.choose(&place.target, place.origin, |id| {
            self.b.bool(match self.objects.get(id).described.space {
                Space::Unknown => place.span.pointer.ty().address_space() == Some(GLOBAL),
                space => space == Space::Global,
            })
        })
    }

    /// Reports the first bytes of a copy to global memory that are unset and not excused.
    fn expect_copy_set(
        &self,
        instruction: Value,
        [to, from]: [&Located; 2],
        (source, alignment): (Value, u64),
    ) {
        let (b, is_global) = (self.b, self.is_global(to));
        if is_global.is_zero() {
            return;
        }
        let unit = match to.span.len {
            Len::Fixed(len) => 1 << (len | alignment | 4).trailing_zeros(),
            Len::Variable(_) => alignment.min(4),
        };
        let ty = b.context.int(8 * unit as u32);
        let blamed = ty.constant(i64::from_le_bytes([UNSET & !EXCUSED; 8]));
        self.when(b.and(is_global, b.ne(to.len, b.i64(0))), || {
            let (before, top, after) = (b.block(), b.new_block(), b.new_block());
            b.jump(top);
            b.at_end(top);
            // Going backwards, the last one that is kept is the first.
            let [end, first] = [0, 1].map(|_| b.phi(to.len.ty(), &[(to.len, before)]));
            let at = b.sub(end, b.i64(unit as i64));
            let is_set = b.eq(b.and(b.load(ty, b.offset(source, at), unit), blamed), ty.zero());
            let earliest = b.select(is_set, first, at);
            end.add_incoming(at, top);
            first.add_incoming(earliest, top);
            b.branch(b.icmp(cleat_llvm::IntPredicate::LLVMIntSGT, at, b.i64(0)), top, after);
            b.at_end(after);
            let origin = Origin { offset: b.add(to.origin.offset, earliest), ..to.origin };
            let details = Details { origin, len: b.i64(unit as i64), value: b.i32(0) };
            let (is_unset, sources) = (b.ne(earliest, to.len), &from.target.objects);
            self.report_unset_if(is_unset, instruction, Action::UnsetStore, details, sources);
            Vec::new()
        });
    }
}
