// local: 64
// no-ir: masked\.gather

kernel void tiles(global float *out, global const float *in, int count) {
    local float tile[64];
    global const float *next = in + get_global_id(0);
    float sum = 0;
    for (int i = 0; i < count; i++, next += 64) {
        tile[get_local_id(0)] = *next; // remark: contiguous load
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[63 - get_local_id(0)]; // remark: contiguous load
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}
