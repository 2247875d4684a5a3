//! Atomic functions, fences and barriers. An order, a scope or flags that are not constants are
//! written as the strongest.

use cleat_llvm::{Type, Value};
use spirv::{Capability, MemorySemantics, Op, Scope};

use super::{Call, is_float};
use crate::Writer;
use crate::declarations::LOCAL;
use crate::sections::Id;

const RELAXED: MemorySemantics = MemorySemantics::RELAXED;
const SEQUENTIAL: MemorySemantics = MemorySemantics::SEQUENTIALLY_CONSISTENT;

fn order(memory_order: Value) -> MemorySemantics {
    match memory_order.as_int() {
        Some(0) => RELAXED,
        Some(2) => MemorySemantics::ACQUIRE,
        Some(3) => MemorySemantics::RELEASE,
        Some(4) => MemorySemantics::ACQUIRE_RELEASE,
        _ => SEQUENTIAL,
    }
}

fn scope(memory_scope: Value) -> Scope {
    match memory_scope.as_int() {
        Some(0) => Scope::Invocation,
        Some(1) => Scope::Workgroup,
        Some(2) => Scope::Device,
        Some(4) => Scope::Subgroup,
        _ => Scope::CrossDevice,
    }
}

/// The kinds of memory in `CLK_…_MEM_FENCE` flags.
fn memories(flags: Value) -> MemorySemantics {
    let kinds = [
        MemorySemantics::WORKGROUP_MEMORY,
        MemorySemantics::CROSS_WORKGROUP_MEMORY,
        MemorySemantics::IMAGE_MEMORY,
    ];
    let flags = flags.as_int().unwrap_or(-1);
    kinds
        .into_iter()
        .zip(0..)
        .filter(|(_, bit)| flags >> bit & 1 == 1)
        .map(|(kind, _)| kind)
        .collect()
}

/// The instruction, and the number of arguments between the object and the order.
fn instruction(verb: &str, call: &Call<'_>) -> Option<(Op, usize)> {
    Some(match verb {
        "load" => (Op::AtomicLoad, 0),
        "inc" => (Op::AtomicIIncrement, 0),
        "dec" => (Op::AtomicIDecrement, 0),
        "flag_test_and_set" => (Op::AtomicFlagTestAndSet, 0),
        "flag_clear" => (Op::AtomicFlagClear, 0),
        "store" | "init" => (Op::AtomicStore, 1),
        "exchange" | "xchg" => (Op::AtomicExchange, 1),
        "add" => (call.by_kind([Op::AtomicIAdd, Op::AtomicIAdd, Op::AtomicFAddEXT]), 1),
        "sub" => (call.by_kind([Op::AtomicISub, Op::AtomicISub, Op::AtomicFAddEXT]), 1),
        "min" => (call.by_kind([Op::AtomicSMin, Op::AtomicUMin, Op::AtomicFMinEXT]), 1),
        "max" => (call.by_kind([Op::AtomicSMax, Op::AtomicUMax, Op::AtomicFMaxEXT]), 1),
        "and" => (Op::AtomicAnd, 1),
        "or" => (Op::AtomicOr, 1),
        "xor" => (Op::AtomicXor, 1),
        "cmpxchg" | "compare_exchange_strong" | "compare_exchange_weak" => {
            (Op::AtomicCompareExchange, 2)
        }
        _ => return None,
    })
}

fn capability(op: Op, bits: u64) -> Capability {
    use Capability::*;
    match (op, bits) {
        (Op::AtomicFAddEXT, 16) => AtomicFloat16AddEXT,
        (Op::AtomicFAddEXT, 32) => AtomicFloat32AddEXT,
        (Op::AtomicFAddEXT, _) => AtomicFloat64AddEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 16) => AtomicFloat16MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 32) => AtomicFloat32MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, _) => AtomicFloat64MinMaxEXT,
        (_, 64) => Int64Atomics,
        _ => Kernel,
    }
}

