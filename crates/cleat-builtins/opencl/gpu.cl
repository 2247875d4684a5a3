// On a GPU, `gpu_NAME` replaces a program's calls of NAME.

#ifndef TEMPLATE
#include "builtins.h"

// The back end defines this: a fence that only the work-group sees.
void __cleat_group_fence(void);

INLINE void fence(cl_mem_fence_flags flags) {
    if (flags == CLK_LOCAL_MEM_FENCE)
        __cleat_group_fence();
    else
        __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

BUILTIN void gpu_mem_fence(cl_mem_fence_flags flags) { fence(flags); }
BUILTIN void gpu_read_mem_fence(cl_mem_fence_flags flags) { fence(flags); }
BUILTIN void gpu_write_mem_fence(cl_mem_fence_flags flags) { fence(flags); }

INLINE bool is_within_group(memory_scope scope) {
    return scope != memory_scope_device && scope != __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES;
}

BUILTIN void gpu_atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                        memory_scope scope) {
    if (!is_within_group(scope) || order == __ATOMIC_SEQ_CST)
        __atomic_thread_fence(order);
    else if (order != memory_order_relaxed)
        __cleat_group_fence();
}

// The hardware's barrier orders accesses for the group alone.
COLLECTIVE void gpu_work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (!is_within_group(scope))
        __atomic_thread_fence(__ATOMIC_RELEASE);
    barrier(flags);
    if (!is_within_group(scope))
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

// These promise no ordering, and here it would cost a fence on each side.
#define EXCHANGES(space, type, prefix) \
    BUILTIN type gpu_##prefix##_xchg(volatile space type *p, type x) { \
        return __atomic_exchange_n(p, x, __ATOMIC_RELAXED); \
    } \
    BUILTIN type gpu_##prefix##_cmpxchg(volatile space type *p, type expected, type x) { \
        __atomic_compare_exchange_n(p, &expected, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED); \
        return expected; \
    }

#define EXCHANGES_IN(space) \
    EXCHANGES(space, int, atomic) \
    EXCHANGES(space, uint, atomic) \
    EXCHANGES(space, int, atom) \
    EXCHANGES(space, uint, atom) \
    EXCHANGES(space, long, atom) \
    EXCHANGES(space, ulong, atom) \
    BUILTIN float gpu_atomic_xchg(volatile space float *p, float x) { \
        return as_float(gpu_atomic_xchg((volatile space uint *)p, as_uint(x))); \
    }

EXCHANGES_IN(global)
EXCHANGES_IN(local)

INLINE size_t group_items(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

// All of the group's work-items share the copying.
#define ASYNC_COPIES(to, from, to_index, from_index) \
    BUILTIN event_t gpu_async_work_group_strided_copy(to T *destination, const from T *source, \
                                                      size_t count, size_t stride, event_t event) { \
        for (size_t i = get_local_linear_id(); i < count; i += group_items()) \
            destination[to_index] = source[from_index]; \
        return event; \
    } \
    BUILTIN event_t gpu_async_work_group_copy(to T *destination, const from T *source, \
                                              size_t count, event_t event) { \
        return gpu_async_work_group_strided_copy(destination, source, count, 1, event); \
    }

#define TEMPLATE "gpu.cl"
#include "each_type.h"
#else

ASYNC_COPIES(local, global, i, i * stride)
ASYNC_COPIES(global, local, i * stride, i)

#endif
