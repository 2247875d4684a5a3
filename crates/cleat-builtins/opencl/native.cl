// The native_ and half_ functions. The native trigonometric ones are with the precise ones.
//
// Kernels written for GPUs count on native functions being within a few ulp, and right at zero and
// infinity, so these give up little more than subnormal numbers.

#ifndef TEMPLATE
#include "approximation.h"
#define TEMPLATE "native.cl"
#include "each_float_type.h"

#elif BITS == 32

#if WIDTH == 1

// The limits make the exponent field all zeros or all ones, which is 0 or infinity.
BUILTIN T native_exp2(T x) {
    x = limit(x, -127.0f, 128.0f);
    T n = x + (ROUNDER + BIAS), r = x - (n - (ROUNDER + BIAS));
    return MAD(POLYNOMIAL(ROUGH_EXP2, r), r, 1.0f) * FROM_BITS(TO_BITS(n) << FRACTION_BITS);
}

BUILTIN T native_log2(T x) {
    T e, f = split_near_one(x, 0.0f, &e);
    return logarithm_or_limit(x, MAD(MAD(f * f, POLYNOMIAL(ROUGH_LOG, f), f), M_LOG2E_F, e));
}

#else

PER_ELEMENT_X(native_exp2)
PER_ELEMENT_X(native_log2)

#endif

BUILTIN T native_exp(T x) { return native_exp2(x * M_LOG2E_F); }
BUILTIN T native_exp10(T x) { return native_exp2(x * (S)(M_LN10 / M_LN2)); }
BUILTIN T native_log(T x) { return native_log2(x) * M_LN2_F; }
BUILTIN T native_log10(T x) { return native_log2(x) * (S)(M_LN2 / M_LN10); }
BUILTIN T native_powr(T x, T y) { return native_exp2(y * native_log2(x)); }
BUILTIN T native_divide(T x, T y) { return x / y; }
BUILTIN T native_recip(T x) { return 1 / x; }
BUILTIN T native_rsqrt(T x) { return rsqrt(x); }
BUILTIN T native_sqrt(T x) { return SQRT(x); }

// These must handle every edge case that the precise functions do, which is most of their cost.
BUILTIN T half_exp(T x) { return exp(x); }
BUILTIN T half_exp2(T x) { return exp2(x); }
BUILTIN T half_exp10(T x) { return exp10(x); }
BUILTIN T half_log(T x) { return log(x); }
BUILTIN T half_log2(T x) { return log2(x); }
BUILTIN T half_log10(T x) { return log10(x); }
BUILTIN T half_powr(T x, T y) { return powr(x, y); }

// These need not take angles past 2^16.
BUILTIN T half_sin(T x) { return native_sin(x); }
BUILTIN T half_cos(T x) { return native_cos(x); }
BUILTIN T half_tan(T x) { return native_tan(x); }

BUILTIN T half_divide(T x, T y) { return x / y; }
BUILTIN T half_recip(T x) { return 1 / x; }
BUILTIN T half_rsqrt(T x) { return rsqrt(x); }
BUILTIN T half_sqrt(T x) { return SQRT(x); }

#endif
