//! Launches one kernel.

use std::ptr;

use cleat_abi::code::{SMALL_LIMIT, Variant};
use cleat_abi::gpu::{MAX_BLOCK, SPARSE_THREADS};
use cleat_abi::kernel::ArgKind;
use cleat_abi::launch::ALIGNMENT;
use cleat_backend::variants::Variants;
use cleat_runtime::device::{DeviceKernel, Fault, LaunchShape};
use cleat_runtime::object::lock;
use smallvec::{SmallVec, smallvec};

use crate::code::{Loaded, Source};
use crate::gpu::call;
use crate::grids::{self, Piece, WARP};
use crate::print::PrintBuffer;
use crate::stream::{Giving, Stream};
use crate::variables;

/// A launch that fills the GPU this many times loses nothing if each thread takes several work-items.
const STREAMING_FILLS: u64 = 4;

/// The most `local` memory of a group that may share its block with others.
const MOST_SHARING_BYTES: u64 = 8 << 10;

/// With fewer rows than this, most threads would have some that lie past the range.
const LEAST_SHARING_ROWS: u64 = 32;

pub struct Kernel {
    source: Source,
    variants: Variants<Loaded>,
}

impl Kernel {
    pub fn new(source: Source) -> Self {
        Self { source, variants: Variants::default() }
    }

    /// The shape of a block, and the variant for the blocks that have it.
    fn plan(&self, shape: &LaunchShape) -> ([u64; 3], Variant) {
        let (limits, uses_groups) = (&self.source.gpu.limits, self.source.info.uses_groups);
        let size = match shape.local_size {
            _ if !uses_groups => grids::choose_block(shape, limits),
            Some(size) => size,
            None => grids::choose_group(shape, limits),
        };
        let global = shape.global_size;
        let is_one_grid = (0..3).all(|d| global[d].is_multiple_of(size[d]))
            && global[0] / size[0] <= limits.grid[0];
        let may_share = match uses_groups {
            true => is_one_grid && shape.local_memory <= MOST_SHARING_BYTES,
            false => global[1] == 1 || global[1] >= LEAST_SHARING_ROWS,
        };
        let variant = Variant {
            local_size: uses_groups.then(|| size.map(|n| n as u32)),
            large: (0..3).any(|d| shape.global_offset[d].saturating_add(global[d]) > SMALL_LIMIT),
            disjoint: shape.disjoint,
            aligned: shape.aligned,
            short: [false, global[1] == 1, global[2] == 1],
            streams: may_share && items(shape) >= STREAMING_FILLS * limits.resident_threads,
            sparse: items(shape) <= SPARSE_THREADS * limits.multiprocessors,
            ..Variant::default()
        };
        (size, variant)
    }

    fn code(&self, variant: Variant) -> Result<&Loaded, Fault> {
        self.variants.get(variant, |variant| self.source.load_first(variant))
    }

    pub fn prints(&self, shape: &LaunchShape) -> bool {
        self.code(self.plan(shape).1).is_ok_and(|loaded| loaded.code.prints)
    }

    /// # Safety
    /// As for [`cleat_runtime::discrete::Stream::launch`].
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        shape: &LaunchShape,
        args: &mut [u8],
    ) -> Result<(), Fault> {
        let ((size, variant), gpu) = (self.plan(shape), &self.source.gpu);
        let large = variant.large;
        let is_large = items(shape) >= 4 * WARP * gpu.limits.multiprocessors;
        let loaded = self.source.specialized(self.code(variant)?, args, is_large)?;
        let (merges, width) = (loaded.code.merges_groups, u64::from(loaded.code.width));
        let variables = variables::address(&self.source)?;
        let mut span = size;
        span[usize::from(loaded.code.dimension)] *= if merges { width } else { 1 };

        let mut start_all = |print_buffer| {
            grids::cut(shape, [size, span], !merges, &gpu.limits).try_for_each(|mut piece| {
                (piece.grid.print_buffer, piece.grid.variables) = (print_buffer, variables);
                if !merges {
                    piece.blocks[0] = piece.blocks[0] / width + piece.blocks[0] % width;
                }
                let loaded =
                    if piece.is_partial() { self.code(Variant::general(large))? } else { loaded };
                // SAFETY: the caller vouches for the arguments.
                unsafe { start(&self.source, stream, loaded, piece, args) }
            })
        };
        if !loaded.code.prints {
            return start_all(0);
        }
        // Others that print need not wait for this stream's earlier work.
        stream.drain()?;
        let mut slot = lock(&gpu.state.print_buffer);
        let buffer = slot.take().map_or_else(|| PrintBuffer::new(gpu), Ok)?;
        slot.insert(buffer).around(stream, &mut start_all)
    }
}

