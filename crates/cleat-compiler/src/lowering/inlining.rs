//! Decides which functions are inlined: all of them, unless that would multiply the code.

use cleat_llvm::{Function, Module, Opcode, Place, Value};
use cleat_spmd::body::GENERIC;
use rustc_hash::FxHashMap;

/// The most instructions that inlining one function everywhere may add.
const MAX_GROWTH: usize = 12_000;

/// The most private memory in a function that stays a call. It lies on the stack, once per lane.
const MAX_FRAME_BYTES: u64 = 2048;

#[derive(Clone, Copy, Default)]
struct Summary {
    /// With the functions that are inlined into it.
    size: usize,
    frame_bytes: u64,
    /// Whether it needs what only the body has: IDs, local variables, barriers.
    needs_body: bool,
    inlined: bool,
}

/// Whether an instruction can only be lowered in the kernel's outermost function, its body.
type NeedsBody<'a> = &'a dyn Fn(Value) -> bool;

pub fn mark(module: &Module<'_>, body: Function, needs_body: NeedsBody<'_>) {
    let mut summaries = FxHashMap::default();
    for callee in body.instructions().into_iter().filter_map(Value::callee) {
        decide(module, callee, needs_body, &mut summaries);
    }
}

fn decide(
    module: &Module<'_>,
    function: Function,
    needs_body: NeedsBody<'_>,
    known: &mut FxHashMap<Function, Summary>,
) -> Summary {
    if function.is_declaration() {
        return Summary::default();
    }
    if let Some(&summary) = known.get(&function) {
        return summary;
    }
    let mut summary = Summary::default();
    for instruction in function.instructions() {
        summary.size += 1;
        summary.needs_body |= needs_body(instruction);
        if instruction.is_a(Opcode::LLVMAlloca) {
            summary.frame_bytes += module.layout().size(instruction.allocated_type());
        }
        if let Some(callee) =
            instruction.callee().map(|callee| decide(module, callee, needs_body, known))
        {
            summary.needs_body |= callee.needs_body;
            if callee.inlined {
                summary.size += callee.size;
                summary.frame_bytes += callee.frame_bytes;
            }
        }
    }

    let params = function.params();
    let must = summary.needs_body
        || summary.frame_bytes > MAX_FRAME_BYTES
        || (0..params.len()).any(|param| function.by_value_type(param).is_some());
    // A private variable whose address is passed on cannot be interleaved.
    let takes_private =
        params.iter().any(|param| matches!(param.ty().address_space(), Some(0 | GENERIC)));
    let declined = function.has_attribute(Place::Function, "noinline") && !takes_private;
    let growth = summary.size * function.value().users().len().saturating_sub(1);
    summary.inlined = must || (!declined && growth <= MAX_GROWTH);

    for attribute in ["noinline", "alwaysinline", "optnone"] {
        function.remove_attribute(Place::Function, attribute);
    }
    function.add_attribute(
        Place::Function,
        if summary.inlined { "alwaysinline" } else { "noinline" },
        0,
    );
    // Inlining would carry `restrict` over to a barrier, as a promise that it changes nothing.
    (0..params.len()).for_each(|param| function.remove_attribute(Place::Param(param), "noalias"));
    known.insert(function, summary);
    summary
}
