//! Launches one kernel.

use std::ptr;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use cleat_abi::code::{SMALL_LIMIT, Variant};
use cleat_abi::kernel::{ArgKind, KernelInfo};
use cleat_abi::launch::{ALIGNMENT, Launch, MAX_GROUP_SIZE};
use cleat_backend::print;
use cleat_backend::specialize::{self, Constants, When};
use cleat_backend::variants::Variants;
use cleat_check::Watched;
use cleat_runtime::device::{DeviceKernel, Executable, Fault, LaunchShape};
use cleat_runtime::system;

use crate::pool::{Chunks, Threads};
use crate::tiling::Tiling;
use crate::variants::{Loaded, Source};
use crate::{Cpu, local_size, variables, workspace};

/// A kernel's largest group keeps its private variables within this many bytes.
const GROUP_PRIVATE_BYTES: u64 = 256 << 20;

/// Any group of work-items with this much private memory each is within every limit.
const MODEST_PRIVATE_BYTES: u64 = 16 << 10;

/// Processors report the cache of a whole socket, of which a few cores reach only a part.
const MOST_CACHE_IN_REACH: u64 = 32 << 20;

pub struct Kernel {
    source: Source,
    threads: Threads,
    lanes: u64,
    max_group_size: u64,
    /// The most scratch memory for all the threads of a launch.
    scratch_budget: u64,
    cache_bytes: u64,
    is_checked: bool,
    /// Where the `local` arguments lie in the argument block.
    local_args: Vec<usize>,
    variants: Variants<Loaded>,
    /// For the groups that are smaller than the local size.
    partial_variants: Variants<Loaded>,
}

/// How a launch will run.
struct Plan<'a> {
    loaded: &'a Loaded,
    /// The code for the groups at the edges, if they are smaller.
    partial: Option<&'a Loaded>,
    variables: *mut u8,
    local_size: [u64; 3],
    /// What the code itself uses on each thread.
    scratch_bytes: u64,
}

impl Kernel {
    pub fn new(cpu: &Cpu, executable: Arc<Executable>, index: usize) -> Self {
        let info = &executable.binary.kernels()[index];
        let local_args = info.args.iter().filter(|arg| arg.kind == ArgKind::Local);
        Self {
            local_args: local_args.map(|arg| arg.offset as usize).collect(),
            max_group_size: max_group_size(info),
            source: Source { executable, index, configuration: cpu.configuration.clone() },
            threads: cpu.threads,
            is_checked: cpu.configuration.settings.checks.any(),
            lanes: cpu.configuration.lanes().into(),
            scratch_budget: cpu.properties.max_allocation,
            cache_bytes: cpu.properties.cache.min(MOST_CACHE_IN_REACH),
            variants: Variants::default(),
            partial_variants: Variants::default(),
        }
    }

    fn info(&self) -> &KernelInfo {
        self.source.info()
    }

    /// The size of a group, for a kernel that can tell groups apart.
    fn group_size(&self, shape: &LaunchShape) -> Option<[u64; 3]> {
        let choose = || self.default_local_size(shape);
        self.info().uses_groups.then(|| shape.local_size.unwrap_or_else(choose))
    }

    fn variant(&self, shape: &LaunchShape, grouped: Option<[u64; 3]>) -> Variant {
        let id_end = |d: usize| shape.global_offset[d].saturating_add(shape.global_size[d]);
        Variant {
            local_size: grouped.map(|size| size.map(|n| n as u32)),
            large: shape.unbounded
                || (0..3).map(id_end).fold(shape.largest_memory, u64::max) > SMALL_LIMIT,
            disjoint: shape.disjoint,
            streams: shape.largest_memory > self.cache_bytes / 2,
            short: if grouped.is_some() { [false; 3] } else { short_dimensions(shape) },
            flat: shape.global_size.map(|size| size == 1 && self.is_checked),
            ..Variant::default()
        }
    }

    /// Leaves compiling to another thread, if nothing else could be wrong with the launch. Returns
    /// whether it did, now or earlier.
    fn order_code(&self, shape: &LaunchShape) -> bool {
        let (grouped, info) = (self.group_size(shape), self.info());
        let is_whole =
            |local: [u64; 3]| (0..3).all(|d| shape.global_size[d].is_multiple_of(local[d]));
        let maker = || {
            let source = self.source.clone();
            move |variant: &Variant| source.load(variant)
        };
        info.private_bytes <= MODEST_PRIVATE_BYTES
            && info.variable_bytes == 0
            && self.source.configuration.mistakes.is_empty()
            && (!info.allows_partial_groups || grouped.is_none_or(is_whole))
            && self.variants.order(self.variant(shape, grouped), maker)
    }

