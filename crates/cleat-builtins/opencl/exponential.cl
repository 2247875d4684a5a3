// Exponential and hyperbolic functions, and the error functions.
//
// Each splits its argument into n * log(2) + r, takes a polynomial of r, and scales that by 2^n.

#ifndef TEMPLATE
#include "approximation.h"
#define TEMPLATE "exponential.cl"
#include "each_float_type.h"

#elif WIDTH == 1

// Returns r. The product with the short leading piece of log(2) is exact.
INLINE T reduce(T x, private T *carried_n) {
    *carried_n = MAD(x, (T)M_LOG2E, EXPONENT_ROUNDER);
    T n = *carried_n - EXPONENT_ROUNDER;
    return MAD(n, -LOW(LN2), MAD(n, -HIGH(LN2), x));
}

INLINE T exp_near_zero(T r) { return MAD(MAD(POLYNOMIAL(EXP, r), r, (T)1), r, (T)1); }

BUILTIN T exp(T x) {
    T n, r = reduce(limit(x, BY_PRECISION(-176.0f, -1418.0), BY_PRECISION(89.0f, 710.0)), &n);
    return scale(exp_near_zero(r), n);
}

BUILTIN T exp2(T x) {
    x = limit(x, (T)(-2 * BIAS), (T)(BIAS + 1));
    T n = x + EXPONENT_ROUNDER, r = x - (n - EXPONENT_ROUNDER);
    return scale(MAD(POLYNOMIAL(EXP2, r), r, (T)1), n);
}

BUILTIN T exp10(T x) {
    x = limit(x, BY_PRECISION(-76.4f, -615.9), BY_PRECISION(39.0f, 309.0));
    T carried_n = MAD(x, (T)(M_LN10 / M_LN2), EXPONENT_ROUNDER), n = carried_n - EXPONENT_ROUNDER;
    T r = MAD(n, -LOW(LOG10_2), MAD(n, -HIGH(LOG10_2), x));
    return scale(MAD(POLYNOMIAL(EXP10, r), r, (T)1), carried_n);
}

// (e^x - 1) / 2, for an `x` at which that is finite. The whole would overflow in 2^n first.
INLINE T halved_expm1(T x) {
    T n, r = reduce(x, &n);
    T half_power = FROM_BITS((TO_BITS(n) - (BIAS + 1)) << FRACTION_BITS);
    return MAD(MAD(POLYNOMIAL(EXPM1, r), r * r, r), half_power, half_power - (T)0.5);
}

BUILTIN T expm1(T x) {
    T result = 2 * halved_expm1(limit(x, (T)-40, BY_PRECISION(89.0f, 710.0)));
    return ABS(x) < (T)0x1p-60 ? x : result;
}

BUILTIN T tanh(T x) {
    T t = halved_expm1(AT_MOST(2 * ABS(x), (T)40));
    return COPYSIGN(ABS(x) < (T)0x1p-60 ? x : t / (t + 1), x);
}

// e^|x| / 2, which is finite a little further than e^|x| is.
INLINE T halved_exp(T x) {
    T n, r = reduce(AT_MOST(ABS(x), BY_PRECISION(90.0f, 711.0)), &n);
    return scale(exp_near_zero(r), n - 1);
}

BUILTIN T cosh(T x) {
    T rising = halved_exp(x);
    return rising + (T)0.25 / rising;
}

BUILTIN T sinh(T x) {
    T rising = halved_exp(x), z = x * x;
    T small = MAD(z * POLYNOMIAL(SINH, z), x, x);
    return z < 1 ? small : COPYSIGN(rising - (T)0.25 / rising, x);
}

BUILTIN T erf(T x) {
    T z = x * x;
    T small = x * POLYNOMIAL(ERF, z);
    T past_one = AT_MOST(ABS(x), BY_PRECISION(4.0f, 6.0)) - 1;
    T large = 1 - exp2(POLYNOMIAL(ERF_TAIL, past_one));
    return z < 1 ? small : COPYSIGN(large, x);
}

BUILTIN T erfc(T x) {
    T a = AT_MOST(ABS(x), BY_PRECISION(11.0f, 28.0)), z = a * a;
    T t = (a - 3) / (a + 3), slow_part = POLYNOMIAL(ERFC, t) / MAD(a, (T)2, (T)1);
    // The exponential would magnify the square's rounding error.
    T result = MAD(-product_error(a, a, z), slow_part, slow_part) * exp(-z);
    return x == 0 ? 1 : x < 0 ? 2 - result : result;
}

#else

PER_ELEMENT_X(exp)
PER_ELEMENT_X(exp2)
PER_ELEMENT_X(exp10)
PER_ELEMENT_X(expm1)
PER_ELEMENT_X(sinh)
PER_ELEMENT_X(cosh)
PER_ELEMENT_X(tanh)
PER_ELEMENT_X(erf)
PER_ELEMENT_X(erfc)

#endif
