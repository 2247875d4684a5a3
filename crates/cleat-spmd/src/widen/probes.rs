//! Widens [`crate::body::probe`]. Of offsets with a stride, only the first and the last are tested.

use cleat_llvm::IntPredicate::LLVMIntUGE;
use cleat_llvm::Value;
use rustc_hash::FxHashMap;

use super::Widener;
use super::places::SMALL;
use crate::analysis::shape::Shape;

impl Widener<'_, '_> {
    pub(super) fn probe(&self, call: Value) -> Value {
        let (b, offset, limit) = (self.b, call.operand(0), call.operand(1));
        self.probe_ends(offset, limit).unwrap_or_else(|| {
            let beyond = b.icmp(LLVMIntUGE, self.vector(offset), self.vector(limit));
            self.any(b.freeze(self.restrict(beyond)))
        })
    }

    fn probe_ends(&self, offset: Value, limit: Value) -> Option<Value> {
        let b = self.b;
        let stride_of = |shape| match shape {
            Shape::Uniform => Some(0),
            Shape::Linear { stride, bits: 32.. } if stride.unsigned_abs() < SMALL => Some(stride),
            _ => None,
        };
        let limit = self.shapes.is_uniform(limit).then(|| self.first(limit))?;
        let (stride, firsts) = match stride_of(self.shapes.of(offset)) {
            Some(stride) => (stride, vec![self.first(offset)]),
            None => {
                let rows = self.rows?;
                let stride = stride_of(rows.shapes.of(offset))?;
                let first = |row| self.row_value(offset, row, &mut FxHashMap::default());
                (stride, (0..rows.count).map(first).collect::<Option<_>>()?)
            }
        };
        // The lowest offset of each run must leave room for the others.
        let span = stride * (i64::from(self.width) / firsts.len() as i64 - 1);
        let limit = b.intrinsic("llvm.usub.sat", &[limit, b.i64(span.abs())]);
        let is_beyond = |first| b.icmp(LLVMIntUGE, b.add(first, b.i64(span.min(0))), limit);
        firsts.into_iter().map(is_beyond).reduce(|x, y| b.or(x, y)).map(|any| b.freeze(any))
    }
}