impl Writer<'_> {
    pub(super) fn atomic(&mut self, call: &Call<'_>) -> Option<Id> {
        let Call { name, arguments, .. } = *call;
        let (execution, memory, order) = match name {
            "barrier" | "work_group_barrier" | "sub_group_barrier" => {
                let own = if name.starts_with("sub") { Scope::Subgroup } else { Scope::Workgroup };
                (Some(own), arguments.get(1).copied().map_or(own, scope), SEQUENTIAL)
            }
            "mem_fence" => (None, Scope::Workgroup, MemorySemantics::ACQUIRE_RELEASE),
            "read_mem_fence" => (None, Scope::Workgroup, MemorySemantics::ACQUIRE),
            "write_mem_fence" => (None, Scope::Workgroup, MemorySemantics::RELEASE),
            "atomic_work_item_fence" => (None, scope(arguments[2]), order(arguments[1])),
            _ => return self.on_object(call),
        };
        let scopes = execution.into_iter().chain([memory]).map(|scope| scope as u32);
        let words = scopes.chain([(order | memories(arguments[0])).bits()]);
        let operands: Vec<_> = words.map(|word| self.word(word)).collect();
        self.statement(
            if execution.is_some() { Op::ControlBarrier } else { Op::MemoryBarrier },
            &operands,
        );
        Some(0)
    }

    fn on_object(&mut self, call: &Call<'_>) -> Option<Id> {
        let verb = call.name.strip_prefix("atomic_").or(call.name.strip_prefix("atom_"))?;
        let verb = verb.trim_start_matches("fetch_").trim_end_matches("_explicit");
        let (op, count) = instruction(verb, call)?;
        let (object, (data, options)) = (call.arguments[0], call.arguments[1..].split_at(count));
        let own = call.first().ty(self.context);
        let bits = self.layout.bits(own);
        self.out.need(capability(op, bits));

        let order_count = if op == Op::AtomicCompareExchange { 2 } else { 1 };
        let is_ordered = call.mangled.contains("_Atomic") && verb != "init";
        let widest = if object.ty().address_space() == Some(LOCAL) {
            Scope::Workgroup
        } else {
            Scope::Device
        };
        let held =
            if op == Op::AtomicCompareExchange { self.context.int(bits as u32) } else { own };
        let reach = options.get(order_count).copied().map_or(widest, scope);
        let mut operands = vec![self.pointer_to(object, held), self.word(reach as u32)];
        for at in 0..order_count {
            let mut semantics = options
                .get(at)
                .copied()
                .map_or(if is_ordered { SEQUENTIAL } else { RELAXED }, order);
            if semantics != RELAXED {
                semantics |=
                    MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
            }
            operands.push(self.word(semantics.bits()));
        }
        match *data {
            [expected, new] if is_ordered => {
                return Some(self.compare_exchange(operands, held, expected, new));
            }
            [expected, new] => operands.extend(self.values_of(&[new, expected])),
            [value] if verb == "sub" && is_float(own) => {
                let value = self.value(value);
                operands.push(self.op(Op::FNegate, own, &[value]));
            }
            _ => operands.extend(self.values_of(data)),
        }
        if call.ty.is_void() {
            self.statement(op, &operands);
            return Some(0);
        }
        Some(self.op(op, call.ty, &operands))
    }

    /// C11's, which compares bits, and stores what it found at `expected`.
    fn compare_exchange(
        &mut self,
        mut operands: Vec<Id>,
        bits: Type,
        expected: Value,
        new: Value,
    ) -> Id {
        let (place, mut id) = (self.pointer_to(expected, bits), self.value(new));
        if new.ty() != bits {
            id = self.op(Op::Bitcast, bits, &[id]);
        }
        let wanted = self.op(Op::Load, bits, &[place]);
        operands.extend([id, wanted]);
        let found = self.op(Op::AtomicCompareExchange, bits, &operands);
        self.statement(Op::Store, &[place, found]);
        self.op(Op::IEqual, self.bools(bits), &[found, wanted])
    }
}
