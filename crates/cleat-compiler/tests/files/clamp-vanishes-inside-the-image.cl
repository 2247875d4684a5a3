kernel void blur(global float *dst, global const float *src, int width) {
    int x = get_global_id(0);
    float left = src[max(x - 1, 0)]; // remark: contiguous load
    float right = src[min(x + 1, width - 1)]; // remark: mostly contiguous load
    dst[x] = left + right;
}
