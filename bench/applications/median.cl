#define ORDER(a, b) { uchar low = min(a, b); b = max(a, b); a = low; }

__kernel void median(__global const uchar *src, int src_step, int src_offset, __global uchar *dst,
                     int dst_step, int dst_offset, int rows, int cols)
{
    __local uchar tile[18][18];
    int lx = get_local_id(0), ly = get_local_id(1);
    int x = get_global_id(0), y = get_global_id(1);

    for (int i = mad24(ly, 16, lx); i < 18 * 18; i += 256) {
        int row = clamp(y - ly - 1 + i / 18, 0, rows - 1), col = clamp(x - lx - 1 + i % 18, 0, cols - 1);
        tile[i / 18][i % 18] = src[mad24(row, src_step, col + src_offset)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uchar p[3][3];
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++)
            p[r][c] = tile[ly + r][lx + c];
        ORDER(p[r][0], p[r][1]) ORDER(p[r][1], p[r][2]) ORDER(p[r][0], p[r][1])
    }
    // With sorted rows, it is the median of the largest low, the median middle and the least high.
    uchar a = max(max(p[0][0], p[1][0]), p[2][0]), c = min(min(p[0][2], p[1][2]), p[2][2]);
    ORDER(p[0][1], p[1][1]) ORDER(p[1][1], p[2][1]) ORDER(p[0][1], p[1][1])
    uchar b = p[1][1];
    ORDER(a, b) ORDER(b, c) ORDER(a, b)

    if (x < cols && y < rows)
        dst[mad24(y, dst_step, x + dst_offset)] = b;
}
