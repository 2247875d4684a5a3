//! Makes the report on one kernel.

use std::cell::RefCell;
use std::collections::BTreeMap;

use cleat_abi::code::{Code, ENTRY_PREFIX};
use cleat_abi::gpu::entry_name;
use cleat_abi::inspection::Scenario;
use cleat_compiler::cpu::Job;
use cleat_compiler::flag;
use cleat_llvm::mca::{Facts, Listing, Subtarget};
use cleat_llvm::{Context, Function, Module, Output};
use object::{Object, ObjectSection, SectionKind};

use super::assembly::{Assembly, MAIN_FILE};
use super::cost::Cost;
use super::kinds::{self, Spill};
use super::profile::{OPEN_ITERATIONS, Profile};
use super::remarks::Remarks;
use super::timing::{self, Model};
use super::{Processor, amd, branches, registers, sample};
use crate::Architecture;
use crate::report::{Block, Instruction, KernelReport, Line, Spills};

/// What the code generator made.
struct Emitted {
    assembly: String,
    /// The IR that it selected instructions from, after its own passes.
    bitcode: Vec<u8>,
    subtarget: Subtarget,
    model: String,
}

fn emit(module: &Module<'_>, processor: Processor<'_>, job: Job<'_>) -> Result<Emitted, String> {
    let blocks = module.defined_functions().into_iter().flat_map(Function::blocks);
    blocks.enumerate().for_each(|(number, block)| block.value().set_name(&format!("b{number}_")));
    let machine = processor.machine();
    machine.comment_assembly();
    let assembly = String::from_utf8_lossy(&machine.emit(module, Output::Assembly)?).into_owned();
    let model = match processor {
        Processor::Cpu(processor) => processor.tuning.clone(),
        Processor::Gpu(_) => job.settings.processor.name.clone().unwrap_or_default(),
    };
    let subtarget = machine.subtarget().timed_as(&model);
    Ok(Emitted { assembly, bitcode: module.bitcode(), subtarget, model })
}

pub fn analyze(job: Job<'_>, scenario: &Scenario) -> Result<KernelReport, String> {
    let (context, kernel) = (Context::default(), job.kernel);
    let source = cleat_compiler::extract(&context, job.bitcode, &kernel.name)?;
    let position = source.function(&kernel.name).and_then(Function::position);
    let line = position.filter(|it| it.file.ends_with(MAIN_FILE)).map_or(0, |it| it.line);
    let remarks = RefCell::new(Remarks::new(&source));
    let cold = RefCell::new(Vec::new());
    let observe = |module: &Module<'_>| {
        cold.replace(branches::cold_functions(module));
        module.set_flag(flag::DEBUG, true);
        remarks.borrow_mut().observe(module);
    };
    let (emitted, code) = super::compile(job, &observe, |module, it| emit(module, it, job))?;

    let triple = emitted.subtarget.triple();
    let on =
        Architecture::ALL.into_iter().find(|it| it.triple() == triple).ok_or("a new triple")?;
    let assembly = Assembly::parse(&emitted.assembly, on);
    let listing = (on != Architecture::Nvidia)
        .then(|| timing::read(&emitted.subtarget, &emitted.model, &assembly.instructions));
    let mut report = KernelReport {
        name: kernel.name.clone(),
        line,
        width: width(on, &emitted, &code),
        private_bytes: remarks.borrow().private_bytes,
        local_bytes: kernel.local_bytes,
        ..KernelReport::default()
    };
    describe_code(&mut report, &assembly, listing.as_ref(), on);
    match on {
        Architecture::Amd => amd::describe(&mut report, &emitted.assembly, &emitted.model),
        Architecture::Nvidia => {}
        _ => report.code_bytes = emitted.subtarget.assemble(&emitted.assembly).and_then(code_bytes),
    }

    let module = context.read_bitcode(&emitted.bitcode)?;
    branches::mark_cold(&module, &cold.take());
    let name = if on.is_cpu() {
        format!("{ENTRY_PREFIX}{}", kernel.name)
    } else {
        entry_name(&kernel.name)
    };
    let entry = module.function(&name).ok_or("the code has no entry point")?;
    let sample = match on.is_cpu() {
        true => sample::tile(kernel, scenario, &code),
        false => sample::wave(kernel, scenario, (&module, entry), report.width),
    };
    let profile = Profile::new(&module, entry, &sample.inputs);
    let model = listing.as_ref().filter(|listing| listing.dispatch_width > 0).map(|listing| {
        Model { listing, instructions: &assembly.instructions, hides_latency: !on.is_cpu() }
    });
    report.model = model.is_some().then_some(emitted.model);
    let cost = Cost::new(&assembly, &profile, model.as_ref());
    describe_cost(&mut report, cost, sample.items as f64, profile.open_lines.is_empty());
    add_notes(&mut report, job, scenario, &profile, on, code.prints);

    report.remarks = remarks.into_inner().finish(&code, on);
    if line == 0 {
        // These lines are a header's.
        report.remarks.iter_mut().for_each(|remark| remark.line = 0);
        report.loops.iter_mut().for_each(|found| found.line = 0);
        report.remarks.sort();
        report.remarks.dedup();
    }
    Ok(report)
}

fn width(on: Architecture, emitted: &Emitted, code: &Code) -> u32 {
    code.width
        * match on {
            Architecture::X86 | Architecture::Arm => 1,
            Architecture::Amd if !emitted.assembly.contains(".wavefront_size: 32") => 64,
            Architecture::Amd | Architecture::Nvidia => 32,
        }
}

