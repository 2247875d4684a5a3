//! What work-groups and sub-groups do together.

use spirv::Op::{self, *};
use spirv::{GroupOperation, Scope};

use super::emit::{argument, pointer};
use super::{Builder, Outcome, expect_int};
use crate::binary::Words;
use crate::mangle::Parameter;
use crate::program::Operation;
use crate::types::{INT, LONG, Space, Type};
use crate::value::Value;
use crate::{Id, Result};

const SUB_GROUP: &str = "sub_group";

/// For an instruction that combines values: how, whether they have a sign, and whether OpenCL C 2.0
/// has it for a whole sub-group.
fn combination(op: Op) -> Option<(&'static str, bool, bool)> {
    let (name, is_signed) = match op {
        GroupIAdd | GroupFAdd | GroupNonUniformIAdd | GroupNonUniformFAdd => ("add", true),
        GroupIMulKHR | GroupFMulKHR | GroupNonUniformIMul | GroupNonUniformFMul => ("mul", true),
        GroupSMin | GroupFMin | GroupNonUniformSMin | GroupNonUniformFMin => ("min", true),
        GroupSMax | GroupFMax | GroupNonUniformSMax | GroupNonUniformFMax => ("max", true),
        GroupUMin | GroupNonUniformUMin => ("min", false),
        GroupUMax | GroupNonUniformUMax => ("max", false),
        GroupBitwiseAndKHR | GroupNonUniformBitwiseAnd => ("and", true),
        GroupBitwiseOrKHR | GroupNonUniformBitwiseOr => ("or", true),
        GroupBitwiseXorKHR | GroupNonUniformBitwiseXor => ("xor", true),
        GroupLogicalAndKHR | GroupNonUniformLogicalAnd => ("logical_and", true),
        GroupLogicalOrKHR | GroupNonUniformLogicalOr => ("logical_or", true),
        GroupLogicalXorKHR | GroupNonUniformLogicalXor => ("logical_xor", true),
        _ => return None,
    };
    Some((name, is_signed, (GroupIAdd as u32..=GroupSMax as u32).contains(&(op as u32))))
}

