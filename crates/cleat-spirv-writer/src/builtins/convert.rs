//! The `convert_` functions.

use spirv::{Decoration, FPRoundingMode, Op};

use super::{Call, is_float};
use crate::Writer;
use crate::sections::Id;

/// The mode that a function's name ends with.
pub fn rounding(name: &str) -> Option<u32> {
    Some(match name.rsplit('_').next()? {
        "rte" => FPRoundingMode::RTE,
        "rtz" => FPRoundingMode::RTZ,
        "rtp" => FPRoundingMode::RTP,
        "rtn" => FPRoundingMode::RTN,
        _ => return None,
    } as u32)
}

impl Writer<'_> {
    pub(super) fn convert(&mut self, call: &Call<'_>) -> Option<Id> {
        let target = call.name.strip_prefix("convert_")?;
        let (from, value) = (call.arguments[0].ty(), self.value(call.arguments[0]));
        let (from_unsigned, to_unsigned) = (call.first().is_unsigned(), target.starts_with('u'));
        let saturates = target.contains("_sat");
        let op = match (is_float(from), is_float(call.ty)) {
            (false, false) if saturates && from_unsigned != to_unsigned => {
                let op = if to_unsigned { Op::SatConvertSToU } else { Op::SatConvertUToS };
                return Some(self.op(op, call.ty, &[value]));
            }
            _ if from == call.ty => return Some(value),
            (_, true) => call.by_kind([Op::ConvertSToF, Op::ConvertUToF, Op::FConvert]),
            (true, _) if to_unsigned => Op::ConvertFToU,
            _ => call.by_kind([Op::SConvert, Op::UConvert, Op::ConvertFToS]),
        };
        let id = self.op(op, call.ty, &[value]);
        if saturates {
            self.out.decorate(id, Decoration::SaturatedConversion, &[]);
        }
        if let Some(mode) = rounding(target).filter(|_| is_float(from) || is_float(call.ty)) {
            self.out.decorate(id, Decoration::FPRoundingMode, &[mode]);
        }
        Some(id)
    }
}
