//! All of a module but what happens inside its functions.

mod constants;
mod declarations;
mod fold;
mod outline;

use std::cell::Cell;

use rustc_hash::FxHashMap;
use spirv::{Decoration, LinkageType, Op};

pub use self::constants::literal;
pub use self::outline::{Block, Function, Line, Parameter};
use crate::annotations::Annotations;
use crate::binary::{Instruction, Module, Words};
use crate::output::Output;
use crate::types::{Pointee, Type};
use crate::value::{Value, quoted};
use crate::{Error, Id, Math, Result};

/// The IR's text may have this many bytes, and [`BYTES_PER_WORD`] more for each word of the module.
/// Constants are written out wherever they are used, so a few can make any amount.
const LEAST_BUDGET: usize = 64 << 20;
const BYTES_PER_WORD: usize = 256;

const MOST_ALIGNMENT: u64 = 1 << 29;

pub struct Program<'m> {
    pub annotations: Annotations<'m>,
    pub functions: Vec<Function<'m>>,
    pub math: Math,
    /// Whether a member can be less aligned than its type.
    pub has_packed_types: bool,
    pub has_lines: bool,
    globals: FxHashMap<Id, Global<'m>>,
    budget: Cell<usize>,
}

pub enum Global<'m> {
    Type(Type),
    /// A constant, or a variable's address.
    Value(Value),
    /// What LLVM has no constant for, which each function that uses it computes at its start.
    Deferred(Operation<'m>, Depth),
    /// A place in [`Program::functions`].
    Function(usize),
}

/// The length of the longest chain of deferred values that ends in one.
type Depth = u32;

/// An instruction that has a result.
#[derive(Clone)]
pub struct Operation<'m> {
    pub op: Op,
    pub ty: Type,
    pub id: Id,
    /// Those after the result.
    pub operands: Words<'m>,
}

/// How a function or a variable is known to LLVM.
pub struct Symbol {
    /// With its `@`.
    pub text: String,
    pub linkage: &'static str,
    pub is_import: bool,
}

impl<'m> Program<'m> {
    pub fn read(module: &'m Module, math: Math, output: &mut Output) -> Result<Self> {
        let mut annotations = Annotations::default();
        let mut rest = Vec::new();
        for instruction in module.instructions() {
            if !annotations.take(instruction).map_err(|error| instruction.locate(error))? {
                rest.push(instruction);
            }
        }
        annotations.entry_points.iter().try_for_each(|(_, name)| output.claim(name))?;
        let mut program = Self {
            annotations,
            functions: Vec::new(),
            math,
            has_packed_types: false,
            has_lines: rest.iter().any(|instruction| instruction.op == Op::Line),
            globals: FxHashMap::default(),
            budget: Cell::new(LEAST_BUDGET + BYTES_PER_WORD * module.word_count()),
        };
        let (mut rest, mut line) = (&rest[..], None);
        while let [first, after @ ..] = rest {
            let located = |error| first.locate(error);
            rest = match first.op {
                Op::Line | Op::NoLine => {
                    line = Line::of(*first).map_err(located)?;
                    after
                }
                Op::Function => program.outline(rest, line.take(), output)?,
                _ => {
                    let (more, after) = after.split_at(continuations(after));
                    program.declare(*first, more, output).map_err(located)?;
                    after
                }
            };
        }
        Ok(program)
    }

    fn define(&mut self, id: Id, global: Global<'m>) -> Result {
        ensure!(self.globals.insert(id, global).is_none(), "%{id} is defined more than once");
        Ok(())
    }

