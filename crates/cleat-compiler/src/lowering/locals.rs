//! Turns `local` variables, which Clang makes global, into parameters, so that a target can place them.

use cleat_abi::launch::ALIGNMENT;
use cleat_llvm::{Builder, Function, Module, Value};
use cleat_spmd::body::OWNED;
use rustc_hash::FxHashMap;

use super::constants;

const GROUP_SCRATCH: &str = "__cleat_group_scratch";

pub struct Local {
    /// Only valid until [`bind`] has run.
    pub variable: Value,
    pub bytes: std::ops::Range<u64>,
}

pub fn lay_out(module: &Module<'_>) -> Vec<Local> {
    let mut end = 0u64;
    let place = |variable: Value| {
        let start = end.next_multiple_of(variable.alignment().clamp(64, ALIGNMENT as u64));
        end = start + module.layout().size(variable.value_type());
        Local { variable, bytes: start..end }
    };
    module.variables().into_iter().filter(|&variable| is_local(variable)).map(place).collect()
}

fn is_local(value: Value) -> bool {
    value.is_global_variable() && value.ty().address_space() == Some(OWNED)
}

/// Whether a constant depends on the address of a local variable.
pub fn is_mentioned_by(value: Value) -> bool {
    constants::mentions(value, &is_local)
}

/// Replaces the local variables by the body's last parameters.
pub fn bind(module: &Module<'_>, body: Function, locals: &[Local]) {
    let params = body.params().split_off(body.params().len() - locals.len());
    let params: FxHashMap<_, _> = locals.iter().map(|local| local.variable).zip(params).collect();
    constants::expand(&Builder::new(module), body, &is_local, &|variable| params[&variable]);
}

/// Makes a local variable for work-group collectives, if there are any. Call it before [`lay_out`].
pub fn add_group_scratch(module: &Module<'_>, most_sub_groups: u64) {
    let Some(function) = module.function(GROUP_SCRATCH) else { return };
    let ty = module.context().int(64).array(2 * most_sub_groups);
    let variable = module.declare_variable("cleat.group_scratch", ty, OWNED);
    variable.set_alignment(8);
    function.value().users().into_iter().for_each(|call| call.replace_and_erase(variable));
}
