// Atomic functions: those of OpenCL C 1.x under both of their prefixes, and those of 3.0.

#include "builtins.h"

// The object `p`, without the `volatile` that would stop work-items' operations from being combined.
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

// The newer functions ignore their scope, since all of a processor's memory is coherent. They work
// on `bits`, the integer type as large as `type`.
#define OBJECT(space, type) volatile space atomic_##type *p

#define COMPARE_EXCHANGE(expected_space, space, type, bits, strength) \
    BUILTIN bool atomic_compare_exchange_##strength##_explicit( \
        OBJECT(space, type), expected_space type *expected, type x, memory_order success, \
        memory_order failure, memory_scope scope) { \
        bits found = AS(bits, *expected); \
        bool stored = __atomic_compare_exchange_n(RAW(space, bits), &found, AS(bits, x), false, \
                                                  __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
        if (!stored) \
            *expected = AS(type, found); \
        return stored; \
    }

#define ACCESSES(space, type, bits) \
    BUILTIN void atomic_init(OBJECT(space, type), type x) { *RAW(space, type) = x; } \
    BUILTIN void atomic_store_explicit(OBJECT(space, type), type x, memory_order order, \
                                       memory_scope scope) { \
        __atomic_store_n(RAW(space, bits), AS(bits, x), order); \
    } \
    BUILTIN type atomic_load_explicit(OBJECT(space, type), memory_order order, \
                                      memory_scope scope) { \
        return AS(type, __atomic_load_n(RAW(space, bits), order)); \
    } \
    BUILTIN type atomic_exchange_explicit(OBJECT(space, type), type x, memory_order order, \
                                          memory_scope scope) { \
        return AS(type, __atomic_exchange_n(RAW(space, bits), AS(bits, x), order)); \
    } \
    EACH_WRITABLE_SPACE(COMPARE_EXCHANGE, space, type, bits, strong) \
    EACH_WRITABLE_SPACE(COMPARE_EXCHANGE, space, type, bits, weak)

#define FETCH_EXPLICIT(space, type, operand, operation) \
    BUILTIN type atomic_fetch_##operation##_explicit(OBJECT(space, type), operand x, \
                                                     memory_order order, memory_scope scope) { \
        return __atomic_fetch_##operation(RAW(space, type), x, order); \
    }

#define INTEGER_ATOMICS(space, type) \
    OLD_ATOMICS(space, type, atom) \
    ACCESSES(space, type, type) \
    FETCH_EXPLICIT(space, type, type, add) \
    FETCH_EXPLICIT(space, type, type, sub) \
    FETCH_EXPLICIT(space, type, type, min) \
    FETCH_EXPLICIT(space, type, type, max) \
    FETCH_EXPLICIT(space, type, type, and) \
    FETCH_EXPLICIT(space, type, type, or) \
    FETCH_EXPLICIT(space, type, type, xor)

#define ATOMICS(space) \
    OLD_ATOMICS(space, int, atomic) \
    OLD_ATOMICS(space, uint, atomic) \
    INTEGER_ATOMICS(space, int) \
    INTEGER_ATOMICS(space, uint) \
    INTEGER_ATOMICS(space, long) \
    INTEGER_ATOMICS(space, ulong) \
    ACCESSES(space, float, uint) \
    ACCESSES(space, double, ulong) \
    /* atomic_uintptr_t with a ptrdiff_t */ \
    FETCH_EXPLICIT(space, ulong, long, add) \
    FETCH_EXPLICIT(space, ulong, long, sub) \
    BUILTIN float atomic_xchg(volatile space float *p, float x) { \
        return as_float(__atomic_exchange_n(RAW(space, uint), as_uint(x), __ATOMIC_ACQ_REL)); \
    } \
    BUILTIN bool atomic_flag_test_and_set_explicit(OBJECT(space, flag), memory_order order, \
                                                   memory_scope scope) { \
        return __atomic_exchange_n(RAW(space, int), 1, order); \
    } \
    BUILTIN void atomic_flag_clear_explicit(OBJECT(space, flag), memory_order order, \
                                            memory_scope scope) { \
        __atomic_store_n(RAW(space, int), 0, order); \
    }

ATOMICS(global)
ATOMICS(local)

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                    memory_scope scope) {
    __atomic_thread_fence(order);
}