fn code_bytes(object: Vec<u8>) -> Option<u64> {
    let file = object::File::parse(&object[..]).ok()?;
    Some(file.sections().filter(|it| it.kind() == SectionKind::Text).map(|it| it.size()).sum())
}

/// All that follows from the assembly alone.
fn describe_code(
    report: &mut KernelReport,
    assembly: &Assembly<'_>,
    listing: Option<&Listing>,
    on: Architecture,
) {
    let (registers, live) = listing.map(|listing| registers::analyze(assembly, listing)).unzip();
    report.registers = registers;
    let (unknown, mut lines) = (Facts::default(), BTreeMap::<u32, Vec<usize>>::new());
    let mut spills = Spills::default();
    for (index, instruction) in assembly.instructions.iter().enumerate() {
        let facts = listing.map_or(&unknown, |listing| &listing.facts[index]);
        let kind = kinds::kind(instruction, facts, on);
        *report.mix.entry(kind.into()).or_default() += 1;
        lines.entry(instruction.line).or_default().push(index);
        match kinds::spill(instruction) {
            Some(Spill::Store) => spills.stores += 1,
            Some(Spill::Load) => spills.loads += 1,
            None => {}
        }
        report.instructions.push(Instruction {
            text: instruction.text.clone(),
            line: instruction.line,
            kind: kind.into(),
            latency: facts.is_modelled.then_some(facts.latency),
            share: None,
            live: live.as_ref().map(|live| live[index]),
        });
    }
    report.spills = listing.map(|_| spills);
    let line = |(line, instructions)| Line {
        line,
        instructions,
        cycles: None,
        per_iteration: false,
        share: None,
    };
    report.lines = lines.into_iter().map(line).collect();
    for function in &assembly.functions {
        report.blocks.extend(assembly.blocks[function.blocks.clone()].iter().map(|block| Block {
            label: block.label.into(),
            function: function.name.into(),
            start: block.instructions.start,
            end: block.instructions.end,
            successors: block.successors.clone(),
            share: None,
        }));
    }
}

fn describe_cost(report: &mut KernelReport, mut cost: Cost, items: f64, is_complete: bool) {
    report.loops = std::mem::take(&mut cost.loops);
    if report.model.is_none() {
        return;
    }
    let total = cost.of(0..report.instructions.len());
    let share = |weight: f64| Some(rounded(weight / total.weight.max(f64::MIN_POSITIVE)));
    report.cycles_per_item = is_complete.then(|| rounded(total.runs / items));
    for (instruction, cycles) in report.instructions.iter_mut().zip(&cost.cycles) {
        instruction.share = share(cycles.weight);
    }
    for block in &mut report.blocks {
        block.share = share(cost.of(block.start..block.end).weight);
    }
    for line in &mut report.lines {
        let own = cost.of(line.instructions.iter().copied());
        (line.cycles, line.share) = (Some(rounded(own.runs / items)), share(own.weight));
        line.per_iteration = own.is_per_iteration();
    }
    for found in &mut report.loops {
        found.share = found.share.and_then(share);
        found.iterations = found.iterations.map(rounded);
        found.cycles_per_iteration = found.cycles_per_iteration.map(rounded);
    }
    report.limit = cost.worst.map(|(_, limit)| limit);
}

/// Six digits are more than the model knows, and keep the JSON short.
fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}

fn add_notes(
    report: &mut KernelReport,
    job: Job<'_>,
    scenario: &Scenario,
    profile: &Profile,
    on: Architecture,
    prints: bool,
) {
    let notes = &mut report.notes;
    if job.kernel.uses_groups && job.variant.local_size.is_none() {
        notes.push("This is the code for any local size. The driver compiles for the launch's own: give --local-size.".into());
    }
    if report.model.is_none() {
        let what =
            if on == Architecture::Nvidia { "NVIDIA's processors" } else { "this processor" };
        return notes.push(format!("LLVM has no machine model of {what}, so there are no cycles."));
    }
    if on == Architecture::Amd {
        let is_old = report.model.as_ref().is_some_and(|name| !name.starts_with("gfx1"));
        let unit = if is_old { " Each lasts four clock cycles on this GPU." } else { "" };
        notes.push(format!(
            "Cycles are those of issuing on one SIMD unit, with all waiting hidden.{unit}"
        ));
    }
    let missing = sample::assumed_arguments(job.kernel, scenario).join(", ");
    if !profile.open_lines.is_empty() {
        let lines: Vec<_> =
            profile.open_lines.iter().filter(|&&it| it != 0).map(u32::to_string).collect();
        let which = match lines.len() {
            0 => "A loop that the compiler made has".into(),
            1 => format!("The loop on line {} has", lines[0]),
            _ => format!("The loops on lines {} have", lines.join(", ")),
        };
        notes.push(format!(
            "{which} no known trip count. Cycles are for one iteration, and shares for {OPEN_ITERATIONS}."
        ));
    }
    if !missing.is_empty() {
        let size = sample::ASSUMED_SIZE;
        notes.push(format!(
            "No --arg was given for {missing}. Branches were followed as for {size}."
        ));
    }
    if profile.has_guessed {
        notes.push("Code behind a test that only the run can decide is counted as run.".into());
    }
    if prints && on.is_cpu() {
        notes.push("The time that printf takes is not counted.".into());
    }
    let is_call = |it: &Instruction| it.kind == "call" && it.text.contains("mem");
    if report.instructions.iter().any(is_call) {
        notes.push("Calls that copy or fill memory are not counted.".into());
    }
}
