/*!
[config]
[test]
kernel_name: reverse
global_size: 8 0 0
local_size: 8 0 0
arg_in: 0 buffer float[8] 1 2 3 4 5 6 7 8
arg_out: 0 buffer float[8] 16 14 12 10 8 6 4 2
!*/

kernel void reverse(global float *values) {
    local float shared[8];
    size_t i = get_local_id(0);
    shared[i] = fabs(values[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    values[i] = 2 * shared[7 - i];
}
