#define BLOCK 16

// One group fills one block of an anti-diagonal of the score matrix, itself by anti-diagonals.
__kernel void alignment(__global const int *similarity, __global int *scores, int n, int penalty,
                        int diagonal)
{
    __local int tile[BLOCK + 1][BLOCK + 1], gain[BLOCK][BLOCK];
    int tx = get_local_id(0);
    int bx = max(0, diagonal - (n / BLOCK - 1)) + get_group_id(0), by = diagonal - bx;
    __global int *corner = scores + by * BLOCK * (n + 1) + bx * BLOCK;

    if (tx == 0)
        tile[0][0] = corner[0];
    tile[0][tx + 1] = corner[tx + 1];
    tile[tx + 1][0] = corner[(tx + 1) * (n + 1)];
    for (int ty = 0; ty < BLOCK; ty++)
        gain[ty][tx] = similarity[(by * BLOCK + ty) * n + bx * BLOCK + tx];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int wave = 0; wave < 2 * BLOCK - 1; wave++) {
        int ty = wave - tx;
        if (ty >= 0 && ty < BLOCK) {
            int gap = max(tile[ty + 1][tx], tile[ty][tx + 1]) - penalty;
            tile[ty + 1][tx + 1] = max(tile[ty][tx] + gain[ty][tx], gap);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    for (int ty = 1; ty <= BLOCK; ty++)
        corner[ty * (n + 1) + tx + 1] = tile[ty][tx + 1];
}
