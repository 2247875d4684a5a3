// The library functions that LLVM's code generator calls where a processor lacks an instruction.
//
// None may use the intrinsic that it stands for. They are never widened, so they may branch.

#ifndef TEMPLATE
#include "builtins.h"
#include "floating.h"
#include "half.h"

// Defines a function under its C name, which in OpenCL C may belong to a built-in.
#define QUOTE(name) #name
#define C_FUNCTION(result, name, ...) \
    result CAT(c_, name)(__VA_ARGS__) __asm__(QUOTE(name)); \
    __attribute__((no_builtin)) result CAT(c_, name)(__VA_ARGS__)

C_FUNCTION(float, __extendhfsf2, half x) { return soft_from_half(AS(ushort, x)); }
C_FUNCTION(half, __truncsfhf2, float x) { return AS(half, soft_to_half(x)); }
C_FUNCTION(half, __truncdfhf2, double x) { return AS(half, soft_to_half(to_odd_float(x))); }

typedef ushort __attribute__((aligned(1))) Bytes2;
typedef uint __attribute__((aligned(1))) Bytes4;
typedef ulong __attribute__((aligned(1))) Bytes8;
typedef uint4 __attribute__((aligned(1))) Bytes16;
typedef uint8 __attribute__((aligned(1))) Bytes32;
typedef uint16 __attribute__((aligned(1))) Bytes64;

#define AT(width, p) (*(private Bytes##width *)(p))

// Moves from `width` to twice as many bytes, as two pieces that may overlap.
#define MOVE_ENDS(width) \
    if (size >= width) { \
        Bytes##width head = AT(width, from), tail = AT(width, from + size - width); \
        AT(width, to) = head; \
        AT(width, to + size - width) = tail; \
        return to; \
    }

INLINE private uchar *move(private uchar *to, const private uchar *from, size_t size, bool upward) {
    if (size > 64) {
        // The loops store to whole cache lines. The ends are loaded first and stored last.
        Bytes64 head = AT(64, from), tail = AT(64, from + size - 64);
        if (upward) {
            for (size_t i = -(size_t)to % 64; i + 64 < size; i += 64)
                AT(64, to + i) = AT(64, from + i);
        } else {
            for (size_t end = size - (size_t)(to + size) % 64; end > 64; end -= 64)
                AT(64, to + end - 64) = AT(64, from + end - 64);
        }
        AT(64, to) = head;
        AT(64, to + size - 64) = tail;
        return to;
    }
    MOVE_ENDS(32) MOVE_ENDS(16) MOVE_ENDS(8) MOVE_ENDS(4) MOVE_ENDS(2)
    if (size == 1)
        *to = *from;
    return to;
}

C_FUNCTION(private uchar *, memcpy, private uchar *to, const private uchar *from, size_t size) {
    return move(to, from, size, true);
}

C_FUNCTION(private uchar *, memmove, private uchar *to, const private uchar *from, size_t size) {
    return move(to, from, size, (size_t)to - (size_t)from >= size);
}

#define SET_ENDS(width, value) \
    if (size >= width) { \
        AT(width, to) = AT(width, to + size - width) = value; \
        return to; \
    }

C_FUNCTION(private uchar *, memset, private uchar *to, int byte, size_t size) {
    uint word = (uchar)byte * 0x01010101U;
    for (size_t i = -(size_t)to % 64; i + 64 < size; i += 64)
        AT(64, to + i) = word;
    SET_ENDS(64, word) SET_ENDS(32, word) SET_ENDS(16, word)
    SET_ENDS(8, word * 0x100000001UL) SET_ENDS(4, word) SET_ENDS(2, word)
    if (size == 1)
        *to = byte;
    return to;
}

// The product is exact in double precision. Rounding the sum to odd makes the second rounding safe.
C_FUNCTION(float, fmaf, float a, float b, float c) {
    double product = (double)a * b, sum = product + c;
    double c_part = sum - product, error = (product - (sum - c_part)) + (c - c_part);
    ulong bits = as_ulong(sum);
    if (ABS(error) > 0)
        bits = (bits - ((error < 0) != (sum < 0))) | 1;
    return as_double(bits);
}

