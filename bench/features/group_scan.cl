__kernel void group_scan(__global const uint *in, __global uint *out)
{
    size_t i = get_global_id(0);
    out[i] = work_group_scan_inclusive_add(in[i]);
}
