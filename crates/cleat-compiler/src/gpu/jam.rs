//! Chooses what a thread's work-items have in common, if it is to run several.

use cleat_abi::kernel::ArgKind;
use cleat_llvm::{Function, Machine, Module};

use super::body::{FIRST_ARGUMENT, GLOBAL_ID, GROUP_ID};
use crate::lowering::Job;

const TIDY: &str = "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,adce";

pub struct Jam {
    pub function: Function,
    pub width: u32,
    pub dimension: usize,
}

/// Work-items that cannot tell groups apart are taken from neighbouring rows, if there are rows.
/// Others are taken from neighbouring groups, and have the same local ID.
pub fn try_for(
    module: &Module<'_>,
    machine: &Machine,
    body: Function,
    job: Job<'_>,
) -> Option<Jam> {
    let uses_groups = job.kernel.uses_groups;
    let dimension = usize::from(!uses_groups && !job.variant.short[1]);
    let mut varying = vec![GLOBAL_ID + dimension];
    if uses_groups {
        let is_local = |index: &usize| {
            job.kernel.args.get(index - FIRST_ARGUMENT).is_none_or(|arg| arg.kind == ArgKind::Local)
        };
        varying.push(GROUP_ID);
        varying.extend((FIRST_ARGUMENT..body.params().len()).filter(is_local));
    }
    machine.run_on(body, TIDY);
    let cleat_spmd::jam::Jam { function, width } =
        cleat_spmd::jam::jam(module, machine, body, &varying)?;
    Some(Jam { function, width, dimension })
}
