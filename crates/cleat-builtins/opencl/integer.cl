// Integer functions.

#ifndef TEMPLATE
#include "builtins.h"

#define WIDER_8 short
#define WIDER_16 int
#define WIDER_32 long
#define PREFIX_IF_SIGNED_0 u
#define PREFIX_IF_SIGNED_1
#define WIDER CAT(CAT(PREFIX_IF_SIGNED_, IS_SIGNED), CAT(WIDER_, BITS))

#define TEMPLATE "integer.cl"
#include "each_integer_type.h"
#else

BUILTIN T min(T x, T y) { return __builtin_elementwise_min(x, y); }
BUILTIN T max(T x, T y) { return __builtin_elementwise_max(x, y); }

BUILTIN T clamp(T x, T low, T high) {
    return __builtin_elementwise_min(__builtin_elementwise_max(x, low), high);
}

#if WIDTH > 1
BUILTIN T min(T x, S y) { return min(x, (T)y); }
BUILTIN T max(T x, S y) { return max(x, (T)y); }
BUILTIN T clamp(T x, S low, S high) { return clamp(x, (T)low, (T)high); }
#endif

BUILTIN U abs(T x) {
#if IS_SIGNED
    x = __builtin_elementwise_abs(x);
#endif
    return AS(U, x);
}

BUILTIN U abs_diff(T x, T y) {
    return AS(U, __builtin_elementwise_max(x, y)) - AS(U, __builtin_elementwise_min(x, y));
}

BUILTIN T add_sat(T x, T y) { return __builtin_elementwise_add_sat(x, y); }
BUILTIN T sub_sat(T x, T y) { return __builtin_elementwise_sub_sat(x, y); }
BUILTIN T hadd(T x, T y) { return (x & y) + ((x ^ y) >> 1); }
BUILTIN T rhadd(T x, T y) { return (x | y) - ((x ^ y) >> 1); }

BUILTIN T clz(T x) { return __builtin_elementwise_clzg(x, (T)BITS); }
BUILTIN T ctz(T x) { return __builtin_elementwise_ctzg(x, (T)BITS); }
BUILTIN T popcount(T x) { return __builtin_elementwise_popcount(x); }
BUILTIN T rotate(T x, T count) { return __builtin_elementwise_fshl(x, x, count); }

// The sum is taken unsigned, where it wraps.
BUILTIN T mad_hi(T x, T y, T z) { return AS(T, (U)(AS(U, mul_hi(x, y)) + AS(U, z))); }

#if BITS == 32
BUILTIN T mul24(T x, T y) { return x * y; }
BUILTIN T mad24(T x, T y, T z) { return x * y + z; }
#endif

#if BITS < 64

BUILTIN T mul_hi(T x, T y) { return CAST(S, (CAST(WIDER, x) * CAST(WIDER, y)) >> BITS); }

BUILTIN T mad_sat(T x, T y, T z) {
    VECTOR(WIDER) exact = CAST(WIDER, x) * CAST(WIDER, y) + CAST(WIDER, z);
    exact = __builtin_elementwise_max(exact, (VECTOR(WIDER))S_MIN);
    return CAST(S, __builtin_elementwise_min(exact, (VECTOR(WIDER))S_MAX));
}

BUILTIN VECTOR(WIDER) upsample(T high, U low) {
    return CAST(WIDER, high) << BITS | CAST(WIDER, low);
}

#else

// Built from 32-bit products, which vector units have.
BUILTIN T mul_hi(T x, T y) {
    U x0 = AS(U, x) & 0xffffffffUL, x1 = AS(U, x) >> 32;
    U y0 = AS(U, y) & 0xffffffffUL, y1 = AS(U, y) >> 32;
    U middle = x1 * y0 + (x0 * y0 >> 32);
    U other_middle = x0 * y1 + (middle & 0xffffffffUL);
    U high = x1 * y1 + (middle >> 32) + (other_middle >> 32);
#if IS_SIGNED
    high -= AS(U, x >> 63 & y) + AS(U, y >> 63 & x);
#endif
    return AS(T, high);
}

BUILTIN T mad_sat(T x, T y, T z) {
    U low = AS(U, x) * AS(U, y) + AS(U, z);
    T high = mul_hi(x, y) + (low < AS(U, z) ? (T)1 : (T)0);
#if IS_SIGNED
    high += z >> 63;
    return high == AS(T, low) >> 63 ? AS(T, low) : high >> 63 ^ S_MAX;
#else
    return high == 0 ? low : (T)S_MAX;
#endif
}

#endif
#endif
