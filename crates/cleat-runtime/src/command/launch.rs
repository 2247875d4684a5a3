//! Commands that run a kernel, or a function of the host's.

use std::sync::Arc;

use cleat_abi::kernel::{Access, ArgKind, KernelInfo};
use opencl_sys::*;

use super::work::{Action, Work};
use super::{Enqueued, Submission};
use crate::context::Place;
use crate::device::{DeviceKernel, LaunchShape, Properties};
use crate::kernel::{Bound, Kernel};
use crate::memory::{Memory, Need, Use};
use crate::{Result, ensure};

/// The work-items that the host asks for. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug)]
pub struct WorkRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

impl WorkRange {
    fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }

    fn check_global(&self) -> Result {
        let Self { offset, global, .. } = *self;
        ensure!(
            (0..3).all(|d| offset[d].checked_add(global[d]).is_some()),
            CL_INVALID_GLOBAL_OFFSET,
            "global_work_offset {offset:?} plus global_work_size {global:?} overflows size_t"
        );
        ensure!(
            self.is_empty() || global.into_iter().try_fold(1, u64::checked_mul).is_some(),
            CL_INVALID_GLOBAL_WORK_SIZE,
            "global_work_size {global:?} has more work-items than size_t can count"
        );
        Ok(())
    }

    /// The size of a group, if the host or the kernel fixes it.
    fn local_size(
        &self,
        info: &KernelInfo,
        kernel: &dyn DeviceKernel,
        device: &Properties,
    ) -> Result<Option<[u64; 3]>> {
        const CODE: cl_int = CL_INVALID_WORK_GROUP_SIZE;
        let required = info.required_local_size.map(|size| size.map(u64::from));
        let Some(local) = self.local.or(required) else { return Ok(None) };
        if let Some(required) = required {
            ensure!(
                local == required,
                CODE,
                "local_work_size {local:?} is not the kernel's reqd_work_group_size {required:?}"
            );
        }
        ensure!(
            (0..3).all(|d| local[d] <= device.max_group_extent[d] as u64),
            CL_INVALID_WORK_ITEM_SIZE,
            "local_work_size {local:?} passes CL_DEVICE_MAX_WORK_ITEM_SIZES, {:?}",
            device.max_group_extent
        );
        let (items, most) = (local.iter().product::<u64>(), kernel.max_group_size() as u64);
        ensure!(
            items <= most && (items > 0 || self.is_empty()),
            CODE,
            "local_work_size {local:?} has {items} work-items, and the kernel takes 1 to {most}"
        );
        ensure!(
            self.is_empty()
                || info.allows_partial_groups
                || (0..3).all(|d| self.global[d].is_multiple_of(local[d])),
            CODE,
            "local_work_size {local:?} does not divide global_work_size {:?}",
            self.global
        );
        Ok(Some(local))
    }
}

/// A function of the host's, with its own copy of its arguments.
pub struct NativeKernel {
    function: Box<dyn FnMut(*mut u8) + Send>,
    /// In words, so that it is aligned as `malloc` would align it.
    args: Vec<u128>,
}

impl NativeKernel {
    pub(super) fn without_arguments(function: Box<dyn FnMut(*mut u8) + Send>) -> Self {
        Self { function, args: Vec::new() }
    }

    pub(super) fn call(&mut self) {
        let args = if self.args.is_empty() { std::ptr::null_mut() } else { self.args.as_mut_ptr() };
        (self.function)(args.cast());
    }
}

