//! The function that the driver launches. It finds its thread's work-items, and calls the body.

use std::mem::offset_of;

use cleat_abi::gpu::{Grid, MAX_BLOCK, MERGED_BLOCK, entry_name};
use cleat_abi::kernel::{ArgInfo, ArgKind};
use cleat_abi::launch::ALIGNMENT;
use cleat_llvm::{Builder, Function, IntPredicate, Module, Opcode, Place, Value};

use super::body::{FIRST_ARGUMENT, Facts, grid_type};
use super::jam::Jam;
use super::processor::{Processor, SHARED};
use crate::lowering::Job;

/// The most shared memory that a kernel may declare. More must be asked for at the launch.
pub const MOST_DECLARED_BYTES: u64 = 48 << 10;

/// AMD's space for a kernel's arguments.
const AMD_CONSTANT: u32 = 4;

/// What the body needs beside the launch's parameters.
pub struct Needs {
    /// For each argument, whether the body takes a pointer to its value, and that value's alignment.
    pub by_value: Vec<Option<u64>>,
    /// The size of each local variable.
    pub locals: Vec<u64>,
    /// Whether no local memory may lie at the null pointer.
    pub avoids_address_zero: bool,
}

struct Entry<'a> {
    b: &'a Builder<'a>,
    processor: &'a Processor,
    job: Job<'a>,
    facts: Facts<'a>,
    needs: &'a Needs,
    /// One for each of the kernel's arguments.
    arguments: Vec<Value>,
    /// The shared memory that the launch asks for.
    launch_memory: Value,
    /// Where each local variable's first copy lies.
    locals: Vec<Value>,
}

/// Returns the kernel, and the bytes at the start of the launch's shared memory that it uses itself.
pub fn emit(
    module: &Module<'_>,
    processor: &Processor,
    job: Job<'_>,
    (body, needs): (Function, &Needs),
    jam: Option<&Jam>,
) -> (Function, u64) {
    let function = declare(module, processor, job, body, needs);
    function.take_debug_info(body);
    let b = &Builder::new(module);
    b.at_end(function.append_block());
    let mut params = function.params().into_iter();
    let grid = params.next().expect("the grid comes first");
    let arguments = (job.kernel.args.iter().zip(body.params().split_off(FIRST_ARGUMENT)))
        .map(|(arg, wanted)| if arg.size > 0 { params.next() } else { Some(wanted.ty().poison()) });
    let arguments = arguments.collect::<Option<_>>().expect("each was declared");

    let bytes = |len| b.context.int(8).array(len);
    let launch_memory = module.declare_variable("launch_memory", bytes(0), SHARED);
    launch_memory.set_alignment(ALIGNMENT as u64);
    let copies = jam.map_or(1, |jam| u64::from(jam.width));
    let sizes = needs.locals.iter().map(|&size| pitch(size) * copies);
    let mut used = if needs.avoids_address_zero { ALIGNMENT as u64 } else { 0 };
    let is_declared = used == 0 && sizes.clone().sum::<u64>() <= MOST_DECLARED_BYTES;
    let place = |size| {
        if !is_declared {
            used += size;
            return b.offset_by(launch_memory, (used - size) as i64);
        }
        let variable = module.add_variable(bytes(size), SHARED);
        variable.set_alignment(ALIGNMENT as u64);
        variable
    };
    let locals = sizes.map(place).collect();

    let facts = Facts { b, grid, job };
    let entry = Entry { b, processor, job, facts, needs, arguments, launch_memory, locals };
    match jam {
        None => _ = b.call(body, &entry.body_arguments(body, entry.block(), 0)),
        Some(jam) if job.kernel.uses_groups => entry.call_for_groups(body, jam),
        Some(jam) => entry.call_for_items(body, jam),
    }
    b.ret(None);
    (function, used)
}

pub fn pitch(size: u64) -> u64 {
    size.next_multiple_of(ALIGNMENT as u64)
}

fn declare(
    module: &Module<'_>,
    processor: &Processor,
    job: Job<'_>,
    body: Function,
    needs: &Needs,
) -> Function {
    let context = module.context();
    let args =
        job.kernel.args.iter().zip(&needs.by_value).zip(body.params().split_off(FIRST_ARGUMENT));
    let args: Vec<_> = args.map(|((arg, &by_value), param)| (arg, by_value, param.ty())).collect();
    let args: Vec<_> = args.into_iter().filter(|(arg, ..)| arg.size > 0).collect();
    let types = args.iter().map(|&(arg, by_value, ty)| match arg.kind {
        ArgKind::Local => context.int(64),
        _ if by_value.is_some() && !processor.is_nvidia() => context.pointer(AMD_CONSTANT),
        _ => ty,
    });
    let types: Vec<_> = [grid_type(context)].into_iter().chain(types).collect();
    let name = entry_name(&job.kernel.name);
    module.function(&name).inspect(|taken| taken.value().set_name(&format!("{name}.own")));
    let function = module.add_function(&name, context.void().function(&types, false));
    function.add_attribute(Place::Function, "nounwind", 0);
    function.add_attribute(Place::Function, "convergent", 0);
    let most = if job.kernel.uses_groups { MAX_BLOCK } else { MERGED_BLOCK };
    processor.make_kernel(function, super::block_shape(job), most, job.variant.sparse);

    for (index, &(arg, by_value, _)) in (1..).zip(&args) {
        let add = |name, value| function.add_attribute(Place::Param(index), name, value);
        if let Some(alignment) = by_value {
            let passing = if processor.is_nvidia() { "byval" } else { "byref" };
            function.add_typed_attribute(index, passing, context.int(8).array(arg.size.into()));
            add("align", alignment.min(ALIGNMENT as u64));
        }
        if by_value.is_some() || matches!(arg.kind, ArgKind::Constant | ArgKind::Image(..)) {
            add("noalias", 0);
            add("readonly", 0);
        }
        if job.variant.aligned && matches!(arg.kind, ArgKind::Global | ArgKind::Constant) {
            add("align", ALIGNMENT as u64);
        }
    }
    function
}

