__kernel void sub_group_reduce(__global const float *in, __global float *sums,
                               __local float *partial, uint n)
{
    uint gid = get_global_id(0), lane = get_sub_group_local_id();
    float sum = sub_group_reduce_add(gid < n ? in[gid] : 0.0f);
    if (lane == 0)
        partial[get_sub_group_id()] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_sub_group_id() == 0) {
        sum = 0.0f;
        for (uint i = lane; i < get_num_sub_groups(); i += get_sub_group_size())
            sum += partial[i];
        sum = sub_group_reduce_add(sum);
        if (lane == 0)
            sums[get_group_id(0)] = sum;
    }
}
