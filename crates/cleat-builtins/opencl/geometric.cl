// Geometric functions.

#ifndef TEMPLATE
#include "builtins.h"
#include "floating.h"

// A sum of squares below this may have lost precision to underflow.
#define SMALL_SQUARE (MIN_NORMAL * INTEGRAL)
// Factors that bring a vector into range when its squares overflow, and when they are small.
#define SHRINK BY_PRECISION(0x1p-66f, 0x1p-514)
#define GROW BY_PRECISION(0x1p100f, 0x1p600)

#define TEMPLATE "geometric.cl"
#include "each_float_type.h"

#elif WIDTH == 1

BUILTIN S dot(T x, T y) { return x * y; }
BUILTIN S length(T x) { return ABS(x); }
BUILTIN S distance(T x, T y) { return ABS(x - y); }
BUILTIN T normalize(T x) { return ABS(x) > 0 ? COPYSIGN((T)1, x) : x; }

#if BITS == 32
BUILTIN S fast_length(T x) { return length(x); }
BUILTIN S fast_distance(T x, T y) { return distance(x, y); }
BUILTIN T fast_normalize(T x) { return normalize(x); }
#endif

#elif WIDTH <= 4

BUILTIN S dot(T x, T y) {
    S sum = x[0] * y[0];
#pragma unroll
    for (int i = 1; i < WIDTH; i++)
        sum = MAD(x[i], y[i], sum);
    return sum;
}

INLINE bool needs_scaling(T x) {
    S square = dot(x, x);
    return (square < SMALL_SQUARE) | (square == INF);
}

INLINE S scaling(T x) { return dot(x, x) < 1 ? GROW : SHRINK; }

BUILTIN S length(T x) {
    S square = dot(x, x), undo = 1;
    if (needs_scaling(x)) {
        undo = square < 1 ? 1 / GROW : 1 / SHRINK;
        x *= scaling(x);
        square = dot(x, x);
    }
    return SQRT(square) * undo;
}

BUILTIN S distance(T x, T y) { return length(x - y); }

BUILTIN T normalize(T x) {
    S square = dot(x, x);
    if (needs_scaling(x)) {
        x *= scaling(x);
        if (dot(x, x) == INF)
            x = COPYSIGN(ABS(x) == INF ? (T)1 : (T)0, x);
        square = dot(x, x);
    }
    return x * rsqrt(square == 0 ? 1 : square);
}

#if BITS == 32
BUILTIN S fast_length(T x) { return SQRT(dot(x, x)); }
BUILTIN S fast_distance(T x, T y) { return fast_length(x - y); }

BUILTIN T fast_normalize(T x) {
    S square = dot(x, x);
    return x * rsqrt(square == 0 ? 1 : square);
}
#endif

#if WIDTH == 3
BUILTIN T cross(T x, T y) { return x.yzx * y.zxy - x.zxy * y.yzx; }
#elif WIDTH == 4
BUILTIN T cross(T x, T y) { return (T)(cross(x.xyz, y.xyz), 0); }
#endif

#endif
