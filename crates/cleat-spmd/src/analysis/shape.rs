//! How a value differs between the lanes of a vector, and how arithmetic changes that.
//!
//! Extending a 32-bit index to 64 bits breaks a run of consecutive values where the index wraps.
//! Instead of proving that it does not, a shape records how many low bits follow the stride. Two
//! addresses within an object of under 2 GiB that agree in 32 bits are equal, so 32 are enough.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Builder, Layout, Place, Value};

use super::address::Offset;
use super::operation::{inputs, intrinsic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Uniform,
    /// In every active lane, the low `bits` bits are those of `base + stride * lane`.
    Linear {
        stride: i64,
        bits: u32,
    },
    /// Varying, but usually with this stride, as `clamp(x, 0, n)` is. Worth a test at run time.
    Likely(i64),
    Varying,
}

use Shape::*;

/// The bits that suffice for an address. See the module's comment.
const ADDRESS_BITS: u32 = 32;

/// A run shorter than this rarely fills a vector.
const USEFUL_RUN: i64 = 8;

impl Shape {
    /// The shape of an ID in the vectorized dimension.
    pub const CONSECUTIVE: Shape = Linear { stride: 1, bits: 64 };

    /// The stride that the value has, or usually has.
    pub fn stride(self) -> Option<i64> {
        match self {
            Uniform => Some(0),
            Linear { stride, .. } | Likely(stride) => Some(stride),
            Varying => None,
        }
    }

    /// Whether the first lane's value gives those of all the others.
    pub fn is_exact(self, value: Value) -> bool {
        matches!(self, Linear { bits, .. } if bits >= bit_width(value))
    }

    /// What is left when nothing is certain.
    pub fn doubted(self) -> Shape {
        match self {
            Uniform => Varying,
            _ => self.stride().map_or(Varying, Likely),
        }
    }

    /// The shape of a value that is either `self` or `other`, in all lanes alike.
    pub fn join(self, other: Shape) -> Shape {
        match (self, other) {
            _ if self == other => self,
            (Linear { stride, bits }, Linear { stride: same, bits: more }) if stride == same => {
                Linear { stride, bits: bits.min(more) }
            }
            (Uniform, rest) | (rest, Uniform) => rest.doubted(),
            _ if self.stride() == other.stride() => self.doubted(),
            _ => Varying,
        }
    }

    fn bits(self) -> u32 {
        match self {
            Uniform => 64,
            Linear { bits, .. } => bits,
            Likely(_) | Varying => 0,
        }
    }

    /// Changes the stride, and the count of bits that follow it.
    fn map(self, stride: impl Fn(i64) -> i64, bits: impl Fn(u32) -> u32) -> Shape {
        match self {
            Linear { stride: old, bits: valid } => {
                Linear { stride: stride(old), bits: bits(valid) }
            }
            Likely(old) => Likely(stride(old)),
            Uniform | Varying => self,
        }
    }

    fn times(self, factor: i64) -> Shape {
        let gained = factor.trailing_zeros();
        self.map(|stride| stride.wrapping_mul(factor), |bits| (bits + gained).min(64))
    }

    fn plus(self, other: Shape) -> Shape {
        let (Some(a), Some(b)) = (self.stride(), other.stride()) else { return Varying };
        match self.bits().min(other.bits()) {
            _ if (self, other) == (Uniform, Uniform) => Uniform,
            0 => Likely(a.wrapping_add(b)),
            bits => Linear { stride: a.wrapping_add(b), bits },
        }
    }

    /// Fits a shape to a value's type, and gives up on one with too few bits to be of use.
    fn fitted(self, value: Value, large: bool) -> Shape {
        let Linear { stride, bits } = self else { return self };
        let width = bit_width(value);
        if !(8..=64).contains(&width) {
            return Varying;
        }
        let stride = stride << (64 - width) >> (64 - width);
        if bits < width && (large || bits < ADDRESS_BITS) {
            return Likely(stride);
        }
        Linear { stride, bits: bits.min(width) }
    }
}

/// The bits of an integer or pointer, and 0 for any other type.
fn bit_width(value: Value) -> u32 {
    let ty = value.ty();
    ty.int_bits().or(ty.address_space().map(|_| 64)).unwrap_or(0)
}

