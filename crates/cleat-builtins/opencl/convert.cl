// Explicit conversions, from elements of type S to elements of type D.

#ifndef TEMPLATE
#include "builtins.h"
#include "floating.h"

#define RESULT VECTOR(D)
#define DI CAT(INT_, D_BITS)
#define D_MAX ((D)((CAT(u, DI))-1 >> D_IS_SIGNED))
#define D_MIN ((D)~D_MAX)

// How many bits of magnitude each type holds exactly.
#define PRECISION(bits, is_signed, is_float) (is_float ? (bits == 32 ? 24 : 53) : bits - is_signed)
#define S_PRECISION PRECISION(BITS, IS_SIGNED, IS_FLOAT)
#define D_PRECISION PRECISION(D_BITS, D_IS_SIGNED, D_IS_FLOAT)

// A comparison of sources, made fit to choose between results.
#define CHOICE(comparison) CAST(DI, comparison)

#define CONVERSION(suffix) BUILTIN RESULT CAT3(convert_, RESULT, suffix)(T x)
#define WHATEVER_THE_ROUNDING(saturation, value) \
    CONVERSION(saturation) { return value; } \
    CONVERSION(saturation##_rte) { return value; } \
    CONVERSION(saturation##_rtz) { return value; } \
    CONVERSION(saturation##_rtp) { return value; } \
    CONVERSION(saturation##_rtn) { return value; }

// A helper for one pair of types.
#define HELPER(name) CAT3(name, _to_, D)

#define TEMPLATE "convert.cl"
#include "each_destination.h"

#elif !IS_FLOAT && !D_IS_FLOAT

INLINE RESULT HELPER(saturate)(T x) {
#if IS_SIGNED && (!D_IS_SIGNED || D_BITS < BITS)
    x = __builtin_elementwise_max(x, (T)(S)D_MIN);
#endif
#if D_PRECISION < S_PRECISION
    x = __builtin_elementwise_min(x, (T)(S)D_MAX);
#endif
    return CAST(D, x);
}

WHATEVER_THE_ROUNDING(, CAST(D, x))
WHATEVER_THE_ROUNDING(_sat, HELPER(saturate)(x))

#elif !D_IS_FLOAT

// Brings `x` into D's range, but leaves the top open where S cannot hold D_MAX. NaN becomes 0.
INLINE T HELPER(limit)(T x) {
#if WIDTH > 1
    return (T)(EACH(OF_X, HELPER(limit)));
#else
#if D_IS_SIGNED
    x = x == x ? x : (T)0;
#endif
    x = x > (S)D_MIN ? x : (S)D_MIN;
#if D_PRECISION <= S_PRECISION
    x = __builtin_elementwise_minnum(x, (S)D_MAX);
#endif
    return x;
#endif
}

INLINE RESULT HELPER(saturate)(T x) {
    RESULT result = CAST(D, HELPER(limit)(x));
#if D_PRECISION > S_PRECISION
    result = CHOICE(x >= (S)D_MAX) ? (RESULT)D_MAX : result;
#endif
    return result;
}

CONVERSION() { return CAST(D, x); }
CONVERSION(_rtz) { return CAST(D, x); }
CONVERSION(_rte) { return CAST(D, RINT(x)); }
CONVERSION(_rtp) { return CAST(D, CEIL(x)); }
CONVERSION(_rtn) { return CAST(D, FLOOR(x)); }
CONVERSION(_sat) { return HELPER(saturate)(x); }
CONVERSION(_sat_rtz) { return HELPER(saturate)(x); }
CONVERSION(_sat_rtp) { return HELPER(saturate)(CEIL(x)); }
CONVERSION(_sat_rtn) { return HELPER(saturate)(FLOOR(x)); }

CONVERSION(_sat_rte) {
#if D_BITS < BITS
    return CAST(D, TO_BITS(HELPER(limit)(x) + ROUNDER));
#else
    return HELPER(saturate)(RINT(x));
#endif
}

#elif S_PRECISION <= D_PRECISION

WHATEVER_THE_ROUNDING(, CAST(D, x))

#else

// Rounds to nearest, then steps to the neighbor if that went the wrong way. The flags say whether
// a positive and a negative number round away from zero.
INLINE RESULT HELPER(directed)(T x, bool positive_grows, bool negative_grows) {
    RESULT nearest = CAST(D, x);
#if IS_FLOAT
    T back = CAST(S, nearest);
    VECTOR(DI) grew = CHOICE(ABS(back) > ABS(x)), shrank = CHOICE(ABS(back) < ABS(x));
#else
    // S_MAX rounds up to a power of two that S cannot hold.
    VECTOR(DI) overflows = nearest == (D)S_MAX;
    U back = CAST(SU, overflows ? (RESULT)0 : ABS(nearest));
    U magnitude = x < 0 ? -AS(U, x) : AS(U, x);
    VECTOR(DI) grew = overflows | CHOICE(back > magnitude);
    VECTOR(DI) shrank = (!overflows) & CHOICE(back < magnitude);
#endif
    VECTOR(DI) bits = AS(VECTOR(DI), nearest);
    VECTOR(DI) outward = shrank ? bits + 1 : bits, inward = grew ? bits - 1 : bits;
    VECTOR(DI) if_positive = positive_grows ? outward : inward;
    VECTOR(DI) if_negative = negative_grows ? outward : inward;
    return AS(RESULT, bits < 0 ? if_negative : if_positive);
}

CONVERSION() { return CAST(D, x); }
CONVERSION(_rte) { return CAST(D, x); }
CONVERSION(_rtz) { return HELPER(directed)(x, false, false); }
CONVERSION(_rtp) { return HELPER(directed)(x, true, false); }
CONVERSION(_rtn) { return HELPER(directed)(x, false, true); }

#endif
