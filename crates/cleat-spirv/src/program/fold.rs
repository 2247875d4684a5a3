//! Evaluates `OpSpecConstantOp`, since the length of an array or an initializer may need its value.
//!
//! Whatever this declines, malformed or not, is left to the functions that use it.

use spirv::Op::{self, *};

use super::{Operation, Program};
use crate::types::Type;
use crate::value::Value;

/// Of a composite that is rebuilt with one member changed.
const MOST_MEMBERS: u64 = 4096;

pub fn is_allowed(op: Op) -> bool {
    let ranges = [
        (AccessChain, InBoundsPtrAccessChain),
        (VectorShuffle, CompositeInsert),
        (ConvertFToU, FMod),
        (LogicalEqual, Not),
        (UntypedAccessChainKHR, UntypedInBoundsAccessChainKHR),
        (UntypedPtrAccessChainKHR, UntypedInBoundsPtrAccessChainKHR),
    ];
    ranges.iter().any(|&(first, last)| (first as u32..=last as u32).contains(&(op as u32)))
}

impl Program<'_> {
    pub(super) fn fold(&self, operation: &Operation<'_>) -> Option<Value> {
        let Operation { op, ty, operands, .. } = operation;
        if let Some(chain) = self.chain(operation, |id| self.constant(id)).ok()? {
            let text = format_args!("getelementptr {} ({})", chain.flags, chain.operands());
            return Some(Value::new(ty, text.to_string()));
        }
        let operand = |index| self.constant(operands.optional(index)?).ok();
        let first = operand(0)?;
        let cast = |name| Some(Value::new(ty, format_args!("{name} ({first} to {ty})")));
        match (op, &first.ty, ty) {
            (Bitcast, from, to) if from == to => Some(first),
            (
                Bitcast | PtrCastToGeneric | GenericCastToPtr,
                Type::Pointer(..),
                Type::Pointer(..),
            ) => cast("addrspacecast"),
            (Bitcast | ConvertPtrToU, Type::Pointer(..), Type::Int(_)) => cast("ptrtoint"),
            (Bitcast | ConvertUToPtr, Type::Int(_), Type::Pointer(..)) => cast("inttoptr"),
            (CompositeExtract, ..) => {
                operands.skip(1).0.iter().try_fold(first, |whole, &at| whole.member(at.into()))
            }
            (CompositeInsert, ..) => self.replace(&operand(1)?, operands.skip(2).0, first),
            (VectorShuffle, ..) => {
                let (second, len) = (operand(1)?, first.ty.lanes());
                let lane = |&at: &u32| match at {
                    u32::MAX => Some(Value::undefined(ty.element())),
                    _ if at < len => first.member(at.into()),
                    _ => second.member((at - len).into()),
                };
                let lanes = operands.skip(2).0.iter().map(lane).collect::<Option<_>>()?;
                Value::composite(ty, lanes).ok()
            }
            (Select, Type::Bool, _) => operand(if first.bits()? == 1 { 1 } else { 2 }),
            _ => {
                let values: Vec<_> = (0..operands.0.len()).map(operand).collect::<Option<_>>()?;
                if ty.lanes() == 1 {
                    return scalar(*op, ty, &values);
                }
                let lane = |at: u32| {
                    let of = |v: &Value| v.member(at.into()).filter(|_| v.ty.lanes() == ty.lanes());
                    scalar(*op, ty.element(), &values.iter().map(of).collect::<Option<Vec<_>>>()?)
                };
                Value::composite(ty, (0..ty.lanes()).map(lane).collect::<Option<_>>()?).ok()
            }
        }
    }

    fn replace(&self, whole: &Value, path: &[u32], part: Value) -> Option<Value> {
        let Some((&index, rest)) = path.split_first() else { return Some(part) };
        let count = whole.ty.member_count().ok().filter(|&count| count <= MOST_MEMBERS)?;
        let mut members: Vec<_> = (0..count).map(|at| whole.member(at)).collect::<Option<_>>()?;
        let member = members.get_mut(index as usize)?;
        *member = self.replace(member, rest, part)?;
        let whole = Value::composite(&whole.ty, members).ok()?;
        self.spend(whole.text.len()).ok().map(|()| whole)
    }
}

