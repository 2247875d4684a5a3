// Each operation on halves rounds, in every lane, under a mask and across a barrier.

/*!
[config]
name: half-rounds-each-step
clc_version_min: 12
build_options: -cl-std=CL1.2

[test]
name: k, groups of 45 in 90
kernel_name: k
dimensions: 1
global_size: 90 0 0
local_size: 45 0 0
arg_in: 0 buffer uint[90] repeat 77
arg_out: 0 buffer uint[90] repeat 0
arg_in: 1 buffer ushort[90] repeat 0x6800
arg_out: 1 buffer ushort[90] repeat 0x6801 0x6800 0x6800
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// Each work-item reports the line of a rule that it found broken, or 0.
#define EXPECT(holds) line = (holds) ? line : __LINE__

kernel void k(global uint *broken, global half *values)
{
    local half shared[45];
    uint line = 0, id = get_global_id(0), item = get_local_id(0);
    half big = values[id], sum = big, own[4];
    for (uint i = 0; i < id % 7; i++)
        sum += 1.0h;
    for (uint i = 0; i < 4; i++)
        own[i] = big / (half)(i + 1);
    shared[item] = item;
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(sum == 2048.0h && isinf(big * 32.0h) && shared[44 - item] == (half)(44 - item));
    EXPECT(own[id % 4] == (half)(2048.0f / (id % 4 + 1)));
    EXPECT(as_ushort(0x1p-13h / big) == 1 && as_ushort((half)(2049.0 + 1e-9 * (id + 1))) == 0x6801);
    EXPECT(all((half4)(big) + (half4)(1, 2, 3, 5) == (half4)(2048, 2050, 2052, 2052)));
    if (id % 3 == 0)
        values[id] = big + 2.0h;
    broken[id] = line;
}
