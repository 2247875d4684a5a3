// Sub-group functions. Those that need all of a sub-group are the same as those that do not.

#ifndef TEMPLATE
#include "builtins.h"
#include "sub_group.h"

#define FULL __cleat_sub_group_width()

INLINE uint group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

BUILTIN uint get_max_sub_group_size(void) { return FULL; }
BUILTIN uint get_sub_group_local_id(void) { return LANE; }
BUILTIN uint get_sub_group_id(void) { return __cleat_sub_group_id(); }
BUILTIN uint get_num_sub_groups(void) { return (group_size() + FULL - 1) / FULL; }

// The first case makes this a constant for the usual groups.
BUILTIN uint get_sub_group_size(void) {
    return group_size() % FULL == 0 ? FULL : min(FULL, group_size() - get_sub_group_id() * FULL);
}

BUILTIN uint get_enqueued_num_sub_groups(void) {
    uint size = get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
    return (size + FULL - 1) / FULL;
}

COLLECTIVE void sub_group_barrier(cl_mem_fence_flags flags) { __cleat_sub_group_barrier(); }

COLLECTIVE void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (scope != memory_scope_sub_group)
        __atomic_thread_fence(__ATOMIC_RELEASE);
    __cleat_sub_group_barrier();
    if (scope != memory_scope_sub_group)
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

COLLECTIVE int sub_group_any(int holds) { return __cleat_sub_group_ballot(holds) != 0; }
COLLECTIVE int sub_group_all(int holds) { return __cleat_sub_group_ballot(!holds) == 0; }
COLLECTIVE int sub_group_non_uniform_any(int holds) { return sub_group_any(holds); }
COLLECTIVE int sub_group_non_uniform_all(int holds) { return sub_group_all(holds); }

#define FIRST_ACTIVE_LANE (uint)ctz(ACTIVE_LANES)
COLLECTIVE int sub_group_elect(void) { return LANE == FIRST_ACTIVE_LANE; }

INLINE uint4 to_ballot(ulong lanes) { return (uint4)((uint)lanes, (uint)(lanes >> 32), 0, 0); }

INLINE ulong lanes_of(uint4 ballot) {
    return ((ulong)ballot.y << 32 | ballot.x) & lanes_below(FULL);
}

// Most processors count and shift faster in 32 bits.
INLINE uint count_below(uint4 ballot, uint lane, uint more) {
    if (FULL <= 32)
        return popcount(ballot.x & (((1U + more) << lane) - 1));
    return popcount(lanes_of(ballot) & lanes_below(lane + more));
}

COLLECTIVE uint4 sub_group_ballot(int holds) { return to_ballot(__cleat_sub_group_ballot(holds)); }

BUILTIN int sub_group_ballot_bit_extract(uint4 ballot, uint lane) {
    return (FULL > 32 && lane >= 32 ? ballot.y : ballot.x) >> lane & 1;
}

BUILTIN int sub_group_inverse_ballot(uint4 ballot) {
    return sub_group_ballot_bit_extract(ballot, LANE);
}

BUILTIN uint sub_group_ballot_bit_count(uint4 ballot) { return popcount(lanes_of(ballot)); }
BUILTIN uint sub_group_ballot_inclusive_scan(uint4 ballot) { return count_below(ballot, LANE, 1); }
BUILTIN uint sub_group_ballot_exclusive_scan(uint4 ballot) { return count_below(ballot, LANE, 0); }
BUILTIN uint sub_group_ballot_find_lsb(uint4 ballot) { return ctz(lanes_of(ballot)); }
BUILTIN uint sub_group_ballot_find_msb(uint4 ballot) { return last_of(lanes_of(ballot)); }

INLINE uint4 mask_between(uint first, uint end) {
    return to_ballot(lanes_below(end) & ~lanes_below(first));
}

