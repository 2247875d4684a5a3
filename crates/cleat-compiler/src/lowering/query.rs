//! The functions that only a back end can define: work-item functions, barriers and printing.

use cleat_llvm::{Builder, Module, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Query {
    GlobalId,
    LocalId,
    GroupId,
    GlobalOffset,
    GlobalSize,
    LocalSize,
    EnqueuedLocalSize,
    GroupCount,
    Dimensions,
    GlobalLinearId,
    LocalLinearId,
    Barrier,
    Print,
}

impl Query {
    pub fn named(symbol: &str) -> Option<Query> {
        Some(match symbol {
            "_Z13get_global_idj" => Query::GlobalId,
            "_Z12get_local_idj" => Query::LocalId,
            "_Z12get_group_idj" => Query::GroupId,
            "_Z17get_global_offsetj" => Query::GlobalOffset,
            "_Z15get_global_sizej" => Query::GlobalSize,
            "_Z14get_local_sizej" => Query::LocalSize,
            "_Z23get_enqueued_local_sizej" => Query::EnqueuedLocalSize,
            "_Z14get_num_groupsj" => Query::GroupCount,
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

    /// The query that an instruction makes.
    pub fn made_by(instruction: Value) -> Option<Query> {
        Query::named(&instruction.callee()?.name())
    }

    pub fn is_made_in(self, module: &Module<'_>) -> bool {
        let functions = module.functions();
        functions.iter().any(|f| Query::named(&f.name()) == Some(self) && f.value().is_used())
    }
}

/// The `value` for the dimension that `call` asks about, or `beyond` for one past the third.
pub fn by_dimension(
    b: &Builder<'_>,
    call: Value,
    beyond: i64,
    value: impl Fn(usize) -> Value,
) -> Value {
    if let Some(dimension @ 0..3) = call.operand(0).as_int() {
        return value(dimension as usize);
    }
    let is = |dimension: usize| b.eq(call.operand(0), b.i32(dimension as i64));
    (0..3).fold(b.i64(beyond), |other, d| b.select(is(d), value(d), other))
}

/// A position in a box, counted with dimension 0 fastest.
pub fn linear(
    b: &Builder<'_>,
    id: impl Fn(usize) -> Value,
    size: impl Fn(usize) -> Value,
) -> Value {
    (0..3).rev().fold(b.i64(0), |outer, d| b.add(b.mul(outer, size(d)), id(d)))
}
