/*!
[config]
kernel_name: halve
global_size: 4 0 0

[test]
name: odd numbers
arg_in: 0 buffer float[4] 2 3 4 5
arg_out: 0 buffer float[4] 1 1 2 2 tolerance 2 ulp

[test]
name: known to be wrong
expect_test_fail: true
arg_out: 0 buffer float[4] repeat 1
!*/

kernel void halve(global float *p) { p[get_global_id(0)] /= 2; }