/// The parameters of the kernel that are its arguments, with their indices.
pub fn parameters<'a>(job: Job<'a>) -> impl Iterator<Item = (usize, &'a ArgInfo)> {
    (1..).zip(job.kernel.args.iter().filter(|arg| arg.size > 0))
}

impl Entry<'_> {
    fn block(&self) -> [Value; 3] {
        [0, 1, 2].map(|d| match self.job.variant.short[d] {
            true => self.facts.constant(0),
            false => self.facts.id(self.processor.block_id(self.b, d)),
        })
    }

    /// The arguments for the thread's own work-item in `block`, with one `copy` of local memory.
    fn body_arguments(&self, body: Function, block: [Value; 3], copy: u32) -> Vec<Value> {
        let (b, facts) = (self.b, self.facts);
        let within = [0, 1, 2].map(|d| {
            b.add(b.mul(block[d], facts.local_size(d)), facts.local_id(self.processor, d))
        });
        self.arguments_at(body, within, block, copy)
    }

    /// The same for the work-item that lies `within` the grid.
    fn arguments_at(
        &self,
        body: Function,
        within: [Value; 3],
        block: [Value; 3],
        copy: u32,
    ) -> Vec<Value> {
        let (b, facts) = (self.b, self.facts);
        let mut values = vec![facts.grid];
        for (offset, steps) in
            [(offset_of!(Grid, first_item), within), (offset_of!(Grid, first_group), block)]
        {
            values.extend((0..3).map(|d| b.add(facts.field(offset, d), steps[d])));
        }
        values.extend(self.job.kernel.args.iter().zip(&self.arguments).map(|(arg, &value)| {
            if arg.kind != ArgKind::Local {
                return value;
            }
            let distance = b.mul(b.binary(Opcode::LLVMLShr, value, b.i64(32)), b.i64(copy.into()));
            let start = b.and(value, b.i64(u32::MAX as i64 & -(ALIGNMENT as i64)));
            let distance = b.and(distance, b.i64(-(ALIGNMENT as i64)));
            b.offset(self.launch_memory, b.add(start, distance))
        }));
        let locals = self.locals.iter().zip(&self.needs.locals);
        values.extend(
            locals
                .map(|(&first, &size)| b.offset_by(first, (pitch(size) * u64::from(copy)) as i64)),
        );
        let wanted = body.params().into_iter().map(Value::ty);
        values
            .into_iter()
            .zip(wanted)
            .map(|(v, ty)| b.cast(Opcode::LLVMAddrSpaceCast, v, ty))
            .collect()
    }

    /// In dimension 0, a thread's work-items lie a block apart, so that a warp's accesses stay
    /// contiguous. In the others they are neighbours, which share the most.
    fn call_for_items(&self, body: Function, jam: &Jam) {
        let (b, facts, block) = (self.b, self.facts, self.block());
        let copies = (0..jam.width).flat_map(|copy| {
            let within = [0, 1, 2].map(|d| {
                let (size, thread) = (facts.local_size(d), facts.local_id(self.processor, d));
                let (width, copy) = (facts.constant(jam.width), facts.constant(copy));
                let own = b.add(b.mul(block[d], size), thread);
                match d {
                    _ if d != jam.dimension => own,
                    0 => b.add(b.mul(b.add(b.mul(block[d], width), copy), size), thread),
                    _ => b.add(b.mul(own, width), copy),
                }
            });
            self.arguments_at(body, within, block, 0)
        });
        b.call(jam.function, &copies.collect::<Vec<_>>());
    }

    fn call_for_groups(&self, body: Function, jam: &Jam) {
        let (b, [x, y, z]) = (self.b, self.block());
        let width = self.facts.constant(jam.width);
        let count = self.facts.field(offset_of!(Grid, group_count), 0);
        let full_blocks = b.binary(Opcode::LLVMUDiv, count, width);
        let (together, alone, end) = (b.new_block(), b.new_block(), b.new_block());
        b.branch(b.icmp(IntPredicate::LLVMIntULT, x, full_blocks), together, alone);

        b.at_end(together);
        let copies = (0..jam.width).flat_map(|copy| {
            self.body_arguments(
                body,
                [b.add(b.mul(x, width), self.facts.constant(copy)), y, z],
                copy,
            )
        });
        b.call(jam.function, &copies.collect::<Vec<_>>());
        b.jump(end);

        b.at_end(alone);
        let group = b.add(b.mul(full_blocks, width), b.sub(x, full_blocks));
        b.call(body, &self.body_arguments(body, [group, y, z], 0));
        b.jump(end);
        b.at_end(end);
    }
}
