//! Translates a function's instructions, each family in a module of its own.
//!
//! No instruction becomes control flow, so blocks correspond one to one.

mod arithmetic;
mod atomic;
mod bits;
mod composite;
mod convert;
mod emit;
mod extended;
mod flow;
mod group;
mod image;
mod memory;
mod work_item;

use std::mem;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::Instruction;
use crate::output::Output;
use crate::program::{Function, Global, Line, Operation, Program};
use crate::types::Type;
use crate::value::{Value, list};
use crate::{Error, Id, Result};

pub const ATTRIBUTES: &str = "convergent nounwind";

struct Builder<'p, 'm> {
    program: &'p Program<'m>,
    function: &'p Function<'m>,
    output: &'p mut Output,
    values: FxHashMap<Id, Value>,
    /// The function behind each loaded built-in variable that has dimensions, by the value's text.
    queries: FxHashMap<Rc<str>, &'static str>,
    value_count: usize,
    /// The text of the current block.
    text: String,
    /// What runs before the first block: variables and deferred constants.
    prologue: String,
    subprogram: Option<String>,
    line: Option<Line>,
    /// The attachment that gives an instruction its `line`.
    location: String,
}

/// What a family makes of an operation, or `None` if that is not one of its own.
type Outcome = Result<Option<Value>>;

pub fn translate<'m>(
    program: &Program<'m>,
    function: &Function<'m>,
    output: &mut Output,
) -> Result {
    let Function { symbol, result_text, parameters, .. } = function;
    let value = |id: Id, ty| (id, Value::new(ty, format_args!("%p{id}")));
    let signature = list(parameters.iter().map(|p| format!("{} %p{}", p.text, p.id)));
    let signature = format!("spir_func {result_text} {}({signature}) {ATTRIBUTES}", symbol.text);
    if symbol.is_import {
        output.line(format_args!("declare {signature}"));
        return Ok(());
    }
    let name = program.annotations.names.get(&function.id).map_or("", String::as_str);
    let subprogram = subprogram(program, function, name, output);
    let attached = subprogram.as_ref().map(|node| format!("!dbg {node}")).unwrap_or_default();
    let mut builder = Builder {
        program,
        function,
        output,
        values: parameters.iter().map(|parameter| value(parameter.id, &parameter.ty)).collect(),
        queries: FxHashMap::default(),
        value_count: 0,
        text: String::new(),
        prologue: String::new(),
        subprogram,
        line: None,
        location: String::new(),
    };
    builder.move_to(None);
    let body = builder.body()?;
    output.line(format_args!("define {} {signature} {attached} {{\n{body}}}", symbol.linkage));
    Ok(())
}

/// If one function has source lines, all need a scope, so that one can be inlined into another.
pub fn subprogram(
    program: &Program<'_>,
    function: &Function<'_>,
    name: &str,
    output: &mut Output,
) -> Option<String> {
    let (file, line) = function.line.map_or((0, 0), |first| (first.file, first.line));
    program.has_lines.then(|| output.subprogram(name, file_name(program, file), line))
}

fn file_name<'p>(program: &'p Program<'_>, file: Id) -> &'p str {
    program.annotations.strings.get(&file).map_or("<module>", String::as_str)
}

