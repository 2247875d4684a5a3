//! A module's words, in the order that SPIR-V lays down.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Capability, Decoration, MAGIC_NUMBER, MemoryModel, Op};

pub type Id = u32;

/// The newest that every device with OpenCL 3.1 reads.
const VERSION: u32 = 0x0001_0400;

/// The ID of `OpenCL.std`.
pub const STANDARD: Id = 1;

#[derive(Clone, Copy)]
pub enum Section {
    Capabilities,
    Extensions,
    Model,
    EntryPoints,
    Modes,
    Strings,
    Names,
    Decorations,
    Declarations,
    Code,
}

#[derive(Default)]
pub struct Sections {
    words: [Vec<u32>; Section::Code as usize + 1],
    last_id: Id,
    capabilities: BTreeSet<Capability>,
    declared: FxHashMap<(Op, Option<Id>, Vec<u32>), Id>,
    refusal: Option<String>,
}

pub fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(size_of::<u32>()), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// A number of `bits` bits, as the words of a literal.
pub fn literal(number: i64, bits: u32) -> Vec<u32> {
    let number = number as u64 & u64::MAX >> (64 - bits);
    [number as u32, (number >> 32) as u32][..bits.div_ceil(32) as usize].to_vec()
}

fn extension(capability: Capability) -> Option<&'static str> {
    use Capability::*;
    Some(match capability {
        AtomicFloat16AddEXT => "SPV_EXT_shader_atomic_float16_add",
        AtomicFloat32AddEXT | AtomicFloat64AddEXT => "SPV_EXT_shader_atomic_float_add",
        AtomicFloat16MinMaxEXT | AtomicFloat32MinMaxEXT | AtomicFloat64MinMaxEXT => {
            "SPV_EXT_shader_atomic_float_min_max"
        }
        BitInstructions => "SPV_KHR_bit_instructions",
        DotProduct => "SPV_KHR_integer_dot_product",
        GroupUniformArithmeticKHR => "SPV_KHR_uniform_group_instructions",
        GroupNonUniformRotateKHR => "SPV_KHR_subgroup_rotate",
        _ => return None,
    })
}

impl Sections {
    pub fn new() -> Self {
        let capabilities = [Capability::Addresses, Capability::Kernel].into();
        let mut new = Self { last_id: STANDARD, capabilities, ..Self::default() };
        new.add(
            Section::Model,
            Op::ExtInstImport,
            &[vec![STANDARD], string("OpenCL.std")].concat(),
        );
        let models = [AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32];
        new.add(Section::Model, Op::MemoryModel, &models);
        new
    }

    pub fn fresh(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// Makes [`Self::finish`] fail, and gives an ID with which to go on until then.
    pub fn refuse(&mut self, what: impl Into<String>) -> Id {
        self.refusal.get_or_insert(what.into());
        0
    }

    pub fn need(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    pub fn add(&mut self, section: Section, op: Op, operands: &[u32]) {
        let Ok(count) = u16::try_from(operands.len() + 1) else {
            self.refuse(format!("an Op{op:?} of over {} words", u16::MAX));
            return;
        };
        self.words[section as usize].push(u32::from(count) << 16 | op as u32);
        self.words[section as usize].extend(operands);
    }

    pub fn code(&mut self) -> &mut Vec<u32> {
        &mut self.words[Section::Code as usize]
    }

    /// A type, or a constant of the type `ty`. Each is declared once.
    pub fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let key = (op, ty, operands.to_vec());
        self.declared.get(&key).copied().unwrap_or_else(|| {
            let id = self.declare_another(op, ty, operands);
            self.declared.insert(key, id);
            id
        })
    }

    pub fn declare_another(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.fresh();
        self.add(Section::Declarations, op, &[ty.as_slice(), &[id], operands].concat());
        id
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.add(
            Section::Decorations,
            Op::Decorate,
            &[&[id, decoration as u32], operands].concat(),
        );
    }

    pub fn name(&mut self, id: Id, name: &str) {
        if !name.is_empty() {
            self.add(Section::Names, Op::Name, &[vec![id], string(name)].concat());
        }
    }

    pub fn finish(mut self) -> Result<Vec<u8>, String> {
        let capabilities = std::mem::take(&mut self.capabilities);
        for &capability in &capabilities {
            self.add(Section::Capabilities, Op::Capability, &[capability as u32]);
        }
        for name in capabilities.into_iter().filter_map(extension).collect::<BTreeSet<_>>() {
            self.add(Section::Extensions, Op::Extension, &string(name));
        }
        let header = [MAGIC_NUMBER, VERSION, 0, self.last_id + 1, 0];
        let words = header.iter().chain(self.words.iter().flatten());
        self.refusal.map_or_else(|| Ok(words.flat_map(|word| word.to_le_bytes()).collect()), Err)
    }
}
