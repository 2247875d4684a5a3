// A lock made of ordered atomics, and floating-point atomics in global and local memory.

/*!
[config]
name: atomics-with-orders
clc_version_min: 12
build_options: -cl-std=CL3.0

[test]
name: locked, groups of 60 in 600
kernel_name: locked
dimensions: 1
global_size: 600 0 0
local_size: 60 0 0
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 0 600

[test]
name: floats, groups of 60 in 600
kernel_name: floats
dimensions: 1
global_size: 600 0 0
local_size: 60 0 0
arg_in: 0 buffer float[6] 16777216 0 0 0 1000 0
arg_out: 0 buffer float[6] 16777216 -100 599 600 0 300
arg_in: 1 buffer double[1] 0.5
arg_out: 1 buffer double[1] 179700.5

[test]
name: halves, groups of 32 in 64
kernel_name: halves
dimensions: 1
global_size: 64 0 0
local_size: 32 0 0
arg_in: 0 buffer ushort[3] 0 0 0
arg_out: 0 buffer ushort[3] 0x5400 0x53e0 0x3c00
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

void lock(atomic_int *word)
{
    for (int expected = 0; !atomic_compare_exchange_weak_explicit(
             word, &expected, 1, memory_order_acquire, memory_order_relaxed, memory_scope_device);)
        expected = 0;
}

kernel void locked(global int *words)
{
    lock((atomic_int *)words);
    words[1]++;
    atomic_store_explicit((atomic_int *)words, 0, memory_order_release, memory_scope_device);
}

kernel void floats(global atomic_float *sums, global atomic_double *wide)
{
    local atomic_float group;
    uint id = get_global_id(0);
    if (get_local_id(0) == 0)
        atomic_init(&group, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    // Each addition is lost in rounding. Their sum would not be.
    atomic_fetch_add(&sums[0], 0.5f);
    if (id % 3 == 0)
        atomic_fetch_sub_explicit(&sums[1], 0.5f, memory_order_relaxed);
    atomic_fetch_max(&sums[2], (float)id);
    atomic_fetch_add(&sums[3], 1.0f);
    atomic_fetch_min(&sums[4], (float)id);
    atomic_fetch_add(wide, (double)id);
    atomic_fetch_add(&group, 0.5f);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        atomic_fetch_add(&sums[5], atomic_load(&group));
}

kernel void halves(global atomic_half *values)
{
    atomic_fetch_add(&values[0], 1.0h);
    atomic_fetch_max(&values[1], (half)get_global_id(0));
    atomic_store(&values[2], 1.0h);
}
