// Each work-item polls until the one with the ticket before its own is done. OpenCL does not promise
// that this ends, but it does where work-items run one after another, so it must here too.

/*!
[config]
name: work-items-wait-for-their-turn
clc_version_min: 12

[test]
name: polling with an atomic
kernel_name: by_atomic
dimensions: 1
global_size: 64 0 0
local_size: 32 0 0
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 64 64

[test]
name: polling with a volatile load
kernel_name: by_load
dimensions: 1
global_size: 64 0 0
local_size: 32 0 0
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 64 64
!*/

kernel void by_atomic(global int *counters)
{
    int ticket = atomic_inc(&counters[0]);
    while (atomic_add(&counters[1], 0) != ticket) {}
    atomic_inc(&counters[1]);
}

kernel void by_load(volatile global int *counters)
{
    int ticket = atomic_inc(&counters[0]);
    while (counters[1] != ticket) {}
    atomic_inc(&counters[1]);
}