fn scalar(op: Op, ty: &Type, operands: &[Value]) -> Option<Value> {
    if !matches!(ty, Type::Bool | Type::Int(_) | Type::Float(_)) {
        return None;
    }
    let (first, last) = (operands.first()?, operands.last()?);
    let (a, b) = (first.bits()?, last.bits()?);
    let signed = |value: &Value, bits: u64| {
        let spare = 64 - value.ty.bits();
        (bits << spare) as i64 >> spare
    };
    let (i, j) = (signed(first, a), signed(last, b));
    let bits = match (op, operands.len()) {
        (Bitcast, 1) if first.ty.bits() == ty.bits() => a,
        (Select, 3) => operands[if a == 1 { 1 } else { 2 }].bits()?,
        (FNegate, 1) => a ^ 1 << (ty.bits() - 1),
        (ConvertSToF, 1) if ty.bits() == 32 => (i as f32).to_bits().into(),
        (ConvertUToF, 1) if ty.bits() == 32 => (a as f32).to_bits().into(),
        (ConvertSToF, 1) => float_bits(ty, i as f64)?,
        (ConvertUToF, 1) => float_bits(ty, a as f64)?,
        (ConvertFToS, 1) => float(first)? as i64 as u64,
        (ConvertFToU, 1) => float(first)? as u64,
        (FConvert, 1) => float_bits(ty, float(first)?)?,
        (FAdd, 2) => float_bits(ty, float(first)? + float(last)?)?,
        (FSub, 2) => float_bits(ty, float(first)? - float(last)?)?,
        (FMul, 2) => float_bits(ty, float(first)? * float(last)?)?,
        (FDiv, 2) => float_bits(ty, float(first)? / float(last)?)?,
        (UConvert, 1) => a,
        (SConvert, 1) => i as u64,
        (SNegate, 1) => a.wrapping_neg(),
        (Not | LogicalNot, 1) => !a,
        (IAdd, 2) => a.wrapping_add(b),
        (ISub, 2) => a.wrapping_sub(b),
        (IMul, 2) => a.wrapping_mul(b),
        (UDiv, 2) => a.checked_div(b)?,
        (UMod, 2) => a.checked_rem(b)?,
        (SDiv, 2) => i.checked_div(j)? as u64,
        (SRem, 2) => i.checked_rem(j)? as u64,
        (SMod, 2) => match i.checked_rem(j)? {
            rest if rest != 0 && (rest < 0) != (j < 0) => (rest + j) as u64,
            rest => rest as u64,
        },
        (ShiftLeftLogical, 2) => a.wrapping_shl(b as u32),
        (ShiftRightLogical, 2) => a.wrapping_shr(b as u32),
        (ShiftRightArithmetic, 2) => i.wrapping_shr(b as u32) as u64,
        (BitwiseAnd | LogicalAnd, 2) => a & b,
        (BitwiseOr | LogicalOr, 2) => a | b,
        (BitwiseXor, 2) => a ^ b,
        (IEqual | LogicalEqual, 2) => (a == b).into(),
        (INotEqual | LogicalNotEqual, 2) => (a != b).into(),
        (ULessThan, 2) => (a < b).into(),
        (ULessThanEqual, 2) => (a <= b).into(),
        (UGreaterThan, 2) => (a > b).into(),
        (UGreaterThanEqual, 2) => (a >= b).into(),
        (SLessThan, 2) => (i < j).into(),
        (SLessThanEqual, 2) => (i <= j).into(),
        (SGreaterThan, 2) => (i > j).into(),
        (SGreaterThanEqual, 2) => (i >= j).into(),
        _ => return None,
    };
    Some(Value::constant(ty, bits))
}

fn float(value: &Value) -> Option<f64> {
    match value.ty {
        Type::Float(32) => Some(f32::from_bits(value.bits()? as u32).into()),
        Type::Float(64) => Some(f64::from_bits(value.bits()?)),
        _ => None,
    }
}

/// Rounding twice is harmless for one operation on floats, since a double has over twice the bits.
fn float_bits(ty: &Type, number: f64) -> Option<u64> {
    match ty {
        Type::Float(32) => Some((number as f32).to_bits().into()),
        Type::Float(64) => Some(number.to_bits()),
        _ => None,
    }
}