/// # Safety
/// As for [`Kernel::launch`].
pub unsafe fn start(
    source: &Source,
    stream: &Stream,
    loaded: &Loaded,
    mut piece: Piece,
    args: &mut [u8],
) -> Result<(), Fault> {
    let (info, mut shared_bytes) = (&source.info, loaded.code.scratch_fixed);
    let locals = info.args.iter().filter(|arg| arg.kind == ArgKind::Local);
    let mut places: SmallVec<[u64; 4]> = locals
        .map(|arg| {
            let size = args[arg.offset as usize..].first_chunk().expect("the block holds it");
            let size = u64::from_ne_bytes(*size);
            let (start, pitch) = (
                shared_bytes.next_multiple_of(ALIGNMENT as u64),
                size.next_multiple_of(ALIGNMENT as u64),
            );
            shared_bytes = start + pitch * u64::from(loaded.code.width - 1) + size;
            start | pitch << 32
        })
        .collect();
    if shared_bytes > loaded.module.shared_room {
        let room = loaded.module.shared_room;
        return Err(source.fault(format_args!(
            "once aligned, its local memory takes {shared_bytes} bytes where {room} are left"
        )));
    }
    let mut places = places.iter_mut();
    let mut params: SmallVec<[*mut u8; 32]> = smallvec![ptr::from_mut(&mut piece.grid).cast()];
    params.extend(info.args.iter().filter(|arg| arg.size > 0).map(|arg| match arg.kind {
        ArgKind::Local => ptr::from_mut(places.next().expect("each has a place")).cast(),
        _ => args.as_mut_ptr().wrapping_add(arg.offset as usize),
    }));

    let ([x, y, z], [u, v, w]) =
        (piece.blocks.map(|n| n as u32), piece.grid.local_size.map(|n| n as u32));
    let Giving { current, raw, .. } = &stream.give()?;
    stream.suspect(&source.info);
    let (function, params) = (loaded.module.function, params.as_mut_ptr());
    // SAFETY: there is a pointer to each of the function's parameters, which CUDA copies.
    let launched = unsafe {
        call!(
            current,
            cuLaunchKernel(
                function,
                x,
                y,
                z,
                u,
                v,
                w,
                shared_bytes as u32,
                *raw,
                params,
                ptr::null_mut()
            )
        )
    };
    launched.map_err(|fault| source.fault(fault))
}

fn items(shape: &LaunchShape) -> u64 {
    shape.global_size.iter().product()
}

impl DeviceKernel for Kernel {
    /// Code is made for each launch's size, with as many registers as that leaves.
    fn max_group_size(&self) -> usize {
        let required = self.source.info.required_local_size;
        required
            .map_or(MAX_BLOCK, |size| size.map(u64::from).into_iter().fold(1, u64::saturating_mul))
            .min(MAX_BLOCK) as usize
    }

    fn preferred_group_multiple(&self) -> usize {
        WARP as usize
    }

    fn default_local_size(&self, shape: &LaunchShape) -> [u64; 3] {
        grids::choose_group(shape, &self.source.gpu.limits)
    }

    fn prepare(&self, shape: &LaunchShape) -> Result<(), Fault> {
        variables::address(&self.source)?;
        self.code(self.plan(shape).1).map(drop)
    }

    unsafe fn run(&self, shape: &LaunchShape, args: &mut [u8]) -> Result<(), Fault> {
        let stream = Stream::new(self.source.gpu.clone());
        // SAFETY: the caller vouches for the arguments until this returns.
        let launched = unsafe { self.launch(&stream, shape, args) };
        stream.drain().and(launched)
    }
}
