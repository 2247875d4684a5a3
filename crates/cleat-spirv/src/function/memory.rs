//! Variables, addresses, loads, stores and copies.

use std::string::String;

use spirv::Op::{self, *};
use spirv::{Decoration, MemoryAccess};

use super::{Builder, Outcome};
use crate::binary::Words;
use crate::program::{Global, Operation, check_alignment};
use crate::types::{LONG, Pointee, Space, Type};
use crate::value::Value;
use crate::{Id, Result};

/// What memory operands say of one access.
#[derive(Clone, Copy)]
struct Access {
    is_volatile: bool,
    alignment: Option<u64>,
}

impl Access {
    /// Reads one set of memory operands, and returns the words after it.
    fn read(words: Words<'_>) -> Result<(Self, Words<'_>)> {
        let mask = MemoryAccess::from_bits_retain(words.optional(0).unwrap_or(0));
        let stated = if mask.contains(MemoryAccess::ALIGNED) { words.get(1)? } else { 0 };
        let access = Self {
            is_volatile: mask.contains(MemoryAccess::VOLATILE),
            alignment: (stated > 0).then(|| check_alignment(stated.into())).transpose()?,
        };
        let without_operand =
            MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
        let operands = (mask.bits() & !without_operand.bits()).count_ones();
        Ok((access, words.skip(1 + operands as usize)))
    }
}

impl Builder<'_, '_> {
    pub(super) fn memory(&mut self, operation: &Operation<'_>) -> Outcome {
        let Operation { op, ty, operands, .. } = operation;
        let program = self.program;
        if let Some(chain) = program.chain(operation, |id| self.value(id))? {
            let text = format!("getelementptr {} {}", chain.flags, chain.operands());
            return Ok(Some(self.emit(ty, text)));
        }
        Ok(Some(match op {
            Variable | UntypedVariableKHR => {
                ensure!(ty.space()? == Space::Private, "its storage class must be Function");
                let (contents, initializer) = program.contents(operation)?;
                let slot = self.alloca(&contents, program.alignment(operation.id, &contents)?);
                if let Some(id) = initializer {
                    let value = self.value(id)?.check(&contents)?;
                    self.store(&value, &slot, &format!("align {}", contents.alignment()), "");
                }
                slot
            }
            Load => match program.global(operands.get(0)?) {
                Some(Global::Deferred(variable, _))
                    if matches!(variable.op, Variable | UntypedVariableKHR)
                        && program.contents(variable)?.0 == *ty =>
                {
                    self.built_in_value(variable)?
                }
                _ => {
                    let (pointer, volatile, align) = self.place(*operands, 1, ty.sized()?)?;
                    self.emit(ty, format_args!("load {volatile} {ty}, {pointer}, {align}"))
                }
            },
            PtrEqual | PtrNotEqual => {
                let [a, b] = self.alike(operation)?;
                a.ty.space()?;
                self.compare(if *op == PtrEqual { "icmp eq" } else { "icmp ne" }, &a, &b)
            }
            PtrDiff => {
                let [a, b] = self.alike(operation)?;
                let step = self.size_of_pointee(&a.ty)?;
                let [a, b] = [a, b].map(|pointer| self.cast("ptrtoint", &pointer, &LONG));
                let bytes = self.binary("sub", &a, &b);
                let count = self.binary_with("sdiv", &bytes, step.max(1));
                self.resize(&count, ty.element(), true)?
            }
            SizeOf => {
                let pointer = self.operand(operation, 0)?;
                let bytes = Value::constant(&LONG, self.size_of_pointee(&pointer.ty)?);
                self.resize(&bytes, ty.element(), false)?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn memory_statement(&mut self, op: Op, words: Words<'_>) -> Result<bool> {
        match op {
            Store => {
                let value = self.value(words.get(1)?)?;
                let (pointer, volatile, align) = self.place(words, 2, &value.ty)?;
                self.store(&value, &pointer, &align, volatile);
            }
            CopyMemory | CopyMemorySized => self.copy(op, words)?,
            // These are hints. LLVM takes a lifetime only for a whole variable.
            LifetimeStart | LifetimeStop | AssumeTrueKHR | UntypedPrefetchKHR => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn fill(&mut self, pointer: &Value, byte: &Value, size: &Value) -> Value {
        let symbol = format!("llvm.memset.{}.i64", pointer.ty.overload());
        self.call(&symbol, "", &Type::Void, &[pointer, byte, size, &Value::null(&Type::Bool)])
    }

    /// LLVM would cut the store of a null array into one for each element.
    fn store(&mut self, value: &Value, pointer: &Value, align: &str, volatile: &str) {
        if value.is_null() && value.ty.shape().is_some() && volatile.is_empty() {
            let (zero, size) =
                (Value::null(&Type::Int(8)), Value::constant(&LONG, value.ty.size()));
            self.fill(pointer, &zero, &size);
        } else {
            self.statement(format_args!("store {volatile} {value}, {pointer}, {align}"));
        }
    }

    /// The pointer that `words` start with, and how a load or a store of `ty` goes through it.
    fn place(
        &mut self,
        words: Words<'_>,
        memory_operands: usize,
        ty: &Type,
    ) -> Result<(Value, &'static str, String)> {
        let id: Id = words.get(0)?;
        let pointer = self.value(id)?;
        pointer.ty.space()?;
        let (access, _) = Access::read(words.skip(memory_operands))?;
        let is_volatile =
            access.is_volatile || self.program.annotations.has(id, Decoration::Volatile);
        let natural = if self.program.has_packed_types { 1 } else { ty.alignment() };
        let align = format!("align {}", access.alignment.unwrap_or(natural));
        Ok((pointer, if is_volatile { "volatile" } else { "" }, align))
    }

    fn size_of_pointee(&self, pointer: &Type) -> Result<u64> {
        match pointer {
            Type::Pointer(_, Pointee(None)) => Ok(1),
            _ => Ok(self.program.pointee(pointer)?.sized()?.size()),
        }
    }

    fn copy(&mut self, op: Op, words: Words<'_>) -> Result {
        let (target, source) = (self.value(words.get(0)?)?, self.value(words.get(1)?)?);
        target.ty.space()?;
        source.ty.space()?;
        let (size, rest) = if op == CopyMemory {
            let ty = self.program.pointee(&target.ty).or_else(|_| self.program.pointee(&source.ty));
            (Value::constant(&LONG, ty?.sized()?.size()), words.skip(2))
        } else {
            let size = self.value(words.get(2)?)?;
            (self.resize(&size, &LONG, false)?.check(&LONG)?, words.skip(3))
        };
        let (to, rest) = Access::read(rest)?;
        let from = if rest.0.is_empty() { to } else { Access::read(rest)?.0 };
        let symbol = format!("llvm.memcpy.{}.{}.i64", target.ty.overload(), source.ty.overload());
        self.output.declare(&symbol, || {
            format!("declare void @{symbol}({}, {}, i64, i1)", target.ty, source.ty)
        });
        let [target, source] = [(target, to), (source, from)].map(|(pointer, access)| {
            format!("{} align {} {}", pointer.ty, access.alignment.unwrap_or(1), pointer.text)
        });
        let is_volatile = to.is_volatile || from.is_volatile;
        self.statement(format_args!(
            "call void @{symbol}({target}, {source}, {size}, i1 {is_volatile})"
        ));
        Ok(())
    }
}
