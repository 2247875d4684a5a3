// fmod, remainder and remquo, whose results are exact.

#ifndef TEMPLATE
#include "approximation.h"

#define REMQUO(space, ...) \
    BUILTIN T remquo(T x, T y, space int *quotient) { \
        int q; \
        T result = nearest_remainder(x, y, &q); \
        *quotient = q; \
        return result; \
    }

#define REMQUO_OF(i, space) remquo(x[i], y[i], (space int *)quotient + i)
#define VECTOR_REMQUO(space, ...) \
    BUILTIN T remquo(T x, T y, space VECTOR(int) *quotient) { return (T)(EACH(REMQUO_OF, space)); }

#define TEMPLATE "remainder.cl"
#include "each_float_type.h"

#elif WIDTH == 1

// Returns a positive finite number's mantissa as an integer, and its exponent field.
INLINE ulong integer_mantissa(T x, private int *field) {
    *field = max((int)(TO_BITS(x) >> FRACTION_BITS), 1);
    return TO_BITS(x) - ((U)(*field - 1) << FRACTION_BITS);
}

// `a mod b` for any two magnitudes, by long division.
RARE T __cleat_long_modulo(T a, T b) {
    if (!(a < INF && b > 0))
        return QUIET_NAN;
    if (a < b)
        return a;
    int a_field, b_field;
    ulong rest = integer_mantissa(a, &a_field), divisor = integer_mantissa(b, &b_field);
    rest %= divisor;
    for (int bits = a_field - b_field; bits > 0; bits -= 63 - FRACTION_BITS)
        rest = (rest << min(bits, 63 - FRACTION_BITS)) % divisor;
    return ldexp((T)(long)rest, b_field - BIAS - FRACTION_BITS);
}

// `a mod b` for magnitudes. The rounded quotient is right or one too large while it is small.
INLINE T modulo(T a, T b) {
    T q = TRUNC(a / b), rest;
    bool is_easy = (q < INTEGRAL) & (b < INF);
    if (__cleat_has_fma()) {
        rest = FMA(-q, b, a);
    } else {
        rest = a - q * b - product_error(q, b, q * b);
        is_easy &= (b > MIN_NORMAL * INTEGRAL) & (a < BY_PRECISION(0x1p126f, 0x1p1022));
    }
    rest = rest < 0 ? rest + b : rest;
    return is_easy ? rest : __cleat_long_modulo(a, b);
}

BUILTIN T fmod(T x, T y) { return COPYSIGN(modulo(ABS(x), ABS(y)), x); }

// Also gives the quotient's sign and low seven bits.
INLINE T nearest_remainder(T x, T y, private int *quotient) {
    // Multiples of 128 b leave those bits alone, and what remains has a small quotient.
    T b = ABS(y), a = modulo(ABS(x), 128 * b), rest = modulo(a, b);
    int q = rest == rest ? (int)(a / b - rest / b + (T)0.5) : 0;

    bool rounds_up = (rest > b - rest) | ((rest == b - rest) & q);
    q = (q + rounds_up) & 127;
    *quotient = (AS(I, x) ^ AS(I, y)) < 0 ? -q : q;
    return flip_sign(rounds_up ? rest - b : rest, TO_BITS(x));
}

BUILTIN T remainder(T x, T y) {
    int quotient;
    return nearest_remainder(x, y, &quotient);
}

EACH_WRITABLE_SPACE(REMQUO)

#else

PER_ELEMENT_XY(fmod)
PER_ELEMENT_XY(remainder)
EACH_WRITABLE_SPACE(VECTOR_REMQUO)

#endif
