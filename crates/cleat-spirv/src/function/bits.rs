//! Bit fields, and dot products of integers.

use spirv::Op::*;

use super::{Builder, Outcome, expect_int};
use crate::Result;
use crate::program::Operation;
use crate::types::{INT, LONG, Type};
use crate::value::Value;

impl Builder<'_, '_> {
    pub(super) fn bits(&mut self, operation: &Operation<'_>) -> Outcome {
        Ok(Some(match operation.op {
            BitCount => {
                let a = self.checked(operation, expect_int)?;
                let count = self.intrinsic("ctpop", &[&a]);
                self.resize(&count, operation.ty.element(), false)?
            }
            BitReverse => {
                let a = self.checked(operation, expect_int)?;
                self.intrinsic("bitreverse", &[&a])
            }
            BitFieldInsert | BitFieldSExtract | BitFieldUExtract => self.field(operation)?,
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => self.dot(operation)?,
            _ => return Ok(None),
        }))
    }

    fn field(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let base = self.checked(operation, expect_int)?;
        let (ty, inserts) = (&base.ty, operation.op == BitFieldInsert);
        let mut amount = |index: usize| {
            let amount = self.operand(operation, index + usize::from(inserts))?;
            let amount = self.resize(&amount, ty.element(), false)?;
            self.splat(&amount, ty)
        };
        let (offset, count) = (amount(1)?, amount(2)?);
        let spare = self.binary("sub", &Value::constant(ty, ty.element().bits()), &count);
        // An empty field would need a shift by the whole width, so its result is chosen apart.
        let is_empty = self.compare_with("icmp eq", &count, 0);
        if inserts {
            let inserted = self.operand(operation, 1)?.check(ty)?;
            let ones = self.binary("lshr", &Value::constant(ty, u64::MAX), &spare);
            let mask = self.binary("shl", &ones, &offset);
            let moved = self.binary("shl", &inserted, &offset);
            let changes = self.binary("xor", &moved, &base);
            let changes = self.binary("and", &changes, &mask);
            let changed = self.binary("xor", &base, &changes);
            return Ok(self.select(&is_empty, &base, &changed));
        }
        let above = self.binary("sub", &spare, &offset);
        let at_top = self.binary("shl", &base, &above);
        let shift = if operation.op == BitFieldSExtract { "ashr" } else { "lshr" };
        let field = self.binary(shift, &at_top, &spare);
        Ok(self.select(&is_empty, &Value::null(ty), &field))
    }

    fn dot(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let Operation { op, ref ty, .. } = *operation;
        let is_signed = !matches!(op, UDot | UDotAccSat);
        let mut factor = |index, is_signed| {
            let mut value = self.operand(operation, index)?;
            if value.ty == INT {
                value = self.cast("bitcast", &value, &Type::Int(8).times(4));
            }
            self.resize(&value, &LONG, is_signed)
        };
        let (a, b) = (factor(0, is_signed)?, factor(1, matches!(op, SDot | SDotAccSat))?);
        let products = self.binary("mul", &a, &b.check(&a.ty)?);
        let sum = self.reduce("add", &products);
        let sum = self.resize(&sum, ty.element(), is_signed)?;
        if matches!(op, SDot | UDot | SUDot) {
            return Ok(sum);
        }
        let total = self.operand(operation, 2)?.check(&sum.ty)?;
        Ok(self.intrinsic(if is_signed { "sadd.sat" } else { "uadd.sat" }, &[&sum, &total]))
    }
}
