//! LLVM's instructions and constant expressions.

use cleat_llvm::Opcode::{self, *};
use cleat_llvm::{FloatPredicate, IntPredicate, Type, TypeKind, Value};
use spirv::{Decoration, FPFastMathMode, MemoryAccess, Op};

use crate::Writer;
use crate::declarations::GENERIC;
use crate::sections::Id;

fn is_bool(ty: Type) -> bool {
    ty.element().int_bits() == Some(1)
}

/// The instruction that takes the same operands, and no `bool` unless it is logical.
fn direct(opcode: Opcode, is_logical: bool) -> Option<Op> {
    Some(match opcode {
        LLVMAnd | LLVMMul if is_logical => Op::LogicalAnd,
        LLVMOr if is_logical => Op::LogicalOr,
        LLVMXor | LLVMAdd | LLVMSub if is_logical => Op::LogicalNotEqual,
        LLVMAdd => Op::IAdd,
        LLVMSub => Op::ISub,
        LLVMMul => Op::IMul,
        LLVMUDiv => Op::UDiv,
        LLVMSDiv => Op::SDiv,
        LLVMURem => Op::UMod,
        LLVMSRem => Op::SRem,
        LLVMShl => Op::ShiftLeftLogical,
        LLVMLShr => Op::ShiftRightLogical,
        LLVMAShr => Op::ShiftRightArithmetic,
        LLVMAnd => Op::BitwiseAnd,
        LLVMOr => Op::BitwiseOr,
        LLVMXor => Op::BitwiseXor,
        LLVMFNeg => Op::FNegate,
        LLVMFAdd => Op::FAdd,
        LLVMFSub => Op::FSub,
        LLVMFMul => Op::FMul,
        LLVMFDiv => Op::FDiv,
        LLVMFRem => Op::FRem,
        LLVMTrunc | LLVMZExt => Op::UConvert,
        LLVMSExt => Op::SConvert,
        LLVMFPToUI => Op::ConvertFToU,
        LLVMFPToSI => Op::ConvertFToS,
        LLVMUIToFP => Op::ConvertUToF,
        LLVMSIToFP => Op::ConvertSToF,
        LLVMFPTrunc | LLVMFPExt => Op::FConvert,
        LLVMPtrToInt => Op::ConvertPtrToU,
        LLVMIntToPtr => Op::ConvertUToPtr,
        LLVMBitCast => Op::Bitcast,
        LLVMSelect => Op::Select,
        LLVMFreeze => Op::CopyObject,
        _ => return None,
    })
}

fn integer_test(predicate: IntPredicate) -> Op {
    use IntPredicate::*;
    match predicate {
        LLVMIntEQ => Op::IEqual,
        LLVMIntNE => Op::INotEqual,
        LLVMIntUGT => Op::UGreaterThan,
        LLVMIntUGE => Op::UGreaterThanEqual,
        LLVMIntULT => Op::ULessThan,
        LLVMIntULE => Op::ULessThanEqual,
        LLVMIntSGT => Op::SGreaterThan,
        LLVMIntSGE => Op::SGreaterThanEqual,
        LLVMIntSLT => Op::SLessThan,
        LLVMIntSLE => Op::SLessThanEqual,
    }
}

fn float_test(predicate: FloatPredicate) -> Option<Op> {
    use FloatPredicate::*;
    Some(match predicate {
        LLVMRealOEQ => Op::FOrdEqual,
        LLVMRealOGT => Op::FOrdGreaterThan,
        LLVMRealOGE => Op::FOrdGreaterThanEqual,
        LLVMRealOLT => Op::FOrdLessThan,
        LLVMRealOLE => Op::FOrdLessThanEqual,
        LLVMRealONE => Op::FOrdNotEqual,
        LLVMRealORD => Op::Ordered,
        LLVMRealUNO => Op::Unordered,
        LLVMRealUEQ => Op::FUnordEqual,
        LLVMRealUGT => Op::FUnordGreaterThan,
        LLVMRealUGE => Op::FUnordGreaterThanEqual,
        LLVMRealULT => Op::FUnordLessThan,
        LLVMRealULE => Op::FUnordLessThanEqual,
        LLVMRealUNE => Op::FUnordNotEqual,
        LLVMRealPredicateFalse | LLVMRealPredicateTrue => return None,
    })
}

