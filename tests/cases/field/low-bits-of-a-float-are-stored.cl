// A narrow store of a floating-point result's bits keeps the low ones, and converts nothing.

/*!
[config]
name: low-bits-of-a-float-are-stored

[test]
kernel_name: low_bits
dimensions: 1
global_size: 1 0 0
arg_in: 0 buffer float[2] 4194305 4194400
arg_in: 1 buffer double[1] 2251799813685253
arg_out: 2 buffer uchar[1] 3
arg_out: 3 buffer ushort[1] 288
arg_out: 4 buffer uint[1] 15
!*/

kernel void low_bits(global const float *f, global const double *d, global uchar *c,
                     global ushort *s, global uint *i)
{
    *c = as_uint(f[0] * 3);
    *s = as_uint(f[1] * 3);
    *i = as_ulong(*d * 3);
}
