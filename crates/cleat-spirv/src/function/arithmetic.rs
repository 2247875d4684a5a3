//! Arithmetic, comparisons and logic.

use std::string::String;

use spirv::Op::{self, *};
use spirv::{Decoration, FPFastMathMode};

use super::{Builder, Outcome, expect_bool, expect_float, expect_int};
use crate::Result;
use crate::program::Operation;
use crate::types::Type;
use crate::value::Value;

type Check = fn(&Type) -> Result;

/// The operations on two values of one type that LLVM has too.
fn direct(op: Op) -> Option<(&'static str, Check)> {
    let (int, float, bool): (Check, Check, Check) = (expect_int, expect_float, expect_bool);
    Some(match op {
        IAdd => ("add", int),
        ISub => ("sub", int),
        IMul => ("mul", int),
        UDiv => ("udiv", int),
        SDiv => ("sdiv", int),
        UMod => ("urem", int),
        SRem => ("srem", int),
        BitwiseAnd => ("and", int),
        BitwiseOr => ("or", int),
        BitwiseXor => ("xor", int),
        FAdd => ("fadd", float),
        FSub => ("fsub", float),
        FMul => ("fmul", float),
        FDiv => ("fdiv", float),
        LogicalAnd => ("and", bool),
        LogicalOr => ("or", bool),
        LogicalNotEqual => ("xor", bool),
        LogicalEqual => ("icmp eq", bool),
        IEqual => ("icmp eq", int),
        INotEqual => ("icmp ne", int),
        UGreaterThan => ("icmp ugt", int),
        UGreaterThanEqual => ("icmp uge", int),
        ULessThan => ("icmp ult", int),
        ULessThanEqual => ("icmp ule", int),
        SGreaterThan => ("icmp sgt", int),
        SGreaterThanEqual => ("icmp sge", int),
        SLessThan => ("icmp slt", int),
        SLessThanEqual => ("icmp sle", int),
        FOrdEqual => ("fcmp oeq", float),
        FOrdNotEqual | LessOrGreater => ("fcmp one", float),
        FOrdLessThan => ("fcmp olt", float),
        FOrdLessThanEqual => ("fcmp ole", float),
        FOrdGreaterThan => ("fcmp ogt", float),
        FOrdGreaterThanEqual => ("fcmp oge", float),
        FUnordEqual => ("fcmp ueq", float),
        FUnordNotEqual => ("fcmp une", float),
        FUnordLessThan => ("fcmp ult", float),
        FUnordLessThanEqual => ("fcmp ule", float),
        FUnordGreaterThan => ("fcmp ugt", float),
        FUnordGreaterThanEqual => ("fcmp uge", float),
        Ordered => ("fcmp ord", float),
        Unordered => ("fcmp uno", float),
        _ => return None,
    })
}

