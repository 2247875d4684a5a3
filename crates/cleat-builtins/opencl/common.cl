// Common functions.

#ifndef TEMPLATE
#include "builtins.h"
#include "floating.h"
#define TEMPLATE "common.cl"
#include "each_float_type.h"
#else

BUILTIN T degrees(T radians) { return radians * (S)(180 / M_PI); }
BUILTIN T radians(T degrees) { return degrees * (S)(M_PI / 180); }
BUILTIN T mix(T x, T y, T a) { return MAD(y - x, a, x); }

BUILTIN T smoothstep(T low, T high, T x) {
    T t = clamp((x - low) / (high - low), (T)0, (T)1);
    return t * t * MAD(t, (T)-2, (T)3);
}

#if WIDTH == 1

BUILTIN T min(T x, T y) { return AT_MOST(x, y); }
BUILTIN T max(T x, T y) { return AT_LEAST(x, y); }
BUILTIN T step(T edge, T x) { return x < edge ? (T)0 : (T)1; }
BUILTIN T sign(T x) { return x == x ? COPYSIGN(x == 0 ? (T)0 : (T)1, x) : (T)0; }

BUILTIN T clamp(T x, T low, T high) {
    // A NaN in `x` gives `low`, as with the fmin and fmax that define this function.
    x = x > low ? x : low;
    return AT_MOST(x, high);
}

#else

PER_ELEMENT_XY(min)
PER_ELEMENT_XY(max)
PER_ELEMENT_XY(step)
PER_ELEMENT_X(sign)

#define CLAMPED(i, ...) clamp(x[i], low[i], high[i])
BUILTIN T clamp(T x, T low, T high) { return (T)(EACH(CLAMPED)); }

BUILTIN T min(T x, S y) { return min(x, (T)y); }
BUILTIN T max(T x, S y) { return max(x, (T)y); }
BUILTIN T clamp(T x, S low, S high) { return clamp(x, (T)low, (T)high); }
BUILTIN T mix(T x, T y, S a) { return mix(x, y, (T)a); }
BUILTIN T step(S edge, T x) { return step((T)edge, x); }
BUILTIN T smoothstep(S low, S high, T x) { return smoothstep((T)low, (T)high, x); }

#endif
#endif