pub fn memory_operands(alignment: u64, is_volatile: bool) -> [u32; 2] {
    let volatile = if is_volatile { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
    [(volatile | MemoryAccess::ALIGNED).bits(), alignment as u32]
}

impl Writer<'_> {
    /// The result, or any ID for an instruction that has none.
    pub(crate) fn operation(&mut self, opcode: Opcode, value: Value) -> Id {
        let (ty, operands) = (value.ty(), value.operands());
        let access = || memory_operands(value.alignment(), value.is_volatile());
        match opcode {
            LLVMCall => return self.call(value),
            LLVMGetElementPtr => return self.access_chain(value),
            LLVMLoad | LLVMStore if value.is_atomic() => {
                return self.out.refuse("Clang's own atomic functions");
            }
            LLVMLoad => {
                let pointer = self.pointer_to(operands[0], ty);
                return self.op(Op::Load, ty, &[[pointer].as_slice(), &access()].concat());
            }
            LLVMStore => {
                let pointer = self.pointer_to(operands[1], operands[0].ty());
                let stored = self.value(operands[0]);
                self.statement(Op::Store, &[[pointer, stored], access()].concat());
                return 0;
            }
            _ => {}
        }
        let (ids, int) = (self.values_of(&operands), ty.with_element(self.context.int(32)));
        let from = operands.first().map_or(ty, |first| first.ty());
        let (op, words) = match opcode {
            LLVMICmp => {
                let ids = ids.iter().map(|&id| match from.kind() {
                    TypeKind::Pointer(_) => self.op(Op::ConvertPtrToU, self.context.int(64), &[id]),
                    _ if is_bool(from) => self.number_of(id, int, -1),
                    _ => id,
                });
                (integer_test(value.int_predicate()), ids.collect())
            }
            LLVMFCmp => match float_test(value.float_predicate()) {
                Some(op) => (op, ids),
                None => return self.out.refuse("a comparison that ignores its operands"),
            },
            LLVMZExt if is_bool(from) => return self.number_of(ids[0], ty, 1),
            LLVMSExt if is_bool(from) => return self.number_of(ids[0], ty, -1),
            LLVMUIToFP if is_bool(from) => (Op::ConvertSToF, vec![self.number_of(ids[0], int, 1)]),
            LLVMSIToFP if is_bool(from) => (Op::ConvertSToF, vec![self.number_of(ids[0], int, -1)]),
            LLVMTrunc if is_bool(ty) => {
                let one = self.value(from.constant(1));
                let lowest = self.op(Op::BitwiseAnd, from, &[ids[0], one]);
                return self.truth_of(lowest, from);
            }
            LLVMBitCast if is_bool(ty) || is_bool(from) => {
                return self.out.refuse("a vector of bits");
            }
            LLVMAddrSpaceCast if ty.address_space() == Some(GENERIC) => (Op::PtrCastToGeneric, ids),
            LLVMAddrSpaceCast if from.address_space() == Some(GENERIC) => {
                (Op::GenericCastToPtr, ids)
            }
            LLVMAddrSpaceCast => {
                (Op::ConvertUToPtr, vec![self.op(Op::ConvertPtrToU, self.context.int(64), &ids)])
            }
            LLVMExtractElement => match lane(from, operands[1]) {
                Some(lane) => (Op::CompositeExtract, vec![ids[0], lane]),
                None => (Op::VectorExtractDynamic, ids),
            },
            LLVMInsertElement => match lane(from, operands[2]) {
                Some(lane) => (Op::CompositeInsert, vec![ids[1], ids[0], lane]),
                None => (Op::VectorInsertDynamic, ids),
            },
            LLVMShuffleVector => {
                let lanes = value.shuffle_mask().into_iter().map(|lane| lane.unwrap_or(u32::MAX));
                (Op::VectorShuffle, ids.into_iter().chain(lanes).collect())
            }
            LLVMExtractValue => (Op::CompositeExtract, [ids, value.indices()].concat()),
            LLVMInsertValue => {
                (Op::CompositeInsert, [vec![ids[1], ids[0]], value.indices()].concat())
            }
            LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence => {
                return self.out.refuse("Clang's own atomic functions");
            }
            _ => match direct(opcode, is_bool(ty)) {
                Some(op) => (op, ids),
                None => return self.out.refuse(format!("the instruction {value:?}")),
            },
        };
        let id = self.op(op, ty, &words);
        if !self.is_constant {
            self.grant_liberties(id, op, value);
        }
        id
    }

    fn grant_liberties(&mut self, id: Id, op: Op, value: Value) {
        match op {
            Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical => {
                let kinds = [Decoration::NoSignedWrap, Decoration::NoUnsignedWrap];
                for (decoration, _) in
                    kinds.into_iter().zip(value.never_wraps()).filter(|pair| pair.1)
                {
                    self.out.decorate(id, decoration, &[]);
                }
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => {
                let math = value.fast_math();
                let flags = [
                    (math.no_nans, FPFastMathMode::NOT_NAN),
                    (math.no_infinities, FPFastMathMode::NOT_INF),
                    (math.no_signed_zeros, FPFastMathMode::NSZ),
                    (math.allows_reciprocal, FPFastMathMode::ALLOW_RECIP),
                    (math.allows_all, FPFastMathMode::FAST),
                ];
                let mode = flags.iter().filter(|flag| flag.0).map(|flag| flag.1.bits()).sum();
                if mode != 0 {
                    self.out.decorate(id, Decoration::FPFastMathMode, &[mode]);
                }
            }
            _ => {}
        }
    }

    fn access_chain(&mut self, address: Value) -> Id {
        let (operands, source) = (address.operands(), address.gep_source_type());
        let pointee = operands.iter().skip(2).fold(source, |ty, index| match ty.kind() {
            TypeKind::Array(element, _) | TypeKind::Vector(element, _) => element,
            _ => ty.members()[index.as_int().expect("a member's index is constant") as usize],
        });
        let ids =
            [vec![self.pointer_to(operands[0], source)], self.values_of(&operands[1..])].concat();
        let op =
            if address.is_in_bounds() { Op::InBoundsPtrAccessChain } else { Op::PtrAccessChain };
        let ty = self.pointer_type(address.ty(), pointee);
        let typed = self.op_of(op, ty, &ids);
        self.pointer_to_bytes(address, pointee, typed)
    }
}

/// A constant index that lies inside a vector.
fn lane(vector: Type, index: Value) -> Option<u32> {
    u32::try_from(index.as_int()?).ok().filter(|&lane| Some(lane) < vector.vector_len())
}
