//! Counts the values of some bytes on the first OpenCL device, and checks the counts.
//!
//!     cleat run -- cargo run

use std::error::Error;
use std::ptr::null_mut;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const BINS: usize = 256;

/// Each group counts in local memory, and has a work-item for each bin.
const SOURCE: &str = "
kernel void count(global const uchar *bytes, global uint *counts) {
    local uint own[256];
    size_t bin = get_local_id(0);
    own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[bytes[get_global_id(0)]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[bin], own[bin]);
}";

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::new(*get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("no device")?);
    let context = Context::from_device(&device)?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "")?;
    let kernel = Kernel::create(&program, "count")?;

    let bytes: Vec<u8> = (0..1u64 << 20).map(|i| (i * i % 251) as u8).collect();
    let mut counts = [0u32; BINS];
    // SAFETY: the transfers block, and the arguments have the kernel's types and sizes.
    unsafe {
        let mut input = Buffer::<u8>::create(&context, CL_MEM_READ_ONLY, bytes.len(), null_mut())?;
        let mut output = Buffer::<u32>::create(&context, CL_MEM_READ_WRITE, BINS, null_mut())?;
        queue.enqueue_write_buffer(&mut input, CL_BLOCKING, 0, &bytes, &[])?;
        queue.enqueue_write_buffer(&mut output, CL_BLOCKING, 0, &counts, &[])?;
        ExecuteKernel::new(&kernel)
            .set_arg(&input)
            .set_arg(&output)
            .set_global_work_size(bytes.len())
            .set_local_work_size(BINS)
            .enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&output, CL_BLOCKING, 0, &mut counts, &[])?;
    }

    let mut expected = [0; BINS];
    bytes.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    assert_eq!(counts, expected);
    println!("The counts from {} agree with the host's", device.name()?);
    Ok(())
}
