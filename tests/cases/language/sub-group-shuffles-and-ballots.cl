// Shuffles, votes and ballots, for every sub-group size that a kernel can require, with rows that
// are shorter than a sub-group and a last one that is not full.

/*!
[config]
name: sub-group-shuffles-and-ballots
clc_version_min: 12
build_options: -cl-std=CL3.0

[test]
name: usual, groups of 48 in 96
kernel_name: usual
dimensions: 1
global_size: 96 0 0
local_size: 48 0 0
arg_in: 0 buffer uint[96] repeat 77
arg_out: 0 buffer uint[96] repeat 0

[test]
name: usual, groups of 5x6 in 10x6
kernel_name: usual
dimensions: 2
global_size: 10 6 0
local_size: 5 6 0
arg_in: 0 buffer uint[60] repeat 77
arg_out: 0 buffer uint[60] repeat 0

[test]
name: usual, groups of 16x2 in 32x4
kernel_name: usual
dimensions: 2
global_size: 32 4 0
local_size: 16 2 0
arg_in: 0 buffer uint[128] repeat 77
arg_out: 0 buffer uint[128] repeat 0

[test]
name: of_4, groups of 9 in 18
kernel_name: of_4
dimensions: 1
global_size: 18 0 0
local_size: 9 0 0
arg_in: 0 buffer uint[18] repeat 77
arg_out: 0 buffer uint[18] repeat 0

[test]
name: of_8, groups of 3x2x2 in 6x4x2
kernel_name: of_8
dimensions: 3
global_size: 6 4 2
local_size: 3 2 2
arg_in: 0 buffer uint[48] repeat 77
arg_out: 0 buffer uint[48] repeat 0

[test]
name: of_32, groups of 75 in 150
kernel_name: of_32
dimensions: 1
global_size: 150 0 0
local_size: 75 0 0
arg_in: 0 buffer uint[150] repeat 77
arg_out: 0 buffer uint[150] repeat 0

[test]
name: of_64, groups of 100 in 200
kernel_name: of_64
dimensions: 1
global_size: 200 0 0
local_size: 100 0 0
arg_in: 0 buffer uint[200] repeat 77
arg_out: 0 buffer uint[200] repeat 0
!*/

// Each work-item reports the line of a rule that it found broken, or 0.
#define EXPECT(holds) line = (holds) ? line : __LINE__

uint value_of(uint lane) { return (lane + 1) * 2654435761u + get_sub_group_id(); }

void check(global uint *broken, uint required)
{
    uint line = 0, lane = get_sub_group_local_id(), size = get_sub_group_size();
    uint full = get_max_sub_group_size(), own = value_of(lane);
    EXPECT(required == 0 || full == required);
    EXPECT(get_sub_group_id() * full + lane == get_local_linear_id());
    for (uint d = 0; d < 3; d++)
        EXPECT(get_global_id(d) == get_group_id(d) * get_local_size(d) + get_local_id(d));

    uint scattered = own % size;
    EXPECT(sub_group_shuffle(own, scattered) == value_of(scattered));
    EXPECT(sub_group_shuffle((ulong)own << 20, scattered) == (ulong)value_of(scattered) << 20);
    EXPECT(sub_group_shuffle((char)own, scattered) == (char)value_of(scattered));
    EXPECT(sub_group_broadcast((float2)(lane, -1), size - 1).x == size - 1);
    uint across = sub_group_shuffle_xor(own, 3), up = sub_group_shuffle_up(own, 2);
    uint down = sub_group_shuffle_down(own, 1), turned = sub_group_rotate(own, -1);
    uint in_four = sub_group_clustered_rotate(own, 1, 4), fourth = (lane & ~3) + (lane + 1) % 4;
    EXPECT((lane ^ 3) >= size || across == value_of(lane ^ 3));
    EXPECT(lane < 2 || up == value_of(lane - 2));
    EXPECT(lane + 1 >= size || down == value_of(lane + 1));
    EXPECT(size < full || turned == value_of((lane + full - 1) % full));
    EXPECT(fourth >= size || in_four == value_of(fourth));
    EXPECT(sub_group_any(lane == size - 1) && !sub_group_any(lane == size));
    EXPECT(sub_group_all(lane < size) && !sub_group_all(lane > 0));

    // The same calls in both arms see different lanes.
    if (lane % 3 == 1) {
        uint4 ballot = sub_group_ballot(1);
        EXPECT(sub_group_ballot_bit_count(ballot) == (size + 1) / 3);
        EXPECT(sub_group_ballot_exclusive_scan(ballot) == lane / 3);
        EXPECT(sub_group_ballot_inclusive_scan(ballot) == lane / 3 + 1);
        EXPECT(sub_group_ballot_find_lsb(ballot) == 1 && sub_group_inverse_ballot(ballot));
        EXPECT(sub_group_ballot_find_msb(ballot) == (size - 2) / 3 * 3 + 1);
        EXPECT(sub_group_broadcast_first(own) == value_of(1) && sub_group_elect() == (lane == 1));
        EXPECT(sub_group_non_uniform_all_equal(lane % 3));
    } else {
        uint4 ballot = sub_group_ballot(1);
        EXPECT(sub_group_ballot_bit_count(ballot) == size - (size + 1) / 3);
        EXPECT(sub_group_elect() == (lane == 0) && !sub_group_ballot_bit_extract(ballot, 1));
    }
    EXPECT(sub_group_ballot_bit_count(get_sub_group_ge_mask()) == full - lane);
    EXPECT(all((get_sub_group_le_mask() ^ get_sub_group_lt_mask()) == get_sub_group_eq_mask()));
    broken[get_global_linear_id()] = line;
}

kernel void usual(global uint *broken) { check(broken, 0); }

#define OF(size) \
    __attribute__((intel_reqd_sub_group_size(size))) \
    kernel void of_##size(global uint *broken) { check(broken, size); }

OF(4) OF(8) OF(32)

// Only NVIDIA's GPUs have the extension, and no sub-group of theirs is wider than a warp.
#ifdef cl_khr_subgroups
kernel void of_64(global uint *broken) { check(broken, 32); }
#else
OF(64)
#endif
