// Powers and roots.

#ifndef TEMPLATE
#include "approximation.h"

// Each `power` is exp(y * log(x)) for an `x` that is not negative, so 0 * infinity in that product
// gives NaN. The logarithm needs more precision than the result has, as `y` magnifies its error.

INLINE float power(float x, double y) {
    if (__cleat_relaxed_math())
        return exp2((float)y * log2(x));

    double e, f = split_near_one((double)x, 0.0, &e);
    double t = y * MAD(f, EVALUATE(POW_LOG2_DOUBLE, f), e + logarithm_or_limit(x, 0.0f));
    t = limit(t, -200.0, 200.0);

    double rounder = 0x1.8p52 + 1023, carried_n = t + rounder, r = t - (carried_n - rounder);
    return MAD(EVALUATE(POW_EXP2_DOUBLE, r), r, 1.0) * as_double(as_ulong(carried_n) << 52);
}

// log(x), to about 61 bits, as the sum of the result and `*low`.
INLINE double long_log(double x, private double *low) {
    double e, f = split_any_near_one(x, &e);

    // log(1 + f) = 2 s + 2/3 s^3 + ..., where s = f / (2 + f).
    double inverse = 1 / (2 + f), s = f * inverse, sf = s * f;
    double s_low = (MAD(s, -2.0, f) - sf - product_error(s, f, sf)) * inverse;
    double z = s * s, cube = z * s;
    double cube_low = MAD(product_error(s, s, z), s, product_error(z, s, cube));

    const double two_thirds = 0x1.5555555555555p-1, two_thirds_low = 0x1.5555555555555p-55;
    double series = MAD(z, EVALUATE(POW_LOG_DOUBLE, z), two_thirds_low);
    double small = MAD(cube, series, MAD(cube_low, two_thirds, MAD(z, 2.0, 2.0) * s_low));
    double tail = cube * two_thirds;
    small += product_error(cube, two_thirds, tail);

    double whole = e * LN2_DOUBLE[0], head = MAD(s, 2.0, whole);
    small += MAD(e, LN2_DOUBLE[1], MAD(s, 2.0, whole - head));
    double rest = tail + small, sum = head + rest;
    *low = head - sum + tail + small;
    return sum;
}

INLINE double power(double x, double y) {
    double log_low, log = logarithm_or_limit(x, long_log(x, &log_low));
    double t = y * log, t_low = MAD(y, log_low, product_error(y, log, t));
    t_low = ABS(t) < 750 ? t_low : 0;
    t = limit(t, -1418.0, 750.0);

    double rounder = 0x1.8p52 + 2 * 1023, carried_n = MAD(t, M_LOG2E, rounder);
    double n = carried_n - rounder;
    double exact = MAD(n, -LN2_DOUBLE[0], t), rest = MAD(n, -LN2_DOUBLE[1], t_low);
    double r = exact + rest;
    return scale(1 + (exact + MAD(r * r, EVALUATE(EXP_DOUBLE, r), rest)), carried_n);
}

#define TEMPLATE "power.cl"
#include "each_float_type.h"

#elif WIDTH == 1

// The last choice in pow and pown leaves one multiplication where the exponent is a constant 2.

BUILTIN T pow(T x, T y) {
    bool is_integer = TRUNC(y) == y, is_odd = is_integer & (TRUNC(y / 2) != y / 2);
    T result = power(ABS(x), (double)y);
    result = (y == 0) | (x == 1) | ((x == -1) & is_integer) ? 1 : result;
    result = is_odd ? COPYSIGN(result, x) : result;
    result = (x < 0) & (x > -INF) & !is_integer ? QUIET_NAN : result;
    return y == 2 ? x * x : result;
}

BUILTIN T pown(T x, int n) {
    T result = power(ABS(x), (double)n);
    result = n == 0 ? 1 : result;
    result = n & 1 ? COPYSIGN(result, x) : result;
    return n == 2 ? x * x : result;
}

BUILTIN T powr(T x, T y) { return power(x, (double)y); }

BUILTIN T hypot(T x, T y) {
    // Powers of two bring the squares into range, and lose nothing that counts.
    T a = ABS(x), b = ABS(y), larger = AT_LEAST(a, b);
    T high = BY_PRECISION(0x1p50f, 0x1p500), up = BY_PRECISION(0x1p90f, 0x1p700);
    T factor = larger > high ? 1 / up : larger < 1 / high ? up : 1;
    T inverse = FROM_BITS(2 * TO_BITS((T)1) - TO_BITS(factor));
    T result = SQRT(MAD(a * factor, a * factor, b * factor * (b * factor))) * inverse;
    return (a == INF) | (b == INF) ? INF : result;
}

BUILTIN T cbrt(T x) {
    T high = BY_PRECISION(0x1p60f, 0x1p500), up = BY_PRECISION(0x1p24f, 0x1p100);
    T a = ABS(x), factor = a > high ? 1 / up : a < 1 / high ? up : 1;
    a *= factor * factor * factor;
    // A number's bits are nearly its logarithm, which gives the reciprocal root within 3.5 %.
    int third = (int)((float)(int)(TO_BITS(a) >> (BITS - 32)) * (1.0f / 3));
    T r = FROM_BITS((U)(BY_PRECISION(0x54a232a3, 0x553ef0ff) - third) << (BITS - 32));
    // Each step cubes the error.
#pragma unroll
    for (int step = 0; step < 2; step++) {
        T error = MAD(-(a * r), r * r, (T)1);
        r = MAD(r * error, MAD(error, (T)2 / 9, (T)1 / 3), r);
    }
    T root = a * r * r;
    root = MAD(MAD(-(root * root), root, a), r * r * ((T)1 / 3), root);
    T inverse = FROM_BITS(2 * TO_BITS((T)1) - TO_BITS(factor));
    return (x == 0) | (ABS(x) == INF) ? x : COPYSIGN(root * inverse, x);
}

BUILTIN T sqrt(T x) { return SQRT(x); }
BUILTIN T rsqrt(T x) { return 1 / SQRT(x); }

#else

PER_ELEMENT_XY(pow)
PER_ELEMENT_XN(pown)
PER_ELEMENT_XY(powr)
PER_ELEMENT_XY(hypot)
PER_ELEMENT_X(cbrt)

BUILTIN T sqrt(T x) { return SQRT(x); }
BUILTIN T rsqrt(T x) { return 1 / SQRT(x); }

#endif
