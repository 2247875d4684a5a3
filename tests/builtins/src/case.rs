//! A case evaluates expressions element by element, on scalars and on vectors, and judges them.

use crate::device::{Argument, Device};
use crate::number::{Number, PRECISION, Type};
use crate::{Options, inputs};
use anyhow::{Result, ensure};
use rug::Float;
use rug::float::Round;

const VECTOR_SIZES: [usize; 5] = [2, 3, 4, 8, 16];
/// The larger sizes are made by the same code, and take several times as long to compile.
const QUICK_SIZES: [usize; 3] = [2, 3, 4];
/// Every vector size divides this.
const ROW_MULTIPLE: usize = 48;

pub struct Case {
    pub name: String,
    /// The types of `a`, `b`, `c` and so on.
    arguments: Vec<Type>,
    outputs: Vec<Output>,
    has_vectors: bool,
}

struct Output {
    kind: Type,
    /// OpenCL C, in which `$` stands for the vector size's suffix.
    expression: String,
    reference: Box<Reference>,
}

type Reference = dyn Fn(&[Number]) -> Expected;

pub enum Expected {
    Exactly(Number),
    /// A value, and the error allowed in ulp.
    Near(Float, f64),
    /// A value, and the absolute error allowed.
    Within(Float, Float),
    ByShape {
        scalar: Number,
        vector: Number,
    },
    OneOf(Number, Number),
    /// The specification leaves the result open.
    Anything,
}

impl Case {
    pub fn new(name: String, arguments: &[Type]) -> Self {
        Self { name, arguments: arguments.into(), outputs: Vec::new(), has_vectors: true }
    }

    pub fn on_scalars(name: String, arguments: &[Type]) -> Self {
        Self { has_vectors: false, ..Self::new(name, arguments) }
    }

    pub fn check(
        &mut self,
        kind: Type,
        expression: impl Into<String>,
        reference: impl Fn(&[Number]) -> Expected + 'static,
    ) {
        self.outputs.push(Output {
            kind,
            expression: expression.into(),
            reference: Box::new(reference),
        });
    }

    /// `number` seeds the arguments and picks the vector size.
    pub fn run(&self, device: &Device, number: usize, options: &Options) -> Result<()> {
        let mut sizes = vec![1];
        match (self.has_vectors, options.all_sizes) {
            (true, true) => sizes.extend(VECTOR_SIZES),
            (true, false) => sizes.push(QUICK_SIZES[number % QUICK_SIZES.len()]),
            (false, _) => {}
        }
        let mut rng = fastrand::Rng::with_seed(number as u64);
        let mut rows = inputs::generate(&self.arguments, options.samples, &mut rng);
        rows.resize(rows.len().next_multiple_of(ROW_MULTIPLE), rows[0].clone());
        let results = self.evaluate(device, &sizes, &rows)?;

        let mut failures = Vec::new();
        for (position, output) in self.outputs.iter().enumerate() {
            let results: Vec<_> = results.iter().map(|outputs| &outputs[position][..]).collect();
            let verdict = output.judge(&rows, &sizes, &results);
            if let Some((worst, bound)) = verdict.worst.filter(|_| options.errors) {
                println!("{}\t{}\t{worst:.2}\t{bound}", self.name, output.expression);
            }
            if let Some(example) = verdict.example {
                failures.push(format!("\n    {} wrong, as {example}", verdict.wrong));
            }
        }
        ensure!(failures.is_empty(), failures.concat());
        Ok(())
    }

    /// Returns the results by size, then by output, then by row.
    fn evaluate(
        &self,
        device: &Device,
        sizes: &[usize],
        rows: &[Vec<Number>],
    ) -> Result<Vec<Vec<Vec<Number>>>> {
        let program =
            device.build(&sizes.iter().map(|&size| self.kernel(size)).collect::<String>())?;

        // Each buffer holds columns that are eight bytes a row apart, whatever their types.
        let column_bytes = rows.len() * 8;
        let mut columns = Vec::new();
        for position in 0..self.arguments.len() {
            columns.extend(rows.iter().flat_map(|row| row[position].encode()));
            columns.resize((position + 1) * column_bytes, 0);
        }
        let input = device.buffer(&columns)?;

        let mut results = Vec::new();
        for size in sizes {
            let output = device.buffer(&vec![0xa5; self.outputs.len() * column_bytes])?;
            let arguments = [Argument::Buffer(&input), Argument::Buffer(&output)];
            device.launch(&program, &format!("size{size}"), rows.len() / size, &arguments)?;
            let bytes = device.read(&output)?;
            let columns = self.outputs.iter().zip(bytes.chunks(column_bytes));
            results.push(
                columns.map(|(o, bytes)| o.kind.decode(bytes).take(rows.len()).collect()).collect(),
            );
        }
        Ok(results)
    }

