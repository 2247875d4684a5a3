#define TILE 16
#define STEPS 2
#define INNER (TILE - 2 * STEPS)

// Each group loads a tile with a halo and advances it several steps. The valid part shrinks.
__kernel void hotspot(__global const float *power, __global const float *in, __global float *out,
                      int cols, int rows, float rate, float ambient)
{
    __local float now[TILE][TILE], next[TILE][TILE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int x = INNER * get_group_id(0) - STEPS + tx, y = INNER * get_group_id(1) - STEPS + ty;
    bool on_chip = x >= 0 && x < cols && y >= 0 && y < rows;

    float heat = 0.0f;
    if (on_chip) {
        now[ty][tx] = in[y * cols + x];
        heat = power[y * cols + x];
    }
    int west = x > 0 ? tx - 1 : tx, east = x < cols - 1 ? tx + 1 : tx;
    int north = y > 0 ? ty - 1 : ty, south = y < rows - 1 ? ty + 1 : ty;

    bool computed = false;
    for (int i = 1; i <= STEPS; i++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        computed = on_chip && tx >= i && tx < TILE - i && ty >= i && ty < TILE - i;
        if (computed) {
            float t = now[ty][tx];
            float flow = now[north][tx] + now[south][tx] + now[ty][west] + now[ty][east] - 4.0f * t;
            next[ty][tx] = t + rate * (heat + flow + 0.01f * (ambient - t));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (computed)
            now[ty][tx] = next[ty][tx];
    }
    if (computed)
        out[y * cols + x] = next[ty][tx];
}