    pub fn global(&self, id: Id) -> Option<&Global<'m>> {
        self.globals.get(&id)
    }

    pub fn ty(&self, id: Id) -> Result<Type> {
        match self.global(id) {
            Some(Global::Type(ty)) => Ok(ty.clone()),
            _ => bail!("%{id} is not a type"),
        }
    }

    /// The type of a value that is defined outside every function.
    pub fn type_of(&self, id: Id) -> Option<&Type> {
        match self.global(id)? {
            Global::Value(Value { ty, .. }) | Global::Deferred(Operation { ty, .. }, _) => Some(ty),
            Global::Type(_) | Global::Function(_) => None,
        }
    }

    pub fn pointee(&self, pointer: &Type) -> Result<Type> {
        match pointer {
            Type::Pointer(_, Pointee(Some(id))) => self.ty(*id),
            _ => bail!("a value is {pointer}, and must be a pointer to a known type"),
        }
    }

    pub fn function(&self, id: Id) -> Result<&Function<'m>> {
        match self.global(id) {
            Some(&Global::Function(index)) => Ok(&self.functions[index]),
            _ => bail!("%{id} is not a function"),
        }
    }

    pub fn constant(&self, id: Id) -> Result<Value> {
        match self.global(id) {
            Some(Global::Value(value)) => self.spend(value.text.len()).map(|()| value.clone()),
            Some(Global::Deferred(..)) => bail!("%{id} cannot be computed before a kernel runs"),
            _ => bail!("%{id} is not a value that is defined before this"),
        }
    }

    pub fn integer(&self, id: Id) -> Result<u64> {
        let bits = self.constant(id).ok().filter(|value| value.ty.is_int()).and_then(|v| v.bits());
        bits.ok_or_else(|| Error(format!("%{id} is not a constant integer")))
    }

    pub fn spend(&self, bytes: usize) -> Result {
        let Some(left) = self.budget.get().checked_sub(bytes) else {
            bail!("the module's constants are too large when they are written out");
        };
        self.budget.set(left);
        Ok(())
    }

    /// The alignment of a variable, or of what a parameter passes by value.
    pub fn alignment(&self, id: Id, ty: &Type) -> Result<u64> {
        let decoration = |decoration| self.annotations.decoration(id, decoration);
        let stated = match (decoration(Decoration::Alignment), decoration(Decoration::AlignmentId))
        {
            (Some(words), _) => words.get(0)?.into(),
            (_, Some(words)) => self.integer(words.get(0)?)?,
            _ => 1,
        };
        Ok(check_alignment(stated.max(1))?.max(ty.alignment()))
    }

    /// Names a function or a variable. One that is not linked keeps its name, with its ID added.
    fn symbol(&self, id: Id, may_export: bool, output: &mut Output) -> Result<Symbol> {
        let is_kernel = |name: &str| self.annotations.entry_points.iter().any(|e| e.1 == name);
        let symbol = |name: &str, linkage, is_import| Symbol {
            text: format!("@{}", quoted(name)),
            linkage,
            is_import,
        };
        match self.annotations.linkage(id)? {
            Some((name, LinkageType::Import)) => {
                let text = symbol(&name, "external", true);
                return output.claim(&name).map(|()| text);
            }
            // A kernel's own name stands for the function that it wraps.
            Some((name, kind))
                if may_export
                    && !name.starts_with("llvm.")
                    && !(output.is_claimed(&name) && is_kernel(&name)) =>
            {
                output.claim(&name)?;
                let linkage = if kind == LinkageType::Export { "dso_local" } else { "weak_odr" };
                return Ok(symbol(&name, linkage, false));
            }
            _ => {}
        }
        let own = self.annotations.names.get(&id).map_or("id", |name| name.as_str());
        let mut name = format!("{}.{id}", own.replace("llvm.", "llvm_"));
        while output.claim(&name).is_err() {
            name.push('_');
        }
        Ok(symbol(&name, "internal", false))
    }
}

pub fn check_alignment(bytes: u64) -> Result<u64> {
    ensure!(
        bytes.is_power_of_two() && bytes <= MOST_ALIGNMENT,
        "the alignment {bytes} is not a power of two up to {MOST_ALIGNMENT}"
    );
    Ok(bytes)
}

/// How many of these instructions only carry more operands for the one before them.
fn continuations(instructions: &[Instruction<'_>]) -> usize {
    const OPS: [Op; 3] = [
        Op::TypeStructContinuedINTEL,
        Op::ConstantCompositeContinuedINTEL,
        Op::SpecConstantCompositeContinuedINTEL,
    ];
    instructions.iter().take_while(|instruction| OPS.contains(&instruction.op)).count()
}