BUILTIN uint4 get_sub_group_eq_mask(void) { return mask_between(LANE, LANE + 1); }
BUILTIN uint4 get_sub_group_ge_mask(void) { return mask_between(LANE, FULL); }
BUILTIN uint4 get_sub_group_gt_mask(void) { return mask_between(LANE + 1, FULL); }
BUILTIN uint4 get_sub_group_le_mask(void) { return mask_between(0, LANE + 1); }
BUILTIN uint4 get_sub_group_lt_mask(void) { return mask_between(0, LANE); }

#define FOLDING(value, identity, operation, form, cluster) \
    __cleat_sub_group_fold((FOLDED)(value), (FOLDED)(S)(identity), operation, form, cluster)

#define THREE_FORMS(prefix, name, value, operation, identity) \
    COLLECTIVE S prefix##reduce_##name(S x) { \
        return FOLDING(value, identity, operation, REDUCE, MAX_LANES); \
    } \
    COLLECTIVE S prefix##scan_inclusive_##name(S x) { \
        return FOLDING(value, identity, operation, INCLUSIVE, MAX_LANES); \
    } \
    COLLECTIVE S prefix##scan_exclusive_##name(S x) { \
        return FOLDING(value, identity, operation, EXCLUSIVE, MAX_LANES); \
    }

#define UNIFORM(...) THREE_FORMS(sub_group_, __VA_ARGS__)

#define NON_UNIFORM(name, value, operation, identity) \
    THREE_FORMS(sub_group_non_uniform_, name, value, operation, identity) \
    COLLECTIVE S sub_group_clustered_reduce_##name(S x, uint cluster) { \
        return FOLDING(value, identity, operation, REDUCE, cluster); \
    }

#define TEMPLATE "sub_group.cl"
#include "each_type.h"
#include "each_half_type.h"

#elif WIDTH == 1

COLLECTIVE T sub_group_shuffle(T x, uint lane) {
    U bits = __cleat_sub_group_shuffle(AS(U, x), lane);
#if BITS == 64
    bits |= (U)__cleat_sub_group_shuffle(AS(U, x) >> 32, lane) << 32;
#endif
    return AS(T, bits);
}

COLLECTIVE T sub_group_broadcast(T x, uint lane) { return sub_group_shuffle(x, lane); }
COLLECTIVE T sub_group_non_uniform_broadcast(T x, uint lane) { return sub_group_shuffle(x, lane); }
COLLECTIVE T sub_group_broadcast_first(T x) { return sub_group_shuffle(x, FIRST_ACTIVE_LANE); }
COLLECTIVE T sub_group_shuffle_xor(T x, uint mask) { return sub_group_shuffle(x, LANE ^ mask); }
COLLECTIVE T sub_group_shuffle_up(T x, uint delta) { return sub_group_shuffle(x, LANE - delta); }
COLLECTIVE T sub_group_shuffle_down(T x, uint delta) { return sub_group_shuffle(x, LANE + delta); }
COLLECTIVE T sub_group_rotate(T x, int delta) { return sub_group_shuffle(x, LANE + delta); }

COLLECTIVE T sub_group_clustered_rotate(T x, int delta, uint cluster) {
    return sub_group_shuffle(x, (LANE & -cluster) | ((LANE + delta) & (cluster - 1)));
}

COLLECTIVE int sub_group_non_uniform_all_equal(T x) {
    return sub_group_all(x == sub_group_broadcast_first(x));
}

EACH_COMMON_OPERATION(UNIFORM)
EACH_COMMON_OPERATION(NON_UNIFORM)
NON_UNIFORM(mul, x, MUL, 1)

#if !IS_FLOAT
EACH_BITWISE_OPERATION(NON_UNIFORM)
#endif

#if !IS_FLOAT && IS_SIGNED && BITS == 32
EACH_LOGICAL_OPERATION(NON_UNIFORM)
#endif

#else

#define FROM_LANE(i, ...) sub_group_shuffle(x[i], lane)
COLLECTIVE T sub_group_broadcast(T x, uint lane) { return (T)(EACH(FROM_LANE)); }

COLLECTIVE T sub_group_non_uniform_broadcast(T x, uint lane) {
    return sub_group_broadcast(x, lane);
}

#endif
