#define ROUNDS 16

typedef struct {
    uint keys[ROUNDS];
    uint iterations;
} Salt;

inline uint mangle(__local const uint (*boxes)[256], uint x)
{
    return ((boxes[0][x >> 24] + boxes[1][(x >> 16) & 0xff]) ^ boxes[2][(x >> 8) & 0xff])
         + boxes[3][x & 0xff];
}

__kernel void feistel(__global const uint *tables, __global const Salt *salt,
                      __global const uint2 *in, __global uint2 *out, ulong count)
{
    const ulong gid = get_global_id(0), lid = get_local_id(0), size = get_local_size(0);

    __local uint boxes[4][256];
    for (uint i = lid; i < 256; i += size)
        for (int box = 0; box < 4; box++)
            boxes[box][i] = tables[box * 256 + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (gid >= count)
        return;

    uint keys[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        keys[i] = salt->keys[i] ^ in[gid].x;

    uint left = in[gid].x, right = in[gid].y;
    for (uint n = 0; n < salt->iterations; n++) {
#pragma unroll
        for (int i = 0; i < ROUNDS; i += 2) {
            right ^= mangle(boxes, left) ^ keys[i];
            left ^= mangle(boxes, right) ^ keys[i + 1];
        }
        left = rotate(left, 7u);
    }
    out[gid] = (uint2)(left, right);
}
