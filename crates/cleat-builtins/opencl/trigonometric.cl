// Trigonometric functions.
//
// Each splits its argument into n * pi/2 + r with |r| <= pi/4, and picks sin(r) or cos(r) by n. As
// both are computed, a kernel that wants the sine and the cosine of one angle pays for one.

#ifndef TEMPLATE
#include "approximation.h"

INLINE ulong two_over_pi_bits(uint position) {
    uint word = position / 64;
    return __builtin_elementwise_fshl(TWO_OVER_PI[word], TWO_OVER_PI[word + 1], (ulong)position);
}

// Returns r and n mod 4, by Payne and Hanek's method. The magnitude of `x` must be 1 or more.
RARE double2 __cleat_reduce_huge_angle(double x) {
    // Bits of 2/pi before these 192 would add only multiples of 4 to the product.
    uint position = max((uint)(as_ulong(x) >> 52) & 0x7ff, 1023U) - (1075 + 2 - 64);
    ulong first = two_over_pi_bits(position), second = two_over_pi_bits(position + 64);
    ulong third = two_over_pi_bits(position + 128);

    ulong mantissa = (as_ulong(x) & 0xfffffffffffff) | 0x10000000000000;
    ulong carried = mul_hi(mantissa, third), low = mantissa * second + carried;
    ulong high = mantissa * first + mul_hi(mantissa, second) + (low < carried);

    // The product has two integer bits. Read as signed, its fraction counts from the nearest n.
    int n = (high + (1UL << 61)) >> 62;
    double a = ((long)(high << 2) >> 22) * 0x1p-42;
    double b = (long)((high & 0xfffff) << 22 | low >> 42) * 0x1p-84;
    double c = (long)(low & 0x3ffffffffff) * 0x1p-126;
    double fraction = a + b, fraction_low = a - fraction + b + c;

    double r = fraction * HALF_PI_DOUBLE[0];
    r += product_error(fraction, HALF_PI_DOUBLE[0], r) +
         MAD(fraction_low, HALF_PI_DOUBLE[0], fraction * HALF_PI_DOUBLE[1]);
    r += x - x;
    return (double2)(x < 0 ? -r : r, x < 0 ? -n & 3 : n);
}

// Returns r, by Cody and Waite's method. Without FMA the pieces must be short for exact products.
INLINE double subtract_quadrants(double x, double n) {
    if (__cleat_has_fma()) {
        x = FMA(n, -HALF_PI_DOUBLE[1], FMA(n, -HALF_PI_DOUBLE[0], x));
        return FMA(n, -HALF_PI_DOUBLE[2], x);
    }
    constant double *pieces = SHORT_HALF_PI_DOUBLE;
    return x - n * pieces[0] - n * pieces[1] - n * pieces[2] - n * pieces[3];
}

INLINE float subtract_quadrants(float x, float n) {
    if (__cleat_has_fma()) {
        x = FMA(n, -HALF_PI_FLOAT[1], FMA(n, -HALF_PI_FLOAT[0], x));
        return FMA(n, -HALF_PI_FLOAT[2], x);
    }
    constant double *pieces = SHORT_HALF_PI_DOUBLE;
    return x - n * pieces[0] - n * (pieces[1] + pieces[2]);
}

#define SINCOS(space, ...) \
    BUILTIN T sincos(T x, space T *cosine) { \
        U n; \
        T r = reduce(x, &n); \
        *cosine = sine(r, n + 1); \
        return sine(r, n); \
    }

#define TEMPLATE "trigonometric.cl"
#include "each_float_type.h"

#elif WIDTH == 1

// Returns r. Only the low two bits of `*n` mean anything.
INLINE T reduce_moderate(T x, private U *n) {
    T carried_n = MAD(x, (T)M_2_PI, ROUNDER);
    *n = TO_BITS(carried_n);
    return subtract_quadrants(x, carried_n - ROUNDER);
}

INLINE T reduce(T x, private U *n) {
    T r = reduce_moderate(x, n);
    if (ABS(x) > BY_PRECISION(0x1p17f, 0x1p23)) {
        double2 reduced = __cleat_reduce_huge_angle((double)x);
        r = reduced.s0;
        *n = (int)reduced.s1;
    }
    return r;
}

// The same for an angle of |x| * pi.
INLINE T reduce_half_turns(T x, private U *n) {
    T a = MAD(TRUNC(ABS(x) / 2), (T)-2, ABS(x));
    T carried_n = MAD(a, (T)2, ROUNDER);
    *n = TO_BITS(carried_n);
    a = MAD(carried_n - ROUNDER, (T)-0.5, a);
    return MAD(a, 2 * HIGH(HALF_PI), a * (2 * LOW(HALF_PI)));
}

// Adding 0 makes the small factor +0 at zero, which keeps the sign of `r`.
INLINE T sin_near_zero(T r) { return MAD(MAD(r * r, POLYNOMIAL(SIN, r * r), (T)0), r, r); }
INLINE T cos_near_zero(T r) { return MAD(r * r, POLYNOMIAL(COS, r * r), (T)1); }

// sin(n * pi/2 + r).
INLINE T sine(T r, U n) {
    T s = sin_near_zero(r), c = cos_near_zero(r);
    return flip_sign(n & 1 ? c : s, n << (BITS - 2));
}

INLINE T tangent(T r, U n) {
    T s = sin_near_zero(r), c = cos_near_zero(r);
    return (n & 1 ? -c : s) / (n & 1 ? s : c);
}

#define OF_REDUCED(name, reduce, value) \
    BUILTIN T name(T x) { \
        U n; \
        T r = reduce(x, &n); \
        return value; \
    }

OF_REDUCED(sin, reduce, sine(r, n))
OF_REDUCED(cos, reduce, sine(r, n + 1))
OF_REDUCED(tan, reduce, tangent(r, n))
EACH_WRITABLE_SPACE(SINCOS)

// Adding 0 turns -0 into +0.
OF_REDUCED(sinpi, reduce_half_turns, flip_sign(sine(r, n) + 0, TO_BITS(x)))
OF_REDUCED(cospi, reduce_half_turns, sine(r, n + 1) + 0)
OF_REDUCED(tanpi, reduce_half_turns, flip_sign(sine(r, n) + 0, TO_BITS(x)) / (sine(r, n + 1) + 0))

#if BITS == 32
// Far from zero these lose accuracy, but stay within the sine's range.
INLINE T reduce_roughly(T x, private U *n) { return limit(reduce_moderate(x, n), -1.0f, 1.0f); }

OF_REDUCED(native_sin, reduce_roughly, sine(r, n))
OF_REDUCED(native_cos, reduce_roughly, sine(r, n + 1))
OF_REDUCED(native_tan, reduce_roughly, tangent(r, n))
#endif

#else

PER_ELEMENT_X(sin)
PER_ELEMENT_X(cos)
PER_ELEMENT_X(tan)
PER_ELEMENT_X(sinpi)
PER_ELEMENT_X(cospi)
PER_ELEMENT_X(tanpi)
EACH_WRITABLE_SPACE(PER_ELEMENT_STORING, sincos, S)

#if BITS == 32
PER_ELEMENT_X(native_sin)
PER_ELEMENT_X(native_cos)
PER_ELEMENT_X(native_tan)
#endif

#endif
