//! Vectors, arrays and structures as values.

use spirv::Op::*;

use super::{Builder, Outcome};
use crate::Result;
use crate::program::Operation;
use crate::types::{INT, Type};
use crate::value::{Value, check_members, list};

impl Builder<'_, '_> {
    pub(super) fn composite(&mut self, operation: &Operation<'_>) -> Outcome {
        let Operation { op, ty, operands, .. } = operation;
        Ok(Some(match op {
            CompositeConstruct => {
                let mut members = self.values_of(operands.0)?;
                if ty.lanes() > 1 {
                    members = members.iter().flat_map(|part| self.lanes(part)).collect();
                }
                self.construct(ty, &members)?
            }
            CompositeExtract => {
                let whole = self.operand(operation, 0)?;
                operands.skip(1).0.iter().try_fold(whole, |whole, &at| self.extract(&whole, at))?
            }
            CompositeInsert => {
                let [part, whole] = self.operands(operation)?;
                self.insert(&whole, operands.skip(2).0, &part)?
            }
            VectorExtractDynamic => {
                let [vector, index] = self.operands(operation)?;
                let index = self.lane_index(&vector, &index)?;
                if let Some(answer) = self.dimension_of(&vector, &index)? {
                    return Ok(Some(answer));
                }
                self.emit(vector.ty.element(), format_args!("extractelement {vector}, {index}"))
            }
            VectorInsertDynamic => {
                let [vector, lane, index] = self.operands(operation)?;
                let index = self.lane_index(&vector, &index)?;
                let lane = lane.check(vector.ty.element())?;
                self.emit(&vector.ty, format_args!("insertelement {vector}, {lane}, {index}"))
            }
            VectorShuffle => {
                let [a, b] = self.operands(operation)?;
                self.shuffle(&a, &b, operands.skip(2).0)?
            }
            CopyLogical => {
                let value = self.operand(operation, 0)?;
                let layout = |ty: &Type| (ty.size(), ty.alignment());
                ensure!(
                    layout(&value.ty) == layout(ty.sized()?),
                    "{} and {ty} are laid out differently",
                    value.ty
                );
                let slot = self.spill(&value);
                self.emit(ty, format_args!("load {ty}, {slot}"))
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn construct(&mut self, ty: &Type, members: &[Value]) -> Result<Value> {
        check_members(ty, members)?;
        let mut members = members.iter().zip(0..);
        members.try_fold(Value::undefined(ty), |whole, (part, at)| self.insert(&whole, &[at], part))
    }

    fn extract(&mut self, whole: &Value, index: u32) -> Result<Value> {
        let ty = whole.ty.member(index.into())?;
        Ok(match whole.ty {
            Type::Vector(..) => self.emit(ty, format_args!("extractelement {whole}, i32 {index}")),
            _ => self.emit(ty, format_args!("extractvalue {whole}, {index}")),
        })
    }

    fn insert(&mut self, whole: &Value, path: &[u32], part: &Value) -> Result<Value> {
        let (index, part) = match *path {
            [] => return part.clone().check(&whole.ty),
            [index] => (index, part.clone().check(whole.ty.member(index.into())?)?),
            [index, ..] => {
                let member = self.extract(whole, index)?;
                (index, self.insert(&member, &path[1..], part)?)
            }
        };
        Ok(match &whole.ty {
            ty @ Type::Vector(..) => {
                self.emit(ty, format_args!("insertelement {whole}, {part}, i32 {index}"))
            }
            ty => self.emit(ty, format_args!("insertvalue {whole}, {part}, {index}")),
        })
    }

    fn lane_index(&mut self, vector: &Value, index: &Value) -> Result<Value> {
        ensure!(vector.ty.lanes() > 1, "{} is not a vector", vector.ty);
        self.resize(index, &INT, false)?.check(&INT)
    }

    /// Unlike LLVM's, the two vectors may differ in length.
    fn shuffle(&mut self, a: &Value, b: &Value, picks: &[u32]) -> Result<Value> {
        let (a_len, b_len) = (a.ty.lanes(), b.ty.lanes());
        ensure!(
            a_len > 1 && b_len > 1 && a.ty.element() == b.ty.element() && picks.len() > 1,
            "it needs two vectors of one element type, and two components or more"
        );
        let beyond = picks.iter().find(|&&pick| pick != u32::MAX && pick >= a_len + b_len);
        if let Some(pick) = beyond {
            bail!("its vectors have no component {pick}");
        }
        let len = a_len.max(b_len);
        let [a, b] = [a, b].map(|vector| match vector.ty.lanes() {
            own if own == len => vector.clone(),
            own => self.pick(vector, vector, (0..len).map(|at| (at < own).then_some(at)).collect()),
        });
        let place = |&pick: &u32| match pick {
            u32::MAX => None,
            _ if pick < a_len => Some(pick),
            _ => Some(pick - a_len + len),
        };
        Ok(self.pick(&a, &b, picks.iter().map(place).collect()))
    }

    fn pick(&mut self, a: &Value, b: &Value, picks: Vec<Option<u32>>) -> Value {
        let len = picks.len() as u32;
        // An undefined lane is any value, where LLVM's would be poison, and spoil a cast of them all.
        let mask = list(picks.iter().map(|pick| Value::int(pick.unwrap_or(0))));
        let text = format!("shufflevector {a}, {b}, <{len} x i32> <{mask}>");
        self.emit(&a.ty.element().times(len), text)
    }
}
