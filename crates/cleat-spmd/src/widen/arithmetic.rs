//! Widens the instructions that only compute.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Type, Value};

use super::values::leaves;
use super::{Pieces, Widener};
use crate::analysis::operation::{self, inputs};
use crate::analysis::shape::Shape;

impl Widener<'_, '_> {
    pub(super) fn compute(&mut self, instruction: Value) -> Pieces {
        let shape = self.shapes.of(instruction);
        if !matches!(shape, Shape::Linear { .. }) {
            return self.compute_parts(instruction);
        }
        let operands: Vec<_> = inputs(instruction).into_iter().map(|v| self.first(v)).collect();
        let mut pieces = vec![self.rebuild_first(instruction, &operands)];
        if !shape.is_exact(instruction) {
            pieces.extend(self.compute_parts(instruction));
        }
        pieces
    }

    /// The same operation for one lane. That may be inactive, and a disjoint `or` then not disjoint.
    pub(super) fn rebuild_first(&self, instruction: Value, operands: &[Value]) -> Value {
        if instruction.is_a(LLVMOr) && instruction.is_disjoint() {
            return self.b.add(operands[0], operands[1]);
        }
        self.rebuild(instruction, operands, instruction.ty())
    }

    fn compute_parts(&mut self, instruction: Value) -> Pieces {
        let b = self.b;
        let operand = |index| instruction.operand(index);
        let types = self.part_types(instruction.ty());
        match instruction.opcode().expect("an instruction") {
            LLVMExtractElement => vec![self.pick(&self.parts(operand(0)), operand(1))],
            LLVMInsertElement => {
                let (new, index) = (self.vector(operand(1)), self.vector(operand(2)));
                let put = |(at, old)| b.select(b.eq(index, index.ty().constant(at)), new, old);
                (0..).zip(self.parts(operand(0))).map(put).collect()
            }
            LLVMShuffleVector => {
                let both = [self.parts(operand(0)), self.parts(operand(1))].concat();
                let take = |at: Option<u32>| at.map_or(types[0].poison(), |at| both[at as usize]);
                instruction.shuffle_mask().into_iter().map(take).collect()
            }
            LLVMExtractValue => self.parts(operand(0))[leaf_range(instruction)].to_vec(),
            LLVMInsertValue => {
                let mut parts = self.parts(operand(0));
                parts.splice(leaf_range(instruction), self.parts(operand(1)));
                parts
            }
            LLVMBitCast => {
                self.reinterpret(&self.parts(operand(0)), types[0].element(), types.len())
            }
            LLVMCall => self.compute_intrinsic(instruction),
            _ => self.part_by_part(instruction),
        }
    }

    pub(super) fn part_by_part(&self, instruction: Value) -> Pieces {
        let name = operation::intrinsic(instruction).unwrap_or_default();
        let stays_scalar = |position, input: Value| {
            let may = match instruction.opcode() {
                Some(LLVMGetElementPtr) => true,
                Some(LLVMSelect) => position == 0,
                _ => operation::is_flag(&name, position),
            };
            may && input.ty().is_scalar() && self.shapes.is_uniform(input)
        };
        let widen = |(position, input)| match stays_scalar(position, input) {
            true => vec![self.first(input)],
            false => self.parts(input),
        };
        let operands: Vec<Pieces> =
            inputs(instruction).into_iter().enumerate().map(widen).collect();
        let part = |(index, ty): (usize, Type)| {
            // A `select` may have one condition for all parts.
            let operands: Vec<_> =
                operands.iter().map(|parts| parts[index % parts.len()]).collect();
            let result = self.rebuild(instruction, &operands, ty);
            if result.ty().is_scalar() { self.splat(result) } else { result }
        };
        self.part_types(instruction.ty()).into_iter().enumerate().map(part).collect()
    }

    fn compute_intrinsic(&mut self, call: Value) -> Pieces {
        let name = operation::intrinsic(call).expect("only intrinsics are speculatable");
        if !operation::is_elementwise(&name) {
            return self.one_lane_at_a_time(call);
        }
        if !name.ends_with(".with.overflow") {
            return self.part_by_part(call);
        }
        let pairs = self.parts(call.operand(0)).into_iter().zip(self.parts(call.operand(1)));
        let results: Vec<_> =
            pairs.map(|(a, c)| self.b.intrinsic(&format!("llvm.{name}"), &[a, c])).collect();
        (0..2)
            .flat_map(|member| results.iter().map(move |&r| (r, member)))
            .map(|(r, m)| self.b.member(r, m))
            .collect()
    }

    /// The same operation on other operands, without the flags that can make poison of integers.
    pub(super) fn rebuild(&self, instruction: Value, operands: &[Value], ty: Type) -> Value {
        let b = self.b;
        let opcode = instruction.opcode().expect("an instruction");
        let result = match opcode {
            LLVMFNeg => b.fneg(operands[0]),
            LLVMFreeze => return b.freeze(operands[0]),
            // Most processors compare and convert only signed vectors.
            LLVMUIToFP if instruction.is_non_negative() => b.cast(LLVMSIToFP, operands[0], ty),
            LLVMICmp => {
                let either_sign = instruction.is_same_sign() && ty.vector_len().is_some();
                let predicate = instruction.int_predicate();
                let predicate =
                    if either_sign { operation::signed_form(predicate) } else { predicate };
                return b.icmp(predicate, operands[0], operands[1]);
            }
            LLVMFCmp => b.fcmp_like(instruction, operands[0], operands[1]),
            LLVMSelect => b.select(operands[0], operands[1], operands[2]),
            LLVMGetElementPtr => b.gep(instruction.gep_source_type(), operands[0], &operands[1..]),
            LLVMCall => {
                let name = operation::intrinsic(instruction).expect("an intrinsic");
                let overloads = [ty, operands[0].ty()];
                let overloads = &overloads[usize::from(!operation::is_converting(&name))..];
                b.call(b.module.intrinsic(&format!("llvm.{name}"), overloads), operands)
            }
            _ if instruction.is_cast() => b.cast(opcode, operands[0], ty),
            _ => b.binary(opcode, operands[0], operands[1]),
        };
        // A cast to the same type gives back its operand, whose flags are not ours to change.
        if operands.contains(&result) { result } else { result.with_fast_math_of(instruction) }
    }

    fn pick(&self, parts: &[Value], index: Value) -> Value {
        let b = self.b;
        if let Some(&part) = index.as_int().and_then(|at| parts.get(usize::try_from(at).ok()?)) {
            return part;
        }
        let index = self.vector(index);
        let choose =
            |other, (at, &part)| b.select(b.eq(index, index.ty().constant(at)), part, other);
        (1..).zip(&parts[1..]).fold(parts[0], choose)
    }
}

/// The parts that an `extractvalue` or `insertvalue` names.
fn leaf_range(instruction: Value) -> std::ops::Range<usize> {
    let (mut ty, mut start) = (instruction.operand(0).ty(), 0);
    for index in instruction.indices() {
        let members = ty.members();
        start += members[..index as usize].iter().map(|&m| leaves(m).len()).sum::<usize>();
        ty = members[index as usize];
    }
    start..start + leaves(ty).len()
}