impl Builder<'_, '_> {
    /// How the names of built-in functions start, for an execution scope.
    pub(super) fn group_kind(&self, scope: Id) -> Result<&'static str> {
        match self.program.integer(scope)? {
            scope if scope == Scope::Workgroup as u64 => Ok("work_group"),
            scope if scope == Scope::Subgroup as u64 => Ok(SUB_GROUP),
            scope => bail!("its execution scope is {scope}, and must be Workgroup or Subgroup"),
        }
    }

    pub(super) fn group(&mut self, operation: &Operation<'_>) -> Outcome {
        let Operation { op, ref ty, operands, .. } = *operation;
        if let Some((name, is_signed, is_core)) = combination(op) {
            return self.combine(operation, name, is_signed, is_core).map(Some);
        }
        Ok(Some(match op {
            GroupAsyncCopy | UntypedGroupAsyncCopyKHR => self.async_copy(operation)?,
            GroupAll | GroupAny => {
                let kind = self.group_kind(operands.get(0)?)?;
                let value = self.operand(operation, 1)?.check(&Type::Bool)?;
                let name = format!("{kind}_{}", if op == GroupAll { "all" } else { "any" });
                self.collective(&name, &value, true, &[])?
            }
            GroupBroadcast => {
                let kind = self.group_kind(operands.get(0)?)?;
                let (value, from) = (self.operand(operation, 1)?, self.operand(operation, 2)?);
                let from =
                    self.resize(&from, if kind == SUB_GROUP { &INT } else { &LONG }, false)?;
                let from = self.lanes(&from);
                self.collective(&format!("{kind}_broadcast"), &value, true, &from)?
            }
            SubgroupShuffleINTEL | SubgroupShuffleXorINTEL => {
                let (value, from) = (self.operand(operation, 0)?, self.lane(operation, 1)?);
                let suffix = if op == SubgroupShuffleINTEL { "" } else { "_xor" };
                self.collective(&format!("sub_group_shuffle{suffix}"), &value, true, &[from])?
            }
            SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL => self.shuffle_of_two(operation)?,
            SubgroupBlockReadINTEL => {
                let start = self.operand(operation, 0)?;
                let element = ty.element().sized()?;
                let places = self.block_places(&start, ty)?;
                let load = |place| self.emit(element, format_args!("load {element}, {place}"));
                let lanes: Vec<_> = places.iter().map(load).collect();
                self.join(&lanes)
            }
            _ => return self.non_uniform(operation),
        }))
    }

    pub(super) fn group_statement(&mut self, op: Op, words: Words<'_>) -> Result<bool> {
        match op {
            GroupWaitEvents => {
                let [_, count, events] = words.first()?;
                let (count, events) = (self.value(count)?, self.value(events)?);
                let count = argument(&self.resize(&count, &INT, true)?, true)?;
                let events = self.move_to_space(&events, Space::Generic)?;
                let events = pointer(&events, Parameter::of(&Type::Event, true)?, "")?;
                self.built_in("wait_group_events", &Type::Void, &[count, events]);
            }
            SubgroupBlockWriteINTEL => {
                let (start, data) = (self.value(words.get(0)?)?, self.value(words.get(1)?)?);
                for (place, lane) in
                    self.block_places(&start, &data.ty)?.iter().zip(self.lanes(&data))
                {
                    self.statement(format_args!("store {lane}, {place}"));
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Calls a collective function on each lane of `value`, with unsigned arguments after it.
    ///
    /// The functions take a `bool` as an `int`, and those of work-groups take no narrow integers.
    fn collective(
        &mut self,
        name: &str,
        value: &Value,
        is_signed: bool,
        rest: &[Value],
    ) -> Result<Value> {
        let rest = rest.iter().map(|value| argument(value, false)).collect::<Result<Vec<_>>>()?;
        let is_narrow = !name.starts_with(SUB_GROUP) && value.ty.element().bits() < 32;
        self.each_lane(value, |b, lane| {
            let passed = match lane.ty {
                Type::Bool => b.cast("zext", lane, &INT),
                Type::Int(_) if is_narrow => b.resize(lane, &INT, is_signed)?,
                Type::Pointer(..) => b.cast("ptrtoint", lane, &LONG),
                _ => lane.clone(),
            };
            let arguments = [&[argument(&passed, is_signed)?], &rest[..]].concat();
            let result = b.built_in(name, &passed.ty, &arguments);
            Ok(match (&lane.ty, lane.ty.source_name(is_signed)) {
                (Type::Bool, _) => b.compare_with("icmp ne", &result, 0),
                (Type::Pointer(..), _) => b.cast("inttoptr", &result, &lane.ty),
                // An exclusive scan starts with the wider type's limit.
                (Type::Int(_), Some(own))
                    if is_narrow && ["min", "max"].iter().any(|end| name.ends_with(end)) =>
                {
                    b.plain_built_in(
                        &format!("convert_{own}_sat"),
                        &lane.ty,
                        &[&result],
                        is_signed,
                    )?
                }
                _ => b.cast("trunc", &result, &lane.ty),
            })
        })
    }

    /// An operand that counts work-items of a sub-group.
    fn lane(&mut self, operation: &Operation<'_>, index: usize) -> Result<Value> {
        let value = self.operand(operation, index)?;
        self.resize(&value, &INT, false)?.check(&INT)
    }

    fn combine(
        &mut self,
        operation: &Operation<'_>,
        name: &str,
        is_signed: bool,
        is_core: bool,
    ) -> Result<Value> {
        let kind = self.group_kind(operation.operands.get(0)?)?;
        let value = self.operand(operation, 2)?;
        let family = if kind == SUB_GROUP && !is_core { "_non_uniform" } else { "" };
        let (family, form, rest) = match operation.operands.choice(1, GroupOperation::from_u32)? {
            GroupOperation::Reduce => (family, "reduce", None),
            GroupOperation::InclusiveScan => (family, "scan_inclusive", None),
            GroupOperation::ExclusiveScan => (family, "scan_exclusive", None),
            GroupOperation::ClusteredReduce => {
                ("_clustered", "reduce", Some(self.lane(operation, 3)?))
            }
            other => bail!("{other:?} is not supported"),
        };
        self.collective(
            &format!("{kind}{family}_{form}_{name}"),
            &value,
            is_signed,
            rest.as_slice(),
        )
    }

    /// The instructions that only sub-groups have, whose work-items need not all take part.
    fn non_uniform(&mut self, operation: &Operation<'_>) -> Outcome {
        let Operation { op, ref ty, operands, .. } = *operation;
        let name = match op {
            GroupNonUniformElect => "elect",
            GroupNonUniformAll => "non_uniform_all",
            GroupNonUniformAny => "non_uniform_any",
            GroupNonUniformAllEqual => "non_uniform_all_equal",
            GroupNonUniformBroadcast => "non_uniform_broadcast",
            GroupNonUniformBroadcastFirst => "broadcast_first",
            GroupNonUniformShuffle => "shuffle",
            GroupNonUniformShuffleXor => "shuffle_xor",
            GroupNonUniformShuffleUp => "shuffle_up",
            GroupNonUniformShuffleDown => "shuffle_down",
            GroupNonUniformRotateKHR if operands.0.len() > 3 => "clustered_rotate",
            GroupNonUniformRotateKHR => "rotate",
            GroupNonUniformBallot => "ballot",
            GroupNonUniformInverseBallot => "inverse_ballot",
            GroupNonUniformBallotBitExtract => "ballot_bit_extract",
            GroupNonUniformBallotFindLSB => "ballot_find_lsb",
            GroupNonUniformBallotFindMSB => "ballot_find_msb",
            GroupNonUniformBallotBitCount => match operands.choice(1, GroupOperation::from_u32)? {
                GroupOperation::Reduce => "ballot_bit_count",
                GroupOperation::InclusiveScan => "ballot_inclusive_scan",
                GroupOperation::ExclusiveScan => "ballot_exclusive_scan",
                other => bail!("{other:?} is not supported"),
            },
            _ => return Ok(None),
        };
        ensure!(self.group_kind(operands.get(0)?)? == SUB_GROUP, "its scope must be Subgroup");
        let name = &format!("sub_group_{name}");
        if op == GroupNonUniformElect {
            let elected = self.built_in(name, &INT, &[]);
            return Ok(Some(self.compare_with("icmp ne", &elected, 0)));
        }
        let first = if op == GroupNonUniformBallotBitCount { 2 } else { 1 };
        let value = self.operand(operation, first)?;
        let rest = (first + 1..operands.0.len()).map(|index| self.lane(operation, index));
        let rest = rest.collect::<Result<Vec<_>>>()?;
        Ok(Some(match op {
            GroupNonUniformBallot => {
                let vote = self.cast("zext", &value.check(&Type::Bool)?, &INT);
                self.plain_built_in(name, &INT.times(4), &[&vote], true)?
            }
            GroupNonUniformInverseBallot
            | GroupNonUniformBallotBitExtract
            | GroupNonUniformBallotBitCount
            | GroupNonUniformBallotFindLSB
            | GroupNonUniformBallotFindMSB => {
                let ballot = value.check(&INT.times(4))?;
                let arguments: Vec<_> = [&ballot].into_iter().chain(&rest).collect();
                let answer = self.plain_built_in(name, &INT, &arguments, false)?;
                match ty {
                    Type::Bool => self.compare_with("icmp ne", &answer, 0),
                    _ => self.resize(&answer, ty.element(), false)?,
                }
            }
            GroupNonUniformAllEqual => {
                let answers = self.each_lane(&value, |b, lane| {
                    let lane = if lane.ty.is_bool() { &b.cast("zext", lane, &INT) } else { lane };
                    let answer = b.plain_built_in(name, &INT, &[lane], true)?;
                    Ok(b.compare_with("icmp ne", &answer, 0))
                })?;
                self.reduce("and", &answers)
            }
            // Unlike the others, its distance has a sign.
            GroupNonUniformRotateKHR => {
                let signs = rest.iter().zip([true, false]);
                let rest = signs.map(|(value, sign)| argument(value, sign));
                let rest = rest.collect::<Result<Vec<_>>>()?;
                self.each_lane(&value, |b, lane| {
                    Ok(b.built_in(name, &lane.ty, &[&[argument(lane, true)?], &rest[..]].concat()))
                })?
            }
            _ => self.collective(name, &value, true, &rest)?,
        }))
    }

    /// The work-item's place in its sub-group, and the size of a whole one.
    fn place_in_sub_group(&mut self) -> [Value; 2] {
        ["get_sub_group_local_id", "get_max_sub_group_size"]
            .map(|name| self.built_in(name, &INT, &[]))
    }

    /// Reads from two sub-groups' worth of values, laid end to end.
    fn shuffle_of_two(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let [low, high] = self.alike(operation)?;
        let distance = self.lane(operation, 2)?;
        let [own, size] = self.place_in_sub_group();
        let distance = match operation.op {
            SubgroupShuffleUpINTEL => self.binary("sub", &size, &distance),
            _ => distance,
        };
        let place = self.binary("add", &own, &distance);
        let is_low = self.compare("icmp ult", &place, &size);
        let wrapped = self.binary("sub", &place, &size);
        let from = [self.select(&is_low, &place, &wrapped)];
        let low = self.collective("sub_group_shuffle", &low, true, &from)?;
        let high = self.collective("sub_group_shuffle", &high, true, &from)?;
        Ok(self.select(&is_low, &low, &high))
    }

    /// Where each lane of a work-item's value lies in a block that the sub-group reads or writes.
    fn block_places(&mut self, start: &Value, ty: &Type) -> Result<Vec<Value>> {
        start.ty.space()?;
        expect_int(ty)?;
        let [own, size] = self.place_in_sub_group().map(|number| self.cast("zext", &number, &LONG));
        let place = |lane: u32| {
            let row = self.binary_with("mul", &size, lane.into());
            let index = self.binary("add", &row, &own);
            self.emit(&start.ty, format_args!("getelementptr {}, {start}, {index}", ty.element()))
        };
        Ok((0..ty.lanes()).map(place).collect())
    }

    fn async_copy(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let words = operation.operands;
        let (target, source) = (self.operand(operation, 1)?, self.operand(operation, 2)?);
        let (element, rest) = match operation.op {
            GroupAsyncCopy => (self.program.pointee(&target.ty)?.size(), words.skip(3)),
            _ => (self.program.integer(words.get(3)?)?, words.skip(4)),
        };
        // Only the size of an element matters.
        let element = match element {
            1 | 2 | 4 | 8 => Type::Int(element as u32 * 8),
            16 | 32 | 64 | 128 => LONG.times(element as u32 / 8),
            _ => bail!("it cannot copy elements of {element} bytes"),
        };
        let element = Parameter::of(&element, false)?;
        let [count, stride, event] = rest.first()?;
        let mut size = |id| self.value(id).and_then(|value| self.resize(&value, &LONG, false));
        let (count, stride) = (size(count)?, size(stride)?);
        let mut arguments = vec![
            pointer(&target, element.clone(), "")?,
            pointer(&source, element, "K")?,
            argument(&count, false)?,
        ];
        let mut name = "async_work_group_copy";
        if stride.bits() != Some(1) {
            name = "async_work_group_strided_copy";
            arguments.push(argument(&stride, false)?);
        }
        let event = self.value(event)?;
        let event = if event.is_null() { Value::null(&Type::Event) } else { event };
        arguments.push(argument(&event.check(&Type::Event)?, false)?);
        Ok(self.built_in(name, &Type::Event, &arguments))
    }
}
