//! One generated kernel with its inputs, and what it means for two runs of it to agree.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::types::Element;

pub const KERNEL_NAME: &str = "random_kernel";

pub struct Case {
    /// The source, with [`crate::marks`].
    pub marked: String,
    pub launch: Launch,
    /// Launches that come first and whose results do not count. They use up the kernel's variants.
    pub warm_ups: Vec<Launch>,
    pub buffers: Vec<Buffer>,
    pub args: Vec<Arg>,
    pub uses_floats: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub offset: Vec<usize>,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
}

pub struct Buffer {
    pub name: String,
    pub element: Element,
    pub data: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Arg {
    /// An index into the buffers.
    Buffer(usize),
    /// A buffer of this size that the kernel ignores, and that makes the launch count as large.
    Ballast(usize),
    Local(usize),
    Value(Vec<u8>),
}

impl Case {
    /// Describes the first buffer that differs. Padding does not count, and all NaNs are equal.
    pub fn difference(&self, expected: &[ByteBuf], actual: &[ByteBuf]) -> Option<String> {
        self.buffers.iter().zip(expected.iter().zip(actual)).find_map(|(buffer, (want, got))| {
            let (size, cells) = buffer.element.layout();
            let starts = (0..want.len()).step_by(size);
            let all = starts.flat_map(|start| cells.iter().map(move |cell| (start, cell)));
            let mut wrong = all.filter_map(|(start, cell)| {
                let [want, got] = [want, got].map(|data| {
                    let bytes = &data[start + cell.offset..][..cell.ty.bytes];
                    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
                });
                let is_nan = |bits| match cell.ty.bytes {
                    4 => f32::from_bits(bits as u32).is_nan(),
                    _ => f64::from_bits(bits).is_nan(),
                };
                let agree = want == got || (cell.ty.is_float() && is_nan(want) && is_nan(got));
                (!agree).then_some((start / size, cell.offset, want, got))
            });
            let (index, offset, want, got) = wrong.next()?;
            let (name, more) = (&buffer.name, wrong.count());
            Some(format!(
                "{name}[{index}] at byte {offset} is {got:#x}, not {want:#x}, and {more} more differ"
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{Class, INT};

    #[test]
    fn only_padding_and_nan_payloads_may_differ() {
        let element = Element::Value(INT.with_class(Class::Float).with_lanes(3));
        let buffers = vec![Buffer { name: "b".into(), element, data: Vec::new() }];
        let case = Case { buffers, ..crate::generate::case(0) };
        let data = |words: [u32; 4]| [ByteBuf::from(words.map(u32::to_le_bytes).concat())];
        let expected = data([0x7fc0_0000, 0, 1, 2]);
        assert_eq!(case.difference(&expected, &data([0xffc0_0001, 0, 1, 9])), None);
        assert_eq!(
            case.difference(&expected, &data([0x7fc0_0000, 1 << 31, 2, 2])).unwrap(),
            "b[0] at byte 4 is 0x80000000, not 0x0, and 1 more differ"
        );
    }
}
