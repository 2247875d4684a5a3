// Logarithms, and the inverse hyperbolic functions that are made of them.
//
// Each splits its argument into 2^e * (1 + f), and adds e * log(2) to log(1 + f).

#ifndef TEMPLATE
#include "approximation.h"

// log(1 + f) - f.
INLINE float log_tail(float f) { return f * f * EVALUATE(LOG_FLOAT, f); }

// In double precision one division saves more than ten terms.
INLINE double log_tail(double f) {
    double s = f / (2 + f), z = s * s;
    return s * MAD(z, EVALUATE(LOG_DOUBLE, z), -f);
}

#define TEMPLATE "logarithm.cl"
#include "each_float_type.h"

#elif WIDTH == 1

BUILTIN T log(T x) {
    T e, f = split_any_near_one(x, &e);
    return logarithm_or_limit(x, MAD(e, (T)M_LN2, f + log_tail(f)));
}

BUILTIN T log2(T x) {
    T e, f = split_any_near_one(x, &e);
    return logarithm_or_limit(x, MAD(f, (T)M_LOG2E, log_tail(f) * (T)M_LOG2E) + e);
}

// Careful enough that powers of ten give integers.
BUILTIN T log10(T x) {
    T e, f = split_any_near_one(x, &e);
    T small = MAD(log_tail(f), (T)M_LOG10E, MAD(f, LOW(LOG10_E), e * LOW(LOG10_2)));
    return logarithm_or_limit(x, MAD(e, HIGH(LOG10_2), MAD(f, HIGH(LOG10_E), small)));
}

BUILTIN T log1p(T x) {
    T sum = 1 + x, e, f = split_near_one(sum, (T)0, &e);
    // Near zero, `x` is f with nothing lost. Elsewhere, what the sum lost is put back.
    f = e == 0 ? x : f;
    T lost = e == 0 ? 0 : (x - (sum - 1)) / sum;
    T result = MAD(e, HIGH(LN2), f + (log_tail(f) + MAD(e, LOW(LN2), lost)));
    return x == 0 ? x : logarithm_or_limit(sum, result);
}

// Past this, 1 is nothing beside x^2, and both asinh(x) and acosh(x) are log(x) + log(2).
#define LARGE (T)0x1p28

BUILTIN T asinh(T x) {
    T a = ABS(x), z = a * a;
    T result = log1p(a < LARGE ? a + z / (1 + SQRT(1 + z)) : a - 1);
    return COPYSIGN(a < LARGE ? result : result + (T)M_LN2, x);
}

BUILTIN T acosh(T x) {
    T t = x - 1;
    T result = log1p(x < LARGE ? t + SQRT(MAD(t, t, 2 * t)) : t);
    return x < 1 ? QUIET_NAN : x < LARGE ? result : result + (T)M_LN2;
}

BUILTIN T atanh(T x) {
    T a = ABS(x);
    return COPYSIGN((T)0.5 * log1p(2 * a / (1 - a)), x);
}

#else

PER_ELEMENT_X(log)
PER_ELEMENT_X(log2)
PER_ELEMENT_X(log10)
PER_ELEMENT_X(log1p)
PER_ELEMENT_X(asinh)
PER_ELEMENT_X(acosh)
PER_ELEMENT_X(atanh)

#endif
