// Variables keep their values from one kernel to the next, and may hold each other's addresses.
// The tests run in order, on one program.

/*!
[config]
name: program-scope-variables
clc_version_min: 12
build_options: -cl-std=CL3.0

[test]
name: initial, groups of 4 in 8
kernel_name: initial
dimensions: 1
global_size: 8 0 0
local_size: 4 0 0
arg_in: 0 buffer uint[8] repeat 77
arg_out: 0 buffer uint[8] repeat 0

[test]
name: change, groups of 20 in 100
kernel_name: change
dimensions: 1
global_size: 100 0 0
local_size: 20 0 0
arg_in: 0 buffer uint[100] repeat 77
arg_out: 0 buffer uint[100] repeat 0

[test]
name: changed, groups of 4 in 8
kernel_name: changed
dimensions: 1
global_size: 8 0 0
local_size: 4 0 0
arg_in: 0 buffer uint[8] repeat 77
arg_out: 0 buffer uint[8] repeat 0
!*/

// Each work-item reports the line of a rule that it found broken, or 0.
#define EXPECT(holds) line = (holds) ? line : __LINE__

constant int limits[] = {7, 8, 9};
global int table[64] = {1, 2, [63] = 3};
global atomic_uint counter = ATOMIC_VAR_INIT(5);
global struct { char tag; global int *entry; constant int *limit; } links = {'x', table + 1, limits + 2};
global int *constant fixed = &table[63];
global long zeros[1000] __attribute__((aligned(256)));

uint calls(uint more)
{
    static global atomic_uint count;
    return atomic_fetch_add(&count, more);
}

kernel void initial(global uint *broken)
{
    uint line = 0, id = get_global_id(0);
    global int *both[] = {&table[0], &table[1]};
    EXPECT(*both[id % 2] == 1 + id % 2 && *fixed == 3 && zeros[id * 100] == 0);
    EXPECT(links.tag == 'x' && links.entry == &table[1] && links.limit == &limits[2]);
    EXPECT(atomic_load(&counter) == 5 && calls(0) == 0 && (size_t)zeros % 256 == 0);
    broken[id] = line;
}

kernel void change(global uint *broken)
{
    uint id = get_global_id(0);
    zeros[id] = id;
    atomic_fetch_add(&counter, 2);
    calls(1);
    if (id == 0)
        *links.entry = *links.limit;
    broken[id] = 0;
}

kernel void changed(global uint *broken)
{
    uint line = 0, id = get_global_id(0);
    EXPECT(zeros[id * 9] == id * 9 && table[1] == 9);
    EXPECT(atomic_load(&counter) == 205 && calls(0) == 100);
    broken[id] = line;
}
