// local: 16, 16
// ir: llvm\.prefetch

kernel void flip(global float *out, global const float *in, int n) {
    local float tile[16][16];
    int x = get_local_id(0), y = get_local_id(1), at = get_global_id(1) * n + get_global_id(0);
    tile[y][x] = in[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[at] = tile[15 - y][x];
}
