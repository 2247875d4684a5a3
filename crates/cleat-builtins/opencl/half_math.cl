// Math, common and geometric functions of half values.
//
// Nearly all round the result of the float function, which is then within 0.51 ulp. Where that
// result is exact or correctly rounded, so is the half: a float has over twice its precision.

#ifndef TEMPLATE
#include "builtins.h"
#include "floating.h"

#define WIDE(x) CAST(float, x)
#define NARROW(x) CAST(half, x)

#define OF_ONE(f) BUILTIN T f(T x) { return NARROW(f(WIDE(x))); }
#define OF_TWO(f) BUILTIN T f(T x, T y) { return NARROW(f(WIDE(x), WIDE(y))); }
#define OF_THREE(f) BUILTIN T f(T x, T y, T z) { return NARROW(f(WIDE(x), WIDE(y), WIDE(z))); }
#define WITH_INTEGER(f) BUILTIN T f(T x, VECTOR(int) n) { return NARROW(f(WIDE(x), n)); }

#define STORING(space, ...) \
    BUILTIN T fract(T x, space T *whole) { \
        VECTOR(float) fraction = WIDE(x) - FLOOR(WIDE(x)); \
        *whole = floor(x); \
        fraction = min(fraction, 0x1.ffcp-1f); \
        return (x == (T)0) | (ABS(x) == INF) ? COPYSIGN((T)0, x) : NARROW(fraction); \
    } \
    BUILTIN T modf(T x, space T *whole) { \
        *whole = trunc(x); \
        return COPYSIGN(ABS(x) == INF ? (T)0 : x - trunc(x), x); \
    } \
    BUILTIN T sincos(T x, space T *cosine) { \
        *cosine = cos(x); \
        return sin(x); \
    }

#define STORING_INT(space, f) \
    BUILTIN VECTOR(float) f(VECTOR(float) x, space VECTOR(int) *out); \
    BUILTIN T f(T x, space VECTOR(int) *out) { return NARROW(f(WIDE(x), out)); }

#define REMQUO(space, ...) \
    BUILTIN VECTOR(float) remquo(VECTOR(float) x, VECTOR(float) y, space VECTOR(int) *out); \
    BUILTIN T remquo(T x, T y, space VECTOR(int) *out) { \
        return NARROW(remquo(WIDE(x), WIDE(y), out)); \
    }

#define TEMPLATE "half_math.cl"
#include "each_half_type.h"
#else

OF_ONE(acos) OF_ONE(acosh) OF_ONE(acospi) OF_ONE(asin) OF_ONE(asinh) OF_ONE(asinpi)
OF_ONE(atan) OF_ONE(atanh) OF_ONE(atanpi) OF_TWO(atan2) OF_TWO(atan2pi)
OF_ONE(cos) OF_ONE(cosh) OF_ONE(cospi) OF_ONE(sin) OF_ONE(sinh) OF_ONE(sinpi)
OF_ONE(tan) OF_ONE(tanh) OF_ONE(tanpi) OF_ONE(degrees) OF_ONE(radians)
OF_ONE(exp) OF_ONE(exp2) OF_ONE(exp10) OF_ONE(expm1) WITH_INTEGER(ldexp)
OF_ONE(log) OF_ONE(log2) OF_ONE(log10) OF_ONE(log1p) OF_ONE(logb)
OF_TWO(pow) OF_TWO(powr) WITH_INTEGER(pown) WITH_INTEGER(rootn)
OF_ONE(sqrt) OF_ONE(rsqrt) OF_ONE(cbrt) OF_TWO(hypot)
OF_ONE(erf) OF_ONE(erfc) OF_ONE(lgamma) OF_ONE(tgamma)
OF_ONE(ceil) OF_ONE(floor) OF_ONE(rint) OF_ONE(round) OF_ONE(trunc) OF_ONE(sign)
OF_TWO(fmod) OF_TWO(remainder) OF_TWO(fdim) OF_TWO(step)
OF_TWO(fmin) OF_TWO(fmax) OF_TWO(minmag) OF_TWO(maxmag) OF_TWO(min) OF_TWO(max)
OF_THREE(mad) OF_THREE(clamp) OF_THREE(mix) OF_THREE(smoothstep)

EACH_WRITABLE_SPACE(STORING)
EACH_WRITABLE_SPACE(STORING_INT, frexp)
EACH_WRITABLE_SPACE(STORING_INT, lgamma_r)
EACH_WRITABLE_SPACE(REMQUO)

BUILTIN T fabs(T x) { return ABS(x); }
BUILTIN T copysign(T x, T y) { return COPYSIGN(x, y); }
BUILTIN T nan(U code) { return FROM_BITS(code | (U)0x7e00); }
BUILTIN VECTOR(int) ilogb(T x) { return ilogb(WIDE(x)); }

#if WIDTH == 1

// The product is exact in single precision. Rounding the sum to odd makes the second rounding safe.
BUILTIN T fma(T a, T b, T c) {
    float product = WIDE(a) * WIDE(b), sum = product + WIDE(c);
    float c_part = sum - product, error = (product - (sum - c_part)) + (WIDE(c) - c_part);
    uint toward_zero = as_uint(sum) - ((as_uint(error) ^ as_uint(sum)) >> 31);
    return NARROW(ABS(error) > 0 ? as_float(toward_zero | 1) : sum);
}

BUILTIN T nextafter(T x, T y) {
    T next = FROM_BITS((x < y) == (x > 0) ? TO_BITS(x) + 1 : TO_BITS(x) - 1);
    next = x == 0 ? COPYSIGN(FROM_BITS(1), y) : next;
    return (x != x) | (y != y) ? x + y : x == y ? y : next;
}

#else

#define FUSED(i, ...) fma(a[i], b[i], c[i])
BUILTIN T fma(T a, T b, T c) { return (T)(EACH(FUSED)); }
PER_ELEMENT_XY(nextafter)

BUILTIN T ldexp(T x, int n) { return ldexp(x, (VECTOR(int))n); }
BUILTIN T fmin(T x, S y) { return fmin(x, (T)y); }
BUILTIN T fmax(T x, S y) { return fmax(x, (T)y); }
BUILTIN T min(T x, S y) { return min(x, (T)y); }
BUILTIN T max(T x, S y) { return max(x, (T)y); }
BUILTIN T clamp(T x, S low, S high) { return clamp(x, (T)low, (T)high); }
BUILTIN T mix(T x, T y, S a) { return mix(x, y, (T)a); }
BUILTIN T step(S edge, T x) { return step((T)edge, x); }
BUILTIN T smoothstep(S low, S high, T x) { return smoothstep((T)low, (T)high, x); }

#endif

#if WIDTH <= 4
BUILTIN S dot(T x, T y) { return dot(WIDE(x), WIDE(y)); }
// The square of a half is well within the range of a float.
BUILTIN S length(T x) { return SQRT(dot(WIDE(x), WIDE(x))); }
BUILTIN S distance(T x, T y) { return SQRT(dot(WIDE(x) - WIDE(y), WIDE(x) - WIDE(y))); }
OF_ONE(normalize)
#endif

#if WIDTH == 3 || WIDTH == 4
OF_TWO(cross)
#endif

#endif
