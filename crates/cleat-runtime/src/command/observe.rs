//! What the checker and the profiler are told of a command.

use cleat_abi::kernel::{Access, ArgKind};
use cleat_check::Kind;
use cleat_profile::Activity;
use cleat_profile::record::Label;
use opencl_sys::*;

use super::work::Action;
use crate::device::Properties;
use crate::kernel::Kernel;

/// A command's name and kind in a profile, if it does any work.
pub(super) fn describe(
    command_type: cl_command_type,
    action: &Action,
    kernel: Option<&Kernel>,
    device: &Properties,
) -> Option<Label> {
    let device = device.in_profile();
    let bytes = match action {
        Action::Launch { shape, .. } => {
            let (global_size, local_size) = (shape.global_size, shape.local_size);
            return Some((
                kernel?.info().name.clone(),
                Activity::Kernel { device, global_size, local_size },
            ));
        }
        Action::Copy { to: area, .. } | Action::Fill { area, .. } => area.bytes() as u64,
        _ => return None,
    };
    let name = match command_type {
        CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT => "read buffer",
        CL_COMMAND_WRITE_BUFFER | CL_COMMAND_WRITE_BUFFER_RECT => "write buffer",
        CL_COMMAND_READ_IMAGE => "read image",
        CL_COMMAND_WRITE_IMAGE => "write image",
        _ if matches!(action, Action::Fill { .. }) => "fill",
        _ => "copy",
    };
    Some((name.into(), Activity::Transfer { device, bytes }))
}

/// Reports the arguments that the host has mapped, if it or the kernel may write to them.
#[cold]
pub(super) fn check_mappings(kernel: &Kernel) {
    for (index, memory) in kernel.memory_arguments() {
        let arg = &kernel.info().args[index as usize];
        let only_reads = arg.is_const
            || memory.flags.has(CL_MEM_READ_ONLY)
            || matches!(arg.kind, ArgKind::Constant | ArgKind::Image(_, Access::ReadOnly));
        let how = match memory.is_mapped_for_writing() {
            Some(true) => "writing",
            Some(false) if !only_reads => "reading, and the kernel may write to it",
            _ => continue,
        };
        cleat_check::host_mistake(Kind::MappedBuffer, || {
            format!("{} is enqueued while it is mapped for {how}", kernel.describe_arg(index))
        });
    }
}
