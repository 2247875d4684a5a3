//! Vectors that hold the same stretch of several rows.
//!
//! That fills a register when rows are short, and lets rows share the loads that they have in
//! common. The shapes then describe all lanes, so whatever depends on the row is varying. A second
//! analysis describes one row, and accesses that it finds regular are emitted row by row, from
//! addresses computed again in scalars.

use cleat_llvm::{Function, Opcode, Value};
use rustc_hash::FxHashMap;

use super::places::Places;
use super::{Pieces, Widener};
use crate::analysis::operation::{self, inputs, is_speculatable};
use crate::analysis::shape::{self, Shape};
use crate::analysis::shapes::Shapes;

pub struct Rows {
    pub count: u32,
    /// The shapes within one row.
    pub shapes: Shapes,
}

impl<'a> Widener<'a, '_> {
    /// `arguments` are those of each row's first work-item.
    pub fn with_rows(
        mut self,
        rows: &'a Rows,
        function: Function,
        arguments: &[Vec<Value>],
    ) -> Self {
        for (index, param) in function.params().into_iter().enumerate() {
            if self.shapes.of(param) != Shape::Varying {
                continue;
            }
            let firsts: Vec<_> = arguments.iter().map(|row| row[index]).collect();
            let stride = rows.shapes.of(param).stride().expect("parameters are linear in a row");
            let vectors = self.in_one_row(rows.count, None, |this| {
                firsts.iter().map(|&first| this.ramp(first, stride)).collect::<Vec<_>>()
            });
            self.values.insert(param, vec![self.concatenate(&vectors)]);
            self.row_params.insert(param, firsts);
        }
        self.rows = Some(rows);
        self
    }

    pub(super) fn row_count(&self) -> u32 {
        self.rows.map_or(1, |rows| rows.count)
    }

    fn in_one_row<T>(
        &mut self,
        count: u32,
        mask: super::Mask,
        emit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = (self.width, self.rows.take());
        self.width /= count;
        let result = self.with_mask(mask, emit);
        (self.width, self.rows) = outer;
        result
    }

    /// What a value that is uniform or linear within rows is at the start of `row`.
    pub(super) fn row_value(
        &self,
        value: Value,
        row: u32,
        known: &mut FxHashMap<Value, Value>,
    ) -> Option<Value> {
        if matches!(self.shapes.of(value), Shape::Uniform | Shape::Linear { .. }) {
            return Some(self.first(value));
        }
        if let Some(firsts) = self.row_params.get(&value) {
            return Some(firsts[row as usize]);
        }
        if let Some(&known) = known.get(&value) {
            return Some(known);
        }
        let is_scalar = |value: &Value| value.ty().is_scalar();
        let result = if is_speculatable(value)
            && shape::marked(value).is_none()
            && inputs(value).iter().all(is_scalar)
        {
            let operands: Option<Vec<_>> =
                inputs(value).into_iter().map(|v| self.row_value(v, row, known)).collect();
            self.rebuild_first(value, &operands?)
        } else {
            // A lane that is inactive may never have had the value.
            let is_defined = self.mask.is_none() || value.block() == self.flow.blocks[0];
            is_defined
                .then(|| self.b.member(self.vector(value), row * self.width / self.row_count()))?
        };
        known.insert(value, result);
        Some(result)
    }

    /// Emits a load, store or prefetch row by row, if it is regular there.
    pub(super) fn emit_by_rows(&mut self, instruction: Value) -> Option<Pieces> {
        let (b, rows) = (self.b, self.rows?);
        let (pointer, value) = match operation::access(instruction) {
            Some((pointer, value)) if self.is_regular(instruction, value.ty()) => {
                (pointer, Some(value))
            }
            None if operation::is_prefetch(instruction) => (instruction.operand(0), None),
            _ => return None,
        };
        let stride = match rows.shapes.of(pointer) {
            Shape::Uniform => 0,
            Shape::Linear { stride, .. } if stride.unsigned_abs() < super::places::SMALL => stride,
            _ => return None,
        };
        let start = |row| {
            let first = self.row_value(pointer, row, &mut FxHashMap::default())?;
            let is_sure =
                self.mask.is_none() || stride == 0 || rows.shapes.of(pointer).is_exact(pointer);
            if is_sure { Some(first) } else { self.unwrapped(pointer, first) }
        };
        let firsts: Vec<Value> = (0..rows.count).map(start).collect::<Option<_>>()?;
        let Some(value) = value else {
            self.in_one_row(rows.count, None, |this| {
                firsts.iter().for_each(|&first| this.prefetch_run(instruction, first, stride));
            });
            return Some(Vec::new());
        };

        let (ty, len) = (value.ty(), self.width / rows.count);
        self.describe(instruction, rows.shapes.of(pointer), self.layout.store_size(ty));
        let stored = (!instruction.is_a(Opcode::LLVMLoad)).then(|| self.parts(value));
        let mut results = Vec::new();
        for (row, &first) in (0..).zip(&firsts) {
            let slice = |vector: Value| b.permute(vector, row * len..(row + 1) * len);
            let places = Places::Strided { first, stride };
            let emit = |this: &mut Self| match &stored {
                Some(parts) => {
                    this.store_record(
                        places,
                        &parts.iter().copied().map(slice).collect::<Vec<_>>(),
                    );
                    Vec::new()
                }
                None => this.load_record(places, ty.element(), ty.vector_len().unwrap_or(1)),
            };
            results.push(self.in_one_row(
                rows.count,
                self.mask.map(slice),
                |this| match this.mask {
                    Some(mask) => this.either(this.any(mask), emit, |this| {
                        this.part_types(instruction.ty()).into_iter().map(|ty| ty.zero()).collect()
                    }),
                    None => emit(this),
                },
            ));
        }
        let part = |index: usize| {
            self.concatenate(&results.iter().map(|row| row[index]).collect::<Vec<_>>())
        };
        Some((0..results[0].len()).map(part).collect())
    }
}
