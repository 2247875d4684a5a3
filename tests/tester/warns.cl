/*!
[config]
[test]
kernel_name: k
arg_out: 0 buffer float[1] nan
!*/

kernel void k(global float *p) { *p = 4; }
