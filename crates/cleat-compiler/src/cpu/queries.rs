//! Answers each [`Query`] from the parameters of the body.

use std::mem::offset_of;

use cleat_abi::launch::Launch;
use cleat_llvm::{Builder, Module, Place, Value};
use cleat_spmd::body::{self, Param};

use super::body::{Body, Fact};
use crate::lowering::locals;
use crate::lowering::query::{Query, by_dimension, linear};

/// Whether the back end itself defines `symbol`.
pub fn provides(symbol: &str) -> bool {
    Query::named(symbol).is_some()
}

/// Whether an instruction needs what only the body has: IDs, local variables, barriers.
pub fn needs_body(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| provides(&callee.name()))
        || super::primitives::is_primitive(instruction)
        || asks_for_watch(instruction)
        || instruction.operands().into_iter().any(locals::is_mentioned_by)
}

/// Replaces the calls in a body into which everything that makes them has been inlined.
pub fn answer(module: &Module<'_>, body: &Body) {
    let b = &Builder::new(module);
    let global_id = |dimension| body.global_id(b, dimension);
    let local_id = |dimension| body.place_in_group(b, dimension)[0];
    let fact = |kind: fn(usize) -> Fact| move |dimension| body.fact(b, kind(dimension));
    for call in body.function.instructions() {
        if asks_for_watch(call) {
            b.before(call);
            let field = b.offset_by(body.fact(b, Fact::Launch), offset_of!(Launch, watch) as i64);
            call.replace_and_erase(b.load(call.ty(), field, 8));
            continue;
        }
        let Some(query) = Query::made_by(call) else { continue };
        b.before(call);
        let answer = match query {
            Query::GlobalId => by_dimension(b, call, 0, global_id),
            Query::LocalId => by_dimension(b, call, 0, local_id),
            Query::GroupId => by_dimension(b, call, 0, |d| body.place_in_group(b, d)[1]),
            Query::GlobalOffset => by_dimension(b, call, 0, fact(Fact::GlobalOffset)),
            Query::GlobalSize => by_dimension(b, call, 1, fact(Fact::GlobalSize)),
            Query::LocalSize => by_dimension(b, call, 1, fact(Fact::LocalSize)),
            Query::EnqueuedLocalSize => by_dimension(b, call, 1, fact(Fact::EnqueuedSize)),
            Query::GroupCount => by_dimension(b, call, 1, fact(Fact::GroupCount)),
            Query::Dimensions => b.resize(body.fact(b, Fact::Dimensions), 32, false),
            Query::GlobalLinearId => {
                let from_start = |d| b.sub(global_id(d), body.fact(b, Fact::GlobalOffset(d)));
                linear(b, from_start, fact(Fact::GlobalSize))
            }
            Query::LocalLinearId if body.is_flat() => Param::LocalId(0).of(body.function),
            Query::LocalLinearId => linear(b, local_id, fact(Fact::LocalSize)),
            Query::Barrier => b.call(body::barrier(module), &shared_memory(body)),
            Query::Print => print(b, body.fact(b, Fact::Launch), call),
        };
        call.replace_and_erase(answer);
    }
}

fn asks_for_watch(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| callee.name() == super::checks::WATCH_QUERY)
}

/// The pointers that nothing else aliases, and that other work-items may write through.
pub fn shared_memory(body: &Body) -> Vec<Value> {
    let has = |index, attribute| body.function.has_attribute(Place::Param(index), attribute);
    let params = body.function.params().into_iter().enumerate();
    params.filter(|&(at, _)| has(at, "noalias") && !has(at, "readonly")).map(|(_, p)| p).collect()
}

fn print(b: &Builder<'_>, launch: Value, call: Value) -> Value {
    let field = |offset: usize| b.load(launch.ty(), b.offset_by(launch, offset as i64), 8);
    let arguments = [vec![field(offset_of!(Launch, print_state))], call.arguments()].concat();
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    b.call_pointer(call.ty().function(&types, false), field(offset_of!(Launch, print)), &arguments)
}
