// no-ir: masked\.gather

// Item 0 is inactive, and its index wraps to four billion.
kernel void shift(global int *dst, global const int *src, global const int *wanted, uint by) {
    uint i = get_global_id(0);
    if (wanted[i])
        dst[i] = src[i - by]; // remark: contiguous load
}
