// local: 256
// merges: false
// no-ir: masked\.gather

kernel void reduce(global float *sums, local float *partial) {
    uint id = get_local_id(0);
    partial[id] = sums[get_global_id(0)];
    for (uint stride = 128; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < stride)
            partial[id] += partial[id + stride]; // remark: contiguous load
    }
    sums[get_global_id(0)] = partial[id];
}
