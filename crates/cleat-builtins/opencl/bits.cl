// Extended bit operations, and integer dot products.

#ifndef TEMPLATE
#include "builtins.h"

#define BYTE(type, word, index) (type)((word) >> 8 * index)

// `signs` names the signedness of the operands, whose elements have the types `left` and `right`.
#define DOT_PRODUCTS(signs, result, left, right) \
    BUILTIN result dot(left##4 a, right##4 b) { \
        return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; \
    } \
    BUILTIN result dot_acc_sat(left##4 a, right##4 b, result sum) { \
        return add_sat(dot(a, b), sum); \
    } \
    BUILTIN result dot_4x8packed_##signs##_##result(uint a, uint b) { \
        return BYTE(left, a, 0) * BYTE(right, b, 0) + BYTE(left, a, 1) * BYTE(right, b, 1) + \
               BYTE(left, a, 2) * BYTE(right, b, 2) + BYTE(left, a, 3) * BYTE(right, b, 3); \
    } \
    BUILTIN result dot_acc_sat_4x8packed_##signs##_##result(uint a, uint b, result sum) { \
        return add_sat(dot_4x8packed_##signs##_##result(a, b), sum); \
    }

DOT_PRODUCTS(uu, uint, uchar, uchar)
DOT_PRODUCTS(ss, int, char, char)
DOT_PRODUCTS(us, int, uchar, char)
DOT_PRODUCTS(su, int, char, uchar)

// A shift takes its count modulo the size, so an empty field is a case of its own.
#define LOW_BITS(count) (SU)(count == 0 ? 0 : (SU)-1 >> (BITS - count))

#define TEMPLATE "bits.cl"
#include "each_integer_type.h"
#else

BUILTIN T bit_reverse(T x) { return __builtin_elementwise_bitreverse(x); }

BUILTIN T bitfield_insert(T base, T insert, uint offset, uint count) {
    U field = (SU)(LOW_BITS(count) << offset);
    return AS(T, (U)((AS(U, base) & ~field) | (AS(U, insert) << (SU)offset & field)));
}

BUILTIN U bitfield_extract_unsigned(T base, uint offset, uint count) {
    return AS(U, base) >> (SU)offset & LOW_BITS(count);
}

BUILTIN I bitfield_extract_signed(T base, uint offset, uint count) {
    I at_top = AS(I, (U)(AS(U, base) << (SU)(BITS - offset - count)));
    return count == 0 ? (I)0 : (I)(at_top >> (SI)(BITS - count));
}

#endif
