// The image is column-major, and a work-item finds its row and column by division.
__kernel void coefficients(__global const float *image, __global const int *up,
                           __global const int *down, __global const int *left,
                           __global const int *right, __global float *c, int rows, long count, float q0)
{
    long i = get_global_id(0);
    if (i >= count)
        return;
    int row = i % rows, col = i / rows;
    float centre = image[i];
    float n = image[up[row] + rows * col] - centre, s = image[down[row] + rows * col] - centre;
    float w = image[row + rows * left[col]] - centre, e = image[row + rows * right[col]] - centre;

    float gradient = (n * n + s * s + w * w + e * e) / (centre * centre);
    float laplacian = (n + s + w + e) / centre;
    float scale = 1.0f + 0.25f * laplacian;
    float q = (0.5f * gradient - laplacian * laplacian / 16.0f) / (scale * scale);
    float value = 1.0f / (1.0f + (q - q0) / (q0 * (1.0f + q0)));
    if (value < 0.0f)
        value = 0.0f;
    else if (value > 1.0f)
        value = 1.0f;
    c[i] = value;
}

__kernel void diffuse(__global const float *image, __global const int *up, __global const int *down,
                      __global const int *left, __global const int *right, __global const float *c,
                      __global float *out, int rows, long count)
{
    long i = get_global_id(0);
    if (i >= count)
        return;
    int row = i % rows, col = i / rows;
    int south = down[row] + rows * col, east = row + rows * right[col];
    float centre = image[i];
    float flow = c[i] * (image[up[row] + rows * col] + image[row + rows * left[col]] - 2.0f * centre)
               + c[south] * (image[south] - centre) + c[east] * (image[east] - centre);
    out[i] = centre + 0.125f * flow;
}
