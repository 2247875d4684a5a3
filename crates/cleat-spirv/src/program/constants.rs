//! Constants. By now, a specialization constant's default is its value.

use spirv::{Op, SamplerAddressingMode, SamplerFilterMode};

use super::{Depth, Global, Operation, Program};
use crate::binary::Words;
use crate::types::{INT, LONG, Shape, Type};
use crate::value::{Value, list};
use crate::{Id, Result};

/// Computing a deferred value recurses this deep.
const DEEPEST: Depth = 64;

pub fn is_constant(op: Op) -> bool {
    op == Op::Undef || (Op::ConstantTrue as u32..=Op::SpecConstantOp as u32).contains(&(op as u32))
}

/// The steps of an access chain, as `getelementptr` takes them.
pub struct Chain {
    pub flags: &'static str,
    pub source: Type,
    pub base: Value,
    pub indices: Vec<Value>,
}

impl<'m> Program<'m> {
    pub(super) fn read_constant(&self, constant: Operation<'m>, more: &[Id]) -> Result<Global<'m>> {
        let Operation { op, ref ty, operands, .. } = constant;
        Ok(Global::Value(match op {
            Op::Undef => Value::undefined(ty),
            Op::ConstantNull => Value::null(ty),
            Op::ConstantTrue | Op::SpecConstantTrue => Value::constant(&Type::Bool, 1).check(ty)?,
            Op::ConstantFalse | Op::SpecConstantFalse => Value::null(&Type::Bool).check(ty)?,
            Op::Constant | Op::SpecConstant => {
                ensure!(matches!(ty, Type::Int(_) | Type::Float(_)), "{ty} is not a number");
                Value::constant(ty, literal(ty, operands)?.0)
            }
            Op::ConstantSampler => sampler(operands)?.check(ty)?,
            Op::SpecConstantOp => {
                let op = operands.choice(0, Op::from_u32)?;
                ensure!(super::fold::is_allowed(op), "Op{op:?} cannot make a constant");
                let operation = Operation { op, operands: operands.skip(1), ..constant };
                match self.fold(&operation) {
                    Some(value) => value.check(&operation.ty)?.retyped(&operation.ty),
                    None => return self.defer(operation),
                }
            }
            _ if more.is_empty() && operands.0.iter().any(|&id| self.depth(id).is_some()) => {
                return self.defer(Operation { op: Op::CompositeConstruct, ..constant });
            }
            _ => {
                let members = operands.0.iter().chain(more).map(|&id| self.constant(id));
                Value::composite(ty, members.collect::<Result<_>>()?)?
            }
        }))
    }

    fn depth(&self, id: Id) -> Option<Depth> {
        match self.global(id) {
            Some(Global::Deferred(_, depth)) => Some(*depth),
            _ => None,
        }
    }

    fn defer(&self, operation: Operation<'m>) -> Result<Global<'m>> {
        let id_count = match operation.op {
            Op::CompositeExtract => 1,
            Op::CompositeInsert | Op::VectorShuffle => 2,
            _ => usize::MAX,
        };
        let mut depth = 0;
        for &id in operation.operands.0.iter().take(id_count) {
            ensure!(self.global(id).is_some(), "%{id} is not defined before this");
            depth = depth.max(self.depth(id).map_or(0, |depth| depth + 1));
        }
        ensure!(depth <= DEEPEST, "constant expressions are nested over {DEEPEST} deep");
        Ok(Global::Deferred(operation, depth))
    }

    /// Reads any of the access chains, with `value` to look up its operands. `None` for another
    /// operation.
    pub fn chain(
        &self,
        operation: &Operation<'_>,
        mut value: impl FnMut(Id) -> Result<Value>,
    ) -> Result<Option<Chain>> {
        let (is_typed, has_element, flags) = match operation.op {
            Op::AccessChain => (true, false, ""),
            Op::InBoundsAccessChain => (true, false, "inbounds"),
            Op::PtrAccessChain => (true, true, ""),
            Op::InBoundsPtrAccessChain => (true, true, "inbounds"),
            Op::UntypedAccessChainKHR => (false, false, ""),
            Op::UntypedInBoundsAccessChainKHR => (false, false, "inbounds"),
            Op::UntypedPtrAccessChainKHR => (false, true, ""),
            Op::UntypedInBoundsPtrAccessChainKHR => (false, true, "inbounds"),
            _ => return Ok(None),
        };
        let words = operation.operands.skip(usize::from(!is_typed));
        let base = value(words.get(0)?)?;
        let source = match is_typed {
            true => self.pointee(&base.ty)?,
            false => self.ty(operation.operands.get(0)?)?,
        };
        ensure!(base.ty.space()? == operation.ty.space()?, "it changes the storage class");
        let mut indices = if has_element { Vec::new() } else { vec![Value::null(&LONG)] };
        let mut ty = source.sized()?.clone();
        for &id in words.skip(1).0 {
            let mut index = value(id)?;
            ensure!(matches!(index.ty, Type::Int(_)), "the index %{id} is not an integer");
            match (ty.shape(), index.bits()) {
                _ if indices.is_empty() => {}
                (Some(Shape::Struct { .. }), Some(bits)) => {
                    ty = ty.member(bits)?.clone();
                    index = Value::constant(&INT, bits);
                }
                (Some(Shape::Struct { .. }), None) => bail!("%{id} is not a constant integer"),
                (Some(Shape::Array(element, _)), _) => ty = element.clone(),
                (None, _) => ty = ty.member(0)?.clone(),
            }
            indices.push(index);
        }
        ensure!(!indices.is_empty(), "it has too few operands");
        Ok(Some(Chain { flags, source, base, indices }))
    }
}

impl Chain {
    pub fn operands(&self) -> String {
        format!("{}, {}, {}", self.source, self.base, list(&self.indices))
    }
}

/// The number of type `ty` that `words` start with, and the words after it.
pub fn literal<'m>(ty: &Type, words: Words<'m>) -> Result<(u64, Words<'m>)> {
    let low = u64::from(words.get(0)?);
    Ok(match ty.bits() {
        ..=32 => (low, words.skip(1)),
        _ => (u64::from(words.get(1)?) << 32 | low, words.skip(2)),
    })
}

/// A sampler is its `CLK_` bits, which count in the order of SPIR-V's modes.
fn sampler(words: Words<'_>) -> Result<Value> {
    let addressing = words.choice(0, SamplerAddressingMode::from_u32)? as u32;
    let is_normalized = words.get(1)? != 0;
    let filter = words.choice(2, SamplerFilterMode::from_u32)? as u32;
    let bits = u32::from(is_normalized) | addressing << 1 | (filter + 1) << 4;
    Ok(Value::new(&Type::Sampler, format_args!("inttoptr (i64 {bits} to {})", Type::Sampler)))
}
