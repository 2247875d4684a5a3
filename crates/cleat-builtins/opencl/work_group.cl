// Work-group collectives. Each sub-group folds its own values, and the first folds their totals.
//
// The totals and the results lie apart in local memory, so two barriers suffice for each call.

#ifndef TEMPLATE
#include "builtins.h"
#include "sub_group.h"

// The back end provides this local memory: two elements for each sub-group of the largest group.
__attribute__((const)) local ulong *__cleat_group_scratch(void);

#define TOTALS(type) ((local type *)__cleat_group_scratch())
#define RESULTS(type) ((local type *)(__cleat_group_scratch() + get_num_sub_groups()))
#define FOLD(x, form) __cleat_sub_group_fold(x, identity, operation, form, MAX_LANES)

// The first sub-group is full unless it is the only one, so it has a lane for each total.
#define GROUP_FOLDS(type) \
    INLINE COLLECTIVE type reduce_group(type x, type identity, int operation) { \
        uint id = get_sub_group_id(), count = get_num_sub_groups(); \
        TOTALS(type)[id] = FOLD(x, REDUCE); \
        barrier(CLK_LOCAL_MEM_FENCE); \
        if (id == 0) { \
            type total = identity; \
            for (uint first = 0; first < count; first += get_max_sub_group_size()) \
                if (first + LANE < count) \
                    total = combine(operation, total, TOTALS(type)[first + LANE]); \
            RESULTS(type)[0] = FOLD(total, REDUCE); \
        } \
        barrier(CLK_LOCAL_MEM_FENCE); \
        return RESULTS(type)[0]; \
    } \
    INLINE COLLECTIVE type scan_group(type x, type identity, int operation, int form) { \
        uint id = get_sub_group_id(), count = get_num_sub_groups(); \
        type within = FOLD(x, form); \
        TOTALS(type)[id] = FOLD(x, REDUCE); \
        barrier(CLK_LOCAL_MEM_FENCE); \
        if (id == 0) { \
            type before = identity; \
            for (uint first = 0; first < count; first += get_max_sub_group_size()) { \
                uint i = first + LANE; \
                type total = i < count ? TOTALS(type)[i] : identity; \
                type result = combine(operation, before, FOLD(total, EXCLUSIVE)); \
                if (i < count) \
                    RESULTS(type)[i] = result; \
                before = combine(operation, before, FOLD(total, REDUCE)); \
            } \
        } \
        barrier(CLK_LOCAL_MEM_FENCE); \
        return combine(operation, RESULTS(type)[id], within); \
    }

GROUP_FOLDS(uint)
GROUP_FOLDS(ulong)
GROUP_FOLDS(float)
GROUP_FOLDS(double)

COLLECTIVE int work_group_any(int holds) { return reduce_group((uint)(holds != 0), 0U, OR); }
COLLECTIVE int work_group_all(int holds) { return reduce_group((uint)(holds != 0), 1U, AND); }

#define THREE_FORMS(name, value, operation, identity) \
    COLLECTIVE T work_group_reduce_##name(T x) { \
        return reduce_group((FOLDED)(value), (FOLDED)(identity), operation); \
    } \
    COLLECTIVE T work_group_scan_inclusive_##name(T x) { \
        return scan_group((FOLDED)(value), (FOLDED)(identity), operation, INCLUSIVE); \
    } \
    COLLECTIVE T work_group_scan_exclusive_##name(T x) { \
        return scan_group((FOLDED)(value), (FOLDED)(identity), operation, EXCLUSIVE); \
    }

#define TEMPLATE "work_group.cl"
#include "each_type.h"
#include "each_half_type.h"

#elif WIDTH == 1 && (IS_FLOAT || BITS >= 32)

EACH_COMMON_OPERATION(THREE_FORMS)
THREE_FORMS(mul, x, MUL, 1)

#if !IS_FLOAT
EACH_BITWISE_OPERATION(THREE_FORMS)
#endif

#if !IS_FLOAT && IS_SIGNED && BITS == 32
EACH_LOGICAL_OPERATION(THREE_FORMS)
#endif

INLINE COLLECTIVE T broadcast_if(bool is_source, T x) {
    if (is_source)
        *TOTALS(T) = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = *TOTALS(T);
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}

#define IS_AT(dimension, id) (get_local_id(dimension) == id)

COLLECTIVE T work_group_broadcast(T x, size_t i) {
    return broadcast_if(get_local_linear_id() == i, x);
}

COLLECTIVE T work_group_broadcast(T x, size_t i, size_t j) {
    return broadcast_if(IS_AT(0, i) & IS_AT(1, j) & IS_AT(2, 0), x);
}

COLLECTIVE T work_group_broadcast(T x, size_t i, size_t j, size_t k) {
    return broadcast_if(IS_AT(0, i) & IS_AT(1, j) & IS_AT(2, k), x);
}

#endif
