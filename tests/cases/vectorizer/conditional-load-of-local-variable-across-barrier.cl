// One work-item reads a local variable, overwrites it, and uses what it read after a barrier. If the
// load is moved ahead of its condition, later work-items load the new value, which must not count.

/*!
[config]
name: conditional-load-of-local-variable-across-barrier
global_size: 128 0 0
local_size: 128 0 0

[test]
name: as a value
kernel_name: as_value
arg_out: 0 buffer int[1] 7
arg_in: 1 int 7

[test]
name: in a condition
kernel_name: in_condition
arg_out: 0 buffer int[1] 1
arg_in: 1 int 7
!*/

kernel void as_value(global int *out, int first)
{
    local int shared;
    int id = get_local_id(0), seen = 0;
    if (id == 0)
        shared = first;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 1)
        seen = shared;
    if (id * first == 0)
        shared = 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0)
        *out = seen;
}

kernel void in_condition(global int *out, int first)
{
    local int shared[4];
    int id = get_local_id(0);
    if (id < 4)
        shared[id] = first;
    barrier(CLK_LOCAL_MEM_FENCE);
    bool was_large = id < 1 && shared[2] > 6;
    if (id * first == 0)
        shared[2] = 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0)
        *out = was_large;
}