impl Submission<'_> {
    pub fn launch(
        self,
        command_type: cl_command_type,
        kernel: &Kernel,
        range: WorkRange,
    ) -> Enqueued {
        let device = &self.queue.device;
        self.queue.context.check_same(&kernel.program.context, "kernel")?;
        let instance = kernel.on(device)?;
        let (code, info) = (&instance.code, instance.info());
        let mut bound = kernel.bind(instance)?;
        range.check_global()?;
        let properties = device.properties();
        let local_size = range.local_size(info, &**code, properties)?;
        ensure!(
            bound.local_memory <= properties.local_memory,
            CL_OUT_OF_RESOURCES,
            "kernel {} needs {} bytes of local memory, and CL_DEVICE_LOCAL_MEM_SIZE is {}",
            info.name,
            bound.local_memory,
            properties.local_memory
        );
        if range.is_empty() {
            return self.submit(command_type, Work::NONE);
        }
        let has_pointers = bound.pointers.is_some();
        let (mut needs, pointers_are_aligned) = self.follow_pointers(&mut bound)?;
        let aligned =
            pointers_are_aligned && bound.held.iter().all(|it| it.is_aligned_on_devices());
        let is_exposed = has_pointers || bound.held.iter().any(|memory| memory.is_exposed());
        let shape = LaunchShape {
            dimensions: range.dimensions,
            global_offset: range.offset,
            global_size: range.global,
            local_size,
            largest_memory: bound.held.iter().map(|memory| memory.size as u64).max().unwrap_or(0),
            unbounded: has_pointers || self.queue.context.shared.has_had_large(),
            disjoint: !is_exposed && Memory::are_disjoint(&bound.held),
            aligned,
            local_memory: bound.local_memory,
        };
        code.prepare(&shape)?;
        needs.extend(self.relocate(info, &mut bound)?);
        let action = Action::Launch { kernel: code.clone(), shape, args: bound.bytes };
        let mut work = Work::holding(action, bound.held);
        work.needs = needs;
        if cleat_check::enabled().host {
            super::observe::check_mappings(kernel);
        }
        Submission { kernel: Some(kernel), ..self }.submit(command_type, work)
    }

    /// The size of a group in a launch of `range` that leaves it to the device.
    pub fn suggest_local_size(self, kernel: &Kernel, range: WorkRange) -> Result<[u64; 3]> {
        self.queue.context.check_same(&kernel.program.context, "kernel")?;
        let instance = kernel.on(&self.queue.device)?;
        let local_memory = kernel.bind(instance)?.local_memory;
        range.check_global()?;
        let WorkRange { dimensions, offset: global_offset, global: global_size, .. } = range;
        ensure!(
            !range.is_empty(),
            CL_INVALID_GLOBAL_WORK_SIZE,
            "global_work_size is NULL or has a 0"
        );
        let shape = LaunchShape {
            dimensions,
            global_offset,
            global_size,
            local_memory,
            ..LaunchShape::SINGLE
        };
        let required = instance.info().required_local_size.map(|size| size.map(u64::from));
        Ok(required.unwrap_or_else(|| instance.code.default_local_size(&shape)))
    }

    /// Gives the arguments their addresses on the queue's device, and says what must be there.
    fn relocate(&self, info: &KernelInfo, bound: &mut Bound) -> Result<Vec<Need>> {
        let (place, mut needs) = (self.queue.place, Vec::new());
        if !self.queue.context.has_sites() {
            return Ok(needs);
        }
        for (memory, &position) in bound.held.iter().zip(&bound.positions) {
            let arg = &info.args[position as usize];
            if place != Place::HOST {
                let address = memory.argument_in(place)?.pointer().expose_provenance();
                bound.bytes[arg.offset as usize..][..arg.size as usize]
                    .copy_from_slice(&address.to_ne_bytes());
            }
            let only_reads = memory.flags.has(CL_MEM_READ_ONLY)
                || matches!(arg.kind, ArgKind::Constant | ArgKind::Image(_, Access::ReadOnly));
            let usage = if only_reads { Use::Read } else { Use::Change };
            needs.push(Need::of_whole(memory, place, usage));
        }
        Ok(needs)
    }

    /// `function` receives a copy of `args`, with each buffer's address at its offset.
    pub fn native_kernel(
        self,
        function: Box<dyn FnMut(*mut u8) + Send>,
        mut args: Vec<u8>,
        buffers: Vec<(usize, Arc<Memory>)>,
    ) -> Enqueued {
        for (index, (offset, buffer)) in buffers.iter().enumerate() {
            buffer.check_buffer("an object in mem_list")?;
            self.queue.context.check_same(&buffer.context, "an object in mem_list")?;
            let Some(slot) = args.get_mut(*offset..).and_then(|rest| rest.first_chunk_mut()) else {
                return Err(crate::error!(
                    CL_INVALID_VALUE,
                    "args_mem_loc[{index}] is outside args"
                ));
            };
            buffer.mark_written(&buffer.whole());
            *slot = buffer.address.pointer().expose_provenance().to_ne_bytes();
        }
        args.resize(args.len().next_multiple_of(size_of::<u128>()), 0);
        let args = args.as_chunks().0.iter().copied().map(u128::from_ne_bytes).collect();
        let held: Vec<_> = buffers.iter().map(|(_, buffer)| buffer).collect();
        let mut work = Work::on(&held);
        work.needs
            .extend(held.iter().map(|buffer| Need::of_whole(buffer, Place::HOST, Use::Change)));
        work.action = Action::Native(NativeKernel { function, args });
        self.submit(CL_COMMAND_NATIVE_KERNEL, work)
    }
}
