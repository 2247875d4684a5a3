//! Restates arithmetic on IDs in the form that suits vectors.
//!
//! `instcombine` knows the IDs' ranges, and uses them in ways that are only good for scalars. It
//! turns `255 - id` into an `xor`, which hides the stride, and compares in 64 bits what fits in 32.

use cleat_abi::code::SMALL_LIMIT;
use cleat_llvm::Opcode::*;
use cleat_llvm::{Builder, Function, Module, Value};

use crate::analysis::flow::Flow;
use crate::analysis::operation::{is_signed, signed_form};
use crate::analysis::shapes::{Premises, Shapes};
use crate::body::Param;
use crate::options::Options;

pub fn restate(module: &Module<'_>, body: Function, options: &Options) {
    let (b, flow) = (Builder::new(module), Flow::new(body));
    let group = Shapes::new(module.layout(), body, &flow, &Premises::whole_group());
    let mut limits = Vec::new();
    for d in 0..3 {
        let local = options.tile_size.map_or(SMALL_LIMIT, |size| size[d].into());
        limits.extend((!options.large).then(|| (Param::GlobalId(d).of(body), SMALL_LIMIT)));
        limits.push((Param::LocalId(d).of(body), local - 1));
    }
    let mut replaced = Vec::new();
    for instruction in body.instructions().into_iter().filter(|&inst| !group.is_uniform(inst)) {
        b.before(instruction);
        let (Some(opcode @ (LLVMXor | LLVMICmp)), operands) =
            (instruction.opcode(), instruction.operands())
        else {
            continue;
        };
        let most = |index: usize| greatest(operands[index], &limits, 6);
        if opcode == LLVMXor {
            let mask =
                operands[1].as_int().filter(|&mask| mask > 0 && mask & mask.wrapping_add(1) == 0);
            if mask.zip(most(0)).is_some_and(|(mask, most)| most <= mask as u64) {
                replaced.push((instruction, b.sub(operands[1], operands[0])));
            }
            continue;
        }
        let fits = |index: usize| most(index).is_some_and(|most| most < i32::MAX as u64);
        if operands[0].ty().int_bits() != Some(64)
            || !(fits(0) || fits(1))
            || !(0..2).all(|index| fits(index) || group.is_uniform(operands[index]))
        {
            continue;
        }
        // A bound that is out of range compares like the nearest one within it.
        let predicate = instruction.int_predicate();
        let signed = is_signed(predicate);
        let narrow = |index: usize| {
            let mut value = operands[index];
            if !fits(index) {
                value = b.intrinsic(
                    if signed { "llvm.smin" } else { "llvm.umin" },
                    &[value, b.i64(i32::MAX.into())],
                );
                value = b.intrinsic("llvm.smax", &[value, b.i64(-1)]);
            }
            b.resize(value, 32, true)
        };
        // Unsigned operands are below 2^31 by now, so the signed comparison serves them too.
        let predicate = signed_form(predicate);
        replaced.push((instruction, b.icmp(predicate, narrow(0), narrow(1))));
    }
    // Only now, since `group` knows instructions by their addresses.
    replaced.into_iter().for_each(|(old, new)| old.replace_and_erase(new));
}

/// A bound on a value as an unsigned number, looking `depth` instructions back.
fn greatest(value: Value, limits: &[(Value, u64)], depth: u32) -> Option<u64> {
    if let Some(&(_, limit)) = limits.iter().find(|known| known.0 == value) {
        return Some(limit);
    }
    let Some(opcode) = value.opcode() else { return u64::try_from(value.as_int()?).ok() };
    let of = |index| greatest(value.operand(index), limits, depth.checked_sub(1)?);
    let most = match opcode {
        LLVMTrunc | LLVMZExt | LLVMLShr | LLVMUDiv => of(0)?,
        LLVMAnd => of(0).into_iter().chain(of(1)).min()?,
        LLVMAdd | LLVMOr | LLVMXor => of(0)?.checked_add(of(1)?)?,
        LLVMMul => of(0)?.checked_mul(of(1)?)?,
        LLVMShl => {
            of(0)?.checked_mul(1u64.checked_shl(value.operand(1).as_int()?.try_into().ok()?)?)?
        }
        _ => return None,
    };
    (u64::BITS - most.leading_zeros() <= value.ty().int_bits()?).then_some(most)
}
