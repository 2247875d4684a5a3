// Kernels older than an extension define functions with its names, and must keep theirs.

/*!
[config]
name: own-function-with-a-built-in-name
clc_version_min: 12
build_options: -cl-std=CL1.2

[test]
name: k, groups of 8 in 8
kernel_name: k
dimensions: 1
global_size: 8 0 0
local_size: 8 0 0
arg_in: 0 buffer uint[8] repeat 77
arg_out: 0 buffer uint[8] repeat 0
!*/

// Each work-item reports the line of a rule that it found broken, or 0.
#define EXPECT(holds) line = (holds) ? line : __LINE__

uint bit_reverse(uint x) { return x + 1; }
int get_sub_group_id(int lanes) { return get_local_id(0) / lanes; }

kernel void k(global uint *broken)
{
    uint line = 0;
    int id = get_global_id(0);
    EXPECT(bit_reverse(id) == id + 1 && get_sub_group_id(4) == id / 4);
    broken[id] = line;
}
