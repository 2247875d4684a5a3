//! Functions of numbers. Most are in `OpenCL.std` under their own names.

use std::sync::LazyLock;

use cleat_llvm::{Type, TypeKind};
use rustc_hash::FxHashMap;
use spirv::{Capability, Op, OpenclStd100Op as Std};

use super::{Call, Parameter, is_float};
use crate::Writer;
use crate::sections::{Id, STANDARD};

static BY_NAME: LazyLock<FxHashMap<String, Std>> = LazyLock::new(|| {
    (0..=u8::MAX.into()).filter_map(Std::from_u32).map(|op| (format!("{op:?}"), op)).collect()
});

fn relation(name: &str) -> Option<Op> {
    Some(match name {
        "isequal" => Op::FOrdEqual,
        "isnotequal" => Op::FUnordNotEqual,
        "isgreater" => Op::FOrdGreaterThan,
        "isgreaterequal" => Op::FOrdGreaterThanEqual,
        "isless" => Op::FOrdLessThan,
        "islessequal" => Op::FOrdLessThanEqual,
        "islessgreater" => Op::FOrdNotEqual,
        "isfinite" => Op::IsFinite,
        "isinf" => Op::IsInf,
        "isnan" => Op::IsNan,
        "isnormal" => Op::IsNormal,
        "isordered" => Op::Ordered,
        "isunordered" => Op::Unordered,
        "signbit" => Op::SignBitSet,
        _ => return None,
    })
}

/// The function that an intrinsic stands for, and how many of its operands that takes.
fn intrinsic(name: &str) -> Option<(&str, usize)> {
    Some(match name.strip_prefix("llvm.")? {
        "fmuladd" => ("mad", 3),
        "minnum" => ("fmin", 2),
        "maxnum" => ("fmax", 2),
        "smin" => ("s_min", 2),
        "smax" => ("s_max", 2),
        "umin" => ("u_min", 2),
        "umax" => ("u_max", 2),
        "abs" => ("s_abs", 1),
        "ctpop" => ("popcount", 1),
        "ctlz" => ("clz", 1),
        "cttz" => ("ctz", 1),
        other => (other, usize::MAX),
    })
}

impl Writer<'_> {
    pub(super) fn extended(&mut self, which: Std, ty: Type, operands: &[u32]) -> Id {
        self.op(Op::ExtInst, ty, &[&[STANDARD, which as u32], operands].concat())
    }

    pub(super) fn math(&mut self, call: &Call<'_>) -> Option<Id> {
        let Call { name, ty, .. } = *call;
        let from = call.arguments.first()?.ty();
        let op = match name {
            "dot" if is_float(ty) && from.vector_len().is_none() => Op::FMul,
            "dot" if is_float(ty) => Op::Dot,
            _ if name.starts_with("dot") => return Some(self.integer_dot(call)),
            "bitfield_insert" => Op::BitFieldInsert,
            "bitfield_extract_signed" => Op::BitFieldSExtract,
            "bitfield_extract_unsigned" => Op::BitFieldUExtract,
            "bit_reverse" | "llvm.bitreverse" => Op::BitReverse,
            "any" | "all" => {
                let (value, zero) = (self.value(call.arguments[0]), self.value(from.zero()));
                let mut truth = self.op(Op::SLessThan, self.bools(from), &[value, zero]);
                if from.vector_len().is_some() {
                    truth = self.op(
                        if name == "any" { Op::Any } else { Op::All },
                        self.bools(ty),
                        &[truth],
                    );
                }
                return Some(self.number_of(truth, ty, 1));
            }
            _ => {
                let Some(op) = relation(name) else { return self.standard(call) };
                let operands = self.values_of(call.arguments);
                let truth = self.op(op, self.bools(ty), &operands);
                return Some(self.number_of(
                    truth,
                    ty,
                    if ty.vector_len().is_some() { -1 } else { 1 },
                ));
            }
        };
        if name != "dot" {
            self.out.need(Capability::BitInstructions);
        }
        let operands = self.values_of(call.arguments);
        Some(self.op(op, ty, &operands))
    }

    fn standard(&mut self, call: &Call<'_>) -> Option<Id> {
        let (name, count) = intrinsic(call.name).unwrap_or((call.name, usize::MAX));
        let of_floats = match name {
            "clamp" => "fclamp",
            "max" => "fmax_common",
            "min" => "fmin_common",
            _ => name,
        };
        let by_kind = call.by_kind([format!("s_{name}"), format!("u_{name}"), of_floats.into()]);
        let which = *BY_NAME.get(&by_kind).or(BY_NAME.get(name))?;
        let mut operands = Vec::new();
        for &argument in call.arguments.iter().take(count) {
            operands.push(match (argument.ty().kind(), call.ty.vector_len()) {
                (TypeKind::Pointer(_), _) => match which {
                    Std::fract | Std::modf | Std::sincos => self.pointer_to(argument, call.ty),
                    Std::printf => self.value(argument),
                    _ => self.pointer_to(argument, call.ty.with_element(self.context.int(32))),
                },
                // OpenCL C takes some scalars beside vectors, and SPIR-V none.
                (TypeKind::Int(_) | TypeKind::Float(_), Some(lanes)) => {
                    let copies = vec![self.value(argument); lanes as usize];
                    self.op(Op::CompositeConstruct, argument.ty().vector(lanes), &copies)
                }
                _ => self.value(argument),
            });
        }
        Some(self.extended(which, call.ty, &operands))
    }

    fn integer_dot(&mut self, call: &Call<'_>) -> Id {
        let mut operands = self.values_of(call.arguments);
        self.out.need(Capability::DotProduct);
        let are_unsigned = match call.name.split_once("packed_") {
            Some((_, signs)) => {
                self.out.need(Capability::DotProductInput4x8BitPacked);
                operands.push(spirv::PackedVectorFormat::PackedVectorFormat4x8Bit as u32);
                [0, 1].map(|at| signs.as_bytes()[at] == b'u')
            }
            None => {
                self.out.need(Capability::DotProductInput4x8Bit);
                let first = call.first();
                let second = if first.rest.starts_with('S') {
                    &first
                } else {
                    &Parameter::first_of(first.rest)
                };
                [first.is_unsigned(), second.is_unsigned()]
            }
        };
        let [plain, saturating] = match are_unsigned {
            [false, false] => [Op::SDot, Op::SDotAccSat],
            [true, true] => [Op::UDot, Op::UDotAccSat],
            _ => [Op::SUDot, Op::SUDotAccSat],
        };
        if are_unsigned == [true, false] {
            operands.swap(0, 1);
        }
        self.op(if call.name.contains("acc_sat") { saturating } else { plain }, call.ty, &operands)
    }
}
