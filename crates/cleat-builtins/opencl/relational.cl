// Relational functions.

#ifndef TEMPLATE
#include "builtins.h"
#include "floating.h"
#define TEMPLATE "relational.cl"
#include "each_type.h"
#include "each_half_type.h"
#else

BUILTIN T bitselect(T a, T b, T mask) {
    return AS(T, (U)((AS(U, a) & ~AS(U, mask)) | (AS(U, b) & AS(U, mask))));
}

// The operator too tests a scalar against zero, and a vector's element by its top bit.
BUILTIN T select(T a, T b, I condition) { return condition ? b : a; }
BUILTIN T select(T a, T b, U condition) { return AS(I, condition) ? b : a; }

#if IS_FLOAT

// Operators give 1 for scalars and -1 for vectors, as these functions must.
#if WIDTH == 1
#define TRUTH int
#else
#define TRUTH I
#endif

BUILTIN TRUTH isequal(T x, T y) { return x == y; }
BUILTIN TRUTH isnotequal(T x, T y) { return x != y; }
BUILTIN TRUTH isgreater(T x, T y) { return x > y; }
BUILTIN TRUTH isgreaterequal(T x, T y) { return x >= y; }
BUILTIN TRUTH isless(T x, T y) { return x < y; }
BUILTIN TRUTH islessequal(T x, T y) { return x <= y; }
BUILTIN TRUTH islessgreater(T x, T y) { return (x < y) | (x > y); }
BUILTIN TRUTH isordered(T x, T y) { return (x == x) & (y == y); }
BUILTIN TRUTH isunordered(T x, T y) { return (x != x) | (y != y); }
BUILTIN TRUTH isfinite(T x) { return ABS(x) < INF; }
BUILTIN TRUTH isinf(T x) { return ABS(x) == INF; }
BUILTIN TRUTH isnan(T x) { return x != x; }
BUILTIN TRUTH signbit(T x) { return AS(I, x) < (I)0; }

#if BITS == 16
BUILTIN TRUTH isnormal(T x) { return (ABS(x) >= HALF_MIN) & (ABS(x) < INF); }
#else
BUILTIN TRUTH isnormal(T x) { return (ABS(x) >= MIN_NORMAL) & (ABS(x) < INF); }
#endif

#undef TRUTH

#elif IS_SIGNED && WIDTH == 1

BUILTIN int any(T x) { return x < 0; }
BUILTIN int all(T x) { return x < 0; }

#elif IS_SIGNED

BUILTIN int any(T x) {
    S bits = 0;
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        bits |= x[i];
    return bits < 0;
}

BUILTIN int all(T x) { return !any(~x); }

#endif
#endif
