//! The functions that only the back end can define: work-item functions, barriers and printing.

use std::mem::offset_of;

use cleat_abi::launch::Launch;
use cleat_llvm::{Builder, Function, Module, Place, Value};
use cleat_spmd::body::{self, Param};

use super::body::{Body, Fact};

#[derive(Clone, Copy)]
enum Query {
    GlobalId,
    LocalId,
    GroupId,
    /// With the answer for a dimension past the third.
    Fact(fn(usize) -> Fact, i64),
    Dimensions,
    GlobalLinearId,
    LocalLinearId,
    Barrier,
    Print,
}

fn query(symbol: &str) -> Option<Query> {
    Some(match symbol {
        "_Z13get_global_idj" => Query::GlobalId,
        "_Z12get_local_idj" => Query::LocalId,
        "_Z12get_group_idj" => Query::GroupId,
        "_Z17get_global_offsetj" => Query::Fact(Fact::GlobalOffset, 0),
        "_Z15get_global_sizej" => Query::Fact(Fact::GlobalSize, 1),
        "_Z14get_local_sizej" | "_Z23get_enqueued_local_sizej" => Query::Fact(Fact::LocalSize, 1),
        "_Z14get_num_groupsj" => Query::Fact(Fact::GroupCount, 1),
        "_Z12get_work_dimv" => Query::Dimensions,
        "_Z20get_global_linear_idv" => Query::GlobalLinearId,
        "_Z19get_local_linear_idv" => Query::LocalLinearId,
        "_Z7barrierj" | "_Z18work_group_barrierj" | "_Z18work_group_barrierj12memory_scope" => {
            Query::Barrier
        }
        "__cleat_print" => Query::Print,
        _ => return None,
    })
}

/// Whether the back end itself defines `symbol`.
pub fn provides(symbol: &str) -> bool {
    query(symbol).is_some()
}

pub fn has_barrier(module: &Module<'_>) -> bool {
    let is_barrier = |function: &Function| matches!(query(&function.name()), Some(Query::Barrier));
    module.functions().iter().any(|function| is_barrier(function) && function.value().is_used())
}

/// Replaces the calls in a body into which everything that makes them has been inlined.
pub fn answer(module: &Module<'_>, body: &Body) {
    let b = &Builder::new(module);
    let global_id = |dimension| Param::GlobalId(dimension).of(body.function);
    let linear = |id: &dyn Fn(usize) -> Value, size: fn(usize) -> Fact| {
        (0..3).rev().fold(b.i64(0), |outer, d| b.add(b.mul(outer, body.fact(b, size(d))), id(d)))
    };
    for call in body.function.instructions() {
        let Some(query) = call.callee().and_then(|callee| query(&callee.name())) else { continue };
        b.before(call);
        let by_dimension = |value: &dyn Fn(usize) -> Value, beyond: i64| {
            let is = |dimension: usize| b.eq(call.operand(0), b.i32(dimension as i64));
            (0..3).fold(b.i64(beyond), |other, d| b.select(is(d), value(d), other))
        };
        let answer = match query {
            Query::GlobalId => by_dimension(&global_id, 0),
            Query::LocalId => by_dimension(&|d| body.place_in_group(b, d)[0], 0),
            Query::GroupId => by_dimension(&|d| body.place_in_group(b, d)[1], 0),
            Query::Fact(fact, beyond) => by_dimension(&|d| body.fact(b, fact(d)), beyond),
            Query::Dimensions => b.resize(body.fact(b, Fact::Dimensions), 32, false),
            Query::GlobalLinearId => linear(
                &|d| b.sub(global_id(d), body.fact(b, Fact::GlobalOffset(d))),
                Fact::GlobalSize,
            ),
            Query::LocalLinearId => linear(&|d| body.place_in_group(b, d)[0], Fact::LocalSize),
            Query::Barrier => b.call(body::barrier(module), &shared_memory(body)),
            Query::Print => print(b, body.fact(b, Fact::Launch), call),
        };
        call.replace_and_erase(answer);
    }
}

/// The pointers that nothing else aliases, and that other work-items may write through.
fn shared_memory(body: &Body) -> Vec<Value> {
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
