//! Vector loads and stores, copies, and questions about generic pointers.

use cleat_llvm::Value;
use spirv::{Op, OpenclStd100Op as Std, Scope};

use super::Call;
use super::convert::rounding;
use crate::Writer;
use crate::declarations::storage_class;
use crate::instruction::memory_operands;
use crate::sections::Id;

/// Functions that only give hints.
const IGNORED: [&str; 5] =
    ["llvm.lifetime.start", "llvm.lifetime.end", "llvm.assume", "llvm.invariant.start", "prefetch"];

impl Writer<'_> {
    pub(super) fn memory(&mut self, call: &Call<'_>) -> Option<Id> {
        let Call { name, ty, arguments, .. } = *call;
        Some(match name {
            _ if IGNORED.contains(&name) => 0,
            "llvm.expect" => self.value(arguments[0]),
            "llvm.memcpy" | "llvm.memset" if arguments[2].is_zero() => 0,
            "llvm.memcpy" => {
                let is_volatile = !arguments[3].is_zero();
                let access = |at| memory_operands(call.value.argument_alignment(at), is_volatile);
                let operands =
                    [&self.values_of(&arguments[..3])[..], &access(0), &access(1)].concat();
                self.statement(Op::CopyMemorySized, &operands);
                0
            }
            "llvm.memset" => {
                let (byte, len) = (arguments[1].as_int()? as u8, arguments[2].as_int()? as usize);
                let bytes = match byte {
                    0 => self.context.int(8).array(len as u64).zero(),
                    _ => self.context.byte_array(&vec![byte; len]),
                };
                let ends = [self.pointer_to(arguments[0], bytes.ty()), self.value(bytes)];
                let access =
                    memory_operands(call.value.argument_alignment(0), !arguments[3].is_zero());
                self.statement(Op::Store, &[ends, access].concat());
                0
            }
            "__to_global" | "__to_local" | "__to_private" => {
                let pointer = self.value(arguments[0]);
                self.op(Op::GenericCastToPtrExplicit, ty, &[pointer, storage_class(ty) as u32])
            }
            "get_fence" => {
                let (pointer, place_of_flags) = (self.value(arguments[0]), self.word(8));
                let semantics = self.op(Op::GenericPtrMemSemantics, ty, &[pointer]);
                self.op(Op::ShiftRightLogical, ty, &[semantics, place_of_flags])
            }
            "async_work_group_copy" | "async_work_group_strided_copy" => self.async_copy(call),
            "wait_group_events" => {
                let events = self.pointer_to(arguments[1], self.context.target_type("spirv.Event"));
                let operands =
                    [self.word(Scope::Workgroup as u32), self.value(arguments[0]), events];
                self.statement(Op::GroupWaitEvents, &operands);
                0
            }
            _ if name.starts_with("vload") || name.starts_with("vstore") => {
                self.vector_access(call)
            }
            _ => return None,
        })
    }

    fn async_copy(&mut self, call: &Call<'_>) -> Id {
        let element = call.first().ty(self.context);
        let mut operands = vec![self.word(Scope::Workgroup as u32)];
        operands.extend([0, 1].map(|at| self.pointer_to(call.arguments[at], element)));
        let rest: &[Value] = match call.arguments[2..] {
            [count, event] => &[count, count.ty().constant(1), event],
            _ => &call.arguments[2..],
        };
        operands.extend(self.values_of(rest));
        self.op(Op::GroupAsyncCopy, call.ty, &operands)
    }

    fn vector_access(&mut self, call: &Call<'_>) -> Id {
        let is_load = call.name.starts_with("vload");
        let data = if is_load { call.ty } else { call.arguments[0].ty() };
        let (lanes, mode) = (data.vector_len(), rounding(call.name));
        let [load, store, rounded_store] = match lanes {
            _ if !call.name.contains("half") => [Std::vloadn, Std::vstoren, Std::vstoren],
            None => [Std::vload_half, Std::vstore_half, Std::vstore_half_r],
            _ if call.name.contains("a_half") => {
                [Std::vloada_halfn, Std::vstorea_halfn, Std::vstorea_halfn_r]
            }
            _ => [Std::vload_halfn, Std::vstore_halfn, Std::vstore_halfn_r],
        };
        let element = if load == Std::vloadn { data.element() } else { self.context.half() };
        let (&pointer, others) = call.arguments.split_last().expect("it has a pointer");
        let mut operands = self.values_of(others);
        operands.push(self.pointer_to(pointer, element));
        operands.extend(if is_load { lanes } else { mode });
        let store = if mode.is_some() { rounded_store } else { store };
        self.extended(if is_load { load } else { store }, call.ty, &operands)
    }
}
