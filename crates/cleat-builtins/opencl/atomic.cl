// Atomic functions: those of OpenCL C 1.x under both of their prefixes, and those of 3.0.

#include "builtins.h"

// The object `p`, without the `volatile` that would keep work-items' operations apart.
#define RAW(space, type) (space type *)p

// The older functions promise no ordering. Exchanges get some even so, as kernels lock with them.
#define FETCH(space, type, name, operation) \
    BUILTIN type name(volatile space type *p, type x) { \
        return __atomic_fetch_##operation(RAW(space, type), x, __ATOMIC_RELAXED); \
    }

#define OLD_ATOMICS(space, type, prefix) \
    FETCH(space, type, prefix##_add, add) \
    FETCH(space, type, prefix##_sub, sub) \
    FETCH(space, type, prefix##_min, min) \
    FETCH(space, type, prefix##_max, max) \
    FETCH(space, type, prefix##_and, and) \
    FETCH(space, type, prefix##_or, or) \
    FETCH(space, type, prefix##_xor, xor) \
    BUILTIN type prefix##_inc(volatile space type *p) { \
        return __atomic_fetch_add(RAW(space, type), 1, __ATOMIC_RELAXED); \
    } \
    BUILTIN type prefix##_dec(volatile space type *p) { \
        return __atomic_fetch_sub(RAW(space, type), 1, __ATOMIC_RELAXED); \
    } \
    BUILTIN type prefix##_xchg(volatile space type *p, type x) { \
        return __atomic_exchange_n(RAW(space, type), x, __ATOMIC_ACQ_REL); \
    } \
    BUILTIN type prefix##_cmpxchg(volatile space type *p, type expected, type x) { \
        __atomic_compare_exchange_n(RAW(space, type), &expected, x, false, __ATOMIC_ACQ_REL, \
                                    __ATOMIC_ACQUIRE); \
        return expected; \
    }

#define OLD_ATOMICS_IN(space) \
    OLD_ATOMICS(space, int, atomic) \
    OLD_ATOMICS(space, uint, atomic) \
    OLD_ATOMICS(space, int, atom) \
    OLD_ATOMICS(space, uint, atom) \
    OLD_ATOMICS(space, long, atom) \
    OLD_ATOMICS(space, ulong, atom) \
    BUILTIN float atomic_xchg(volatile space float *p, float x) { \
        return as_float(__atomic_exchange_n(RAW(space, uint), as_uint(x), __ATOMIC_ACQ_REL)); \
    }

OLD_ATOMICS_IN(global)
OLD_ATOMICS_IN(local)

// The newer functions have three forms: with an order and a scope, with an order, and with neither.
// They ignore the scope, since the widest serves for all.
#define THREE_FORMS(result, name, value, ...) \
    BUILTIN result name##_explicit(__VA_ARGS__, memory_order order, memory_scope scope) { \
        return value; \
    } \
    BUILTIN result name##_explicit(__VA_ARGS__, memory_order order) { return value; } \
    BUILTIN result name(__VA_ARGS__) { \
        const int order = __ATOMIC_SEQ_CST; \
        return value; \
    }

#define OBJECT(space, type) volatile space atomic_##type *p

// `bits` is the integer type as large as `type`. The strongest order serves for all.
#define EXCHANGE_IF_EXPECTED(space, type, bits) \
    { \
        bits found = AS(bits, *expected); \
        bool stored = __atomic_compare_exchange_n(RAW(space, bits), &found, AS(bits, x), false, \
                                                  __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
        if (!stored) \
            *expected = AS(type, found); \
        return stored; \
    }

#define COMPARE_EXCHANGE(expected_space, space, type, bits, name) \
    BUILTIN bool name(OBJECT(space, type), expected_space type *expected, type x) \
        EXCHANGE_IF_EXPECTED(space, type, bits) \
    BUILTIN bool name##_explicit(OBJECT(space, type), expected_space type *expected, type x, \
                                 memory_order success, memory_order failure) \
        EXCHANGE_IF_EXPECTED(space, type, bits) \
    BUILTIN bool name##_explicit(OBJECT(space, type), expected_space type *expected, type x, \
                                 memory_order success, memory_order failure, memory_scope scope) \
        EXCHANGE_IF_EXPECTED(space, type, bits)

#define ACCESSES(space, type, bits) \
    BUILTIN void atomic_init(OBJECT(space, type), type x) { *RAW(space, type) = x; } \
    THREE_FORMS(type, atomic_load, AS(type, __atomic_load_n(RAW(space, bits), order)), \
                OBJECT(space, type)) \
    THREE_FORMS(void, atomic_store, __atomic_store_n(RAW(space, bits), AS(bits, x), order), \
                OBJECT(space, type), type x) \
    THREE_FORMS(type, atomic_exchange, \
                AS(type, __atomic_exchange_n(RAW(space, bits), AS(bits, x), order)), \
                OBJECT(space, type), type x) \
    EACH_WRITABLE_SPACE(COMPARE_EXCHANGE, space, type, bits, atomic_compare_exchange_strong) \
    EACH_WRITABLE_SPACE(COMPARE_EXCHANGE, space, type, bits, atomic_compare_exchange_weak)

#define FETCH_ORDERED(space, type, operand, operation) \
    THREE_FORMS(type, atomic_fetch_##operation, \
                __atomic_fetch_##operation(RAW(space, type), x, order), OBJECT(space, type), \
                operand x)

#define INTEGER_ATOMICS(space, type) \
    ACCESSES(space, type, type) \
    FETCH_ORDERED(space, type, type, add) \
    FETCH_ORDERED(space, type, type, sub) \
    FETCH_ORDERED(space, type, type, min) \
    FETCH_ORDERED(space, type, type, max) \
    FETCH_ORDERED(space, type, type, and) \
    FETCH_ORDERED(space, type, type, or) \
    FETCH_ORDERED(space, type, type, xor)

#define FLOAT_ATOMICS(space, type, bits) \
    ACCESSES(space, type, bits) \
    FETCH_ORDERED(space, type, type, add) \
    FETCH_ORDERED(space, type, type, sub) \
    FETCH_ORDERED(space, type, type, min) \
    FETCH_ORDERED(space, type, type, max)

// NVIDIA's addition in global memory flushes subnormal operands and results. Beside a term of 2^-100 or
// more, a subnormal one is lost in the rounding anyway, and the sum is normal or zero.
#define NVIDIA_ADDITION(space) \
    INLINE float add_keeping_subnormals(OBJECT(space, float), float x, int order) { \
        if (!(__builtin_fabsf(x) < 0x1p-100f)) \
            return __atomic_fetch_add(RAW(space, float), x, order); \
        uint old = __atomic_fetch_or(RAW(space, uint), 0, order), sum; \
        do \
            sum = as_uint(as_float(old) + x); \
        while (sum != old && !__atomic_compare_exchange_n(RAW(space, uint), &old, sum, true, order, \
                                                          __ATOMIC_RELAXED)); \
        return as_float(old); \
    } \
    THREE_FORMS(float, nvidia_atomic_fetch_add, add_keeping_subnormals(p, x, order), \
                OBJECT(space, float), float x) \
    THREE_FORMS(float, nvidia_atomic_fetch_sub, add_keeping_subnormals(p, -x, order), \
                OBJECT(space, float), float x)

NVIDIA_ADDITION(global)
NVIDIA_ADDITION(GENERIC)

#define WARP(result, name, intrinsic, ...) result name(__VA_ARGS__) __asm("llvm.nvvm." intrinsic);

WARP(uint, active_lanes, "activemask", void)
WARP(uint, lower_lanes, "read.ptx.sreg.lanemask.lt", void)
WARP(uint, lanes_that_match, "match.any.sync.i64", uint lanes, ulong key)
WARP(uint, from_lane, "shfl.sync.idx.i32", uint lanes, uint x, uint lane, uint last_lane)
WARP(bool, in_any_lane, "vote.any.sync", uint lanes, bool holds)
WARP(void, await_lanes, "bar.warp.sync", uint lanes)

// NVIDIA has no exchange of 16 bits, and the loop that stands in takes time quadratic in the threads
// that contend. So a warp's exchanges with one object and order form a chain: each lane gets the
// value of the one before it, and only the first goes to memory, with the value of the last.
// All lanes stay in the loop. Driver 580's code can hang if some wait behind it for the others.
#define NVIDIA_EXCHANGE(space) \
    INLINE half exchange_in_chain(OBJECT(space, half), half x, int order) { \
        uint active = active_lanes(), chain = lanes_that_match(active, (ulong)p << 3 | order); \
        uint before = chain & lower_lanes(); \
        uint passed = from_lane(active, AS(ushort, x), 31 - __builtin_clz(before ?: chain), 31); \
        uint offset = (ulong)p & 2, shift = 8 * offset; \
        space uint *word = (space uint *)(RAW(space, char) - offset); \
        uint old = __atomic_load_n(word, __ATOMIC_RELAXED); \
        await_lanes(active); \
        for (bool pending = !before; in_any_lane(active, pending);) { \
            uint changed = (old & ~(0xffffu << shift)) | passed << shift; \
            pending = pending && !__atomic_compare_exchange_n(word, &old, changed, true, order, \
                                                              __ATOMIC_RELAXED); \
        } \
        await_lanes(active); \
        return AS(half, (ushort)(before ? passed : old >> shift)); \
    } \
    THREE_FORMS(half, nvidia_atomic_exchange, exchange_in_chain(p, x, order), OBJECT(space, half), \
                half x)

NVIDIA_EXCHANGE(global)
NVIDIA_EXCHANGE(local)
NVIDIA_EXCHANGE(GENERIC)

#define NEW_ATOMICS_IN(space) \
    INTEGER_ATOMICS(space, int) \
    INTEGER_ATOMICS(space, uint) \
    INTEGER_ATOMICS(space, long) \
    INTEGER_ATOMICS(space, ulong) \
    FLOAT_ATOMICS(space, half, ushort) \
    /* Clang declares this one's operand as an atomic_half. */ \
    THREE_FORMS(void, atomic_store, \
                __atomic_store_n(RAW(space, ushort), *(private ushort *)&x, order), \
                OBJECT(space, half), atomic_half x) \
    FLOAT_ATOMICS(space, float, uint) \
    FLOAT_ATOMICS(space, double, ulong) \
    /* An atomic_uintptr_t with a ptrdiff_t. */ \
    FETCH_ORDERED(space, ulong, long, add) \
    FETCH_ORDERED(space, ulong, long, sub) \
    THREE_FORMS(bool, atomic_flag_test_and_set, __atomic_exchange_n(RAW(space, int), 1, order), \
                OBJECT(space, flag)) \
    THREE_FORMS(void, atomic_flag_clear, __atomic_store_n(RAW(space, int), 0, order), \
                OBJECT(space, flag))

NEW_ATOMICS_IN(global)
NEW_ATOMICS_IN(local)
NEW_ATOMICS_IN(GENERIC)

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                    memory_scope scope) {
    __atomic_thread_fence(order);
}
