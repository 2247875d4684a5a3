// An atomic addition rounds as a plain one does, also where a term or the sum is subnormal.

/*!
[config]
name: float-atomics-keep-subnormals
clc_version_min: 12
build_options: -cl-std=CL3.0

[test]
kernel_name: add
dimensions: 1
global_size: 64 0 0
arg_in: 0 buffer uint[4] 0 5 0x00800000 0
arg_out: 0 buffer uint[4] 64 5 0x007fffc0 0x42800000
arg_in: 1 buffer uint[4] 1 0 0x80000001 0x3f800000
!*/

kernel void add(global atomic_float *sums, global const float *terms)
{
    for (int i = 0; i < 4; i++)
        atomic_fetch_add_explicit(sums + i, terms[i], memory_order_relaxed);
}