impl Builder<'_, '_> {
    pub(super) fn arithmetic(&mut self, operation: &Operation<'_>) -> Outcome {
        let Operation { op, ref ty, .. } = *operation;
        if let Some((opcode, check)) = direct(op) {
            let [a, b] = self.alike(operation)?;
            // LLVM's own SPIR-V target uses the integer instructions on bool too.
            if !a.ty.is_bool() || opcode.starts_with('f') {
                check(&a.ty)?;
            }
            return Ok(Some(match opcode.contains("cmp") {
                true => self.compare(opcode, &a, &b),
                false => self.binary(&self.with_flags(opcode, operation), &a, &b),
            }));
        }
        Ok(Some(match op {
            SNegate => {
                let a = self.checked(operation, expect_int)?;
                self.binary(&self.with_flags("sub", operation), &Value::null(&a.ty), &a)
            }
            FNegate => {
                let a = self.checked(operation, expect_float)?;
                self.emit(&a.ty, format_args!("fneg {a}"))
            }
            Not | LogicalNot => {
                let a =
                    self.checked(operation, if op == Not { expect_int } else { expect_bool })?;
                self.binary_with("xor", &a, u64::MAX)
            }
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
                let [a, count] = self.operands(operation)?;
                let count = self.resize(&count, a.ty.element(), false)?.check(&a.ty)?;
                let opcode = match op {
                    ShiftLeftLogical => "shl",
                    ShiftRightLogical => "lshr",
                    _ => "ashr",
                };
                self.binary(&self.with_flags(opcode, operation), &a, &count)
            }
            SMod => {
                let [a, b] = self.alike(operation)?;
                expect_int(&a.ty)?;
                let rest = self.binary("srem", &a, &b);
                let signs = self.binary("xor", &rest, &b);
                let is_opposite = self.compare_with("icmp slt", &signs, 0);
                let is_inexact = self.compare_with("icmp ne", &rest, 0);
                let is_short = self.binary("and", &is_opposite, &is_inexact);
                let moved = self.binary("add", &rest, &b);
                self.select(&is_short, &moved, &rest)
            }
            FRem | FMod => {
                let [a, b] = self.alike(operation)?;
                expect_float(&a.ty)?;
                let rest = self.plain_built_in("fmod", &a.ty, &[&a, &b], true)?;
                if op == FRem { rest } else { self.take_sign_of_divisor(&rest, &b) }
            }
            FmaKHR => {
                let [a, b, c] = self.alike(operation)?;
                self.plain_built_in("fma", &a.ty, &[&a, &b, &c], true)?
            }
            VectorTimesScalar => {
                let a = self.checked(operation, expect_float)?;
                let factor = self.operand(operation, 1)?;
                let factor = self.splat(&factor, &a.ty)?;
                self.binary(&self.with_flags("fmul", operation), &a, &factor)
            }
            Dot => {
                let [a, b] = self.alike(operation)?;
                expect_float(&a.ty)?;
                if a.ty.lanes() <= 4 {
                    self.plain_built_in("dot", a.ty.element(), &[&a, &b], true)?
                } else {
                    let products = self.binary("fmul", &a, &b);
                    self.reduce("fadd", &products)
                }
            }
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => self.two_halves(operation)?,
            Any | All => {
                let a = self.checked(operation, expect_bool)?;
                self.reduce(if op == Any { "or" } else { "and" }, &a)
            }
            IsNan | IsInf | IsFinite | IsNormal | SignBitSet => {
                let a = self.checked(operation, expect_float)?;
                self.classify(op, &a)
            }
            Select => {
                let [condition, yes, no] = self.operands(operation)?;
                expect_bool(&condition.ty)?;
                let fits = [1, ty.lanes()].contains(&condition.ty.lanes());
                ensure!(fits, "its condition has another length than its result");
                self.select(&condition, &yes.check(ty)?, &no.check(ty)?)
            }
            // These are hints about a value.
            ExpectKHR | CopyObject => self.operand(operation, 0)?,
            ArithmeticFenceEXT => {
                let a = self.checked(operation, expect_float)?;
                self.emit(&a.ty, format_args!("freeze {a}"))
            }
            Undef => Value::undefined(ty.sized()?),
            _ => return Ok(None),
        }))
    }

    /// The first operand.
    pub(super) fn checked(&mut self, operation: &Operation<'_>, check: Check) -> Result<Value> {
        let value = self.operand(operation, 0)?;
        check(&value.ty).map(|()| value)
    }

    /// An opcode with the liberties that decorations and build options give it.
    fn with_flags(&self, opcode: &str, operation: &Operation<'_>) -> String {
        let (annotations, math) = (&self.program.annotations, self.program.math);
        let has = |decoration| annotations.has(operation.id, decoration);
        let flags = match opcode {
            "add" | "sub" | "mul" | "shl" => {
                vec![
                    (has(Decoration::NoUnsignedWrap), "nuw"),
                    (has(Decoration::NoSignedWrap), "nsw"),
                ]
            }
            "fadd" | "fsub" | "fmul" | "fdiv" => {
                let mode = annotations.decoration(operation.id, Decoration::FPFastMathMode);
                let mode = mode.and_then(|words| words.optional(0)).unwrap_or(0);
                let allows =
                    |flag: FPFastMathMode| mode & (flag | FPFastMathMode::FAST).bits() != 0;
                let is_unsafe = math.unsafe_optimizations;
                let may_fuse = !has(Decoration::NoContraction);
                vec![
                    (allows(FPFastMathMode::NOT_NAN) || math.finite_only, "nnan"),
                    (allows(FPFastMathMode::NOT_INF) || math.finite_only, "ninf"),
                    (allows(FPFastMathMode::NSZ) || math.no_signed_zeros, "nsz"),
                    (allows(FPFastMathMode::ALLOW_RECIP) || is_unsafe, "arcp"),
                    (may_fuse && (allows(FPFastMathMode::ALLOW_REASSOC) || is_unsafe), "reassoc"),
                    (may_fuse && (allows(FPFastMathMode::ALLOW_CONTRACT) || is_unsafe), "contract"),
                ]
            }
            _ => Vec::new(),
        };
        flags.iter().filter(|flag| flag.0).fold(opcode.into(), |text, flag| text + " " + flag.1)
    }

    fn take_sign_of_divisor(&mut self, rest: &Value, divisor: &Value) -> Value {
        let signed = self.intrinsic("copysign", &[rest, divisor]);
        let is_opposite = self.compare("fcmp one", rest, &signed);
        let moved = self.binary("fadd", rest, divisor);
        self.select(&is_opposite, &moved, &signed)
    }

    /// An operation whose result is a structure of a low half and a high one.
    fn two_halves(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let [a, b] = self.alike(operation)?;
        expect_int(&a.ty)?;
        let (low, high) = match operation.op {
            IAddCarry => {
                let sum = self.binary("add", &a, &b);
                let carry = self.compare("icmp ult", &sum, &a);
                (sum, self.cast("zext", &carry, &a.ty))
            }
            ISubBorrow => {
                let borrow = self.compare("icmp ult", &a, &b);
                (self.binary("sub", &a, &b), self.cast("zext", &borrow, &a.ty))
            }
            op => {
                let high = self.plain_built_in("mul_hi", &a.ty, &[&a, &b], op == SMulExtended)?;
                (self.binary("mul", &a, &b), high)
            }
        };
        self.construct(&operation.ty, &[low, high])
    }

    /// Looks at the bits, which no fast-math flag can assume anything about.
    fn classify(&mut self, op: Op, number: &Value) -> Value {
        let width = number.ty.element().bits();
        let fraction = match width {
            16 => 10,
            32 => 23,
            _ => 52,
        };
        let (magnitudes, least_normal) = (u64::MAX >> (65 - width), 1 << fraction);
        let infinity = magnitudes + 1 - least_normal;
        let bits = self.cast("bitcast", number, &number.ty.with_element(&Type::Int(width as u32)));
        let magnitude = self.binary_with("and", &bits, magnitudes);
        match op {
            IsNan => self.compare_with("icmp ugt", &magnitude, infinity),
            IsInf => self.compare_with("icmp eq", &magnitude, infinity),
            IsFinite => self.compare_with("icmp ult", &magnitude, infinity),
            IsNormal => {
                let above = self.binary_with("sub", &magnitude, least_normal);
                self.compare_with("icmp ult", &above, infinity - least_normal)
            }
            _ => self.compare_with("icmp slt", &bits, 0),
        }
    }
}
