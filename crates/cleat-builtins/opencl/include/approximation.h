// What the elementary functions are built from.
//
// They are scalar code with selects in place of branches and polynomials in place of tables, which
// is what the vectorizer widens best. They must hold their error bounds whether or not MAD fuses.

#ifndef TEMPLATE
#include "builtins.h"
#include "coefficients.h"
#include "floating.h"

// The table `name` for the type S.
#define TABLE_FOR_S(name) CAT(name, BY_PRECISION(_FLOAT, _DOUBLE))
#define HIGH(name) TABLE_FOR_S(name)[0]
#define LOW(name) TABLE_FOR_S(name)[1]

#define EVALUATE(table, x) polynomial(table, sizeof(table) / sizeof(table[0]), x)
#define POLYNOMIAL(name, x) EVALUATE(TABLE_FOR_S(name), x)

#define TEMPLATE "approximation.h"
#include "each_float_type.h"
#undef TEMPLATE

#elif WIDTH == 1

// Horner's rule over every `step`th coefficient, from `last` down.
INLINE T horner(constant T *coefficients, int last, int step, T x) {
    T sum = coefficients[last];
#pragma unroll
    for (int i = last - step; i >= 0; i -= step)
        sum = MAD(sum, x, coefficients[i]);
    return sum;
}

// A long polynomial is two chains, its even and odd terms, which halves its latency.
INLINE T polynomial(constant T *coefficients, int count, T x) {
    if (count < 8)
        return horner(coefficients, count - 1, 1, x);
    T even = horner(coefficients, (count - 1) & ~1, 2, x * x);
    T odd = horner(coefficients + 1, (count - 2) & ~1, 2, x * x);
    return MAD(odd, x, even);
}

INLINE T leading_half(T x) { return FROM_BITS(TO_BITS(x) & ~(U)0 << BY_PRECISION(12, 27)); }

// `a * b - product`, where `product` is `a * b` rounded. Without FMA, by Dekker's method.
INLINE T product_error(T a, T b, T product) {
    if (__cleat_has_fma())
        return FMA(a, b, -product);
    T a0 = leading_half(a), a1 = a - a0, b0 = leading_half(b), b1 = b - b0;
    return a0 * b0 - product + a0 * b1 + a1 * b0 + a1 * b1;
}

// `x` with its sign flipped where `flip` has its top bit set.
INLINE T flip_sign(T x, U flip) { return FROM_BITS(TO_BITS(x) ^ (flip & SIGN_BIT)); }

// Splits a positive normal number into 2^exponent * (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)),
// and returns f. `scaled` is an exponent to take off. It uses no conversion from 64-bit integers
// and no arithmetic shift of them, as AVX2 has neither.
INLINE T split_near_one(T x, T scaled, private T *exponent) {
    U root = TO_BITS((T)M_SQRT1_2);
    U shifted = TO_BITS(x) + (TO_BITS((T)1) - root);
    T field_and_integral = FROM_BITS(TO_BITS(INTEGRAL) | shifted >> FRACTION_BITS);
    *exponent = field_and_integral - (INTEGRAL + BIAS + scaled);
    return FROM_BITS((shifted & FRACTION_MASK) + root) - 1;
}

// The same for any positive finite number.
INLINE T split_any_near_one(T x, private T *exponent) {
    bool is_subnormal = x < MIN_NORMAL;
    x = is_subnormal ? x * INTEGRAL : x;
    return split_near_one(x, is_subnormal ? (T)FRACTION_BITS : 0, exponent);
}

// `result` where `x` is positive and finite, and otherwise what every logarithm of `x` is.
INLINE T logarithm_or_limit(T x, T result) {
    result = x < INF ? result : x;
    return x <= 0 ? (x == 0 ? -INF : QUIET_NAN) : result;
}

// An integer `n` as exponential functions carry it: `n + EXPONENT_ROUNDER`, so that the sum's low
// bits are the two exponent fields that make up 2^n.
#define EXPONENT_ROUNDER (ROUNDER + 2 * BIAS)

// `x * 2^n`, in two steps so that it overflows and underflows as it should. Callers stop n at
// -2 * BIAS, where the factors are 0, since a product that underflows is slow on some processors.
INLINE T scale(T x, T carried_n) {
    U first = TO_BITS(carried_n) >> 1 << FRACTION_BITS;
    U second = (TO_BITS(carried_n) << FRACTION_BITS) - first;
    return x * FROM_BITS(first) * FROM_BITS(second);
}

INLINE T limit(T x, T low, T high) {
    x = AT_LEAST(x, low);
    return AT_MOST(x, high);
}

#endif
