// A cycle with two entrances that holds a smaller cycle through one of them, before a barrier.
// Making it reducible must keep an input for every edge in each phi.

/*!
[config]
name: nested-irreducible-cycles-before-barrier
build_options: -cl-opt-disable
kernel_name: tangle
global_size: 12 0 0
local_size: 12 0 0

[test]
name: odd work-items enter in the middle
arg_out: 0 buffer int[12] 21 34 26 33 25 38 30 37 29 42 34 41
!*/

kernel void tangle(global int *out)
{
    int id = get_global_id(0), value = id, fuel = 5;
    if (id & 1) {
        value += 10;
        goto middle;
    }
top:
    value += 1;
    if (value & 6)
        goto middle;
    if (fuel-- > 0)
        goto top;
middle:
    value += 3;
    if (fuel-- > 0)
        goto top;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = value;
}
