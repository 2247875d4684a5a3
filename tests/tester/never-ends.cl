/*!
[config]
[test]
kernel_name: k
arg_in: 0 buffer int[1] 0
!*/

kernel void k(volatile global int *p) { while (*p == 0) {} }
