// Races. A mark is on each of the two accesses.
#define G (int)get_global_id(0)
#define L (int)get_local_id(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)

kernel void overwritten_too_soon(global int *out, local int *scratch) {
    for (int round = 0; round < 2; round++) {
        scratch[L] = G + round; // data-race
        BARRIER;
        out[G] += scratch[63 - L]; // data-race
    }
}
kernel void in_lockstep(global int *out, volatile local int *scratch) {
    scratch[L] = G;
    BARRIER;
    for (int step = 2; step > 0; step /= 2)
        if (L < step)
            scratch[L] += scratch[L + step]; // data-race
}
kernel void neighbours_write(local int *scratch) {
    scratch[L / 2] = L; // data-race
}
kernel void the_last_reader_writes(global int *out) {
    local int shared;
    if (L == 0)
        shared = 1;
    BARRIER;
    out[G] = shared; // data-race
    if (L == 63)
        shared = 2; // data-race
}
kernel void lost_update(global int *out) {
    out[0] += 1; // data-race
}
kernel void across_groups(global int *out, global int *in) {
    in[G] = -G; // data-race
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[G] = in[127 - G]; // data-race
}
kernel void wrong_fence(global int *out, global int *in) {
    in[G] = -G; // data-race
    BARRIER;
    out[G] = in[G ^ 1]; // data-race
}
kernel void cleared_without_barrier(global int *out) {
    if (G == 0)
        *out = 0; // data-race
    atomic_add(out, G); // data-race
}
kernel void counted_without_barrier(global int *out) {
    local int count;
    if (L == 0)
        count = 0;
    BARRIER;
    atomic_inc(&count); // data-race
    out[G] = count; // data-race
}
kernel void same_buffer_twice(global int *out, global const int *alias) {
    int next = alias[(G + 1) % 128]; // data-race
    out[G] = next + 1; // data-race
}
kernel void overlapping_sub_buffer(global int *out, global int *back) {
    out[G] = G; // data-race
    if (G < 64)
        back[G] = -1; // data-race
}
kernel void part_of_a_word(global int *out) {
    out[G] = G; // data-race
    ((global char *)out)[4 * (G ^ 1) + 3] = 1; // data-race
}
kernel void ignores_a_dimension_2d(global int *out) {
    out[G] = get_global_id(1); // data-race
}
kernel void copy_not_awaited(global int *out, global int *in, local int *scratch) {
    event_t done = async_work_group_copy(scratch, in, 64, 0); // data-race
    out[G] = scratch[L]; // data-race
    wait_group_events(1, &done);
}
kernel void one_pixel(write_only image2d_t canvas) {
    write_imagei(canvas, (int2)(G % 16, 0), (int4)G); // data-race
}

kernel void fence_for_a_barrier(global int *out, local int *scratch) {
    scratch[L] = -1;
    BARRIER;
    scratch[L] = G; // data-race
    mem_fence(CLK_LOCAL_MEM_FENCE);
    out[G] = scratch[63 - L]; // data-race
}
kernel void beside_an_atomic(global int *out, global int *in) {
    for (int i = 0; i < 2; i++)
        out[atomic_inc(in) % 2] += G; // data-race
}

kernel void ok_same_value(global int *out, global float3 *in) {
    local int flag;
    flag = 1;
    out[0] = 7;
    in[1] = (float3)(1, 2, 3);
    BARRIER;
    out[1] = flag;
}
kernel void ok_same_struct(global int *out, int n) {
    typedef struct { char tag; int value; } Pair;
    Pair pair;
    pair.tag = 1;
    pair.value = n;
    *(global Pair *)out = pair;
}
kernel void ok_bytes(global char *out) {
    out[G * 37 % 128] = G;
    vstore3((char3)G, G, out + 128);
}
kernel void ok_reduction(global int *out, global int *in, local int *scratch) {
    scratch[L] = in[G];
    for (int step = 32; step > 0; step /= 2) {
        BARRIER;
        if (L < step)
            scratch[L] += scratch[L + step];
    }
    if (L == 0)
        out[get_group_id(0)] = scratch[0];
}
kernel void ok_global_within_group(global int *out, global int *in) {
    in[G] = -G;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[G] = in[G ^ 63];
}
kernel void ok_swapped_buffers(global int *out, local int *scratch) {
    local int other[64];
    local int *from = scratch, *to = other;
    from[L] = G;
    for (int step = 1; step < 64; step *= 2) {
        BARRIER;
        to[L] = from[L] + (L >= step ? from[L - step] : 0);
        local int *old = from;
        from = to, to = old;
    }
    out[G] = from[L];
}
kernel void ok_in_place(global int *out, global const int *alias) { out[G] = alias[G] + 1; }
kernel void ok_compare_and_swap(volatile global int *out) {
    int old;
    do
        old = *out;
    while (atomic_cmpxchg(out, old, old + G) != old);
}
kernel void ok_lock(global int *out, global int *in) {
    for (bool is_done = false; !is_done;)
        if (atomic_cmpxchg(in, 0, 1) == 0) {
            *out += G;
            atomic_xchg(in, 0);
            is_done = true;
        }
}
kernel void ok_last_group_sums(global int *out, global int *in) {
    if (L != 0)
        return;
    in[1 + get_group_id(0)] = G + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(in) == 1)
        *out = in[1] + in[2];
}
kernel void ok_copies(global int *out, global int *in, local int *scratch) {
    event_t done = async_work_group_strided_copy(scratch, in, 64, 2, 0);
    wait_group_events(1, &done);
    scratch[L] += 1;
    BARRIER;
    done = async_work_group_copy(out + 64 * get_group_id(0), scratch, 64, 0);
    wait_group_events(1, &done);
}
