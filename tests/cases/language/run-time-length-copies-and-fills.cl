// Copies and fills of a length that only the launch knows touch their own bytes alone, at any alignment.

/*!
[config]
name: run-time-length-copies-and-fills
kernel_name: move
dimensions: 1
global_size: 1 0 0

[test]
name: nothing
arg_in: 0 buffer uchar[16] 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
arg_in: 1 uint 0
arg_in: 2 uint 0
arg_out: 3 buffer uchar[16] 238 238 238 238 238 238 238 238 238 238 238 238 238 238 238 238
arg_out: 4 buffer uchar[16] 221 221 221 221 221 221 221 221 221 221 221 221 221 221 221 221

[test]
name: aligned
arg_in: 0 buffer uchar[16] 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
arg_in: 1 uint 2
arg_in: 2 uint 4
arg_out: 3 buffer uchar[16] 238 238 238 238 2 3 4 5 6 7 8 9 238 238 238 238
arg_out: 4 buffer uchar[16] 238 238 238 238 221 221 221 221 7 7 221 221 221 221 221 221

[test]
name: unaligned
arg_in: 0 buffer uchar[16] 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
arg_in: 1 uint 3
arg_in: 2 uint 1
arg_out: 3 buffer uchar[16] 238 2 3 4 5 6 7 8 9 10 11 12 13 238 238 238
arg_out: 4 buffer uchar[16] 238 2 3 4 5 6 221 221 7 7 7 221 221 221 221 221
!*/

kernel void move(global const uchar *in, uint n, uint skew, global uchar *words, global uchar *rest)
{
    local uchar shared[16];
    uchar own[16];
    for (int i = 0; i < 16; i++)
        own[i] = 0xee, shared[i] = 0xdd;

    __builtin_memcpy(own + skew, in + 1, 4ul * n);
    __builtin_memcpy(shared, own, 2ul * n);
    __builtin_memset(shared + 8, 7, n);

    for (int i = 0; i < 16; i++)
        words[i] = own[i], rest[i] = shared[i];
}