typedef unsigned _BitInt(128) Wide;

// Returns the 53-bit integer that, times 2^*exponent, is the magnitude of `x`.
INLINE Wide unpack(double x, private int *exponent) {
    bool is_subnormal = ABS(x) < DBL_MIN;
    ulong bits = as_ulong(ABS(is_subnormal ? x * 0x1p52 : x));
    *exponent = (int)(bits >> 52) - (is_subnormal ? 1075 + 52 : 1075);
    return (bits & 0xfffffffffffff) | 0x10000000000000;
}

// Bit 0 of the result records whether anything was shifted out.
INLINE Wide shift_sticky(Wide x, int count) {
    if (count <= 0)
        return x << -count;
    return count > 127 ? x != 0 : x >> count | (x << (128 - count) != 0);
}

// `magnitude * 2^exponent`, rounded to nearest even.
INLINE double pack(Wide magnitude, int exponent) {
    int length = 128 - __builtin_clzg(magnitude);
    int last_place = __builtin_elementwise_max(exponent + length - 53, -1074);
    if (last_place > 971)
        return INFINITY;
    ulong guarded = shift_sticky(magnitude, last_place - exponent - 2);
    ulong mantissa = (guarded + 1 + (guarded >> 2 & 1)) >> 2;
    return as_double(((ulong)(last_place + 1074) << 52) + mantissa);
}

C_FUNCTION(double, fma, double a, double b, double c) {
    if (a == 0 || b == 0 || !(ABS(a) < INFINITY && ABS(b) < INFINITY))
        return a * b + c;
    if (c == 0)
        return a * b;
    if (!(ABS(c) < INFINITY))
        return c + c;

    // Both terms end near bit 125. Their low bits are zero, so a shift that cancels loses nothing.
    int a_exponent, b_exponent, c_exponent;
    Wide product = unpack(a, &a_exponent) * unpack(b, &b_exponent) << 20;
    Wide addend = unpack(c, &c_exponent) << 73;
    int product_exponent = a_exponent + b_exponent - 20, addend_exponent = c_exponent - 73;
    int exponent = __builtin_elementwise_max(product_exponent, addend_exponent);
    product = shift_sticky(product, exponent - product_exponent);
    addend = shift_sticky(addend, exponent - addend_exponent);

    if (((a < 0) != (b < 0)) == (c < 0))
        return COPYSIGN(pack(product + addend, exponent), c);
    if (product == addend)
        return 0;
    Wide difference = product < addend ? addend - product : product - addend;
    return COPYSIGN(pack(difference, exponent), product < addend ? c : -c);
}

#define C_MATH(name, ...) C_MATH_NAMED(CAT(name, BY_PRECISION(f, )), __VA_ARGS__)
#define C_MATH_NAMED(name, ...) C_FUNCTION(T, name, __VA_ARGS__)

#define TEMPLATE "libcalls.cl"
#include "each_float_type.h"

#elif WIDTH == 1

INLINE T nearest(T x) { return ABS(x) < INTEGRAL ? COPYSIGN(ABS(x) + INTEGRAL - INTEGRAL, x) : x; }
INLINE T down(T x) { return nearest(x) > x ? nearest(x) - 1 : nearest(x); }
INLINE T toward_zero(T x) { return COPYSIGN(down(ABS(x)), x); }

C_MATH(rint, T x) { return nearest(x); }
C_MATH(nearbyint, T x) { return nearest(x); }
C_MATH(roundeven, T x) { return nearest(x); }
C_MATH(floor, T x) { return down(x); }
C_MATH(ceil, T x) { return -down(-x); }
C_MATH(trunc, T x) { return toward_zero(x); }
C_MATH(round, T x) { return toward_zero(x + COPYSIGN(FROM_BITS(TO_BITS((T)0.5) - 1), x)); }
C_MATH(fmin, T x, T y) { return y < x || x != x ? y : x; }
C_MATH(fmax, T x, T y) { return y > x || x != x ? y : x; }

#endif
