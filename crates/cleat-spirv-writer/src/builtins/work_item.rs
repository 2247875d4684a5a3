//! Work-item functions, which become built-in variables.

use cleat_llvm::Type;
use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use super::Call;
use crate::Writer;
use crate::sections::Id;

impl Writer<'_> {
    pub(super) fn work_item(&mut self, call: &Call<'_>) -> Option<Id> {
        use BuiltIn::*;
        // With the answer for a dimension past the third.
        let (variable, beyond) = match call.name.strip_prefix("get_")? {
            "global_id" => (GlobalInvocationId, 0),
            "local_id" => (LocalInvocationId, 0),
            "group_id" => (WorkgroupId, 0),
            "global_offset" => (GlobalOffset, 0),
            "global_size" => (GlobalSize, 1),
            "local_size" => (WorkgroupSize, 1),
            "enqueued_local_size" => (EnqueuedWorkgroupSize, 1),
            "num_groups" => (NumWorkgroups, 1),
            name => return Some(self.load_built_in(whole(name)?, call.ty)),
        };
        let (all, beyond) =
            (self.load_built_in(variable, call.ty.vector(3)), self.value(call.ty.constant(beyond)));
        Some(match call.arguments[0].as_int() {
            Some(dimension @ 0..3) => {
                self.op(Op::CompositeExtract, call.ty, &[all, dimension as u32])
            }
            Some(_) => beyond,
            None => {
                let (dimension, three) = (self.value(call.arguments[0]), self.word(3));
                let exists = self.op(Op::ULessThan, self.bools(call.ty), &[dimension, three]);
                let (int, first) = (call.arguments[0].ty(), self.word(0));
                let dimension = self.op(Op::Select, int, &[exists, dimension, first]);
                let own = self.op(Op::VectorExtractDynamic, call.ty, &[all, dimension]);
                self.op(Op::Select, call.ty, &[exists, own, beyond])
            }
        })
    }

    fn load_built_in(&mut self, variable: BuiltIn, ty: Type) -> Id {
        let (class, contents) = (StorageClass::Input as u32, self.ty(ty));
        let id = *self.built_in_variables.entry(variable).or_insert_with(|| {
            let pointer = self.out.declare(Op::TypePointer, None, &[class, contents]);
            let id = self.out.declare_another(Op::Variable, Some(pointer), &[class]);
            // Drivers that are built on `llvm-spirv` go by this name.
            self.out.name(id, &format!("__spirv_BuiltIn{variable:?}"));
            self.out.decorate(id, Decoration::BuiltIn, &[variable as u32]);
            self.out.decorate(id, Decoration::Constant, &[]);
            self.variables.push(id);
            id
        });
        if ty.vector_len() == Some(4) {
            self.out.need(Capability::GroupNonUniformBallot);
        }
        self.op(Op::Load, ty, &[id])
    }
}

/// The variables that have no dimensions.
fn whole(name: &str) -> Option<BuiltIn> {
    use BuiltIn::*;
    Some(match name {
        "work_dim" => WorkDim,
        "global_linear_id" => GlobalLinearId,
        "local_linear_id" => LocalInvocationIndex,
        "sub_group_size" => SubgroupSize,
        "max_sub_group_size" => SubgroupMaxSize,
        "num_sub_groups" => NumSubgroups,
        "enqueued_num_sub_groups" => NumEnqueuedSubgroups,
        "sub_group_id" => SubgroupId,
        "sub_group_local_id" => SubgroupLocalInvocationId,
        "sub_group_eq_mask" => SubgroupEqMask,
        "sub_group_ge_mask" => SubgroupGeMask,
        "sub_group_gt_mask" => SubgroupGtMask,
        "sub_group_le_mask" => SubgroupLeMask,
        "sub_group_lt_mask" => SubgroupLtMask,
        _ => return None,
    })
}
