// Barriers that part of a group does not reach.
#define G (int)get_global_id(0)
#define L (int)get_local_id(0)

void meet(void) {
    barrier(CLK_LOCAL_MEM_FENCE); // divergence
}

kernel void early_return(global int *out) {
    if (G == 127)
        return;
    barrier(CLK_LOCAL_MEM_FENCE); // divergence
    out[G] = 1;
}
kernel void one_in_each_branch(global int *out) {
    if (L & 1)
        barrier(CLK_LOCAL_MEM_FENCE); // divergence
    else
        barrier(CLK_LOCAL_MEM_FENCE); // divergence
    out[G] = 1;
}
kernel void unequal_trip_counts(global int *out) {
    for (int i = L; i < 200; i += 64)
        meet();
}
kernel void by_data(global int *in) {
    if (in[G] != 70)
        barrier(CLK_GLOBAL_MEM_FENCE); // divergence
}
kernel void one_row_2d(global int *out) {
    if (get_local_id(1) == 2)
        barrier(CLK_LOCAL_MEM_FENCE); // divergence
}

kernel void in_different_iterations(global int *out) {
    for (int i = 0; i < 2; i++)
        if ((L & 1) != i)
            barrier(CLK_LOCAL_MEM_FENCE); // divergence
}

kernel void ok_by_group(global int *out, global int *in) {
    for (int i = 0; i < in[G] / 64 + 1; i++)
        barrier(CLK_LOCAL_MEM_FENCE);
    if (get_group_id(0) == 1)
        return;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (L > 3)
        return;
    out[G] = 1;
}
kernel void ok_transpose_2d(global int *out) {
    local int tile[32];
    int i = get_local_id(1) * 8 + L;
    tile[i] = G;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(1) * 16 + G] = tile[31 - i];
}
