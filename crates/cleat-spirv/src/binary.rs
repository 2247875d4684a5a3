//! A module's words, cut into instructions.

use spirv::{Decoration, MAGIC_NUMBER, Op};

use crate::support::NEWEST_READ;
use crate::{Error, Id, Result};

const HEADER_WORDS: usize = 5;

/// Whether `bytes` start as SPIR-V does, in either byte order. No OpenCL C source does.
pub fn has_magic_number(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// A module with a valid header, whose instructions all have known opcodes and end within it.
#[derive(Clone)]
pub struct Module {
    words: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'m> {
    pub op: Op,
    pub operands: Words<'m>,
    /// In words, from the module's start.
    pub offset: usize,
}

/// Operands, of which there may be too few.
#[derive(Clone, Copy)]
pub(crate) struct Words<'m>(pub &'m [u32]);

impl Module {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(has_magic_number(bytes), "it does not start with SPIR-V's magic number");
        let (words, rest) = bytes.as_chunks();
        ensure!(rest.is_empty(), "its {} bytes are not a whole number of words", bytes.len());
        ensure!(words.len() >= HEADER_WORDS, "it ends inside its header");
        let is_little_endian = words[0] == MAGIC_NUMBER.to_le_bytes();
        let decode = if is_little_endian { u32::from_le_bytes } else { u32::from_be_bytes };
        let module = Self { words: words.iter().copied().map(decode).collect() };

        let [_, major, minor, _] = module.words[1].to_be_bytes();
        ensure!(
            major == 1 && minor <= NEWEST_READ,
            "it has version {major}.{minor}, and Cleat reads 1.0 to 1.{NEWEST_READ}"
        );
        let (mut offset, mut has_memory_model) = (HEADER_WORDS, false);
        while offset < module.words.len() {
            let instruction = module.instruction_at(offset)?;
            has_memory_model |= instruction.op == Op::MemoryModel;
            offset = instruction.end();
        }
        ensure!(has_memory_model, "it has no OpMemoryModel");
        Ok(module)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    pub(crate) fn word_count(&self) -> usize {
        self.words.len()
    }

    fn instruction_at(&self, offset: usize) -> Result<Instruction<'_>> {
        let (count, opcode) = (self.words[offset] as usize >> 16, self.words[offset] & 0xffff);
        let at = offset * size_of::<u32>();
        ensure!(count > 0, "the instruction at byte {at:#x} has no words");
        let Some(op) = Op::from_u32(opcode) else {
            bail!("the instruction at byte {at:#x} has the unknown opcode {opcode}");
        };
        let Some(operands) = self.words.get(offset + 1..offset + count) else {
            bail!("it ends inside the Op{op:?} at byte {at:#x}");
        };
        Ok(Instruction { op, operands: Words(operands), offset })
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        let at = |offset| (offset < self.words.len()).then(|| self.instruction_at(offset).ok())?;
        std::iter::successors(at(HEADER_WORDS), move |last| at(last.end()))
    }

    /// The size in bytes of the specialization constant `spec_id`, if there is one.
    pub fn constant_size(&self, spec_id: u32) -> Option<usize> {
        self.constants(spec_id).first().map(|&(_, bytes)| bytes)
    }

    /// Makes `value` the default of the specialization constants that have `spec_id` and its size.
    pub fn specialize(&mut self, spec_id: u32, value: &[u8]) {
        for (offset, _) in self.constants(spec_id).into_iter().filter(|c| c.1 == value.len()) {
            let (first, rest) = self.words[offset..].split_first_mut().expect("it is there");
            if *first & 0xffff == Op::SpecConstant as u32 {
                for (word, bytes) in rest[2..].iter_mut().zip(value.chunks(size_of::<u32>())) {
                    *word = bytes.iter().rev().fold(0, |high, &low| high << 8 | u32::from(low));
                }
            } else {
                let op = if value == [0] { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
                *first = *first & !0xffff | op as u32;
            }
        }
    }

    /// The offset and the size of each constant that has `spec_id`.
    fn constants(&self, spec_id: u32) -> Vec<(usize, usize)> {
        let mut decorated = rustc_hash::FxHashSet::<Id>::default();
        let mut sizes = rustc_hash::FxHashMap::<Id, usize>::default();
        let mut found = Vec::new();
        for Instruction { op, operands, offset } in self.instructions() {
            match (op, operands.0) {
                (Op::Decorate, &[id, decoration, value])
                    if decoration == Decoration::SpecId as u32 && value == spec_id =>
                {
                    decorated.insert(id);
                }
                (Op::GroupDecorate, [group, targets @ ..]) if decorated.contains(group) => {
                    decorated.extend(targets);
                }
                (Op::TypeInt | Op::TypeFloat, &[id, bits, ..]) => {
                    sizes.insert(id, (bits as usize).div_ceil(8));
                }
                (Op::SpecConstantTrue | Op::SpecConstantFalse, [_, id])
                    if decorated.contains(id) =>
                {
                    found.push((offset, 1));
                }
                (Op::SpecConstant, [ty, id, value @ ..]) if decorated.contains(id) => {
                    let size = sizes.get(ty).filter(|&&size| size <= size_of_val(value));
                    found.extend(size.map(|&size| (offset, size)));
                }
                (Op::Function, _) => break,
                _ => {}
            }
        }
        found
    }
}

impl Instruction<'_> {
    fn end(&self) -> usize {
        self.offset + 1 + self.operands.0.len()
    }

    /// Says where an error is, by the offset that `spirv-dis --offsets` shows.
    pub fn locate(&self, error: Error) -> Error {
        Error(format!("Op{:?} at byte {:#x}: {error}", self.op, self.offset * size_of::<u32>()))
    }
}

impl<'m> Words<'m> {
    pub fn get(self, index: usize) -> Result<u32> {
        self.0.get(index).copied().ok_or_else(|| Error("it has too few operands".into()))
    }

    pub fn optional(self, index: usize) -> Option<u32> {
        self.0.get(index).copied()
    }

    pub fn first<const N: usize>(self) -> Result<[u32; N]> {
        self.get(N - 1)?;
        Ok(std::array::from_fn(|index| self.0[index]))
    }

    pub fn skip(self, count: usize) -> Self {
        Self(self.0.get(count..).unwrap_or_default())
    }

    /// The string that these words start with, and the words after it.
    pub fn string(self) -> Result<(String, Self)> {
        let bytes = self.0.iter().flat_map(|word| word.to_le_bytes());
        let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        ensure!(bytes.len() < size_of_val(self.0), "a string does not end");
        let rest = self.skip(bytes.len() / size_of::<u32>() + 1);
        Ok((String::from_utf8_lossy(&bytes).into_owned(), rest))
    }

    /// An operand that is one of an enumeration's values.
    pub fn choice<T>(self, index: usize, from: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.get(index)?;
        let kind = std::any::type_name::<T>().rsplit(':').next().unwrap_or_default();
        from(word).ok_or_else(|| Error(format!("{word} is not a known {kind}")))
    }
}
