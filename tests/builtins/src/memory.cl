#define SPAN 512
#define CHECK(name) kernel void name(global uchar *scratch, global int *mismatches)
#define ID ((int)get_global_id(0))

uchar pattern(int i) { return i * 7 + i / 256 + 1; }

global uchar *fill(global uchar *scratch) {
    global uchar *bytes = scratch + ID * SPAN;
    for (int i = 0; i < SPAN; i++)
        bytes[i] = pattern(i);
    return bytes;
}

int moved_wrongly(global uchar *bytes, int to, int from, int size) {
    int wrong = 0;
    for (int i = 0; i < SPAN; i++)
        wrong += bytes[i] != pattern(i >= to && i < to + size ? i - to + from : i);
    return wrong;
}

// A length that is not a constant reaches the library functions that machine code embeds.
CHECK(copies) {
    global uchar *bytes = fill(scratch);
    int size = ID % 211, from = ID % 7, to = 220 + ID % 67;
    __builtin_memcpy(bytes + to, bytes + from, size);
    mismatches[ID] = moved_wrongly(bytes, to, from, size);
}

CHECK(overlapping_moves) {
    global uchar *bytes = fill(scratch);
    int size = ID % 301, from = ID % 97, to = ID % 71;
    __builtin_memmove(bytes + to, bytes + from, size);
    mismatches[ID] = moved_wrongly(bytes, to, from, size);
}

CHECK(fills) {
    global uchar *bytes = fill(scratch);
    int size = ID % 301, to = ID % 71, wrong = 0;
    __builtin_memset(bytes + to, 0xc3, size);
    for (int i = 0; i < SPAN; i++)
        wrong += bytes[i] != (i >= to && i < to + size ? 0xc3 : pattern(i));
    mismatches[ID] = wrong;
}

// Three halves are three apart, or four where they are aligned, and the next one is left alone.
CHECK(three_halves) {
    global half *p = (global half *)(scratch + ID * SPAN);
    float3 x = (float3)(1, 2, ID);
    vstore_half3(x, 1, p);
    vstorea_half3(x, 2, p);
    mismatches[ID] = any(vload_half8(0, p) != (float8)(0, 0, 0, x, 0, 0)) +
                     any(vloada_half4(2, p) != (float4)(x, 0)) + any(vloada_half3(2, p) != x);
}

CHECK(shuffles) {
    int4 x = (int4)(0, 1, 2, 3), y = x + 4;
    uint8 mask = (uint8)(ID) * (uint8)(1, 3, 5, 7, 11, 13, 17, 19) >> 2;
    mismatches[ID] = any(shuffle(x, mask) != as_int8(mask & 3)) +
                     any(shuffle2(x, y, mask) != as_int8(mask & 7));
}

CHECK(any_and_all) {
    char3 x = (char3)(ID << 7, ID << 6, ID << 5);
    mismatches[ID] = (any(x) != (ID % 8 != 0)) + (all(x) != (ID % 8 == 7)) + (any(x.x) != ID % 2);
}

// Each group copies 21 ints in, then every other int of its space out, then those in again.
CHECK(asynchronous_copies) {
    local int first[21], second[21];
    global int *ints = (global int *)(scratch + (ID - get_local_id(0)) * SPAN);
    for (int i = get_local_id(0); i < 21; i += get_local_size(0))
        ints[i] = i + get_group_id(0);
    barrier(CLK_GLOBAL_MEM_FENCE);

    event_t event = async_work_group_copy(first, ints, 21, 0);
    wait_group_events(1, &event);
    event = async_work_group_strided_copy(ints + 32, first, 21, 2, 0);
    wait_group_events(1, &event);
    event = async_work_group_strided_copy(second, ints + 32, 21, 2, 0);
    wait_group_events(1, &event);

    int i = ID % 21, wanted = i + get_group_id(0);
    mismatches[ID] = (second[i] != wanted) + (ints[32 + 2 * i] != wanted) + (ints[33 + 2 * i] != 0);
}

#define RELAXED memory_order_relaxed, memory_scope_work_group

CHECK(ordered_atomics) {
    local atomic_int sum, least;
    local atomic_float real_sum;
    local atomic_flag flag;
    local int winners;
    if (get_local_id(0) == 0) {
        atomic_init(&sum, 0);
        atomic_store_explicit(&least, INT_MAX, RELAXED);
        atomic_init(&real_sum, 0.0f);
        atomic_flag_clear_explicit(&flag, RELAXED);
        winners = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    atomic_fetch_add_explicit(&sum, 2, RELAXED);
    atomic_fetch_min_explicit(&least, -ID, RELAXED);
    if (!atomic_flag_test_and_set_explicit(&flag, RELAXED))
        atomic_inc(&winners);
    float seen = atomic_load_explicit(&real_sum, RELAXED);
    while (!atomic_compare_exchange_weak_explicit(&real_sum, &seen, seen + 1, memory_order_relaxed,
                                                  RELAXED)) {}
    atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);
    barrier(CLK_LOCAL_MEM_FENCE);

    int size = get_local_size(0), last = (get_group_id(0) + 1) * size - 1;
    mismatches[ID] = (atomic_load_explicit(&sum, RELAXED) != 2 * size) + (winners != 1) +
                     (atomic_load_explicit(&least, RELAXED) != -last) +
                     (atomic_load_explicit(&real_sum, RELAXED) != size);
}
