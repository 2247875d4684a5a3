//! Assembly as LLVM's machine model sees it: the Rust side of `shim/mca.cpp`.

use std::ffi::c_void;
use std::slice;

use llvm_sys::prelude::LLVMValueRef;

use crate::Value;
use crate::shim::{Bytes, Sink};

/// A processor of an architecture that is linked in.
#[derive(Clone, Debug)]
pub struct Subtarget {
    pub(crate) triple: String,
    pub(crate) processor: String,
    pub(crate) features: String,
}

#[repr(C)]
struct RawSubtarget<'a>([Bytes<'a>; 3]);

/// The cycles for which an instruction keeps all units of a port busy.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Pressure {
    pub port: u32,
    pub cycles: f32,
}

#[repr(C)]
struct RawFacts {
    line: usize,
    is_modelled: bool,
    loads: bool,
    stores: bool,
    latency: u32,
    micro_operations: u32,
    reads: *const u32,
    writes: *const u32,
    pressures: *const Pressure,
    read_count: usize,
    write_count: usize,
    pressure_count: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Calls, returns and what the model leaves out have no timing.
    pub is_modelled: bool,
    pub loads: bool,
    pub stores: bool,
    pub latency: u32,
    pub micro_operations: u32,
    /// Indices into [`Listing::register_units`].
    pub reads: Vec<u32>,
    pub writes: Vec<u32>,
    pub pressures: Vec<Pressure>,
}

type Receive = unsafe extern "C" fn(*mut c_void, &RawFacts);

unsafe extern "C" {
    safe fn cleat_listing_read(subtarget: RawSubtarget<'_>, text: Bytes<'_>) -> *mut c_void;
    fn cleat_listing_free(listing: *mut c_void);
    fn cleat_listing_names(listing: *const c_void, units: Sink<'_>, ports: Sink<'_>) -> u32;
    fn cleat_listing_describe(listing: *const c_void, state: *mut c_void, receive: Receive);
    fn cleat_listing_simulate(
        listing: *const c_void,
        lines: *const usize,
        count: usize,
        iterations: u32,
        retired: *mut u32,
    ) -> bool;
    safe fn cleat_assemble(subtarget: RawSubtarget<'_>, text: Bytes<'_>, object: Sink<'_>) -> bool;
    safe fn cleat_processor_names(triple: Bytes<'_>, names: Sink<'_>);
    fn cleat_evaluate(instruction: LLVMValueRef, operands: *const Value) -> LLVMValueRef;
}

pub struct Listing {
    raw: *mut c_void,
    /// For each line. One that was not understood has the default.
    pub facts: Vec<Facts>,
    /// The smallest parts of registers, by LLVM's names.
    pub register_units: Vec<String>,
    pub ports: Vec<String>,
    /// The micro-operations that the processor takes in a cycle, or 0 if it has no model.
    pub dispatch_width: u32,
}

impl Subtarget {
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// The same instructions, with the timings of another processor.
    pub fn timed_as(self, processor: &str) -> Self {
        Self { processor: processor.into(), ..self }
    }

    fn raw(&self) -> RawSubtarget<'_> {
        RawSubtarget([&self.triple, &self.processor, &self.features].map(Bytes::new))
    }

    /// An object file, unless the architecture has no assembler or the text has errors.
    pub fn assemble(&self, text: &str) -> Option<Vec<u8>> {
        let mut object = Vec::new();
        cleat_assemble(self.raw(), Bytes::new(text), Sink::new(&mut object)).then_some(object)
    }

    /// Each of the `lines` is one instruction.
    pub fn read(&self, lines: &[&str]) -> Listing {
        unsafe extern "C" fn receive(all: *mut c_void, raw: &RawFacts) {
            // SAFETY: the state is the vector below, and the shim's arrays have these lengths.
            unsafe {
                (&mut *all.cast::<Vec<Facts>>())[raw.line] = Facts {
                    is_modelled: raw.is_modelled,
                    loads: raw.loads,
                    stores: raw.stores,
                    latency: raw.latency,
                    micro_operations: raw.micro_operations,
                    reads: slice::from_raw_parts(raw.reads, raw.read_count).to_vec(),
                    writes: slice::from_raw_parts(raw.writes, raw.write_count).to_vec(),
                    pressures: slice::from_raw_parts(raw.pressures, raw.pressure_count).to_vec(),
                };
            }
        }
        let raw = cleat_listing_read(self.raw(), Bytes::new(&(lines.join("\n") + "\n")));
        let mut facts = vec![Facts::default(); lines.len()];
        let (mut units, mut ports) = (Vec::new(), Vec::new());
        // SAFETY: the listing is live, and `receive` gets the state that it expects.
        let dispatch_width = unsafe {
            cleat_listing_describe(raw, (&raw mut facts).cast(), receive);
            cleat_listing_names(raw, Sink::new(&mut units), Sink::new(&mut ports))
        };
        Listing { raw, facts, register_units: names(&units), ports: names(&ports), dispatch_width }
    }
}

impl Listing {
    /// Runs modelled instructions as a loop. Gives the cycle in which each retires, iteration after
    /// iteration.
    pub fn simulate(&self, lines: &[usize], iterations: u32) -> Option<Vec<u32>> {
        let mut retired = vec![0; lines.len() * iterations as usize];
        if retired.is_empty() || !lines.iter().all(|&line| self.facts[line].is_modelled) {
            return None;
        }
        let (start, count) = (lines.as_ptr(), lines.len());
        // SAFETY: the listing is live, and `retired` has room for every iteration.
        unsafe { cleat_listing_simulate(self.raw, start, count, iterations, retired.as_mut_ptr()) }
            .then_some(retired)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        // SAFETY: the listing is live, and is freed only here.
        unsafe { cleat_listing_free(self.raw) }
    }
}

/// The processors that LLVM knows for an architecture.
pub fn processor_names(triple: &str) -> Vec<String> {
    crate::ir::register_targets();
    let mut list = Vec::new();
    cleat_processor_names(Bytes::new(triple), Sink::new(&mut list));
    names(&list)
}

fn names(list: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(list).split_terminator(',').map(String::from).collect()
}

impl Value {
    /// What this instruction, which is no phi, gives if its operands are these constants.
    pub fn evaluate(self, operands: &[Value]) -> Option<Value> {
        // SAFETY: the values are live, and the caller gives a constant for each operand.
        Value::optional(unsafe { cleat_evaluate(self.0, operands.as_ptr()) })
    }
}
