// A null pointer stays null when it is cast to or from the generic space, and no other becomes null.

/*!
[config]
name: null-pointers-between-spaces
clc_version_min: 12
build_options: -cl-std=CL3.0

[test]
kernel_name: nulls
dimensions: 1
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer int[12] repeat 7
arg_out: 0 buffer int[12] 1 1 1 1 1 1 0 0 0 0 0 1
arg_in: 1 buffer int[2] 0 1
!*/

kernel void nulls(global int *is_null, global const int *picks)
{
    local int cell;
    size_t id = get_global_id(0);
    local int *named[2] = {NULL, &cell};
    int *generic_ones[2] = {NULL, &cell};
    int pick = picks[id], *widened = named[pick];
    local int *narrowed = (local int *)generic_ones[pick];
    is_null += 6 * id;
    is_null[0] = named[pick] == NULL;
    is_null[1] = widened == NULL;
    is_null[2] = (size_t)widened == 0;
    is_null[3] = !narrowed;
    is_null[4] = !to_local(widened);
    is_null[5] = !to_global(widened);
}
