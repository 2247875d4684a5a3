// Denormal operands and results keep their values.

/*!
[config]
name: denormals-kept

[test]
name: halved
kernel_name: halve
global_size: 3 0 0
arg_in: 0 buffer uint[3] 0x00000040 0x00800000 0x01000000
arg_out: 0 buffer uint[3] 0x00000020 0x00400000 0x00800000
!*/

kernel void halve(global float *p)
{
    p[get_global_id(0)] *= 0.5f;
}
