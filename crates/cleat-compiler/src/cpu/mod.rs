//! Machine code for CPUs. [`lower`] is the whole pipeline.

mod body;
mod checks;
mod debugging;
mod entry;
mod foreign;
mod generic;
mod library;
mod long_blocks;
mod primitives;
mod processor;
mod queries;
mod speculation;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cleat_abi::code::{Code, Remark, SMALL_LIMIT, Settings, Variant};
use cleat_abi::kernel::KernelInfo;
use cleat_abi::launch::MAX_GROUP_SIZE;
use cleat_llvm::{Builder, Context, Module, Output};

use crate::lowering::{self, BEFORE_INLINING, arithmetic, inlining, locals};
pub use crate::lowering::{Job, Listing};
pub use library::link_objects;
pub use processor::Processor;
pub use queries::provides;

/// Optimizes one work-item's code. Stock vectorizers, jump threading and unrolling by a run-time
/// count are left out, since they would only make divergent flow more tangled.
const SCALAR: &str = "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-mssa(licm<no-allowspeculation>,loop-rotate,licm),simplifycfg,\
    instcombine<no-verify-fixpoint>,loop(indvars,loop-deletion),\
    loop-unroll<O3;no-runtime;no-partial;no-peeling;no-upperbound>,sroa)";

/// Each round follows generic pointers through one more level of private memory.
const INFERENCE_ROUNDS: usize = 8;

/// The instructions in a body, once it is unrolled, past which `gvn` and `dse` take too long.
const REDUNDANCY_LIMIT: usize = 20_000;

const AFTER_WIDENING: &str = "always-inline,globaldce,function(adce,sroa<preserve-cfg>,early-cse,\
    instcombine<no-verify-fixpoint>,simplifycfg,jump-threading,loop-mssa(licm,simple-loop-unswitch),early-cse<memssa>,\
    adce,simplifycfg)";

/// Stands in for both pipelines under `-cl-opt-disable`.
const TIDY: &str =
    "always-inline,globaldce,function(sroa<preserve-cfg>,instsimplify,adce,simplifycfg)";

/// Where work-items cannot share a vector, the iterations of one work-item's loops still may.
const WITHIN_ITEM: &str = "function(loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg)";

/// The instructions in a function. LLVM's loop vectorizer takes minutes over ten times as many.
const WITHIN_ITEM_LIMIT: usize = 2500;

pub fn generate(
    bitcode: &[u8],
    kernel: &KernelInfo,
    variant: &Variant,
    settings: &Settings,
) -> Result<Code, String> {
    let job = Job { bitcode, kernel, variant, settings };
    let (object, code) = compile(job, &|_| (), |module, processor| {
        link_objects(processor, vec![processor.machine.emit(module, Output::Object)?])
    })?;
    Ok(Code { object, ..code })
}

/// The text of what [`generate`] makes, and its description, whose `object` is empty.
pub fn list(job: Job<'_>, listing: Listing) -> Result<(String, Code), String> {
    compile(job, &|_| (), |module, processor| match listing {
        Listing::Ir => Ok(module.to_string()),
        Listing::Assembly => {
            let text = processor.machine.emit(module, Output::Assembly)?;
            Ok(String::from_utf8_lossy(&text).into_owned())
        }
    })
}

/// Lowers a kernel, at width 1 if the vectorizer fails on it, and hands it to `finish`. On the way,
/// `observe` sees the optimized code of one work-item.
pub fn compile<T>(
    job: Job<'_>,
    observe: &dyn Fn(&Module<'_>),
    finish: impl Fn(&Module<'_>, &Processor) -> Result<T, String>,
) -> Result<(T, Code), String> {
    let processor = Processor::new(&job.settings.processor)?;
    let attempt = |job: Job<'_>| {
        let context = Context::default();
        let module = match is_checked(job) {
            true => {
                crate::program::extract_with_variables(&context, job.bitcode, &job.kernel.name)?
            }
            false => crate::program::extract(&context, job.bitcode, &job.kernel.name)?,
        };
        let module = match shows_variables(&module, job) {
            true => debugging::without_address_spaces(&context, &module)?,
            false => module,
        };
        let lowered = catch_unwind(AssertUnwindSafe(|| lower(&module, &processor, job, observe)));
        let code = lowered.map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned()
        })??;
        Ok::<_, String>((finish(&module, &processor)?, code))
    };
    let (result, code) = match attempt(job) {
        Err(reason) if !job.settings.strict && job.settings.width != Some(1) => {
            let settings = &Settings { width: Some(1), ..job.settings.clone() };
            let (result, mut code) = attempt(Job { settings, ..job })?;
            let text = format!("runs at width 1, because vectorizing failed: {reason}");
            code.remarks.insert(0, Remark { line: 0, text });
            (result, code)
        }
        other => other?,
    };
    if !job.variant.large && code.scratch_bytes(MAX_GROUP_SIZE) > SMALL_LIMIT {
        let variant = &Variant { large: true, ..job.variant.clone() };
        return compile(Job { variant, ..job }, observe, finish);
    }
    Ok((result, code))
}

