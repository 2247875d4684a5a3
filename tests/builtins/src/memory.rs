//! Checks that a kernel makes itself, each of which counts its mismatches.

use crate::device::{Argument, Device};
use crate::number::INT;
use anyhow::{Result, ensure};

const ITEMS: usize = 1200;
/// Bytes of scratch space for each work-item, as in `memory.cl`.
const SPAN: usize = 512;

pub fn check(device: &Device) -> Result<()> {
    let program = device.build(include_str!("memory.cl"))?;
    for kernel in program.get_kernel_names()?.split(';') {
        let scratch = device.buffer(&vec![0; ITEMS * SPAN])?;
        let mismatches = device.buffer(&vec![0xff; ITEMS * INT.bytes()])?;
        device.launch(
            &program,
            kernel,
            ITEMS,
            &[Argument::Buffer(&scratch), Argument::Buffer(&mismatches)],
        )?;
        let wrong = INT.decode(&device.read(&mismatches)?).position(|count| count.bits != 0);
        ensure!(wrong.is_none(), "{kernel} found mismatches, first in work-item {wrong:?}");
    }
    Ok(())
}
