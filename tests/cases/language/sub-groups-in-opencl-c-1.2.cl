// The extensions' macros are defined in the default language, so the basic functions exist there too.

/*!
[config]
name: sub-groups-in-opencl-c-1.2
clc_version_min: 12

[test]
name: k, groups of 40 in 80
kernel_name: k
dimensions: 1
global_size: 80 0 0
local_size: 40 0 0
arg_in: 0 buffer uint[80] repeat 77
arg_out: 0 buffer uint[80] repeat 0
!*/

// Each work-item reports the line of a rule that it found broken, or 0.
#define EXPECT(holds) line = (holds) ? line : __LINE__

kernel void k(global uint *broken)
{
    uint line = 0, lane = get_sub_group_local_id(), size = get_sub_group_size();
    EXPECT(get_sub_group_id() * get_max_sub_group_size() + lane == get_local_id(0));
    EXPECT(sub_group_reduce_add(100000) == 100000 * size);
    EXPECT(sub_group_scan_exclusive_add(0.5f) == 0.5f * lane);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(sub_group_broadcast(lane + 70000, 1) == 70001);
    EXPECT(sub_group_any(lane == 2));
    broken[get_global_id(0)] = line;
}
