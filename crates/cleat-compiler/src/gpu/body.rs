//! Wraps a kernel in a function of one work-item's place, and answers its questions from that.
//!
//! The parameters are the [`Grid`], the global ID, the group ID, the kernel's arguments and its
//! local variables.

use std::mem::offset_of;

use cleat_abi::code::SMALL_LIMIT;
use cleat_abi::gpu::Grid;
use cleat_llvm::{Builder, Context, Function, IntPredicate, Module, Opcode, Place, Type, Value};

use super::builtins::PRINT;
use super::processor::{Processor, Scope};
use super::warps;
use crate::lowering::locals::{self, Local};
use crate::lowering::primitive::Primitive;
use crate::lowering::query::{Query, by_dimension, linear};
use crate::lowering::{Job, arguments_with_constants};

pub const NAME: &str = "work_item.body";
pub const GLOBAL_ID: usize = 1;
pub const GROUP_ID: usize = GLOBAL_ID + 3;
pub const FIRST_ARGUMENT: usize = GROUP_ID + 3;

const GROUP_FENCE: &str = "__cleat_group_fence";

pub fn grid_type(context: &Context) -> Type {
    context.int(64).array((size_of::<Grid>() / size_of::<u64>()) as u64)
}

/// Reads what a launch says about itself. IDs and sizes have 32 bits, unless the launch is large.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub b: &'a Builder<'a>,
    pub grid: Value,
    pub job: Job<'a>,
}

fn id_bits(job: Job<'_>) -> u32 {
    if job.variant.large { 64 } else { 32 }
}

impl Facts<'_> {
    fn word(&self, offset: usize) -> Value {
        self.b.member(self.grid, (offset / size_of::<u64>()) as u32)
    }

    fn address(&self, offset: usize) -> Value {
        self.b.cast(Opcode::LLVMIntToPtr, self.word(offset), self.b.context.pointer(1))
    }

    pub fn id(&self, value: Value) -> Value {
        self.b.resize(value, id_bits(self.job), false)
    }

    pub fn constant(&self, value: u32) -> Value {
        self.id(self.b.i64(value.into()))
    }

    /// One dimension of the field of [`Grid`] at `offset`.
    pub fn field(&self, offset: usize, dimension: usize) -> Value {
        self.id(self.word(offset + dimension * size_of::<u64>()))
    }

    fn size_of_group(&self, offset: usize, dimension: usize) -> Value {
        let known = super::block_shape(self.job).map(|shape| self.constant(shape[dimension]));
        known.unwrap_or_else(|| self.field(offset, dimension))
    }

    pub fn local_size(&self, dimension: usize) -> Value {
        self.size_of_group(offset_of!(Grid, local_size), dimension)
    }

    pub fn local_id(&self, processor: &Processor, dimension: usize) -> Value {
        match super::block_shape(self.job) {
            Some(shape) if shape[dimension] == 1 => self.constant(0),
            _ if self.job.variant.short[dimension] => self.constant(0),
            _ => self.id(processor.thread_id(self.b, dimension)),
        }
    }

    /// As a `size_t`, with the range that lets LLVM keep what follows from it in 32 bits.
    fn size(&self, id: Value) -> Value {
        let b = self.b;
        if !self.job.variant.large {
            let holds = b.icmp(IntPredicate::LLVMIntULE, id, b.i32(SMALL_LIMIT as i64));
            b.call(b.module.intrinsic("llvm.assume", &[]), &[holds]);
        }
        b.resize(id, 64, false)
    }
}

