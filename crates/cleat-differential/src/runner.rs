//! The process that runs kernels, through the ICD loader. It reads jobs and writes their answers.

use std::io::{self, Read, Write};
use std::ptr;

use anyhow::{Context as _, Result, anyhow, ensure};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, get_all_devices};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MEM_USE_HOST_PTR, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::case::{Arg, KERNEL_NAME, Launch};
use crate::linux::{Fenced, limit_time};

/// For one job, which takes a fraction of a second unless it is stuck.
const SECONDS: u32 = 30;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub source: String,
    pub options: String,
    /// Each starts from the same buffers.
    pub launches: Vec<Launch>,
    pub buffers: Vec<ByteBuf>,
    pub args: Vec<Arg>,
}

/// The buffers after the last launch.
pub type Answer = Result<Vec<ByteBuf>, String>;

pub fn send(stream: &mut impl Write, message: &impl Serialize) -> Result<()> {
    let bytes = postcard::to_stdvec(message)?;
    stream.write_all(&[&bytes.len().to_le_bytes(), &bytes[..]].concat())?;
    Ok(stream.flush()?)
}

pub fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> Result<T> {
    let mut len = [0; size_of::<usize>()];
    stream.read_exact(&mut len)?;
    let mut bytes = vec![0; usize::from_le_bytes(len)];
    stream.read_exact(&mut bytes)?;
    Ok(postcard::from_bytes(&bytes)?)
}

pub fn serve() -> Result<()> {
    let device = *get_all_devices(CL_DEVICE_TYPE_ALL)?.first().context("there is no device")?;
    let context = Context::from_device(&device.into())?;
    let queue = CommandQueue::create_default(&context, 0)?;
    while let Ok(job) = receive(&mut io::stdin()) {
        limit_time(SECONDS);
        let answer: Answer = run(&context, &queue, &job).map_err(|error| format!("{error:#}"));
        limit_time(0);
        send(&mut io::stdout(), &answer)?;
    }
    Ok(())
}

fn run(context: &Context, queue: &CommandQueue, job: &Job) -> Result<Vec<ByteBuf>> {
    let program = Program::create_and_build_from_source(context, &job.source, &job.options);
    let kernel = Kernel::create(&program.map_err(|log| anyhow!(log))?, KERNEL_NAME)?;
    let mut results = Vec::new();
    for launch in &job.launches {
        results = launch_once(context, queue, &kernel, job, launch)?;
    }
    Ok(results)
}

fn launch_once(
    context: &Context,
    queue: &CommandQueue,
    kernel: &Kernel,
    job: &Job,
    launch: &Launch,
) -> Result<Vec<ByteBuf>> {
    // The first byte is as good as a seeded coin.
    let fence = |data: &ByteBuf| Fenced::new(data, data[0] % 3 != 1);
    let mut memories = job.buffers.iter().map(fence).collect::<Result<Vec<_>, _>>()?;
    let mut buffers = Vec::new();
    for bytes in memories.iter_mut().map(Fenced::bytes) {
        let (len, host) = (bytes.len(), bytes.as_mut_ptr().cast());
        // SAFETY: The memory has this length, and is dropped after the buffer.
        buffers.push(unsafe { Buffer::<u8>::create(context, CL_MEM_USE_HOST_PTR, len, host) }?);
    }
    for (index, arg) in (0..).zip(&job.args) {
        // SAFETY: Each value comes with its own size, and ballast has no host memory.
        unsafe {
            match arg {
                Arg::Buffer(number) => kernel.set_arg(index, &buffers[*number].get())?,
                Arg::Ballast(size) => {
                    let ballast = Buffer::<u8>::create(context, 0, *size, ptr::null_mut())?;
                    kernel.set_arg(index, &ballast.get())?;
                    buffers.push(ballast);
                }
                Arg::Local(size) => kernel.set_arg_local_buffer(index, *size)?,
                Arg::Value(bytes) => {
                    set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast())
                        .map_err(opencl3::error_codes::ClError)?
                }
            }
        }
    }
    let (dimensions, Launch { offset, global, local }) = (launch.global.len() as u32, launch);
    let [offset, global] = [offset, global].map(|sizes| sizes.as_ptr());
    let local = local.as_ref().map_or(ptr::null(), Vec::as_ptr);
    // SAFETY: The sizes have one entry for each dimension. A kernel that strays is what this
    // process is there to die of.
    unsafe { queue.enqueue_nd_range_kernel(kernel.get(), dimensions, offset, global, local, &[]) }?
        .wait()?;

    let mut results = job.buffers.clone();
    for (buffer, result) in buffers.iter().zip(&mut results) {
        // SAFETY: The read blocks, and the result is as long as the buffer.
        unsafe { queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, result, &[]) }?;
    }
    ensure!(memories.iter_mut().all(Fenced::has_its_canaries), "it wrote outside a buffer");
    Ok(results)
}
