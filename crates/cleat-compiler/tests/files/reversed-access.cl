// no-ir: masked\.gather

kernel void reverse(global float *dst, global const float *src, int n) {
    int i = get_global_id(0);
    dst[i] = src[n - 1 - i]; // remark: contiguous load
}