    fn plan(&self, shape: &LaunchShape) -> Result<Plan<'_>, Fault> {
        let grouped = self.group_size(shape);
        let wanted = self.variant(shape, grouped);
        let load = |variant: &Variant| self.source.load(variant);
        let any = |test: fn(u64, u64) -> bool| {
            grouped.is_some_and(|local| (0..3).any(|d| test(shape.global_size[d], local[d])))
        };
        let partial = any(|global, local| !global.is_multiple_of(local))
            .then(|| Variant { partial: true, ..Variant::general(wanted.large) })
            .map(|variant| self.partial_variants.get(variant, load))
            .transpose()?;
        let loaded = match partial {
            // Checks keep one history for a launch, whose numbers are those of one code.
            Some(partial) if self.is_checked || any(|global, local| global < local) => partial,
            _ => self.variants.get(wanted, load)?,
        };
        // Merged groups cannot be told apart.
        let loaded = partial.filter(|_| loaded.code.merges_groups).unwrap_or(loaded);

        let local_size = match grouped.or(shape.local_size) {
            Some(size) => size,
            None if loaded.code.merges_groups => [1; 3],
            None => self.default_local_size(shape),
        };
        let needed = |loaded: &Loaded| loaded.code.scratch_bytes(local_size.iter().product());
        let scratch_bytes = needed(loaded).max(partial.map_or(0, needed));
        if scratch_bytes > self.scratch_budget {
            return Err(self.source.fault(format_args!(
                "a work-group needs {scratch_bytes} bytes of private and local memory, and the limit is {}",
                self.scratch_budget
            )));
        }
        let variables = variables::address(&self.source)?;
        Ok(Plan { loaded, partial, variables, local_size, scratch_bytes })
    }

    /// The work of giving `general` its specialization, for any thread to do.
    #[cold]
    fn specialization(
        &self,
        general: &Loaded,
        constants: Constants,
    ) -> impl FnOnce() -> Result<(), Fault> + Send + use<> {
        let (source, specializer) = (self.source.clone(), general.specializer.clone());
        let variant = Variant { constants, ..general.variant.clone() };
        move || {
            specializer.fill(variant.constants.clone(), source.load(&variant)?);
            Ok(())
        }
    }

    /// Replaces the size of each `local` argument by its offset, and returns where the last ends.
    fn place_local_args(&self, args: &mut [u8], start: u64) -> u64 {
        self.local_args.iter().fold(start, |end, &at| {
            let slot = args[at..].first_chunk_mut().expect("the block holds every argument");
            let offset = end.next_multiple_of(ALIGNMENT as u64);
            offset + u64::from_ne_bytes(std::mem::replace(slot, offset.to_ne_bytes()))
        })
    }

    /// # Safety
    /// As for [`DeviceKernel::run`], and `plan` must have been made for `shape` and `args`.
    unsafe fn execute(
        &self,
        plan: Plan<'_>,
        shape: &LaunchShape,
        args: &mut [u8],
    ) -> Result<(), Fault> {
        let Plan { loaded, partial, local_size, scratch_bytes: local_arguments, .. } = plan;
        let has_groups = self.info().uses_groups || shape.local_size.is_some();
        // SAFETY: The caller vouches for the arguments.
        let watch = |table| unsafe { Watched::new(table, self.info(), args, has_groups) };
        let watched = loaded.checks.as_ref().map(watch);
        let scratch_bytes = self.place_local_args(args, local_arguments);
        let variables = plan.variables.expose_provenance();
        let args = &*args;
        let tiling =
            Tiling::new(&describe_launch(shape, local_size), &loaded.code, self.threads.limit);

        // A helper without scratch memory leaves its part to the others. Only if no thread has any
        // does the launch fail, and then the leader has called for no help.
        let (shortage, started) = (OnceLock::new(), OnceLock::new());
        let body = |chunks: Chunks| {
            let launch = Launch {
                variables: ptr::with_exposed_provenance_mut(variables),
                local_arguments,
                scratch_bytes,
                ..describe_launch(shape, local_size)
            };
            let flushes = self.info().flushes_denormals;
            let entered = workspace::enter(scratch_bytes as usize, flushes, |scratch| {
                started.get_or_init(|| ());
                let run = |launch: Launch| {
                    for units in chunks {
                        // SAFETY: The caller vouches for the arguments, `enter` gives the stack,
                        // mode and scratch memory, and the variant was chosen for this shape.
                        tiling.for_each_tile(units, |tile| unsafe {
                            let code =
                                partial.filter(|_| tile.size != local_size).unwrap_or(loaded);
                            (code.entry)(args.as_ptr(), &launch, tile, scratch);
                        });
                    }
                };
                match &watched {
                    Some(watched) => watched.on_this_thread(launch, run),
                    None => run(launch),
                }
            });
            if let Err(error) = entered {
                _ = shortage.set(error);
            }
        };

        let affordable =
            (self.scratch_budget / scratch_bytes.max(1)).clamp(1, self.threads.limit.into());
        let threads = Threads { limit: affordable as u32, ..self.threads };
        let expected = loaded.item_cost().map(|cost| cost * tiling.unit_items());
        if let Some(measured) = threads.run(tiling.units(), expected, &body) {
            loaded.set_item_cost(measured / tiling.unit_items());
        }
        match (started.get(), shortage.get()) {
            (None, Some(error)) => Err(self.source.fault(format_args!(
                "no stack with {scratch_bytes} bytes of private and local memory is to be had: {error}"
            ))),
            _ => Ok(()),
        }
    }
}

