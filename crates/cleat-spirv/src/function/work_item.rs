//! Built-in variables, which become calls to the work-item functions.

use spirv::{BuiltIn, Decoration};

use super::emit::argument;
use super::{ATTRIBUTES, Builder, Outcome};
use crate::Result;
use crate::program::Operation;
use crate::types::{INT, LONG, Type};
use crate::value::Value;

/// As Clang declares them, so that the calls for dimensions that a kernel ignores go away.
const QUERY: &str = "convergent nounwind willreturn memory(none)";

enum Answer {
    ByDimension,
    Whole(Type, &'static str),
}

fn function(variable: BuiltIn) -> Result<(&'static str, Answer)> {
    use Answer::{ByDimension, Whole};
    use BuiltIn::*;
    let (number, mask) = (Whole(INT, ATTRIBUTES), Whole(INT.times(4), ATTRIBUTES));
    Ok(match variable {
        GlobalInvocationId => ("get_global_id", ByDimension),
        LocalInvocationId => ("get_local_id", ByDimension),
        WorkgroupId => ("get_group_id", ByDimension),
        GlobalSize => ("get_global_size", ByDimension),
        WorkgroupSize => ("get_local_size", ByDimension),
        EnqueuedWorkgroupSize => ("get_enqueued_local_size", ByDimension),
        NumWorkgroups => ("get_num_groups", ByDimension),
        GlobalOffset => ("get_global_offset", ByDimension),
        WorkDim => ("get_work_dim", Whole(INT, QUERY)),
        GlobalLinearId => ("get_global_linear_id", Whole(LONG, QUERY)),
        LocalInvocationIndex => ("get_local_linear_id", Whole(LONG, QUERY)),
        SubgroupSize => ("get_sub_group_size", number),
        SubgroupMaxSize => ("get_max_sub_group_size", number),
        NumSubgroups => ("get_num_sub_groups", number),
        NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", number),
        SubgroupId => ("get_sub_group_id", number),
        SubgroupLocalInvocationId => ("get_sub_group_local_id", number),
        SubgroupEqMask => ("get_sub_group_eq_mask", mask),
        SubgroupGeMask => ("get_sub_group_ge_mask", mask),
        SubgroupGtMask => ("get_sub_group_gt_mask", mask),
        SubgroupLeMask => ("get_sub_group_le_mask", mask),
        SubgroupLtMask => ("get_sub_group_lt_mask", mask),
        _ => bail!("OpenCL has no built-in variable {variable:?}"),
    })
}

impl Builder<'_, '_> {
    pub(super) fn built_in_value(&mut self, variable: &Operation<'_>) -> Result<Value> {
        let Some(words) = self.program.annotations.decoration(variable.id, Decoration::BuiltIn)
        else {
            bail!("%{} is not a built-in variable", variable.id);
        };
        let (name, answer) = function(words.choice(0, BuiltIn::from_u32)?)?;
        let value = match answer {
            Answer::Whole(ty, attributes) => self.built_in_with(attributes, name, &ty, &[]),
            Answer::ByDimension => {
                let mut lanes = Vec::new();
                for dimension in 0..3 {
                    let dimension = argument(&Value::int(dimension), false)?;
                    lanes.push(self.built_in_with(QUERY, name, &LONG, &[dimension]));
                }
                let vector = self.join(&lanes);
                self.queries.insert(vector.text.clone(), name);
                vector
            }
        };
        let (ty, _) = self.program.contents(variable)?;
        self.resize(&value, ty.element(), false)?.check(&ty)
    }

    /// One dimension, if `vector` is a built-in variable. `llvm-spirv` passes on a dimension past the
    /// third, for which only the function has an answer.
    pub(super) fn dimension_of(&mut self, vector: &Value, dimension: &Value) -> Outcome {
        let Some(&name) = self.queries.get(&vector.text) else { return Ok(None) };
        Ok(Some(self.built_in_with(QUERY, name, &LONG, &[argument(dimension, false)?])))
    }

    /// The address of a private copy, for a use other than loading the whole variable.
    pub(super) fn built_in_variable(&mut self, variable: &Operation<'_>) -> Result<Value> {
        let value = self.built_in_value(variable)?;
        let slot = self.spill(&value);
        Ok(self.move_to_space(&slot, variable.ty.space()?)?.retyped(&variable.ty))
    }
}
