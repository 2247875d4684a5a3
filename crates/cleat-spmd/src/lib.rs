//! Cleat's vectorizer. It takes the work of one item, and emits code for a whole tile of them, in
//! which neighbouring work-items are the lanes of vectors. `docs/vectorizer.md` gives the design.

mod analysis;
pub mod body;
pub mod collective;
pub mod jam;
mod options;
mod plan;
mod sweep;
mod transform;
mod widen;

use std::collections::BTreeSet;

use cleat_abi::code::Remark;
use cleat_abi::launch::ALIGNMENT;
use cleat_llvm::{Builder, Function, IntPredicate, Machine, Opcode, Value};

pub use analysis::address::Offset;
use analysis::operation::{access, is_bulk_memory};
use analysis::shapes::Premises;
use collective::Collective;
pub use options::{Options, Target};
pub use transform::copies;
pub use transform::masks::widen_masks;
use transform::private::{self, Storage};
use transform::{barriers, ids, normalize, owned, prefetch, records, streams};

/// The most private memory that scalar code leaves on the stack.
const MAX_STACK_BYTES: u64 = 256 << 10;

/// The values that describe a tile, in the function that runs it.
pub struct Tile {
    /// The first work-item's global ID.
    pub first: [Value; 3],
    pub size: [Value; 3],
    pub group_id: [Value; 3],
    /// Memory of the thread's own, aligned to [`ALIGNMENT`].
    pub scratch: Value,
    /// The arguments for the body's parameters after those of [`body::Param`].
    pub shared: Vec<Value>,
}

pub struct Outcome {
    pub dimension: usize,
    /// The width of the widest region.
    pub width: u32,
    /// Whether some loops run for one work-item at a time.
    pub has_scalar_loops: bool,
    pub scratch_fixed: u64,
    pub scratch_per_item: u64,
    pub remarks: Vec<Remark>,
}

#[derive(Default)]
struct Remarks(BTreeSet<Remark>);

impl Remarks {
    fn add(&mut self, instruction: Value, text: &str) {
        self.0.insert(Remark { line: instruction.outer_line(), text: text.to_owned() });
    }
}

/// Emits code that runs `body` for all of `tile`, where the builder stands. What is left of `body`
/// is dead. Scalar regions are left as calls to `alwaysinline` functions.
pub fn emit(
    b: &Builder<'_>,
    machine: &Machine,
    body: Function,
    tile: &Tile,
    options: &Options,
) -> Outcome {
    let (module, mut remarks) = (b.module, Remarks::default());
    private::erase_hints(body);
    normalize(machine, body);
    let needs_lanes = body.instructions().into_iter().any(|inst| Collective::of(inst).is_some());
    let limit = match options.sub_group.filter(|_| needs_lanes) {
        Some(size) => size,
        None => plan::width_limit(module, body, options).unwrap_or_else(|reason| {
            remarks.0.insert(Remark { line: 0, text: format!("runs at width 1: {reason}") });
            1
        }),
    };
    let is_wide = needs_lanes || (limit > 1 && options.width != Some(1));

    let dimension = if is_wide { plan::choose_dimension(module, body, options) } else { 0 };
    let lanes = is_wide.then(|| Premises::along(dimension, options.large));
    let packed_bits = (lanes.as_ref().filter(|_| options.sub_group.is_none()))
        .and_then(|lanes| plan::packed_bits(module, body, lanes));
    // With the body, these are the functions that it still calls.
    let mut functions = module.defined_functions();
    functions.retain(|&function| function != b.block().function());
    if let Some(lanes) = &lanes {
        for &function in functions.iter().filter(|_| packed_bits.is_none()) {
            transform::scalarize(machine, function);
        }
        normalize(machine, body);
        streams::unroll(module, machine, body, lanes);
        if packed_bits.is_none() {
            records::join_fields(module, machine, body);
        }
        private::erase_hints(body);
        normalize(machine, body);
        ids::restate(module, body, options);
        prefetch::later_iterations(module, body, lanes);
        if let Some(size) = options.tile_size {
            prefetch::next_group(module, body, lanes, size);
        }
    }

    let mut storage = Storage::default();
    if is_wide || options.avoids_stack || !fits_stack(b, body) {
        storage =
            private::place(module, machine, body, is_wide, packed_bits.is_some(), &mut remarks);
    }
    owned::drop_volatile(body);
    functions.into_iter().for_each(|function| normalize(machine, function));

    let regions = barriers::cut(module, machine, body, lanes.as_ref(), &mut storage);
    let body_plan = plan::BodyPlan { dimension, limit, packed_bits };
    let plan = |region: &transform::region::Region| {
        is_wide.then(|| plan::plan_region(module, region.function, &body_plan, options))?
    };
    let plans: Vec<_> = regions.regions.iter().map(plan).collect();
    let width = plans.iter().flatten().map(plan::RegionPlan::width).max().unwrap_or(1);

    let per_vector = (storage.per_lane * u64::from(width)).next_multiple_of(ALIGNMENT as u64);
    let shared = widen::Shared::new(options, packed_bits.is_some(), &mut remarks);
    let mut sweep = sweep::Sweep::new(b, tile, shared, body_plan.order(), per_vector, &regions);
    sweep.emit(&plans);
    let has_scalar_loops = sweep.shared.has_serial_loops || plans.iter().any(Option::is_none);
    Outcome {
        dimension,
        width,
        has_scalar_loops,
        scratch_fixed: per_vector + storage.per_item * sweep::PITCH_UNIT as u64,
        scratch_per_item: storage.per_item,
        remarks: remarks.0.into_iter().collect(),
    }
}

fn fits_stack(b: &Builder<'_>, body: Function) -> bool {
    let instructions = body.instructions();
    let allocas = instructions.iter().filter(|instruction| instruction.is_a(Opcode::LLVMAlloca));
    let bytes: u64 = allocas.map(|alloca| b.module.layout().size(alloca.allocated_type())).sum();
    bytes <= MAX_STACK_BYTES && !instructions.into_iter().any(body::is_barrier)
}

/// Simplifies emitted code in ways that were not safe while it stood for several work-items.
pub fn finish(b: &Builder<'_>, function: Function) {
    owned::unlock_atomics(b.module, function);
    // A host pointer is only as aligned as the host made it, and unaligned moves cost no more.
    for instruction in function.instructions() {
        if analysis::shape::marked(instruction).is_some() {
            // What is left of them is in regions that stayed scalar.
            instruction.replace_and_erase(instruction.operand(0));
        } else if body::is_probe(instruction) {
            b.before(instruction);
            let (offset, limit) = (instruction.operand(0), instruction.operand(1));
            instruction.replace_and_erase(b.icmp(IntPredicate::LLVMIntUGE, offset, limit));
        } else if access(instruction).is_some()
            && !instruction.is_atomic()
            && !instruction.is_non_temporal()
        {
            instruction.set_alignment(1);
        } else if is_bulk_memory(instruction) {
            let pointers =
                (0..2).filter(|&at| instruction.operand(at).ty().address_space().is_some());
            pointers.for_each(|at| instruction.set_argument_alignment(at as u32, 1));
        }
    }
}
