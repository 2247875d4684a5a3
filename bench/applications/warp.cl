inline float3 pixel_or_black(__global const uchar *src, int step, int x, int y, int rows, int cols)
{
    if (x < 0 || x >= cols || y < 0 || y >= rows)
        return 0.0f;
    return convert_float3(vload3(0, src + mad24(y, step, x * 3)));
}

__kernel void warp(__global const uchar *src, __global uchar *dst, int step, int rows, int cols,
                   __constant float *m)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < cols && y < rows) {
        float fx = fma(m[0], x, fma(m[1], y, m[2])), fy = fma(m[3], x, fma(m[4], y, m[5]));
        int sx = convert_int_rtn(fx), sy = convert_int_rtn(fy);
        float3 top = mix(pixel_or_black(src, step, sx, sy, rows, cols),
                         pixel_or_black(src, step, sx + 1, sy, rows, cols), fx - sx);
        float3 bottom = mix(pixel_or_black(src, step, sx, sy + 1, rows, cols),
                            pixel_or_black(src, step, sx + 1, sy + 1, rows, cols), fx - sx);
        vstore3(convert_uchar3_sat_rte(mix(top, bottom, fy - sy)), 0, dst + mad24(y, step, x * 3));
    }
}
