//! Emits the function that the driver calls: see [`cleat_abi::launch::Entry`].

use std::mem::offset_of;

use cleat_abi::code::{Code, ENTRY_PREFIX};
use cleat_abi::kernel::ArgKind;
use cleat_abi::launch::{ALIGNMENT, Launch, Tile};
use cleat_llvm::{Builder, Module, Opcode, Place, Value};
use cleat_spmd::body::{GLOBAL, OWNED};

use super::Job;
use super::body::{Body, Fact};
use super::processor::Processor;

/// Gives the code's description, without its object, and whether it has scalar loops.
pub fn emit(module: &Module<'_>, processor: &Processor, body: &Body, job: Job<'_>) -> (Code, bool) {
    let (b, context) = (&Builder::new(module), module.context());
    let params = [0, 0, 0, OWNED].map(|space| context.pointer(space));
    let name = format!("{ENTRY_PREFIX}{}", job.kernel.name);
    let entry = module.add_function(&name, context.void().function(&params, false));
    entry.add_attribute(Place::Function, "nounwind", 0);
    // Debuggers and profilers unwind through it.
    entry.add_attribute(Place::Function, "uwtable", 2);
    (0..params.len()).for_each(|param| entry.add_attribute(Place::Param(param), "noalias", 0));
    entry.take_debug_info(body.function);
    body.function.value().internalize();
    b.at_end(entry.append_block());

    let [args, launch, tile, scratch] = entry.params()[..] else { unreachable!() };
    let field = |record: Value, offset: usize, index: usize| {
        b.load(context.int(64), b.offset_by(record, (offset + 8 * index) as i64), 8)
    };
    let facts = Fact::all().map(|fact| match fact {
        Fact::GlobalOffset(d) => field(launch, offset_of!(Launch, global_offset), d),
        Fact::GlobalSize(d) => field(launch, offset_of!(Launch, global_size), d),
        Fact::LocalSize(d) if job.variant.partial => field(tile, offset_of!(Tile, size), d),
        Fact::LocalSize(d) | Fact::EnqueuedSize(d) => {
            field(launch, offset_of!(Launch, local_size), d)
        }
        Fact::First(d) => field(tile, offset_of!(Tile, first), d),
        Fact::GroupCount(d) => field(launch, offset_of!(Launch, group_count), d),
        Fact::Dimensions => field(launch, offset_of!(Launch, dimensions), 0),
        Fact::Launch => launch,
        Fact::Scratch => b.cast(Opcode::LLVMPtrToInt, scratch, context.int(64)),
        Fact::Variables => {
            let address = b.offset_by(launch, offset_of!(Launch, variables) as i64);
            b.load(context.pointer(GLOBAL), address, 8)
        }
    });
    let described = job.kernel.args.iter().zip(&body.by_value).zip(body.given());
    let arguments = described.map(|((info, &by_value), param)| {
        let address = b.offset_by(args, info.offset.into());
        match info.kind {
            ArgKind::Local => b.offset(scratch, b.load(context.int(64), address, 8)),
            _ if by_value => b.cast(Opcode::LLVMAddrSpaceCast, address, param.ty()),
            _ => b.load(param.ty(), address, 1),
        }
    });
    let locals = body.locals.iter().map(|local| b.offset_by(scratch, local.bytes.start as i64));
    let local_bytes = body.locals.last().map_or(0, |local| local.bytes.end);
    let local_bytes = local_bytes.next_multiple_of(ALIGNMENT as u64);

    let [x, y, z] = [0, 1, 2].map(|d| field(tile, offset_of!(Tile, size), d));
    let tile = cleat_spmd::Tile {
        first: [0, 1, 2].map(|d| field(tile, offset_of!(Tile, first), d)),
        size: match body.tile_size() {
            Some(size) => size.map(|items| b.i64(items.into())),
            None if body.is_flat() => [b.mul(b.mul(x, y), z), b.i64(1), b.i64(1)],
            None => [x, y, z],
        },
        group_id: [0, 1, 2].map(|d| field(tile, offset_of!(Tile, group_id), d)),
        scratch: b.offset_by(scratch, local_bytes as i64),
        shared: facts.chain(arguments).chain(locals).collect(),
    };
    let options = cleat_spmd::Options {
        target: processor.plan_for(job.settings.width),
        tile_size: body.tile_size(),
        short: job.variant.short,
        width: job.settings.width,
        sub_group: body.sub_group,
        avoids_stack: body.uses(Fact::Scratch),
        large: job.variant.large || super::foreign::has_pointers(body, job.kernel),
        streams: job.variant.streams && processor.is_x86,
    };
    let outcome = cleat_spmd::emit(b, &processor.machine, body.function, &tile, &options);
    b.ret(None);
    let code = Code {
        object: Vec::new(),
        scratch_fixed: local_bytes + outcome.scratch_fixed,
        scratch_per_item: outcome.scratch_per_item,
        merges_groups: body.merges_groups,
        dimension: outcome.dimension as u8,
        width: outcome.width,
        remarks: outcome.remarks,
        prints: false,
    };
    (code, outcome.has_scalar_loops)
}
