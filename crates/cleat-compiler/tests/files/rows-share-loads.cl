// width(avx2): 64
// ir(avx2): fma\.v64f32
// no-ir: masked\.gather

// Four rows run together, and load each piece of b once.
kernel void multiply(global float *c, global const float *a, global const float *b, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}
