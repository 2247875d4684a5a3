// Advances the cheapest paths by `steps` rows. Groups overlap by a halo of `steps` columns.
__kernel void pathfinder(__global const int *wall, __global const int *in, __global int *out,
                         int cols, int first_row, int steps, __local int *previous)
{
    int size = get_local_size(0), tx = get_local_id(0);
    int x = (size - 2 * steps) * get_group_id(0) - steps + tx;
    bool valid = x >= 0 && x < cols;
    int west = x > 0 ? tx - 1 : tx, east = x < cols - 1 ? tx + 1 : tx;

    if (valid)
        previous[tx] = in[x];

    int cost = 0;
    bool computed = false;
    for (int i = 0; i < steps; i++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        computed = valid && tx > i && tx < size - 1 - i;
        if (computed) {
            int shortest = min(min(previous[west], previous[tx]), previous[east]);
            cost = shortest + wall[(first_row + i) * cols + x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (computed)
            previous[tx] = cost;
    }
    if (computed)
        out[x] = cost;
}
