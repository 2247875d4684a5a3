// The groups at the edges are smaller, also where a kernel requires a size.

/*!
[config]
name: non-uniform-groups
clc_version_min: 12
build_options: -cl-std=CL3.0

[test]
name: any_size, groups of 32 in 100
kernel_name: any_size
dimensions: 1
global_size: 100 0 0
local_size: 32 0 0
arg_in: 0 buffer uint[100] repeat 77
arg_out: 0 buffer uint[100] repeat 0

[test]
name: any_size, groups of 4x4x2 in 11x7x3
kernel_name: any_size
dimensions: 3
global_size: 11 7 3
local_size: 4 4 2
arg_in: 0 buffer uint[231] repeat 77
arg_out: 0 buffer uint[231] repeat 0

[test]
name: any_size, groups of 8 in 5
kernel_name: any_size
dimensions: 1
global_size: 5 0 0
local_size: 8 0 0
arg_in: 0 buffer uint[5] repeat 77
arg_out: 0 buffer uint[5] repeat 0

[test]
name: required, groups of 8x4 in 21x9
kernel_name: required
dimensions: 2
global_size: 21 9 0
local_size: 8 4 0
arg_in: 0 buffer uint[189] repeat 77
arg_out: 0 buffer uint[189] repeat 0

[test]
name: tiny, groups of 2x2 in 7x5
kernel_name: tiny
dimensions: 2
global_size: 7 5 0
local_size: 2 2 0
arg_in: 0 buffer uint[35] repeat 77
arg_out: 0 buffer uint[35] repeat 0
!*/

// Each work-item reports the line of a rule that it found broken, or 0.
#define EXPECT(holds) line = (holds) ? line : __LINE__

uint check_sizes(void)
{
    uint line = 0;
    for (uint d = 0; d < 3; d++) {
        size_t usual = get_enqueued_local_size(d), first = get_group_id(d) * usual;
        EXPECT(get_num_groups(d) == (get_global_size(d) + usual - 1) / usual);
        EXPECT(get_local_size(d) == min(usual, get_global_size(d) - first));
        EXPECT(get_global_id(d) == first + get_local_id(d));
    }
    return line;
}

void check(global uint *broken, local uint *shared)
{
    uint line = check_sizes(), item = get_local_linear_id();
    uint size = get_local_size(0) * get_local_size(1) * get_local_size(2);
    shared[item] = item + size;
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(shared[size - 1 - item] == 2 * size - 1 - item);
    broken[get_global_linear_id()] = line;
}

kernel void any_size(global uint *broken)
{
    local uint shared[32];
    check(broken, shared);
}

__attribute__((reqd_work_group_size(8, 4, 1)))
kernel void required(global uint *broken)
{
    local uint shared[32];
    check(broken, shared);
}

kernel void tiny(global uint *broken) { broken[get_global_linear_id()] = check_sizes(); }
