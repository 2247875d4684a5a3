// A generic pointer leads to the right memory, and says which, even where only the run can tell.

/*!
[config]
name: generic-pointers
clc_version_min: 12
build_options: -cl-std=CL3.0

[test]
name: k, groups of 40 in 80
kernel_name: k
dimensions: 1
global_size: 80 0 0
local_size: 40 0 0
arg_in: 0 buffer uint[80] repeat 77
arg_out: 0 buffer uint[80] repeat 0
arg_in: 1 buffer int[80] repeat 5
arg_in: 2 buffer int[8] NULL
!*/

// Each work-item reports the line of a rule that it found broken, or 0.
#define EXPECT(holds) line = (holds) ? line : __LINE__

typedef struct { int *at; int step; } Cursor;

void fill(Cursor cursor, int *end)
{
    for (int value = 0; cursor.at != end; cursor.at += cursor.step)
        *cursor.at = value++;
}

kernel void k(global uint *broken, global int *buffer, local int *argument)
{
    local int variable[40];
    uint line = 0, item = get_local_id(0), id = get_global_id(0);
    int own[8];
    fill((Cursor){own, 1}, own + 8);
    EXPECT(own[id % 8] == id % 8 && to_private(own + 1) == &own[1] && !to_global(&own[0]));

    // Piglit gives a local argument 8 bytes, whatever its size, so only two work-items use it.
    local int *shared = item < 8 ? argument + item / 4 : variable + item;
    int single = 0, *choices[] = {buffer + id, variable + item, shared, &single};
    uint choice = (id + buffer[id]) % 4;
    int *chosen = choices[choice];
    *chosen = id;
    EXPECT((to_global(chosen) != NULL) == (choice == 0));
    EXPECT((to_local(chosen) != NULL) == (choice == 1 || choice == 2));
    EXPECT((to_private(chosen) != NULL) == (choice == 3));
    EXPECT(choice == 3 || get_fence(chosen) == (choice ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE));
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT((choice == 0 ? buffer[id] : choice == 1 ? variable[item] : choice == 2 ? *shared : single) == id);
    broken[id] = line;
}