impl<'m> Builder<'_, 'm> {
    fn move_to(&mut self, line: Option<Line>) {
        let Some(mut scope) = self.subprogram.clone() else { return };
        if let Some(line) = line.filter(|l| self.function.line.is_none_or(|f| f.file != l.file)) {
            let file = self.output.file(file_name(self.program, line.file));
            let block =
                format!("!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)");
            scope = self.output.node(block);
        }
        self.line = line;
        let (line, column) = line.map_or((0, 0), |at| (at.line, at.column));
        let location = format!("!DILocation(line: {line}, column: {column}, scope: {scope})");
        self.location = format!(", !dbg {}", self.output.node(location));
    }

    /// Translates an instruction that is neither a phi nor a terminator.
    fn instruction(&mut self, instruction: Instruction<'m>) -> Result {
        let Instruction { op, operands, .. } = instruction;
        for family in [
            Self::memory_statement,
            Self::atomic_statement,
            Self::group_statement,
            Self::image_statement,
        ] {
            if family(self, op, operands)? {
                return Ok(());
            }
        }
        // Only an instruction that is supported is known to start with a type and a result.
        let head = operands.first().and_then(|[ty, id]| Ok((self.program.ty(ty)?, id)));
        let (ty, id) = head.clone().unwrap_or((Type::Opaque, 0));
        let operation = Operation { op, ty, id, operands: operands.skip(2) };
        let Some(value) = self.operate(&operation).transpose() else {
            bail!("this instruction is not supported");
        };
        head?;
        self.bind(id, value?)
    }

    fn operate(&mut self, operation: &Operation<'m>) -> Outcome {
        for family in [
            Self::memory,
            Self::arithmetic,
            Self::composite,
            Self::convert,
            Self::call_function,
            Self::extended,
            Self::bits,
            Self::atomic,
            Self::group,
            Self::image,
        ] {
            if let Some(value) = family(self, operation)? {
                let ty = &operation.ty;
                ensure!(value.ty == *ty, "its result is {}, and is said to be {ty}", value.ty);
                return Ok(Some(value.retyped(ty)));
            }
        }
        Ok(None)
    }

    fn bind(&mut self, id: Id, value: Value) -> Result {
        let is_new = self.program.global(id).is_none() && self.values.insert(id, value).is_none();
        ensure!(is_new, "%{id} is defined more than once");
        Ok(())
    }

    fn value(&mut self, id: Id) -> Result<Value> {
        if let Some(value) = self.values.get(&id) {
            self.program.spend(value.text.len())?;
            return value.ty.sized().map(|_| value.clone());
        }
        let Some(Global::Deferred(operation, _)) = self.program.global(id) else {
            return self.program.constant(id);
        };
        let block = mem::take(&mut self.text);
        let value = match operation.op {
            Op::Variable | Op::UntypedVariableKHR => self.built_in_variable(operation).map(Some),
            _ => self.operate(operation),
        };
        self.prologue += &mem::replace(&mut self.text, block);
        let value = value
            .and_then(|value| value.ok_or_else(|| Error("it is not supported".into())))
            .map_err(|error| Error(format!("in the Op{:?} of %{id}: {error}", operation.op)))?;
        self.values.insert(id, value.clone());
        Ok(value)
    }

    fn operand(&mut self, operation: &Operation<'_>, index: usize) -> Result<Value> {
        self.value(operation.operands.get(index)?)
    }

    /// The first operands.
    fn operands<const N: usize>(&mut self, operation: &Operation<'_>) -> Result<[Value; N]> {
        let values = self.values_of(&operation.operands.first::<N>()?)?;
        Ok(std::array::from_fn(|index| values[index].clone()))
    }

    /// The first operands, which must have one type.
    fn alike<const N: usize>(&mut self, operation: &Operation<'_>) -> Result<[Value; N]> {
        let values = self.operands::<N>(operation)?;
        values.iter().try_for_each(|value| value.clone().check(&values[0].ty).map(drop))?;
        Ok(values)
    }

    fn values_of(&mut self, ids: &[Id]) -> Result<Vec<Value>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    fn call_function(&mut self, operation: &Operation<'_>) -> Outcome {
        if operation.op != Op::FunctionCall {
            return Ok(None);
        }
        let callee = self.program.function(operation.operands.get(0)?)?;
        let values = self.values_of(operation.operands.skip(1).0)?;
        let (given, taken) = (values.len(), callee.parameters.len());
        ensure!(given == taken, "it passes {given} arguments to a function that takes {taken}");
        // Khronos's translator writes a fill of unknown length as this function, a loop over bytes.
        if callee.symbol.text.contains("spirv.llvm_memset_p")
            && let [pointer, byte, size, _] = &values[..]
            && pointer.ty.space().is_ok()
            && (&byte.ty, &size.ty, &callee.result) == (&Type::Int(8), &Type::Int(64), &Type::Void)
        {
            return Ok(Some(self.fill(pointer, byte, size)));
        }
        let mut arguments = Vec::new();
        for (value, parameter) in values.into_iter().zip(&callee.parameters) {
            arguments.push(format!("{} {}", parameter.text, value.check(&parameter.ty)?.text));
        }
        let Function { result, result_text, symbol, .. } = callee;
        let call = format!("call spir_func {result_text} {}({})", symbol.text, list(arguments));
        self.program.spend(call.len())?;
        Ok(Some(self.emit(result, call)))
    }
}

/// Checks what kind of scalar or vector a type is.
fn expect(ty: &Type, is_right: fn(&Type) -> bool, kind: &str) -> Result {
    ensure!(is_right(ty), "a value is {ty}, and must be {kind}");
    Ok(())
}

fn expect_int(ty: &Type) -> Result {
    expect(ty, Type::is_int, "an integer")
}

fn expect_float(ty: &Type) -> Result {
    expect(ty, Type::is_float, "a floating-point number")
}

fn expect_bool(ty: &Type) -> Result {
    expect(ty, Type::is_bool, "a bool")
}
