kernel void k(global int *p) { *p = ; }
