//! Computes, beside each pointer, its object and its offset there.
//!
//! They follow the pointer's own arithmetic, so no address is taken, and private variables can
//! still be interleaved.

use std::mem::offset_of;

use cleat_abi::check::{Extent, GAP, NULL_PAGE, SLACK, Space, Watch};
use cleat_abi::launch::ALIGNMENT;
use cleat_llvm::IntPredicate::LLVMIntULE;
use cleat_llvm::Opcode::*;
use cleat_llvm::Value;
use cleat_spmd::Offset;

use super::GLOBAL;
use super::objects::{Derivation, Found, Id, Target, UNKNOWN};
use super::rewrite::Rewriter;

#[derive(Clone, Copy)]
pub struct Origin {
    pub object: Value,
    pub offset: Value,
}

/// An object's [`Extent`], and where its shadow lies.
#[derive(Clone, Copy)]
pub struct Limits {
    pub start: Value,
    pub size: Value,
    pub writable: Value,
    pub is_recorded: Value,
    /// A buffer's is null once all of it is written.
    pub shadow: Option<Value>,
}

impl Rewriter<'_> {
    pub fn limits_of(&self, found: &Found) -> Limits {
        let (b, object) = (self.b, &found.described);
        let size = b.i64(object.size as i64);
        let writable = if object.space == Space::Constant { b.i64(0) } else { size };
        let is_recorded = b.bool(matches!(object.space, Space::Global | Space::Local));
        let fixed = Limits { start: b.i64(0), size, writable, is_recorded, shadow: None };
        let Some(index) = object.argument.filter(|_| object.space != Space::Private) else {
            return fixed;
        };
        let extents = b.offset_by(self.watch, offset_of!(Watch, extents) as i64);
        let extents = b.load(self.watch.ty(), extents, 8);
        let field = |offset: usize| {
            let at = index as usize * size_of::<Extent>() + offset;
            b.load(b.context.int(64), b.offset_by(extents, at as i64), 8)
        };
        let size = field(offset_of!(Extent, size));
        match object.space {
            Space::Local => Limits { size, writable: size, ..fixed },
            space => Limits {
                start: field(offset_of!(Extent, start)),
                size,
                writable: match space {
                    Space::Constant => b.i64(0),
                    _ => field(offset_of!(Extent, writable)),
                },
                is_recorded: b.ne(field(offset_of!(Extent, recorded)), b.i64(0)),
                shadow: (self.checks.uninitialized && object.has_shadow && found.is_buffer()).then(
                    || {
                        let at = index as usize * size_of::<Extent>() + offset_of!(Extent, shadow);
                        b.load(b.context.pointer(GLOBAL), b.offset_by(extents, at as i64), 8)
                    },
                ),
            },
        }
    }

    /// As [`cleat_abi::check::local_stride`].
    pub fn local_stride(&self, size: Value) -> Value {
        let (b, unit) = (self.b, ALIGNMENT as i64);
        b.add(b.and(b.add(size, b.i64(unit - 1)), b.i64(-unit)), b.i64(GAP as i64))
    }

    /// What `property` gives for the object that `origin` is in.
    pub fn choose(&self, target: &Target, origin: Origin, property: impl Fn(Id) -> Value) -> Value {
        let b = self.b;
        let mut ids = target.objects.iter().copied();
        let first = property(ids.next().unwrap_or(UNKNOWN));
        ids.fold(first, |others, id| match property(id) {
            own if own == others => own,
            own => b.select(self.is_object(origin, id), own, others),
        })
    }

    pub fn is_object(&self, origin: Origin, id: Id) -> Value {
        self.b.eq(origin.object, self.b.i32(id.into()))
    }

    pub fn origin(&self, pointer: Value) -> Origin {
        self.origins.get(&pointer).copied().unwrap_or_else(|| self.derive_origin(pointer))
    }

    /// The phis that this makes get their inputs later.
    pub fn derive_origin(&self, pointer: Value) -> Origin {
        let (b, target) = (self.b, self.objects.target(pointer));
        let only = target.objects.first().filter(|_| target.objects.len() == 1);
        let only = only.map(|&id| b.i32(id.into()));
        match self.objects.derive(pointer) {
            Derivation::Object(id) => {
                Origin { object: b.i32(id.into()), offset: self.limits[id as usize].start }
            }
            Derivation::Same(source) => self.origin(source),
            Derivation::Step(base) => {
                let (base, step) = (self.origin(base), Offset::of_gep(b.module.layout(), pointer));
                let scaled = |(index, scale)| b.mul(b.resize(index, 64, true), b.i64(scale));
                let sum = step.terms.into_iter().map(scaled).fold(base.offset, |x, y| b.add(x, y));
                Origin { offset: b.add(sum, b.i64(step.constant)), ..base }
            }
            Derivation::Choice(_) if pointer.is_a(LLVMPHI) => Origin {
                object: only.unwrap_or_else(|| b.phi(b.context.int(32), &[])),
                offset: b.phi(b.context.int(64), &[]),
            },
            Derivation::Choice(sources) => {
                let (yes, no) = (self.origin(sources[0]), self.origin(sources[1]));
                let select = |yes, no| b.select(pointer.operand(0), yes, no);
                Origin {
                    object: only.unwrap_or_else(|| select(yes.object, no.object)),
                    offset: select(yes.offset, no.offset),
                }
            }
            Derivation::Arithmetic(address) => {
                let base = self.origin(address.operand(0));
                Origin { offset: b.add(base.offset, b.sub(pointer.operand(0), address)), ..base }
            }
            Derivation::Lookup => self.look_up(pointer, &target),
        }
    }

    pub fn address(&self, pointer: Value) -> Value {
        self.b.cast(LLVMPtrToInt, pointer, self.b.context.int(64))
    }

    /// An address that is near none of the objects, or near two, is in no known one.
    fn look_up(&self, pointer: Value, target: &Target) -> Origin {
        let (b, address) = (self.b, self.address(pointer));
        let unknown = Origin {
            object: b.i32(UNKNOWN.into()),
            offset: b.sub(address, b.i64(NULL_PAGE as i64)),
        };
        let select = |condition, yes: Origin, no: Origin| Origin {
            object: b.select(condition, yes.object, no.object),
            offset: b.select(condition, yes.offset, no.offset),
        };
        let (mut found, mut is_found) = (unknown, b.bool(false));
        for &id in target.objects.iter().filter(|&&id| id != UNKNOWN) {
            let (object, limits) = (self.objects.get(id), self.limits[id as usize]);
            let base = b.cast(LLVMAddrSpaceCast, object.base, pointer.ty());
            let offset = b.add(b.sub(address, self.address(base)), limits.start);
            let slack = if object.described.has_shadow { SLACK as i64 } else { 0 };
            let reach = b.add(limits.size, b.i64(2 * slack));
            let is_near = b.icmp(LLVMIntULE, b.add(offset, b.i64(slack)), reach);
            let this = select(is_found, unknown, Origin { object: b.i32(id.into()), offset });
            found = select(is_near, this, found);
            is_found = b.or(is_found, is_near);
        }
        found
    }
}
