// The math functions that kernels seldom use, some of them from libclc.

#ifndef TEMPLATE
#include "approximation.h"

// Takes `x` to within 1/2 of 1 by gamma(x + 1) = x gamma(x). Every factor is exact, and their
// product is kept to twice the precision, so factorials come out exact.
BUILTIN double tgamma(double x) {
    // Outside these limits the result is infinite or zero.
    double n = RINT(x), f = x - n, steps = n == n ? limit(n, -200.0, 180.0) : 0;
    int first = steps > 0 ? 1 : steps, last = steps > 0 ? steps - 1 : 0;
    double scaled = ABS(steps) > 100 ? 0x1p-400 : 1, product = scaled, product_low = 0;
    for (int k = first; k <= last; k++) {
        double factor = f + k, next = product * factor;
        product_low = MAD(product_low, factor, product_error(product, factor, next));
        product = next;
    }
    product += product_low;

    double inverse = MAD(EVALUATE(GAMMA_DOUBLE, f), f, 1.0);
    double result = n > 0 ? product / inverse / scaled : 1 / inverse / product * scaled;
    if (n < -200)
        result = COPYSIGN(0.0, sinpi(x));
    if (x <= 0 && n == x)
        result = x == 0 ? 1 / x : __builtin_nan("");
    return x > 180 ? INFINITY : result;
}

BUILTIN float tgamma(float x) { return tgamma((double)x); }

BUILTIN double libclc_rootn(double x, int n);
BUILTIN double rootn(double x, int n) { return libclc_rootn(x, n); }

// libclc's own flushes results to zero near the least normal number.
BUILTIN float rootn(float x, int n) { return rootn((double)x, n); }

#define LGAMMA_R(space, ...) \
    BUILTIN T lgamma_r(T x, space int *sign) { \
        *sign = gamma_sign(x); \
        return lgamma(x); \
    }

#define TEMPLATE "special.cl"
#include "each_float_type.h"

#elif WIDTH == 1

BUILTIN T libclc_lgamma(T x);

// libclc's own overflows on tiny negative numbers, and keeps the sign of infinity.
BUILTIN T lgamma(T x) {
    return ABS(x) < (T)0x1p-56 ? -log(ABS(x)) : x == -INF ? INF : libclc_lgamma(x);
}

// Below zero, the sign changes at each pole.
INLINE int gamma_sign(T x) {
    T below = FLOOR(x);
    return !(x <= 0) ? 1 : x == below ? 0 : FLOOR(below / 2) == below / 2 ? 1 : -1;
}

EACH_WRITABLE_SPACE(LGAMMA_R)

#else

PER_ELEMENT_X(lgamma)
PER_ELEMENT_X(tgamma)
PER_ELEMENT_XN(rootn)
EACH_WRITABLE_SPACE(PER_ELEMENT_STORING, lgamma_r, int)

#endif
