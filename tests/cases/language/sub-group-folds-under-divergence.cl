// Reductions and scans take in the active lanes alone: in a branch, and in a loop that lanes leave
// at different times. Values that a sub-group shares stay its own across a barrier.

/*!
[config]
name: sub-group-folds-under-divergence
clc_version_min: 12
build_options: -cl-std=CL3.0

[test]
name: folds, groups of 45 in 90
kernel_name: folds
dimensions: 1
global_size: 90 0 0
local_size: 45 0 0
arg_in: 0 buffer uint[90] repeat 77
arg_out: 0 buffer uint[90] repeat 0

[test]
name: folds, groups of 64 in 128
kernel_name: folds
dimensions: 1
global_size: 128 0 0
local_size: 64 0 0
arg_in: 0 buffer uint[128] repeat 77
arg_out: 0 buffer uint[128] repeat 0

[test]
name: across_barriers, groups of 80 in 160
kernel_name: across_barriers
dimensions: 1
global_size: 160 0 0
local_size: 80 0 0
arg_in: 0 buffer uint[160] repeat 77
arg_out: 0 buffer uint[160] repeat 0

[test]
name: across_barriers, groups of 7x5 in 14x10
kernel_name: across_barriers
dimensions: 2
global_size: 14 10 0
local_size: 7 5 0
arg_in: 0 buffer uint[140] repeat 77
arg_out: 0 buffer uint[140] repeat 0

[test]
name: rows, groups of 64 in 128
kernel_name: rows
dimensions: 1
global_size: 128 0 0
local_size: 64 0 0
arg_in: 0 buffer uint[128] repeat 77
arg_out: 0 buffer uint[128] repeat 0
arg_in: 1 buffer uint[296] repeat 1 2
!*/

// Each work-item reports the line of a rule that it found broken, or 0.
#define EXPECT(holds) line = (holds) ? line : __LINE__

int value_of(uint lane) { return (int)(lane * 37 % 23) - 11; }
bool takes_part(uint lane) { return lane % 5 != 0; }

kernel void folds(global uint *broken)
{
    uint line = 0, lane = get_sub_group_local_id(), size = get_sub_group_size();
    if (takes_part(lane)) {
        int sum = 0, before = 0, cluster = 0, bits = 0, own = value_of(lane);
        char least = CHAR_MAX;
        uint most = 0;
        for (uint other = 0; other < size; other++) {
            if (!takes_part(other))
                continue;
            sum += value_of(other);
            most = max(most, (uint)value_of(other));
            before += other < lane ? value_of(other) : 0;
            least = other < lane ? min(least, (char)value_of(other)) : least;
            bits ^= other <= lane ? value_of(other) : 0;
            cluster += other / 4 == lane / 4 ? value_of(other) : 0;
        }
        EXPECT(sub_group_non_uniform_reduce_add(own) == sum);
        EXPECT(sub_group_non_uniform_reduce_add((double)own) == sum);
        EXPECT(sub_group_non_uniform_reduce_max((uint)own) == most);
        EXPECT(sub_group_non_uniform_scan_exclusive_add((float)own) == before);
        EXPECT(sub_group_non_uniform_scan_inclusive_add((long)own) == before + own);
        EXPECT(sub_group_non_uniform_scan_exclusive_min((char)own) == least);
        EXPECT(sub_group_non_uniform_scan_inclusive_xor(own) == bits);
        EXPECT(sub_group_clustered_reduce_add(own, 4) == cluster);
        EXPECT(sub_group_non_uniform_reduce_logical_and(lane % 5 * 2));
    }
    for (uint round = 0; round < lane; round++)
        EXPECT(sub_group_non_uniform_reduce_add(1u) == size - 1 - round);
    broken[get_global_id(0)] = line;
}

kernel void across_barriers(global uint *broken)
{
    local uint shared[80];
    uint line = 0, id = get_sub_group_id(), lane = get_sub_group_local_id();
    uint item = get_local_linear_id(), size = get_sub_group_size();
    uint first = sub_group_reduce_min(item);
    shared[item] = item * 3;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    uint mirrored = shared[first + size - 1 - lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    // This bound is the same for a vector, and not for the row.
    if (item < first + 2)
        shared[item] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(first == item - lane && mirrored == 3 * (first + size - 1 - lane));
    EXPECT(shared[item] == (lane < 2 ? id : item * 3));
    broken[get_global_linear_id()] = line;
}

__attribute__((intel_reqd_sub_group_size(16)))
kernel void rows(global uint *broken, global const uint *matrix)
{
    uint line = 0, row = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), sum = 0;
    for (uint column = get_sub_group_local_id(); column < 37; column += get_sub_group_size())
        sum += matrix[row * 37 + column];
    EXPECT(sub_group_reduce_add(sum) == 55 + row % 2);
    broken[get_global_id(0)] = line;
}