fn is_checked(job: Job<'_>) -> bool {
    job.settings.checks.any() && job.kernel.name != cleat_abi::kernel::INITIALIZER
}

fn shows_variables(module: &Module<'_>, job: Job<'_>) -> bool {
    module.has_flag(crate::flag::VARIABLES) && !is_checked(job)
}

fn lower(
    module: &Module<'_>,
    processor: &Processor,
    job: Job<'_>,
    observe: &dyn Fn(&Module<'_>),
) -> Result<Code, String> {
    let machine = &processor.machine;
    let kernel = lowering::library::adopt(module, machine, &job.kernel.name)?;
    let own = module.defined_functions();
    library::link_builtins(module, processor)?;
    let mut settings = job.settings.clone();
    if is_checked(job) {
        if checks::instrument(module, machine, kernel, &own, job) {
            settings.width = Some(1);
        }
        crate::program::variables::bind(module);
        library::link_builtins(module, processor)?;
        module.verify()?;
    }
    let shows_variables = shows_variables(module, job);
    if shows_variables {
        debugging::pin(module, &own);
        settings.width = Some(1);
    }
    let job = Job { settings: &settings, ..job };
    arithmetic::guard_division(module);
    arithmetic::contract_halves_as_floats(module);
    arithmetic::fix_contraction(module, processor.has_fma);
    machine.run(module, BEFORE_INLINING);

    let body = body::Body::wrap(module, kernel, primitives::prepare_sub_groups(module, job), job);
    inlining::mark(module, body.function, &queries::needs_body);
    machine.run(module, "always-inline");
    queries::answer(module, &body);
    primitives::answer(module, &body);
    if module.has_flag(crate::flag::FOREIGN) {
        speculation::guard(body.function);
    }
    locals::bind(module, body.function, &body.locals);
    machine.run(module, "globaldce");

    let optimizes = !module.has_flag(crate::flag::OPTIMIZATION_DISABLED) && !shows_variables;
    let has_generic = generic::is_used_in(module);
    let infer_spaces = || {
        for _ in (0..INFERENCE_ROUNDS).take_while(|_| has_generic && generic::infer(module)) {
            machine.run(module, "function(sroa,early-cse,adce)");
        }
    };
    infer_spaces();
    machine.run(module, if optimizes { SCALAR } else { TIDY });
    infer_spaces();
    if optimizes {
        let is_huge = body.function.instructions().len() > REDUNDANCY_LIMIT;
        // Partial redundancy elimination would repeat shared work in both arms of `if (lane == 0)`,
        // and the phi that joins the copies would not be uniform.
        let gvn = if body.sub_group.is_some() { "gvn<no-pre;no-load-pre>" } else { "gvn" };
        let [loads, stores] = if is_huge { ["early-cse", "adce"] } else { [gvn, "dse,adce"] };
        let tidy = "instcombine<no-verify-fixpoint>,loop-mssa(licm)";
        machine.run(
            module,
            &format!("function({loads},{tidy},{stores},simplifycfg<sink-common-insts>)"),
        );
    }

    infer_spaces();
    primitives::answer_address_spaces(module, &body);
    observe(module);
    let variables = shows_variables.then(|| debugging::follow(module, body.function));
    let (code, has_scalar_loops) = entry::emit(module, processor, &body, job);
    machine.run(module, "globaldce");
    module.verify()?;
    let b = Builder::new(module);
    for function in module.defined_functions() {
        cleat_spmd::finish(&b, function);
        processor.configure(function);
    }
    machine.run(module, if optimizes { AFTER_WIDENING } else { TIDY });
    let is_short =
        || module.defined_functions().iter().all(|f| f.instructions().len() <= WITHIN_ITEM_LIMIT);
    if optimizes && has_scalar_loops && job.settings.width.is_none() && is_short() {
        machine.run(module, WITHIN_ITEM);
    }
    if !processor.target.mask_registers {
        module.defined_functions().into_iter().for_each(|f| cleat_spmd::widen_masks(module, f));
        machine.run(module, "function(adce)");
    }
    if let Some(variables) = variables {
        debugging::finish(module, &variables);
    }
    configure_code_generator(long_blocks::cut(module));
    if job.settings.strict {
        module.verify()?;
    }
    if !module.has_flag(crate::flag::DEBUG) {
        module.strip_debug_info();
    }
    Ok(code)
}

/// Linking resets LLVM's options, so they are set for each kernel.
fn configure_code_generator(has_long_blocks: bool) {
    cleat_llvm::set_options(&[
        // Scheduling again takes quadratic time, and gains nothing on a core that reorders.
        "-disable-post-ra",
        // This would gather the pieces' work in the last one.
        &format!("-disable-machine-sink={has_long_blocks}"),
        // This would hoist thousands of constants out of the work-item loop, only to spill them.
        &format!("-disable-machine-licm={has_long_blocks}"),
    ]);
}
