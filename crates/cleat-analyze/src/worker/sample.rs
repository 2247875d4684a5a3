//! The work-items whose run stands for the launch, and what their code is given.

use std::mem::offset_of;

use cleat_abi::code::Code;
use cleat_abi::gpu::Grid;
use cleat_abi::inspection::Scenario;
use cleat_abi::kernel::{ArgInfo, ArgKind, KernelInfo};
use cleat_abi::launch::{Launch, Tile};
use cleat_llvm::{Function, Module, TypeKind};

use super::values::{Inputs, Origin};

/// Stands for integer arguments and global sizes that were not given.
pub const ASSUMED_SIZE: u64 = 1024;
const ASSUMED_GROUP: [u32; 3] = [64, 1, 1];
/// A sample of merged groups: along the vectors, then across them.
const MAX_TILE: [u64; 2] = [1 << 14, 8];

const GIVEN: Origin = Origin { assumed: false, sample: false };
const ASSUMED: Origin = Origin { assumed: true, sample: false };
const SAMPLE: Origin = Origin { assumed: false, sample: true };

pub struct Sample {
    pub inputs: Inputs,
    pub items: u64,
}

/// The objects that code is given lie far apart, each at its number.
fn address(object: usize) -> u64 {
    (object as u64 + 1) << 36
}

/// The sizes of the launch, with their origins.
struct Range {
    global: ([u64; 3], Origin),
    local: ([u64; 3], Origin),
}

impl Range {
    fn new(kernel: &KernelInfo, scenario: &Scenario) -> Self {
        // A small argument may be the bound of a guard, past which work-items would be idle.
        let integers =
            scenario.arguments.iter().filter(|it| is_integer(&kernel.args[it.0 as usize]));
        let bounds = integers.map(|&(_, bits)| bits / 64 * 64).filter(|&bound| bound > 0);
        let global = [bounds.fold(ASSUMED_SIZE, u64::min); 3];
        let local = scenario.local_size.map_or((ASSUMED_GROUP, ASSUMED), |size| (size, GIVEN));
        let local = (local.0.map(u64::from), local.1);
        let global = [0, 1, 2].map(|d| global[d].next_multiple_of(local.0[d]));
        Self { global: scenario.global_size.map_or((global, ASSUMED), |size| (size, GIVEN)), local }
    }

    /// The place of a box among its like: the second if there is one, since edges are not typical.
    fn place(&self, size: [u64; 3]) -> [u64; 3] {
        [0, 1, 2].map(|d| u64::from(2 * size[d] <= self.global.0[d]))
    }

    fn group_count(&self) -> ([u64; 3], Origin) {
        let origin = if self.global.1 == GIVEN { self.local.1 } else { ASSUMED };
        ([0, 1, 2].map(|d| self.global.0[d].div_ceil(self.local.0[d])), origin)
    }
}

/// One call of a CPU's entry point.
pub fn tile(kernel: &KernelInfo, scenario: &Scenario, code: &Code) -> Sample {
    let range = Range::new(kernel, scenario);
    let mut size = range.local.0;
    if code.merges_groups {
        let along = usize::from(code.dimension);
        let across = usize::from(along == 0);
        size = [1; 3];
        size[along] = range.global.0[along].min(MAX_TILE[0]);
        size[across] = range.global.0[across].min(MAX_TILE[1]);
    }
    let place = range.place(size);
    let dimensions = range.global.0.iter().rposition(|&n| n > 1).map_or(1, |d| d as u64 + 1);

    let mut inputs = Inputs::default();
    let [args, launch, tile, scratch] = [0, 1, 2, 3].map(address);
    inputs.params = [args, launch, tile, scratch].map(|at| Some((at, GIVEN))).into();
    for (index, arg) in kernel.args.iter().enumerate() {
        if let Some((bits, origin)) = argument(index, arg, scenario) {
            inputs.store(args + u64::from(arg.offset), arg.size as usize, bits, origin);
        }
    }
    inputs.store(launch + offset_of!(Launch, dimensions) as u64, 8, dimensions, range.global.1);
    let fields = [
        (launch, offset_of!(Launch, global_offset), ([0; 3], GIVEN)),
        (launch, offset_of!(Launch, global_size), range.global),
        (launch, offset_of!(Launch, local_size), range.local),
        (launch, offset_of!(Launch, group_count), range.group_count()),
        (tile, offset_of!(Tile, first), ([0, 1, 2].map(|d| place[d] * size[d]), SAMPLE)),
        (tile, offset_of!(Tile, size), (size, SAMPLE)),
        (tile, offset_of!(Tile, group_id), (place, SAMPLE)),
    ];
    for (record, offset, field) in fields {
        store_sizes(&mut inputs, record, offset, field);
    }
    Sample { inputs, items: size.iter().product() }
}

