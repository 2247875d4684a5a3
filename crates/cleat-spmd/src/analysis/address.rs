//! Addresses as sums of bytes, whatever types they were written with.

use cleat_llvm::{Layout, Opcode, TypeKind, Value};

/// `constant` plus each term's value times its scale.
#[derive(Default)]
pub struct Offset {
    pub terms: Vec<(Value, i64)>,
    pub constant: i64,
}

impl Offset {
    /// What a `getelementptr` adds to its pointer.
    pub fn of_gep(layout: Layout<'_>, gep: Value) -> Offset {
        let mut offset = Offset::default();
        offset.add_gep(layout, gep);
        offset
    }

    pub fn add_gep(&mut self, layout: Layout<'_>, gep: Value) {
        let mut ty = gep.gep_source_type();
        for (position, index) in gep.operands().into_iter().skip(1).enumerate() {
            match ty.kind() {
                _ if position == 0 => {}
                TypeKind::Array(element, _) | TypeKind::Vector(element, _) => ty = element,
                _ => {
                    let member = index.as_int().expect("a struct's index is constant") as u32;
                    self.constant =
                        self.constant.wrapping_add(layout.member_offset(ty, member) as i64);
                    ty = ty.members()[member as usize];
                    continue;
                }
            }
            let scale = layout.size(ty) as i64;
            match index.as_int() {
                Some(index) => {
                    self.constant = self.constant.wrapping_add(index.wrapping_mul(scale));
                }
                None => self.terms.push((index, scale)),
            }
        }
    }
}

/// The pointers that `pointer` is computed from, or `None` if it is not derived from others.
pub fn sources(pointer: Value) -> Option<Vec<Value>> {
    match pointer.opcode()? {
        Opcode::LLVMGetElementPtr => Some(vec![pointer.operand(0)]),
        Opcode::LLVMPHI => Some(pointer.operands()),
        Opcode::LLVMSelect => Some(pointer.operands()[1..].to_vec()),
        _ => None,
    }
}

/// The one parameter or global that `pointer` is derived from, through any phis and selects.
pub fn base_object(pointer: Value) -> Option<Value> {
    let (mut seen, mut next, mut found) = (vec![pointer], 0, None);
    while let Some(&pointer) = seen.get(next) {
        next += 1;
        let Some(sources) = sources(pointer) else {
            if pointer.opcode().is_some() || found.replace(pointer).is_some() {
                return None;
            }
            continue;
        };
        for source in sources {
            if !seen.contains(&source) {
                seen.push(source);
            }
        }
    }
    found
}
