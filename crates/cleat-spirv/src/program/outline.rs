//! Cuts a function into its signature and its blocks, so that calls can come before definitions.

use spirv::FunctionParameterAttribute::{ByVal, Sext, Zext};
use spirv::Op;

use super::{Global, Program, Symbol};
use crate::binary::Instruction;
use crate::output::Output;
use crate::types::Type;
use crate::{Error, Id, Result};

pub struct Function<'m> {
    pub id: Id,
    pub symbol: Symbol,
    pub result: Type,
    /// The result's type, with its attributes.
    pub result_text: String,
    pub parameters: Vec<Parameter>,
    pub blocks: Vec<Block<'m>>,
    /// The first that it has.
    pub line: Option<Line>,
}

pub struct Parameter {
    pub id: Id,
    pub ty: Type,
    pub type_id: Id,
    pub is_by_value: bool,
    /// The type with its attributes, which a call repeats.
    pub text: String,
}

pub struct Block<'m> {
    pub label: Id,
    /// The last one is the terminator.
    pub instructions: Vec<(Instruction<'m>, Option<Line>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Line {
    pub file: Id,
    pub line: u32,
    pub column: u16,
}

impl Line {
    /// What an `OpLine` or an `OpNoLine` says.
    pub fn of(instruction: Instruction<'_>) -> Result<Option<Self>> {
        if instruction.op == Op::NoLine {
            return Ok(None);
        }
        let [file, line, column] = instruction.operands.first()?;
        Ok(Some(Self { file, line, column: column.try_into().unwrap_or(0) }))
    }
}

fn is_terminator(op: Op) -> bool {
    use Op::*;
    matches!(op, Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable)
}

impl<'m> Program<'m> {
    /// Takes the function that `instructions` start with, and returns those after it.
    pub(super) fn outline<'i>(
        &mut self,
        instructions: &'i [Instruction<'m>],
        mut line: Option<Line>,
        output: &mut Output,
    ) -> Result<&'i [Instruction<'m>]> {
        let start = instructions[0];
        let mut function = self.signature(start, output).map_err(|error| start.locate(error))?;
        let mut open: Option<Block<'m>> = None;
        for (index, &instruction) in instructions.iter().enumerate().skip(1) {
            let mut take = || {
                function.line = function.line.or(line);
                match (instruction.op, &mut open) {
                    (Op::Line | Op::NoLine, _) => line = Line::of(instruction)?,
                    (Op::FunctionParameter, None) if function.blocks.is_empty() => {
                        function.parameters.push(self.parameter(instruction)?);
                    }
                    (Op::Label, None) => {
                        let label = instruction.operands.get(0)?;
                        open = Some(Block { label, instructions: Vec::new() });
                    }
                    (Op::FunctionEnd, None) => {}
                    (Op::Label | Op::FunctionEnd, Some(_)) => {
                        bail!("the block before it has no branch or return")
                    }
                    (_, None) => bail!("it is outside every block"),
                    (op, Some(block)) => {
                        block.instructions.push((instruction, line));
                        if is_terminator(op) {
                            function.blocks.extend(open.take());
                            line = None;
                        }
                    }
                }
                Ok(())
            };
            take().map_err(|error| instruction.locate(error))?;
            if instruction.op == Op::FunctionEnd {
                self.add(function).map_err(|error| start.locate(error))?;
                return Ok(&instructions[index + 1..]);
            }
        }
        Err(start.locate(Error("the module ends inside this function".into())))
    }

    fn signature(&self, start: Instruction<'_>, output: &mut Output) -> Result<Function<'m>> {
        let [result, id, _control, _ty] = start.operands.first()?;
        let result = self.ty(result)?;
        ensure!(result != Type::Opaque, "a function cannot return an opaque type");
        Ok(Function {
            id,
            symbol: self.symbol(id, true, output)?,
            result_text: format!("{} {result}", self.extension(id, &result)),
            result,
            parameters: Vec::new(),
            blocks: Vec::new(),
            line: None,
        })
    }

    fn parameter(&self, instruction: Instruction<'_>) -> Result<Parameter> {
        let [type_id, id] = instruction.operands.first()?;
        let ty = self.ty(type_id)?.sized()?.clone();
        let is_by_value = self.annotations.has_attribute(id, ByVal);
        let text = if is_by_value {
            let passed = self.pointee(&ty)?;
            format!("{ty} byval({}) align {}", passed.sized()?, self.alignment(id, &passed)?)
        } else {
            format!("{ty} {}", self.extension(id, &ty))
        };
        Ok(Parameter { id, ty, type_id, is_by_value, text })
    }

    /// How a narrow integer fills its register.
    fn extension(&self, id: Id, ty: &Type) -> &'static str {
        match ty {
            Type::Bool | Type::Int(_) if self.annotations.has_attribute(id, Sext) => "signext",
            Type::Bool | Type::Int(_) if self.annotations.has_attribute(id, Zext) => "zeroext",
            _ => "",
        }
    }

    fn add(&mut self, function: Function<'m>) -> Result {
        ensure!(
            function.blocks.is_empty() == function.symbol.is_import,
            "a function must either have blocks or be imported"
        );
        self.define(function.id, Global::Function(self.functions.len()))?;
        self.functions.push(function);
        Ok(())
    }
}
