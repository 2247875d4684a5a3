// Loads and stores of half values.

#ifndef TEMPLATE
#include "builtins.h"
#include "half.h"

// The flags say whether a positive and a negative number round away from zero.
INLINE ushort to_half_directed(float x, bool positive_grows, bool negative_grows) {
    ushort nearest = to_half(x);
    float back = __builtin_fabsf(from_half(nearest)), a = __builtin_fabsf(x);
    bool grows = nearest & 0x8000 ? negative_grows : positive_grows;
    return grows ? nearest + (back < a) : nearest - (back > a);
}

BUILTIN float __cleat_from_half(ushort bits) { return from_half(bits); }

#define ROUNDINGS(type) \
    BUILTIN ushort __cleat_to_half(type x) { return to_half(to_odd_float(x)); } \
    BUILTIN ushort __cleat_to_half_rte(type x) { return __cleat_to_half(x); } \
    BUILTIN ushort __cleat_to_half_rtz(type x) { return to_half_directed(to_odd_float(x), 0, 0); } \
    BUILTIN ushort __cleat_to_half_rtp(type x) { return to_half_directed(to_odd_float(x), 1, 0); } \
    BUILTIN ushort __cleat_to_half_rtn(type x) { return to_half_directed(to_odd_float(x), 0, 1); }

ROUNDINGS(float)
ROUNDINGS(double)

// `step` is how many halves an offset of one passes.
#define LOAD_HALVES(space, name, step) \
    BUILTIN T VECTOR(name)(size_t offset, const space half *p) { \
        const space ushort *bits = (const space ushort *)p + offset * step; \
        VECTOR(ushort) x = LOAD_ELEMENTS(space, ushort, bits); \
        return MAP(T, __cleat_from_half); \
    }

#define STORE_HALVES_ROUNDED(space, name, step, rounding) \
    BUILTIN void CAT3(name, N, rounding)(T x, size_t offset, space half *p) { \
        space ushort *bits = (space ushort *)p + offset * step; \
        VECTOR(ushort) rounded = MAP(VECTOR(ushort), __cleat_to_half##rounding); \
        STORE_ELEMENTS(space, ushort, bits, rounded); \
    }

#define STORE_HALVES(space, name, step) \
    STORE_HALVES_ROUNDED(space, name, step, ) \
    STORE_HALVES_ROUNDED(space, name, step, _rte) \
    STORE_HALVES_ROUNDED(space, name, step, _rtz) \
    STORE_HALVES_ROUNDED(space, name, step, _rtp) \
    STORE_HALVES_ROUNDED(space, name, step, _rtn)

#define ALIGNED_STEP (WIDTH == 3 ? 4 : WIDTH)

#define TEMPLATE "half.cl"
#include "each_float_type.h"
#else

#undef MAP
#if WIDTH == 1
#define MAP(type, f) f(x)
#else
#define MAP(type, f) (type)(EACH(OF_X, f))
#endif

#if BITS == 32
EACH_READABLE_SPACE(LOAD_HALVES, vload_half, WIDTH)
EACH_READABLE_SPACE(LOAD_HALVES, vloada_half, ALIGNED_STEP)
#endif
EACH_WRITABLE_SPACE(STORE_HALVES, vstore_half, WIDTH)
EACH_WRITABLE_SPACE(STORE_HALVES, vstorea_half, ALIGNED_STEP)

#endif