impl DeviceKernel for Kernel {
    fn max_group_size(&self) -> usize {
        self.max_group_size as usize
    }

    fn preferred_group_multiple(&self) -> usize {
        self.lanes.min(self.max_group_size) as usize
    }

    fn default_local_size(&self, shape: &LaunchShape) -> [u64; 3] {
        local_size::choose(shape.global_size, self.lanes, self.threads.limit, self.max_group_size)
    }

    fn prepare(&self, shape: &LaunchShape) -> Result<(), Fault> {
        if self.order_code(shape) { Ok(()) } else { self.await_code(shape) }
    }

    fn await_code(&self, shape: &LaunchShape) -> Result<(), Fault> {
        self.plan(shape).map(drop)
    }

    unsafe fn run(&self, shape: &LaunchShape, args: &mut [u8]) -> Result<(), Fault> {
        let plan = self.plan(shape)?;
        let (general, when) = (plan.loaded, self.source.configuration.specialize);
        if when == When::Always && !general.specializer.is_filled() {
            self.specialization(general, specialize::integer_arguments(self.info(), args))()?;
        }
        let specialized = general.specializer.find(self.info(), args).and_then(|loaded| {
            let scratch_bytes = loaded.code.scratch_bytes(plan.local_size.iter().product());
            let scratch_bytes = scratch_bytes.max(plan.partial.map_or(0, |_| plan.scratch_bytes));
            (scratch_bytes <= self.scratch_budget).then_some(Plan { loaded, scratch_bytes, ..plan })
        });
        let start = (when == When::Hot && !general.specializer.is_filled()).then(Instant::now);
        // SAFETY: The caller vouches for the arguments, and the plan is for them and the shape.
        unsafe { self.execute(specialized.unwrap_or(plan), shape, args) }?;

        if let Some(stable) =
            start.and_then(|at| general.specializer.observe(self.info(), args, at.elapsed()))
        {
            // The general code goes on serving if either step fails.
            let make = self.specialization(general, stable);
            _ = system::spawn("cleat-compile", || _ = make());
        }
        Ok(())
    }
}

/// The dimensions that would leave vectors mostly empty, if another would not.
fn short_dimensions(shape: &LaunchShape) -> [bool; 3] {
    const LEAST: u64 = 8;
    let has_long = shape.global_size.iter().any(|&size| size >= LEAST);
    let is_short =
        |d: usize| has_long && d < shape.dimensions as usize && shape.global_size[d] < LEAST;
    [0, 1, 2].map(|d| shape.global_size == [1; 3] || is_short(d))
}

pub fn describe_launch(shape: &LaunchShape, local_size: [u64; 3]) -> Launch {
    Launch {
        global_offset: shape.global_offset,
        global_size: shape.global_size,
        local_size,
        group_count: [0, 1, 2].map(|d| shape.global_size[d].div_ceil(local_size[d])),
        dimensions: shape.dimensions.into(),
        ..single_item()
    }
}

pub fn single_item() -> Launch {
    Launch {
        global_offset: [0; 3],
        global_size: [1; 3],
        local_size: [1; 3],
        group_count: [1; 3],
        dimensions: 1,
        print: print::print,
        print_state: ptr::null(),
        variables: ptr::null_mut(),
        local_arguments: 0,
        scratch_bytes: 0,
        watch: ptr::null_mut(),
    }
}

fn max_group_size(info: &KernelInfo) -> u64 {
    // Without barriers, work-items take turns with the same private memory.
    let fitting = match GROUP_PRIVATE_BYTES.checked_div(info.private_bytes) {
        Some(items) if info.uses_groups => 1 << items.max(1).ilog2(),
        _ => MAX_GROUP_SIZE,
    };
    let required = info.required_local_size.unwrap_or([1; 3]).map(u64::from);
    fitting.max(required.into_iter().fold(1, u64::saturating_mul)).min(MAX_GROUP_SIZE)
}
