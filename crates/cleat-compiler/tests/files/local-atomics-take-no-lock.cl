// local: 64
// no-ir: atomicrmw

kernel void count(global uint *out, global const uchar *data) {
    local uint counts[64];
    counts[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&counts[data[get_global_id(0)] % 64]); // remark: one work-item at a time
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = counts[get_local_id(0)];
}
