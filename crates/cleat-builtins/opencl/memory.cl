// Vector loads and stores, asynchronous copies, prefetches and fences.

#ifndef TEMPLATE
#include "builtins.h"

// One thread runs the whole group, so its first work-item may as well copy everything.
INLINE bool is_first_work_item(void) {
    return (get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0;
}

BUILTIN void wait_group_events(int count, private event_t *events) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

BUILTIN void wait_group_events(int count, GENERIC event_t *events) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// These need only order a group's own accesses, but kernels also use them between groups.
BUILTIN void mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_ACQ_REL); }
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_ACQUIRE); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_RELEASE); }

#define VLOAD(space, ...) \
    BUILTIN T VECTOR(vload)(size_t offset, const space S *p) { \
        return LOAD_ELEMENTS(space, S, p + offset * WIDTH); \
    }

#define VSTORE(space, ...) \
    BUILTIN void VECTOR(vstore)(T x, size_t offset, space S *p) { \
        STORE_ELEMENTS(space, S, p + offset * WIDTH, x); \
    }

#define ASYNC_COPIES(to, from, to_index, from_index) \
    BUILTIN event_t async_work_group_copy(to T *destination, const from T *source, size_t count, \
                                          event_t event) { \
        if (is_first_work_item()) \
            __builtin_memcpy(destination, source, count * sizeof(T)); \
        return event; \
    } \
    BUILTIN event_t async_work_group_strided_copy(to T *destination, const from T *source, \
                                                  size_t count, size_t stride, event_t event) { \
        if (is_first_work_item()) \
            for (size_t i = 0; i < count; i++) \
                destination[to_index] = source[from_index]; \
        return event; \
    }

#define TEMPLATE "memory.cl"
#include "each_type.h"
#include "each_half_type.h"
#else

#if WIDTH > 1
EACH_READABLE_SPACE(VLOAD)
EACH_WRITABLE_SPACE(VSTORE)
#endif

ASYNC_COPIES(local, global, i, i * stride)
ASYNC_COPIES(global, local, i * stride, i)

// Only a hint, and one that the processor's own prefetcher makes needless.
BUILTIN void prefetch(const global T *p, size_t count) {}

#endif
