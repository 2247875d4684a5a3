// Collectives follow each other with no barrier between, and take in groups of any shape.

/*!
[config]
name: work-group-collectives
clc_version_min: 12
build_options: -cl-std=CL3.0

[test]
name: k, groups of 300 in 600
kernel_name: k
dimensions: 1
global_size: 600 0 0
local_size: 300 0 0
arg_in: 0 buffer uint[600] repeat 77
arg_out: 0 buffer uint[600] repeat 0

[test]
name: k, groups of 7x3 in 14x6
kernel_name: k
dimensions: 2
global_size: 14 6 0
local_size: 7 3 0
arg_in: 0 buffer uint[84] repeat 77
arg_out: 0 buffer uint[84] repeat 0

[test]
name: k, groups of 1 in 3
kernel_name: k
dimensions: 1
global_size: 3 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[3] repeat 77
arg_out: 0 buffer uint[3] repeat 0

[test]
name: k, groups of 64 in 100
kernel_name: k
dimensions: 1
global_size: 100 0 0
local_size: 64 0 0
arg_in: 0 buffer uint[100] repeat 77
arg_out: 0 buffer uint[100] repeat 0
!*/

// Each work-item reports the line of a rule that it found broken, or 0.
#define EXPECT(holds) line = (holds) ? line : __LINE__

// Only SPIR-V can ask for this one by name.
__attribute__((overloadable, convergent)) int work_group_reduce_xor(int);

int value_of(uint item) { return (int)((item + get_group_id(0)) * 37 % 23) - 11; }

kernel void k(global uint *broken)
{
    uint line = 0, item = get_local_linear_id(), size = get_local_size(0) * get_local_size(1);
    int own = value_of(item), sum = 0, before = 0, most = INT_MIN, bits = 0;
    for (uint other = 0; other < size; other++) {
        sum += value_of(other);
        bits ^= value_of(other);
        before += other < item ? value_of(other) : 0;
        most = other < item ? max(most, value_of(other)) : most;
    }
    EXPECT(work_group_reduce_add(own) == sum);
    EXPECT(work_group_reduce_add((double)own) == sum);
    EXPECT(work_group_scan_exclusive_add((float)own) == before);
    EXPECT(work_group_scan_inclusive_add((long)own) == before + own);
    EXPECT(work_group_scan_exclusive_max(own) == most);
    EXPECT(work_group_reduce_xor(own) == bits);
    EXPECT(work_group_broadcast(own, get_local_size(0) - 1, get_local_size(1) - 1) ==
           value_of(size - 1));
    EXPECT(!work_group_all(item > 0));
    uint rounds = 0;
    while (work_group_any(rounds < min(item, 3u)))
        rounds++;
    EXPECT(rounds == min(size - 1, 3u));
    broken[get_global_linear_id()] = line;
}