    fn kernel(&self, size: usize) -> String {
        let mut lines = vec![
            format!("kernel void size{size}(global const ulong *input, global ulong *output) {{"),
            format!("size_t item = get_global_id(0), rows = get_global_size(0) * {size};"),
        ];
        for (position, (kind, name)) in self.arguments.iter().zip('a'..).enumerate() {
            let column = format!("((global const {kind} *)(input + {position} * rows))");
            lines.push(match size {
                1 => format!("{kind} {name} = {column}[item];"),
                _ => format!("{kind}$ {name} = vload$(item, {column});"),
            });
        }
        for (position, Output { kind, expression, .. }) in self.outputs.iter().enumerate() {
            let column = format!("((global {kind} *)(output + {position} * rows))");
            lines.push(match size {
                1 => format!("{column}[item] = {expression};"),
                _ => format!("vstore$({expression}, item, {column});"),
            });
        }
        let suffix = if size == 1 { String::new() } else { size.to_string() };
        (lines.join("\n") + "\n}\n").replace('$', &suffix)
    }
}

#[derive(Default)]
struct Verdict {
    wrong: usize,
    example: Option<String>,
    /// The largest error in ulp, and its bound.
    worst: Option<(f64, f64)>,
}

impl Output {
    fn judge(&self, rows: &[Vec<Number>], sizes: &[usize], results: &[&[Number]]) -> Verdict {
        let mut verdict = Verdict::default();
        for (position, row) in rows.iter().enumerate() {
            let expected = (self.reference)(row);
            for (&size, results) in sizes.iter().zip(results) {
                let result = results[position];
                let unless =
                    |is_right: bool, wanted: Number| (!is_right).then(|| format!("{wanted:?}"));
                let wanted = match &expected {
                    &Expected::Exactly(wanted) => unless(result.matches(wanted), wanted),
                    &Expected::OneOf(a, b) => unless(result.matches(a) || result.matches(b), a),
                    &Expected::ByShape { scalar, vector } => {
                        let wanted = if size == 1 { scalar } else { vector };
                        unless(result.matches(wanted), wanted)
                    }
                    Expected::Within(value, tolerance) => {
                        let is_right = (result.precise() - value).abs() <= *tolerance;
                        unless(is_right, self.kind.round(value, Round::Nearest))
                    }
                    Expected::Near(value, bound) => {
                        let error = error_in_ulp(result, value);
                        if verdict.worst.is_none_or(|(worst, _)| error > worst) {
                            verdict.worst = Some((error, *bound));
                        }
                        (error > *bound).then(|| format!("{value:.20} ({error:.2} ulp away)"))
                    }
                    Expected::Anything => None,
                };
                if let Some(wanted) = wanted {
                    verdict.wrong += 1;
                    verdict.example.get_or_insert_with(|| {
                        format!(
                            "{} of {row:?} at size {size} = {result:?}, not {wanted}",
                            self.expression
                        )
                    });
                }
            }
        }
        verdict
    }
}

/// Infinity counts as the power of two that follows the largest number.
fn error_in_ulp(result: Number, exact: &Float) -> f64 {
    let (precision, limit) = result.kind.format();
    let overflow = Float::with_val(PRECISION, 1) << limit;
    let bounded = |x: Float| x.clamp(&-overflow.clone(), &overflow);
    if result.real().is_nan() {
        return f64::INFINITY;
    }
    let exponent = exact.get_exp().unwrap_or(i32::MIN).clamp(3 - limit, limit);
    ((bounded(result.precise()) - bounded(exact.clone())).abs() >> (exponent - precision)).to_f64()
}
