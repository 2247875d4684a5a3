// Math functions whose results are exact or correctly rounded.

#ifndef TEMPLATE
#include "approximation.h"

#define STORING_FUNCTIONS(space, ...) \
    BUILTIN T fract(T x, space T *whole) { \
        *whole = FLOOR(x); \
        T fraction = x - FLOOR(x), below_one = FROM_BITS(TO_BITS((T)1) - 1); \
        return (x == 0) | (ABS(x) == INF) ? COPYSIGN((T)0, x) : AT_MOST(fraction, below_one); \
    } \
    BUILTIN T modf(T x, space T *whole) { \
        *whole = TRUNC(x); \
        return COPYSIGN(ABS(x) == INF ? 0 : x - TRUNC(x), x); \
    } \
    BUILTIN T frexp(T x, space int *exponent) { \
        T fraction = FROM_BITS((TO_BITS(normalized(x)) & FRACTION_MASK) | TO_BITS((T)0.5)); \
        *exponent = has_exponent(x) ? exponent_of(x) + 1 : 0; \
        return has_exponent(x) ? COPYSIGN(fraction, x) : x; \
    }

#define TEMPLATE "exact.cl"
#include "each_float_type.h"
#else

BUILTIN T fabs(T x) { return ABS(x); }
BUILTIN T copysign(T x, T y) { return COPYSIGN(x, y); }
BUILTIN T floor(T x) { return FLOOR(x); }
BUILTIN T ceil(T x) { return CEIL(x); }
BUILTIN T trunc(T x) { return TRUNC(x); }
BUILTIN T rint(T x) { return RINT(x); }
BUILTIN T fma(T a, T b, T c) { return FMA(a, b, c); }
BUILTIN T mad(T a, T b, T c) { return MAD(a, b, c); }
BUILTIN T fmin(T x, T y) { return __builtin_elementwise_minnum(x, y); }
BUILTIN T fmax(T x, T y) { return __builtin_elementwise_maxnum(x, y); }
BUILTIN T nan(U code) { return FROM_BITS(code | AS(SU, QUIET_NAN)); }

// Adding one half itself would carry the number just below one half up to 1.
BUILTIN T round(T x) { return TRUNC(x + COPYSIGN((T)AS(S, AS(SU, (S)0.5) - 1), x)); }

#if WIDTH == 1

BUILTIN T fdim(T x, T y) { return x <= y ? 0 : x - y; }
BUILTIN T maxmag(T x, T y) { return ABS(x) > ABS(y) ? x : ABS(y) > ABS(x) ? y : fmax(x, y); }
BUILTIN T minmag(T x, T y) { return ABS(x) < ABS(y) ? x : ABS(y) < ABS(x) ? y : fmin(x, y); }

BUILTIN T nextafter(T x, T y) {
    T next = FROM_BITS((x < y) == (x > 0) ? TO_BITS(x) + 1 : TO_BITS(x) - 1);
    next = x == 0 ? COPYSIGN(FROM_BITS(1), y) : next;
    return (x != x) | (y != y) ? x + y : x == y ? y : next;
}

INLINE bool has_exponent(T x) { return (x != 0) & (ABS(x) < INF); }
INLINE T normalized(T x) { return ABS(x) < MIN_NORMAL ? x * INTEGRAL : x; }
INLINE T times_power_of_two(T x, int n) { return x * FROM_BITS((U)(n + BIAS) << FRACTION_BITS); }

INLINE int exponent_of(T x) {
    int field = TO_BITS(ABS(normalized(x))) >> FRACTION_BITS;
    return field - (ABS(x) < MIN_NORMAL ? BIAS + FRACTION_BITS : BIAS);
}

BUILTIN int ilogb(T x) {
    return has_exponent(x) ? exponent_of(x) : x == 0 ? FP_ILOGB0 : x != x ? FP_ILOGBNAN : INT_MAX;
}

BUILTIN T logb(T x) { return has_exponent(x) ? exponent_of(x) : x == 0 ? -INF : ABS(x); }

BUILTIN T ldexp(T x, int n) {
    // A step down stops short of the subnormal numbers, so that only the last product rounds.
#pragma unroll
    for (int i = 0; i < 2; i++) {
        int step = n > BIAS ? BIAS : n < 1 - BIAS ? FRACTION_BITS + 2 - BIAS : 0;
        x = times_power_of_two(x, step);
        n -= step;
    }
    return times_power_of_two(x, clamp(n, 1 - BIAS, BIAS));
}

EACH_WRITABLE_SPACE(STORING_FUNCTIONS)

#else

PER_ELEMENT_XY(fdim)
PER_ELEMENT_XY(maxmag)
PER_ELEMENT_XY(minmag)
PER_ELEMENT_XY(nextafter)
PER_ELEMENT_X(logb)
PER_ELEMENT_XN(ldexp)
EACH_WRITABLE_SPACE(PER_ELEMENT_STORING, fract, S)
EACH_WRITABLE_SPACE(PER_ELEMENT_STORING, modf, S)
EACH_WRITABLE_SPACE(PER_ELEMENT_STORING, frexp, int)

BUILTIN VECTOR(int) ilogb(T x) { return (VECTOR(int))(EACH(OF_X, ilogb)); }
BUILTIN T ldexp(T x, int n) { return ldexp(x, (VECTOR(int))n); }
BUILTIN T fmin(T x, S y) { return fmin(x, (T)y); }
BUILTIN T fmax(T x, S y) { return fmax(x, (T)y); }

#endif
#endif
