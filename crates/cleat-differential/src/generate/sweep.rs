//! Loops over the rows and columns of matrices, which the compiler unrolls, shares between rows
//! of work-items, or runs one lane at a time.

use super::index::Index;
use super::memory::{Access, Array};
use super::{Generator, Spread};
use crate::marks::optional;
use crate::types::{Class, Type, UINT};

/// Keeps the matrices small.
const MAX_ROWS: i64 = 400;

impl Generator {
    pub fn sweep(&mut self) -> Option<String> {
        let sum = self.some_variable(Spread::Varying).filter(|_| self.scope.is_kernel)?;
        self.nested(|this| {
            let (k, ty, len) = (this.fresh("k"), this.index_type(), this.dice.between(1, 19));
            let pitch = if this.dice.percent(70) { this.parameter(len) } else { len.into() };
            let count = match this.dice.below(10) {
                0..3 => format!("({ty})({} % {len})", this.value(UINT, Spread::Varying, 1)),
                3 => this.index_below(len + 1, Spread::Varying).text,
                _ => pitch.text.clone(),
            };
            let step = Index::new(&k, ty, 0, len - 1, Spread::Uniform);
            let factors: Vec<_> =
                (0..this.dice.between(1, 2)).map(|_| this.matrix(&step, &pitch, sum.ty)).collect();
            let (name, sign) = (&sum.name, if sum.ty.class == Class::Signed { '^' } else { '+' });
            let product = factors.join(if sum.ty.is_float() { " * " } else { " ^ " });
            let mut body = optional(format!("{name} {sign}= {product};\n"));
            if this.dice.percent(25) {
                this.scope.indices.push(step);
                body += &optional(this.store()?);
            }
            // The count is taken once, since the body may change what it depends on.
            let head = format!("for ({ty} {k} = 0, end = {count}; {k} < end; {k}++)");
            Some(format!("{head} {{\n{body}}}\n"))
        })
    }

    /// Adds a matrix to the parameters, and reads it at `step` of the work-item's row or column.
    fn matrix(&mut self, step: &Index, pitch: &Index, ty: Type) -> String {
        let line = self.index(Spread::Varying, self.dice.pick(&[0, 0, 0, 1]));
        let rows = (line.most + 1).clamp(1, MAX_ROWS);
        let (line, step, len) = (self.confine(line, rows), step.clone(), rows * pitch.most);
        let index = match self.dice.below(5) {
            0 | 1 => line.apply('*', pitch.clone()).apply('+', step),
            2 | 3 => step.apply('*', self.parameter(rows)).apply('+', line),
            _ => self.confine(line.apply('*', 37).apply('+', step.apply('*', 11)), len),
        };
        let array =
            Array::new(&self.fresh("m"), "const global", self.some_element(), len, Access::Read);
        self.buffer(&array);
        let element = format!("{}[{index}]", array.name);
        let (part, from) = self.part_of(&element, &array.element, Spread::Uniform);
        self.convert(part, from, ty)
    }
}
