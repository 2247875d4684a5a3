// What LLVM's code generator calls to divide and convert 128-bit integers. Kernels get them by
// accident: `long long` has 128 bits in OpenCL C, and so has whatever a `ULL` constant touches.

#include "builtins.h"

typedef long long Signed;
typedef unsigned long long Unsigned;

INLINE Unsigned magnitude(Signed x) { return x < 0 ? -(Unsigned)x : x; }
INLINE Signed with_sign(Unsigned x, bool is_negative) { return is_negative ? -x : x; }

INLINE int width(Unsigned x) {
    ulong high = x >> 64;
    return high ? 128 - __builtin_clzl(high) : 64 - __builtin_clzl((ulong)x | 1);
}

// Leaves the remainder in `*rest`.
INLINE Unsigned divide(private Unsigned *rest, Unsigned divisor) {
    Unsigned quotient = 0;
    for (int shift = width(*rest) - width(divisor); shift >= 0; shift--) {
        bool fits = *rest >= divisor << shift;
        *rest -= fits ? divisor << shift : 0;
        quotient = quotient << 1 | fits;
    }
    return quotient;
}

Unsigned __udivti3(Unsigned a, Unsigned b) { return divide(&a, b); }
Unsigned __umodti3(Unsigned a, Unsigned b) { return divide(&a, b), a; }

Signed __divti3(Signed a, Signed b) {
    Unsigned rest = magnitude(a);
    return with_sign(divide(&rest, magnitude(b)), (a ^ b) < 0);
}

Signed __modti3(Signed a, Signed b) {
    Unsigned rest = magnitude(a);
    divide(&rest, magnitude(b));
    return with_sign(rest, a < 0);
}

// The top 64 bits, of which the lowest records whether any below are set, round as the whole does.
#define CONVERSIONS(type, suffix) \
    INLINE type to_##type(Unsigned x) { \
        int shift = width(x) > 64 ? width(x) - 64 : 0; \
        ulong top = x >> shift; \
        top |= (Unsigned)top << shift != x; \
        return (type)top * (type)AS(double, (ulong)(1023 + shift) << 52); \
    } \
    type __floatunti##suffix(Unsigned x) { return to_##type(x); } \
    type __floatti##suffix(Signed x) { return x < 0 ? -to_##type(magnitude(x)) : to_##type(x); } \
    Unsigned __fixuns##suffix##ti(type x) { return truncated(x); } \
    Signed __fix##suffix##ti(type x) { return with_sign(truncated(x), x < 0); }

// The integer part of the magnitude.
INLINE Unsigned truncated(double x) {
    x = __builtin_fabs(x);
    ulong high = x * 0x1p-64;
    return (Unsigned)high << 64 | (ulong)(x - high * 0x1p64);
}

CONVERSIONS(float, sf)
CONVERSIONS(double, df)
