// variant: large

// With 64-bit offsets a wrapping index really may jump, so it is tested.
kernel void shift(global int *dst, global const int *src, uint by) {
    uint i = get_global_id(0);
    dst[i] = src[i - by]; // remark: mostly contiguous load
}
