// options: -cl-std=CL3.0
#define G (int)get_global_id(0)
#define L (int)get_local_id(0)

global int counts[4];

void put(int *p, int i) {
    p[i] = 1; // out-of-bounds
}
void set(int *p, int value) { *p = value; }

kernel void generic_pointer(global int *out) {
    int own[2];
    put(G & 1 ? (int *)own : (int *)out, G);
}
kernel void program_variable(void) {
    atomic_inc(&counts[G % 5]); // out-of-bounds
}
kernel void program_variable_race(void) {
    counts[0] = G; // data-race
}
kernel void group_collective(global int *out) {
    if (L < 32)
        out[G] = work_group_reduce_add(L); // divergence
}
kernel void sub_group_collective(global int *out) {
    if (L & 1)
        out[G] = sub_group_reduce_add(L); // divergence
}
kernel void beyond_the_sub_group(global int *out, local int *scratch) {
    scratch[L] = G; // data-race
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[G] = scratch[0]; // data-race
}
kernel void short_group_ragged(global int *out, local int *scratch) {
    scratch[L] = G;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[G] = scratch[63 - L]; // uninitialized
}

kernel void ok_generic(global int *out, local int *scratch) {
    int own;
    int *places[3] = {&own, scratch + L, out + G};
    for (int i = 0; i < 3; i++)
        set(places[(G + i) % 3], i);
    out[G] += own + 2 * scratch[L] + (to_local(places[G % 3]) != 0);
}
kernel void ok_collectives(global int *out, local int *scratch) {
    int only_first;
    if (L == 0)
        only_first = 5;
    scratch[L] = work_group_broadcast(only_first, 0) + work_group_scan_inclusive_add(1);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[G] = scratch[L ^ 1];
    if (get_sub_group_id() == 1)
        out[G] += sub_group_reduce_max(L);
    if (L & 1)
        out[G] += sub_group_non_uniform_reduce_add(1);
}
kernel void ok_release_and_acquire(global int *out, global atomic_int *in) {
    if (L != 0)
        return;
    out[1 + get_group_id(0)] = G + 1;
    if (atomic_fetch_add_explicit(in, 1, memory_order_acq_rel, memory_scope_device) == 1)
        out[0] = out[1] + out[2];
}
kernel void ok_reverse_ragged(global int *out, local int *scratch) {
    scratch[L] = G;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[G] = scratch[get_local_size(0) - 1 - L];
}
