//! What work-groups and sub-groups do together.

use spirv::Capability::{self, GroupNonUniformBallot as Ballot, GroupNonUniformVote as Vote};
use spirv::Op::{self, *};
use spirv::{GroupOperation, Scope};

use super::Call;
use crate::Writer;
use crate::sections::Id;

/// For signed, unsigned and floating-point values.
fn combination(name: &str, is_uniform: bool) -> Option<[Op; 3]> {
    Some(match (name, is_uniform) {
        ("add", true) => [GroupIAdd, GroupIAdd, GroupFAdd],
        ("min", true) => [GroupSMin, GroupUMin, GroupFMin],
        ("max", true) => [GroupSMax, GroupUMax, GroupFMax],
        ("mul", true) => [GroupIMulKHR, GroupIMulKHR, GroupFMulKHR],
        ("and", true) => [GroupBitwiseAndKHR; 3],
        ("or", true) => [GroupBitwiseOrKHR; 3],
        ("xor", true) => [GroupBitwiseXorKHR; 3],
        ("logical_and", true) => [GroupLogicalAndKHR; 3],
        ("logical_or", true) => [GroupLogicalOrKHR; 3],
        ("logical_xor", true) => [GroupLogicalXorKHR; 3],
        ("add", _) => [GroupNonUniformIAdd, GroupNonUniformIAdd, GroupNonUniformFAdd],
        ("mul", _) => [GroupNonUniformIMul, GroupNonUniformIMul, GroupNonUniformFMul],
        ("min", _) => [GroupNonUniformSMin, GroupNonUniformUMin, GroupNonUniformFMin],
        ("max", _) => [GroupNonUniformSMax, GroupNonUniformUMax, GroupNonUniformFMax],
        ("and", _) => [GroupNonUniformBitwiseAnd; 3],
        ("or", _) => [GroupNonUniformBitwiseOr; 3],
        ("xor", _) => [GroupNonUniformBitwiseXor; 3],
        ("logical_and", _) => [GroupNonUniformLogicalAnd; 3],
        ("logical_or", _) => [GroupNonUniformLogicalOr; 3],
        ("logical_xor", _) => [GroupNonUniformLogicalXor; 3],
        _ => return None,
    })
}

fn instruction(name: &str, call: &Call<'_>) -> Option<(Op, Capability, Option<GroupOperation>)> {
    use GroupOperation::*;
    let (op, capability) = match name {
        "all" => (GroupAll, Capability::Groups),
        "any" => (GroupAny, Capability::Groups),
        "broadcast" => (GroupBroadcast, Capability::Groups),
        "elect" => (GroupNonUniformElect, Capability::GroupNonUniform),
        "non_uniform_all" => (GroupNonUniformAll, Vote),
        "non_uniform_any" => (GroupNonUniformAny, Vote),
        "non_uniform_all_equal" => (GroupNonUniformAllEqual, Vote),
        "non_uniform_broadcast" => (GroupNonUniformBroadcast, Ballot),
        "broadcast_first" => (GroupNonUniformBroadcastFirst, Ballot),
        "ballot" => (GroupNonUniformBallot, Ballot),
        "inverse_ballot" => (GroupNonUniformInverseBallot, Ballot),
        "ballot_bit_extract" => (GroupNonUniformBallotBitExtract, Ballot),
        "ballot_find_lsb" => (GroupNonUniformBallotFindLSB, Ballot),
        "ballot_find_msb" => (GroupNonUniformBallotFindMSB, Ballot),
        "ballot_bit_count" => return Some((GroupNonUniformBallotBitCount, Ballot, Some(Reduce))),
        "ballot_inclusive_scan" => {
            return Some((GroupNonUniformBallotBitCount, Ballot, Some(InclusiveScan)));
        }
        "ballot_exclusive_scan" => {
            return Some((GroupNonUniformBallotBitCount, Ballot, Some(ExclusiveScan)));
        }
        "shuffle" => (GroupNonUniformShuffle, Capability::GroupNonUniformShuffle),
        "shuffle_xor" => (GroupNonUniformShuffleXor, Capability::GroupNonUniformShuffle),
        "shuffle_up" => (GroupNonUniformShuffleUp, Capability::GroupNonUniformShuffleRelative),
        "shuffle_down" => (GroupNonUniformShuffleDown, Capability::GroupNonUniformShuffleRelative),
        "rotate" | "clustered_rotate" => {
            (GroupNonUniformRotateKHR, Capability::GroupNonUniformRotateKHR)
        }
        _ => {
            let forms = [
                ("clustered_reduce_", ClusteredReduce),
                ("reduce_", Reduce),
                ("scan_inclusive_", InclusiveScan),
                ("scan_exclusive_", ExclusiveScan),
            ];
            let ((family, how), form) =
                forms.iter().find_map(|&(text, form)| Some((name.split_once(text)?, form)))?;
            let capability = match (family, form) {
                (_, ClusteredReduce) => Capability::GroupNonUniformClustered,
                ("", _) if matches!(how, "add" | "min" | "max") => Capability::Groups,
                ("", _) => Capability::GroupUniformArithmeticKHR,
                _ => Capability::GroupNonUniformArithmetic,
            };
            let op = call.by_kind(combination(how, family.is_empty() && form != ClusteredReduce)?);
            return Some((op, capability, Some(form)));
        }
    };
    // Before SPIR-V 1.5, only a shuffle may read from a lane that is not a constant.
    if op == GroupNonUniformBroadcast && !call.arguments[1].is_constant() {
        return instruction("shuffle", call);
    }
    Some((op, capability, None))
}

impl Writer<'_> {
    pub(super) fn group(&mut self, call: &Call<'_>) -> Option<Id> {
        let (scope, name) = match call.name.split_once("_group_")? {
            ("work", name) => (Scope::Workgroup, name),
            ("sub", name) => (Scope::Subgroup, name),
            _ => return None,
        };
        let (op, capability, form) = instruction(name, call)?;
        self.out.need(capability);
        // OpenCL C has an `int` where SPIR-V has a `bool`.
        let is_vote = name.contains("logical")
            || matches!(op, GroupAll | GroupAny | GroupNonUniformAll | GroupNonUniformAny);
        let gives_bool = is_vote
            || matches!(
                op,
                GroupNonUniformElect
                    | GroupNonUniformAllEqual
                    | GroupNonUniformInverseBallot
                    | GroupNonUniformBallotBitExtract
            );
        let mut values = self.values_of(call.arguments);
        if is_vote || op == GroupNonUniformBallot {
            values[0] = self.truth_of(values[0], call.arguments[0].ty());
        }
        if op == GroupBroadcast && values.len() > 2 {
            let position = values.split_off(1);
            values.push(self.op(
                CompositeConstruct,
                self.context.int(64).vector(position.len() as u32),
                &position,
            ));
        }
        let mut operands = vec![self.word(scope as u32)];
        operands.extend(form.map(|form| form as u32).into_iter().chain(values));
        if !gives_bool {
            return Some(self.op(op, call.ty, &operands));
        }
        let truth = self.op(op, self.bools(call.ty), &operands);
        Some(self.number_of(truth, call.ty, 1))
    }
}
