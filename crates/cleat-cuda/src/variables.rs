//! The memory of a program's variables. See [`KernelInfo::variable_bytes`].

use std::sync::Mutex;

use cleat_abi::code::Variant;
use cleat_abi::kernel::KernelInfo;
use cleat_runtime::device::{Fault, LaunchShape};
use cleat_runtime::discrete::Rows;
use cleat_runtime::object::lock;

use crate::code::{Loaded, Source};
use crate::memory::Block;
use crate::stream::Stream;
use crate::{grids, kernel};

const PAGE: usize = 4096;

/// One GPU's. Several may share a program.
struct Variables {
    device: i32,
    block: Block,
    /// A constructor may have stored the address of one of this code's constants.
    _initializer: Loaded,
}

fn start_of(block: &Block) -> u64 {
    block.start().addr().next_multiple_of(PAGE) as u64
}

/// The address of the variables of `source`'s program, which the first call sets up, or 0.
pub fn address(source: &Source) -> Result<u64, Fault> {
    if source.info.variable_bytes == 0 {
        return Ok(0);
    }
    let all =
        source.executable.variables.get_or_init(|| Box::new(Mutex::<Vec<Variables>>::default()));
    let mut all =
        lock(all.downcast_ref::<Mutex<Vec<Variables>>>().expect("only GPUs run this program"));
    if let Some(own) = all.iter().find(|own| own.device == source.gpu.device) {
        return Ok(start_of(&own.block));
    }
    let made = initialize(source)?;
    let start = start_of(&made.block);
    all.push(made);
    Ok(start)
}

#[cold]
fn initialize(source: &Source) -> Result<Variables, Fault> {
    let (gpu, len) = (&source.gpu, source.info.variable_bytes as usize + PAGE);
    let (block, stream) = (Block::new(gpu, len)?, Stream::new(gpu.clone()));
    let initializer = Source { info: KernelInfo::initializer().into(), ..source.clone() };
    let loaded = initializer.load(&Variant::default())?;
    let mut pieces = grids::cut(&LaunchShape::SINGLE, [[1; 3]; 2], false, &gpu.limits);
    let mut piece = pieces.next().expect("one work-item takes a grid");
    piece.grid.variables = start_of(&block);
    // SAFETY: the block and the code outlive the wait, and the kernel has no arguments.
    let started = unsafe {
        stream
            .repeat(Rows { start: block.start(), pitch: len }, [len, 1], &[0])
            .and_then(|()| kernel::start(&initializer, &stream, &loaded, piece, &mut []))
    };
    stream.drain().and(started)?;
    Ok(Variables { device: gpu.device, block, _initializer: loaded })
}
