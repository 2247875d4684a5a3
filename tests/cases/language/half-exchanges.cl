// Exchanges of halves lose no value and repeat none, whichever lanes share an object or a word.

/*!
[config]
name: half-exchanges
clc_version_min: 12
build_options: -cl-std=CL3.0
kernel_name: exchange
dimensions: 1
global_size: 200 0 0
local_size: 200 0 0

[test]
name: one object
arg_in: 0 buffer ushort[200] repeat 0
arg_in: 1 int 1
arg_out: 2 buffer int[200] repeat 3

[test]
name: three objects
arg_in: 0 buffer ushort[200] repeat 0
arg_in: 1 int 3
arg_out: 2 buffer int[200] repeat 3

[test]
name: an object each
arg_in: 0 buffer ushort[200] repeat 0
arg_in: 1 int 200
arg_out: 2 buffer int[200] repeat 3
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// An object starts at 0, and work-item `i` puts in `i + 1`.
void count(global int *seen, half value)
{
    if (value != 0)
        atomic_inc(&seen[(int)value - 1]);
}

kernel void exchange(global atomic_half *outer, int objects, global int *seen)
{
    local atomic_half inner[200];
    int i = get_local_id(0), at = i % objects;
    half own = i + 1;
    atomic_store(&inner[i], 0.0h);
    seen[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    count(seen, atomic_exchange(&outer[at], own));
    if (i % 5 < 2)
        count(seen, atomic_exchange_explicit(&inner[at], own, memory_order_relaxed));
    else
        count(seen, atomic_exchange_explicit(&inner[at], own, memory_order_acq_rel));
    atomic_half *either = i & 2 ? (atomic_half *)outer : (atomic_half *)inner;
    memory_order order = i & 4 ? memory_order_relaxed : memory_order_seq_cst;
    count(seen, atomic_exchange_explicit(&either[at], own, order));

    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    count(seen, atomic_load(&outer[i]));
    count(seen, atomic_load(&inner[i]));
}
