//! Code for NVIDIA's and AMD's GPUs. [`lower`] is the whole pipeline.

mod body;
mod builtins;
mod entry;
mod jam;
mod latches;
mod memory;
mod nulls;
mod processor;
mod warps;

use cleat_abi::code::Code;
use cleat_abi::gpu::{MAX_BLOCK, SUB_GROUP};
use cleat_llvm::{Context, Module, Output, Place};
pub use processor::Processor;

use crate::flag;
use crate::lowering::primitive::Primitive;
use crate::lowering::query::Query;
use crate::lowering::{BEFORE_INLINING, Job, arithmetic, inlining, library, locals};

/// Leaves the kernel as one function, and finds the buffers that it only reads.
const FLATTEN: &str = "always-inline,globaldce,function(sroa,early-cse,\
    instcombine<no-verify-fixpoint>,simplifycfg),cgscc(function-attrs)";

/// Settings of LLVM's for loops, which it would otherwise take from NVPTX.
const LOOP_OPTIONS: &[&str] = &[
    // A branch in a loop keeps loads from being in flight together.
    "-enable-nontrivial-unswitch",
    // NVIDIA's assembler unrolls again, where it finds that worthwhile.
    "-unroll-max-count=4",
    "-unroll-partial-threshold=200",
    "-unroll-runtime-epilog",
];

/// PTX, or a linked code object.
pub fn generate(job: Job<'_>) -> Result<Code, String> {
    let (object, code) = compile(job, &|_| (), |module, processor| {
        if processor.is_nvidia() {
            processor.machine.emit(module, Output::Assembly)
        } else {
            link_objects(&[processor.machine.emit(module, Output::Object)?])
        }
    })?;
    Ok(Code { object, ..code })
}

/// Makes one code object of the object files for an AMD GPU.
pub fn link_objects(objects: &[Vec<u8>]) -> Result<Vec<u8>, String> {
    cleat_llvm::lld::link_shared(&objects.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

/// Lowers a kernel and hands it to `finish`. Before that, `observe` sees it with its line tables.
pub fn compile<T>(
    job: Job<'_>,
    observe: &dyn Fn(&Module<'_>),
    finish: impl Fn(&Module<'_>, &Processor) -> Result<T, String>,
) -> Result<(T, Code), String> {
    let processor = Processor::new(&job.settings.processor)?;
    let context = Context::default();
    let module = crate::program::extract(&context, job.bitcode, &job.kernel.name)?;
    let code = lower(&module, &processor, job)?;
    observe(&module);
    // Not sooner, so that the observer can tell a copy from a loop of the author's.
    if processor.is_nvidia() && !module.has_flag(flag::OPTIMIZATION_DISABLED) {
        memory::expand_long_copies(&module, &processor);
        latches::repeat_while_unequal(&module);
    }
    if !module.has_flag(flag::DEBUG) {
        module.strip_debug_info();
    }
    Ok((finish(&module, &processor)?, code))
}

/// The shape of every block, for a kernel whose blocks are its groups.
fn block_shape(job: Job<'_>) -> Option<[u32; 3]> {
    job.variant.local_size.filter(|_| job.kernel.uses_groups)
}

fn sub_group_size(job: Job<'_>) -> u32 {
    job.kernel.required_sub_group_size.unwrap_or(SUB_GROUP)
}

fn lower(module: &Module<'_>, processor: &Processor, job: Job<'_>) -> Result<Code, String> {
    let machine = &processor.machine;
    let kernel = library::adopt(module, machine, &job.kernel.name)?;
    if processor.is_nvidia() {
        warps::gather_lanes(module);
    }
    builtins::link(module, processor)?;
    // Until the spaces are renumbered, passes must see the layout that the module was made with.
    module.set_layout(SPIR_LAYOUT);
    arithmetic::guard_division(module);
    arithmetic::fix_contraction(module, true);
    memory::narrow_scopes(module, processor);
    let prints = Query::Print.is_made_in(module);

    // A variable may hold the address of any buffer.
    let knows_pointers = !Primitive::Variables.is_called_in(module);

    locals::add_group_scratch(module, MAX_BLOCK / u64::from(sub_group_size(job)));
    let variables = locals::lay_out(module);
    let mut needs = entry::Needs {
        avoids_address_zero: false,
        by_value: (0..kernel.params().len())
            .map(|at| kernel.by_value_type(at).map(|_| kernel.param_alignment(at as u32)))
            .collect(),
        locals: variables.iter().map(|local| local.bytes.end - local.bytes.start).collect(),
    };
    let body = body::wrap(module, kernel, &variables, job);
    machine.run(module, BEFORE_INLINING);
    inlining::mark(module, body, &body::needs_body);
    module.function(builtins::PRINT).inspect(|print| print.value().externalize(false));
    machine.run(module, "always-inline");
    body::answer(module, processor, body, job);
    locals::bind(module, body, &variables);
    module.function(builtins::PRINT).inspect(|print| print.value().internalize());
    machine.run(module, "globaldce");

    needs.avoids_address_zero = nulls::preserve(module) && processor.shares_from_zero;
    machine.adopt(module);
    processor.renumber_spaces(module);
    warps::answer_address_spaces(module, processor);
    let body = module.function(body::NAME).expect("renumbering keeps names");
    let optimizes = !module.has_flag(flag::OPTIMIZATION_DISABLED);
    let may_jam = optimizes && job.variant.streams && job.settings.width != Some(1);
    let jam = may_jam.then(|| jam::try_for(module, machine, body, job)).flatten();
    let (kernel, scratch_fixed) = entry::emit(module, processor, job, (body, &needs), jam.as_ref());
    for function in [body].into_iter().chain(jam.as_ref().map(|jam| jam.function)) {
        function.value().internalize();
        function.add_attribute(Place::Function, "alwaysinline", 0);
    }
    configure(module);
    machine.run(module, FLATTEN);
    module.verify()?;
    if optimizes {
        memory::mark_unaliased(module, kernel, job, job.variant.disjoint && knows_pointers);
        optimize(module, processor);
    }
    if processor.is_nvidia() {
        builtins::call_for_wide_integers(module, processor)?;
    }
    Ok(Code {
        scratch_fixed,
        merges_groups: !job.kernel.uses_groups,
        dimension: jam.as_ref().map_or(0, |jam| jam.dimension as u8),
        width: jam.map_or(1, |jam| jam.width),
        prints,
        ..Code::default()
    })
}

fn optimize(module: &Module<'_>, processor: &Processor) {
    const PIPELINE: &str = "default<O3>";
    if !processor.is_nvidia() {
        return processor.machine.run(module, PIPELINE);
    }
    memory::align_private_arrays(module);
    cleat_llvm::set_options(LOOP_OPTIONS);
    processor.machine.run(module, PIPELINE);
    cleat_llvm::reset_options();
    builtins::approximate_divisions(module);
}

const SPIR_LAYOUT: &str = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-\
    v512:512-v1024:1024-G1";

fn configure(module: &Module<'_>) {
    let flushes = module.has_flag(flag::DENORMALS_ARE_ZERO);
    for function in module.defined_functions() {
        for option in ["target-cpu", "target-features", "frame-pointer"] {
            function.remove_option(option);
        }
        if flushes {
            function.set_option("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        }
    }
}
