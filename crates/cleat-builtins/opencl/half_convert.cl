// Explicit conversions between half and elements of type S, by way of float.

#ifndef TEMPLATE
#include "builtins.h"

#define ROUNDED(type) \
    BUILTIN __attribute__((const)) ushort __cleat_to_half(type x); \
    BUILTIN __attribute__((const)) ushort __cleat_to_half_rte(type x); \
    BUILTIN __attribute__((const)) ushort __cleat_to_half_rtz(type x); \
    BUILTIN __attribute__((const)) ushort __cleat_to_half_rtp(type x); \
    BUILTIN __attribute__((const)) ushort __cleat_to_half_rtn(type x);

ROUNDED(float)
ROUNDED(double)

#define EACH_ROUNDING(define, ...) \
    define(, __VA_ARGS__) define(_rte, __VA_ARGS__) define(_rtz, __VA_ARGS__) \
    define(_rtp, __VA_ARGS__) define(_rtn, __VA_ARGS__)

#define CONVERT(type, suffix) CAT3(convert_, type, suffix)

#define FROM_HALF(rounding, saturation) \
    BUILTIN T CONVERT(T, saturation##rounding)(VECTOR(half) x) { \
        return CONVERT(T, saturation##rounding)(CAST(float, x)); \
    }

// An integer that a float cannot hold is far past the largest half.
#define SCALAR_TO_HALF(rounding, via) \
    BUILTIN half CONVERT(half, rounding)(T x) { \
        return AS(half, __cleat_to_half##rounding((via)x)); \
    }

#define VECTOR_TO_HALF(rounding, ...) \
    BUILTIN VECTOR(half) CONVERT(VECTOR(half), rounding)(T x) { \
        return (VECTOR(half))(EACH(OF_X, CONVERT(half, rounding))); \
    }

#define UNCHANGED(rounding, ...) BUILTIN T CONVERT(T, rounding)(T x) { return x; }

#define TEMPLATE "half_convert.cl"
#include "each_type.h"
#include "each_half_type.h"

#elif IS_FLOAT && BITS == 16

EACH_ROUNDING(UNCHANGED)

#else

EACH_ROUNDING(FROM_HALF, )
#if !IS_FLOAT
EACH_ROUNDING(FROM_HALF, _sat)
#endif

#if WIDTH > 1
EACH_ROUNDING(VECTOR_TO_HALF)
#elif IS_FLOAT
EACH_ROUNDING(SCALAR_TO_HALF, S)
#else
EACH_ROUNDING(SCALAR_TO_HALF, float)
#endif

#endif
