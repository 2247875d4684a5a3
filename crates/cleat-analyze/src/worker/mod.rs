//! The half of the analyzer that uses LLVM, and so runs in a worker.
//!
//! A kernel is compiled exactly as for the driver, with its blocks named. `walk` finds how often
//! each block of the final IR runs, `assembly` ties the machine code to those names and to source
//! lines, and `timing` asks LLVM's machine model what each loop's instructions take.

mod amd;
mod analysis;
mod assembly;
mod branches;
mod cost;
mod graph;
mod habits;
mod kinds;
mod motion;
mod profile;
mod registers;
mod remarks;
mod sample;
mod statements;
mod timing;
mod values;
mod walk;

use cleat_abi::code::Code;
use cleat_abi::features::Family;
use cleat_abi::inspection::{Inspection, View};
use cleat_abi::protocol::{self, Failure, FailureKind, Product, Response};
use cleat_compiler::cpu::Job;
use cleat_compiler::{TokenLimit, cpu, gpu};
use cleat_llvm::{Machine, Module, Output};

/// Does any job of a worker's.
pub fn perform(job: &protocol::Job, limit: TokenLimit) -> Response {
    let protocol::Job::Inspect(inspection) = job else {
        return cleat_compiler::perform(job, limit);
    };
    inspect(inspection)
        .map(Product::Listing)
        .map_err(|why| Failure::new(FailureKind::Compiler, why))
}

fn inspect(
    Inspection { program, kernels, settings, view }: &Inspection,
) -> Result<Vec<u8>, String> {
    let mut jobs = Vec::new();
    for (name, variant) in kernels {
        let kernel = program.kernel(name).ok_or_else(|| format!("there is no kernel {name:?}"))?;
        if variant.constants.iter().any(|&(index, _)| index as usize >= kernel.args.len()) {
            return Err(format!("kernel '{name}' has fewer arguments than are specialized"));
        }
        jobs.push(Job { bitcode: program.bitcode(), kernel, variant, settings });
    }
    let (&last, others) = jobs.split_last().ok_or("the program has no kernel")?;
    if let View::Analysis(scenario) = view {
        let report = cleat_llvm::keeping_names(|| analysis::analyze(last, scenario))?;
        return Ok(serde_json::to_vec(&report).expect("a report is plain data"));
    }

    // Several kernels become one module, since PTX and assembly cannot be joined as text.
    let lowered = |&job| compile(job, &|_| (), |module, _| Ok(module.bitcode())).map(|it| it.0);
    let others: Vec<_> = others.iter().map(lowered).collect::<Result<_, _>>()?;
    let finish = |module: &Module<'_>, processor: Processor<'_>| {
        for bitcode in &others {
            module.link(module.context().read_bitcode(bitcode)?)?;
        }
        let emit = |output| processor.machine().emit(module, output);
        match (view, processor) {
            (View::Ir, _) => Ok(module.to_string().into_bytes()),
            (View::Object, Processor::Cpu(it)) => {
                cpu::link_objects(it, vec![emit(Output::Object)?])
            }
            (View::Object, Processor::Gpu(it)) if !it.is_nvidia() => {
                gpu::link_objects(&[emit(Output::Object)?])
            }
            _ => emit(Output::Assembly),
        }
    };
    Ok(compile(last, &|_| (), finish)?.0)
}

#[derive(Clone, Copy)]
enum Processor<'a> {
    Cpu(&'a cpu::Processor),
    Gpu(&'a gpu::Processor),
}

impl<'a> Processor<'a> {
    fn machine(self) -> &'a Machine {
        match self {
            Self::Cpu(processor) => &processor.machine,
            Self::Gpu(processor) => &processor.machine,
        }
    }
}

fn compile<T>(
    job: Job<'_>,
    observe: &dyn Fn(&Module<'_>),
    finish: impl Fn(&Module<'_>, Processor<'_>) -> Result<T, String>,
) -> Result<(T, Code), String> {
    let made = match job.settings.processor.family() {
        Family::Cpu => cpu::compile(job, observe, |module, it| finish(module, Processor::Cpu(it))),
        _ => gpu::compile(job, observe, |module, it| finish(module, Processor::Gpu(it))),
    };
    made.map_err(|reason| format!("no code for kernel '{}': {reason}", job.kernel.name))
}
