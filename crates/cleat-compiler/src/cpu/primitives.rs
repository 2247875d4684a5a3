//! Lowers each [`Primitive`].

use std::mem::offset_of;

use cleat_abi::features::Family;
use cleat_abi::launch::{Launch, MAX_GROUP_SIZE};
use cleat_llvm::IntPredicate::LLVMIntULT;
use cleat_llvm::{Builder, Module, Opcode, Value};
use cleat_spmd::body::{GLOBAL, OWNED, Param};
use cleat_spmd::collective::Collective;

use super::body::{Body, Fact};
use super::{Job, queries};
use crate::lowering::locals;
use crate::lowering::primitive::Primitive;

const SUB_GROUP: &str = "__cleat_sub_group_";

/// The library makes this of shuffles. A vector does better by blending in the identity.
const FOLD: &str = "_Z22__cleat_sub_group_fold";

/// Gives the size of a sub-group, if the linked kernel has any use for one.
pub fn prepare_sub_groups(module: &Module<'_>, job: Job<'_>) -> Option<u32> {
    let size = job.kernel.sub_group_size(Family::Cpu)?;
    locals::add_group_scratch(module, MAX_GROUP_SIZE / u64::from(size));
    let functions = module.functions();
    for fold in functions.iter().filter(|function| function.name().starts_with(FOLD)) {
        fold.value().replace_uses(Collective::Fold.declare(module, fold.ty()).value());
    }
    functions.iter().any(|f| f.name().starts_with(SUB_GROUP) && f.value().is_used()).then_some(size)
}

pub fn is_primitive(instruction: Value) -> bool {
    Primitive::called_by(instruction).is_some() || Collective::of(instruction).is_some()
}

/// Replaces the calls in a body into which everything that makes them has been inlined.
pub fn answer(module: &Module<'_>, body: &Body) {
    let b = &Builder::new(module);
    let narrow = |param: Param| b.resize(param.of(body.function), 32, false);
    for call in body.function.instructions() {
        let Some(primitive) = Primitive::called_by(call) else { continue };
        b.before(call);
        let together = |collective: Collective| {
            b.call(collective.declare(module, call.called_type()), &call.arguments())
        };
        call.replace_and_erase(match primitive {
            Primitive::SubGroupWidth => b.i32(body.sub_group.unwrap_or(1).into()),
            Primitive::SubGroupLane => narrow(Param::SubGroupLane),
            Primitive::SubGroupId => narrow(Param::SubGroupId),
            Primitive::SubGroupShuffle => together(Collective::Shuffle),
            Primitive::SubGroupBallot => together(Collective::Ballot),
            Primitive::SubGroupBarrier => {
                let barrier = Collective::Barrier.declare(module, call.ty().function(&[], true));
                b.call(barrier, &queries::shared_memory(body))
            }
            Primitive::Variables => body.fact(b, Fact::Variables),
            // Optimization settles most of these.
            Primitive::AddressSpace => continue,
        });
    }
}

/// Tells where the generic pointers of unknown origin lead, by their addresses. Scratch memory holds
/// the local variables, then all private ones, then the local arguments.
pub fn answer_address_spaces(module: &Module<'_>, body: &Body) {
    let b = &Builder::new(module);
    let is_open = |call: &Value| Primitive::called_by(*call) == Some(Primitive::AddressSpace);
    for call in body.function.instructions().into_iter().filter(is_open) {
        b.before(call);
        let word = b.context.int(64);
        let field = |at: usize| b.load(word, b.offset_by(body.fact(b, Fact::Launch), at as i64), 8);
        let address = b.cast(Opcode::LLVMPtrToInt, call.operand(0), word);
        let offset = b.sub(address, body.fact(b, Fact::Scratch));
        let ends = [
            (field(offset_of!(Launch, scratch_bytes)), OWNED),
            (field(offset_of!(Launch, local_arguments)), 0),
            (b.i64(body.locals.last().map_or(0, |local| local.bytes.end) as i64), OWNED),
        ];
        let space = ends.into_iter().fold(b.i32(GLOBAL.into()), |beyond, (end, space)| {
            b.select(b.icmp(LLVMIntULT, offset, end), b.i32(space.into()), beyond)
        });
        call.replace_and_erase(space);
    }
}