/// The shape of a pure instruction with an operand that is not uniform.
pub fn transfer(
    layout: Layout<'_>,
    instruction: Value,
    large: bool,
    of: impl Fn(Value) -> Shape,
) -> Shape {
    if inputs(instruction).into_iter().all(|input| matches!(of(input), Uniform | Likely(0))) {
        return Likely(0);
    }
    if bit_width(instruction) == 0 {
        return Varying;
    }
    let shape = match instruction.opcode() {
        Some(LLVMGetElementPtr) => {
            let scaled = |(index, scale): (Value, i64)| of(index).times(scale);
            let terms = Offset::of_gep(layout, instruction).terms.into_iter().map(scaled);
            terms.fold(of(instruction.operand(0)), Shape::plus)
        }
        Some(
            LLVMTrunc | LLVMSExt | LLVMZExt | LLVMPtrToInt | LLVMIntToPtr | LLVMAddrSpaceCast
            | LLVMFreeze,
        ) => of(instruction.operand(0)),
        // Most vectors lie on one side of a bound.
        Some(LLVMICmp) if inputs(instruction).into_iter().all(|v| of(v).stride().is_some()) => {
            Likely(0)
        }
        Some(LLVMSelect) => {
            let either = of(instruction.operand(1)).join(of(instruction.operand(2)));
            if of(instruction.operand(0)) == Uniform { either } else { either.doubted() }
        }
        Some(LLVMCall) if is_min_or_max(instruction) => {
            of(instruction.operand(0)).join(of(instruction.operand(1))).doubted()
        }
        _ if instruction.is_binary() => binary(instruction, &of),
        _ => Varying,
    };
    shape.fitted(instruction, large)
}

pub fn is_min_or_max(instruction: Value) -> bool {
    matches!(intrinsic(instruction).as_deref(), Some("smin" | "smax" | "umin" | "umax"))
}

fn binary(instruction: Value, of: &impl Fn(Value) -> Shape) -> Shape {
    let (a, b) = (of(instruction.operand(0)), of(instruction.operand(1)));
    let (constant, width) = (instruction.operand(1).as_int(), bit_width(instruction));
    let shift = constant.filter(|amount| (0..width.into()).contains(amount));
    let leaves_runs = b == Uniform && constant.is_none_or(|divisor| divisor >= USEFUL_RUN);
    match (instruction.opcode(), constant, shift) {
        (Some(LLVMAdd), ..) => a.plus(b),
        (Some(LLVMOr), ..) if instruction.is_disjoint() => a.plus(b),
        (Some(LLVMSub), ..) => a.plus(b.times(-1)),
        (Some(LLVMXor), Some(-1), _) => a.times(-1),
        (Some(LLVMMul), Some(factor), _) => a.times(factor),
        (Some(LLVMShl), _, Some(amount)) => a.times(1 << amount),
        (Some(LLVMLShr | LLVMAShr), _, Some(amount)) => match a.stride() {
            Some(stride) if i64::from(stride.trailing_zeros()) >= amount => {
                a.map(|stride| stride >> amount, |bits| bits.saturating_sub(amount as u32))
            }
            Some(stride) if stride.saturating_abs().saturating_mul(USEFUL_RUN) >> amount <= 1 => {
                Likely(0)
            }
            _ => Varying,
        },
        (Some(LLVMAnd), Some(mask), _) => masked(a, mask),
        (Some(LLVMUDiv | LLVMSDiv | LLVMLShr | LLVMAShr), ..) if leaves_runs => {
            if a.stride() == Some(1) { Likely(0) } else { Varying }
        }
        (Some(LLVMURem | LLVMSRem), ..) if leaves_runs => a.doubted(),
        (Some(LLVMAnd | LLVMOr | LLVMXor), None, _) if a == Uniform || b == Uniform => a.join(b),
        (Some(LLVMOr | LLVMXor), Some(bits), _) if bits % USEFUL_RUN == 0 => a.doubted(),
        (Some(LLVMOr), None, _) => a.plus(b).doubted(),
        _ => Varying,
    }
}

fn masked(shape: Shape, mask: i64) -> Shape {
    let Some(stride) = shape.stride() else { return Varying };
    // The bits below the stride's lowest are the same in all lanes.
    let fixed = stride.trailing_zeros().min(63);
    let kept = (mask | !(-1 << fixed)).trailing_ones();
    if kept >= fixed + USEFUL_RUN.ilog2() {
        shape.map(|stride| stride, |bits| bits.min(kept))
    } else if mask.trailing_zeros() >= fixed + USEFUL_RUN.ilog2() {
        Likely(0)
    } else {
        Varying
    }
}

const MARK: &str = "cleat.shaped.";

/// Restates the shape of a scalar that has been through memory. Lane 0 must be active.
pub fn mark(b: &Builder<'_>, value: Value, shape: Shape) -> Value {
    let (ty, Some(stride)) = (value.ty(), shape.stride()) else { return value };
    let arguments = [value, b.i64(stride), b.i64(shape.bits().into())];
    let signature = ty.function(&arguments.map(Value::ty), false);
    let function = b.module.declare(&format!("{MARK}{ty:?}"), signature);
    for attribute in ["memory", "nounwind", "willreturn"] {
        function.add_attribute(Place::Function, attribute, 0);
    }
    b.call(function, &arguments)
}

/// The shape that [`mark`] gave this instruction.
pub fn marked(instruction: Value) -> Option<Shape> {
    instruction.callee().filter(|callee| callee.name().starts_with(MARK))?;
    Some(match (instruction.operand(1).as_int()?, instruction.operand(2).as_int()?) {
        (stride, 0) => Likely(stride),
        (0, 64) => Uniform,
        (stride, bits) => Linear { stride, bits: bits as u32 },
    })
}
