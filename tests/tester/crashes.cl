/*!
[config]
[test]
kernel_name: k
arg_in: 0 buffer int[2] NULL
!*/

kernel void k(global int *p) { *p = 1; }