/// One wave of a GPU's kernel. The IDs of its threads differ, so they are not known.
pub fn wave(
    kernel: &KernelInfo,
    scenario: &Scenario,
    (module, entry): (&Module<'_>, Function),
    items: u32,
) -> Sample {
    let (range, grid, mut inputs) = (Range::new(kernel, scenario), address(0), Inputs::default());
    inputs.queries.push(("llvm.amdgcn.kernarg.segment.ptr".into(), grid, GIVEN));
    for (name, place) in ["x", "y", "z"].into_iter().zip(range.place(range.local.0)) {
        inputs.queries.push((format!("llvm.amdgcn.workgroup.id.{name}"), place, SAMPLE));
    }
    let fields = [
        (offset_of!(Grid, first_item), ([0; 3], GIVEN)),
        (offset_of!(Grid, first_group), ([0; 3], GIVEN)),
        (offset_of!(Grid, global_offset), ([0; 3], GIVEN)),
        (offset_of!(Grid, global_size), range.global),
        (offset_of!(Grid, local_size), range.local),
        (offset_of!(Grid, enqueued_local_size), range.local),
        (offset_of!(Grid, group_count), range.group_count()),
    ];
    fields.into_iter().for_each(|(offset, field)| store_sizes(&mut inputs, grid, offset, field));

    inputs.params.push(None);
    let mut end = grid + size_of::<Grid>() as u64;
    let passed = kernel.args.iter().enumerate().filter(|(_, arg)| arg.size > 0);
    for ((index, arg), (number, param)) in passed.zip((0..).zip(entry.params()).skip(1)) {
        let is_indirect = arg.kind == ArgKind::Value && param.ty().address_space().is_some();
        let own = module.layout().alignment(param.ty());
        let at =
            end.next_multiple_of(if is_indirect { entry.param_alignment(number) } else { own });
        let value = argument(index, arg, scenario).filter(|_| !is_indirect);
        // Neighbouring arguments are loaded together, so each must have some value.
        let (bits, origin) = value.unwrap_or((0, GIVEN));
        if value.is_some() || matches!(param.ty().kind(), TypeKind::Float(_)) {
            inputs.store(at, arg.size as usize, bits, origin);
        }
        inputs.params.push(value);
        end = at + u64::from(arg.size);
    }
    Sample { inputs, items: items.into() }
}

fn store_sizes(
    inputs: &mut Inputs,
    record: u64,
    offset: usize,
    (sizes, origin): ([u64; 3], Origin),
) {
    for (d, size) in sizes.into_iter().enumerate() {
        inputs.store(record + (offset + 8 * d) as u64, 8, size, origin);
    }
}

/// The names of the integers that have a stand-in.
pub fn assumed_arguments<'a>(kernel: &'a KernelInfo, scenario: &Scenario) -> Vec<&'a str> {
    let is_assumed = |&(index, arg): &(usize, &ArgInfo)| {
        argument(index, arg, scenario).is_some_and(|(_, origin)| origin.assumed)
    };
    kernel.args.iter().enumerate().filter(is_assumed).map(|(_, arg)| arg.name.as_str()).collect()
}

fn argument(index: usize, arg: &ArgInfo, scenario: &Scenario) -> Option<(u64, Origin)> {
    let given = scenario.arguments.iter().find(|given| given.0 as usize == index);
    match arg.kind {
        ArgKind::Value => given.map(|given| (given.1, GIVEN)).or_else(|| {
            is_integer(arg).then_some((if arg.size == 1 { 32 } else { ASSUMED_SIZE }, ASSUMED))
        }),
        ArgKind::Local => Some(((index as u64) << 20, GIVEN)),
        ArgKind::Global | ArgKind::Constant => Some((address(4 + index), GIVEN)),
        _ => None,
    }
}

/// A `typedef` may hide a real number, which the walk does not read, whatever its bits.
fn is_integer(arg: &ArgInfo) -> bool {
    let is_real = ["half", "float", "double"].iter().any(|name| arg.type_name.starts_with(name));
    arg.kind == ArgKind::Value && arg.size <= 8 && !is_real
}
