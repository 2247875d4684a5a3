// On NVIDIA's GPUs, `nvidia_NAME` replaces a program's calls of NAME. These use the unit for
// special functions, whose errors are those that the PTX manual gives for each instruction.

#ifndef TEMPLATE
#include "builtins.h"
#include "floating.h"

#define INSTRUCTION(name, intrinsic) \
    __attribute__((const)) float name(float) __asm("llvm.nvvm." intrinsic);

INSTRUCTION(ex2, "ex2.approx.f32")
INSTRUCTION(root, "sqrt.approx.f")
INSTRUCTION(inverse_root, "rsqrt.approx.f")
// These take subnormal numbers for zero.
INSTRUCTION(quick_ex2, "ex2.approx.ftz.f32")
INSTRUCTION(quick_lg2, "lg2.approx.ftz.f")
INSTRUCTION(quick_sin, "sin.approx.ftz.f")
INSTRUCTION(quick_cos, "cos.approx.ftz.f")
INSTRUCTION(quick_root, "sqrt.approx.ftz.f")
INSTRUCTION(quick_inverse_root, "rsqrt.approx.ftz.f")
INSTRUCTION(quick_inverse, "rcp.approx.ftz.f")

// Whether the program asked for correctly rounded division and square roots.
__attribute__((const)) bool __cleat_rounds_divide_sqrt(void);

INLINE float exponential(float x) {
    // The limits keep 2^n normal. What they cut off stays in `r`, up to overflow and underflow.
    float n = RINT(fmin(fmax(x * M_LOG2E_F, -126.0f), 127.0f));
    float r = FMA(x, (float)(M_LOG2E - M_LOG2E_F), FMA(x, M_LOG2E_F, -n));
    return quick_ex2(r) * as_float(as_uint(n + (0x1.8p23f + 127)) << 23);
}

#define RELAXED(quick, precise) (__cleat_relaxed_math() ? (quick) : (precise))

#define S float
#define TEMPLATE "nvidia.cl"
#include "each_width.h"

#else

#undef OF_ONE
#undef OF_TWO
#if WIDTH == 1
#define OF_ONE(name, value) BUILTIN T nvidia_##name(T x) { return value; }
#define OF_TWO(name, value) BUILTIN T nvidia_##name(T x, T y) { return value; }
#else
#define OF_ONE(name, value) PER_ELEMENT_X(nvidia_##name)
#define OF_TWO(name, value) PER_ELEMENT_XY(nvidia_##name)
#endif

OF_ONE(native_exp2, quick_ex2(x))
OF_ONE(native_exp, quick_ex2(x * M_LOG2E_F))
OF_ONE(native_exp10, quick_ex2(x * (float)(M_LN10 / M_LN2)))
OF_ONE(native_log2, quick_lg2(x))
OF_ONE(native_log, quick_lg2(x) * M_LN2_F)
OF_ONE(native_log10, quick_lg2(x) * (float)(M_LN2 / M_LN10))
OF_TWO(native_powr, quick_ex2(y * quick_lg2(x)))
OF_ONE(native_sin, quick_sin(x))
OF_ONE(native_cos, quick_cos(x))
OF_ONE(native_tan, quick_sin(x) * quick_inverse(quick_cos(x)))
OF_ONE(native_sqrt, quick_root(x))
OF_ONE(native_rsqrt, quick_inverse_root(x))
OF_ONE(native_recip, quick_inverse(x))
OF_TWO(native_divide, x * quick_inverse(y))

OF_ONE(half_sqrt, root(x))
OF_ONE(half_rsqrt, inverse_root(x))

OF_ONE(sqrt, __cleat_rounds_divide_sqrt() ? SQRT(x) : root(x))
OF_ONE(rsqrt, inverse_root(x))
OF_ONE(exp2, ex2(x))
OF_ONE(exp, RELAXED(ex2(x * M_LOG2E_F), exponential(x)))
OF_ONE(sin, RELAXED(quick_sin(x), sin(x)))
OF_ONE(cos, RELAXED(quick_cos(x), cos(x)))

#endif