pub fn wrap(module: &Module<'_>, kernel: Function, locals: &[Local], job: Job<'_>) -> Function {
    let context = module.context();
    let mut types = vec![grid_type(context)];
    types.resize(FIRST_ARGUMENT, context.int(id_bits(job)));
    types.extend(kernel.params().into_iter().map(Value::ty));
    let first_local = types.len();
    types.extend(locals.iter().map(|local| local.variable.ty()));
    let body = module.add_function(NAME, context.void().function(&types, false));
    body.add_attribute(Place::Function, "nounwind", 0);
    body.add_attribute(Place::Function, "convergent", 0);
    body.take_debug_info(kernel);
    kernel.value().internalize();

    let b = Builder::new(module);
    b.at_end(body.append_block());
    let (run, end) = (b.new_block(), b.new_block());
    let facts = Facts { b: &b, grid: body.params()[0], job };
    // Blocks that ignore groups may reach past the range.
    let is_inside = (0..3).filter(|&d| !job.kernel.uses_groups && !job.variant.short[d]).fold(
        b.bool(true),
        |is_inside, d| {
            let position = b
                .sub(body.params()[GLOBAL_ID + d], facts.field(offset_of!(Grid, global_offset), d));
            let size = facts.field(offset_of!(Grid, global_size), d);
            b.and(is_inside, b.icmp(IntPredicate::LLVMIntULT, position, size))
        },
    );
    b.branch(is_inside, run, end);
    b.at_end(run);
    let arguments = &body.params()[FIRST_ARGUMENT..first_local];
    b.call(kernel, &arguments_with_constants(module, arguments, job.variant));
    b.jump(end);
    b.at_end(end);
    b.ret(None);
    body
}

/// Whether an instruction needs what only the body has.
pub fn needs_body(instruction: Value) -> bool {
    Query::made_by(instruction).is_some()
        || Primitive::called_by(instruction).is_some_and(|it| it != Primitive::AddressSpace)
        || instruction.operands().into_iter().any(locals::is_mentioned_by)
}

/// Replaces the calls in a body into which everything that makes them has been inlined.
pub fn answer(module: &Module<'_>, processor: &Processor, body: Function, job: Job<'_>) {
    let (b, params) = (&Builder::new(module), body.params());
    let facts = Facts { b, grid: params[0], job };
    let field = |offset: usize| move |dimension| facts.size(facts.field(offset, dimension));
    let id = |first: usize| {
        let params = &params;
        move |dimension: usize| facts.size(params[first + dimension])
    };
    let local_id = |dimension| facts.size(facts.local_id(processor, dimension));
    let local_size = |dimension| facts.size(facts.local_size(dimension));
    let (global_offset, global_size) =
        (field(offset_of!(Grid, global_offset)), field(offset_of!(Grid, global_size)));
    for call in body.instructions() {
        let Some(query) = Query::made_by(call) else {
            if let Some(primitive) = Primitive::called_by(call) {
                b.before(call);
                let position = || b.resize(linear(b, local_id, local_size), 32, false);
                let answer = match primitive {
                    Primitive::Variables => Some(facts.address(offset_of!(Grid, variables))),
                    _ => warps::answer(b, processor, call, super::sub_group_size(job), position),
                };
                answer.inspect(|&answer| call.replace_and_erase(answer));
            }
            continue;
        };
        b.before(call);
        let answer = match query {
            Query::GlobalId => by_dimension(b, call, 0, id(GLOBAL_ID)),
            Query::LocalId => by_dimension(b, call, 0, local_id),
            Query::GroupId => by_dimension(b, call, 0, id(GROUP_ID)),
            Query::GlobalOffset => by_dimension(b, call, 0, global_offset),
            Query::GlobalSize => by_dimension(b, call, 1, global_size),
            Query::LocalSize => by_dimension(b, call, 1, local_size),
            Query::EnqueuedLocalSize => by_dimension(b, call, 1, |d| {
                facts.size(facts.size_of_group(offset_of!(Grid, enqueued_local_size), d))
            }),
            Query::GroupCount => by_dimension(b, call, 1, field(offset_of!(Grid, group_count))),
            Query::Dimensions => b.resize(facts.word(offset_of!(Grid, dimensions)), 32, false),
            Query::GlobalLinearId => {
                linear(b, |d| b.sub(id(GLOBAL_ID)(d), global_offset(d)), global_size)
            }
            Query::LocalLinearId => linear(b, local_id, local_size),
            Query::Barrier => {
                processor.barrier(b);
                call.erase();
                continue;
            }
            Query::Print => {
                let buffer = facts.address(offset_of!(Grid, print_buffer));
                let print = module.function(PRINT).expect("it was linked for this call");
                b.call(print, &[vec![buffer], call.arguments()].concat())
            }
        };
        call.replace_and_erase(answer);
    }
    // A group that the kernel cannot otherwise see may be spread over several blocks.
    let scope = if job.kernel.uses_groups { Scope::Group } else { Scope::Device };
    for call in module.function(GROUP_FENCE).iter().flat_map(|fence| fence.value().users()) {
        b.before(call);
        b.fence(processor.scope(scope));
        call.erase();
    }
}
