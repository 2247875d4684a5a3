#pragma OPENCL EXTENSION cl_khr_fp16 : enable

__kernel void half_gemm(__global const half *a, __global const half *b, __global half *c, int n)
{
    int col = get_global_id(0), row = get_global_id(1);
    half sum = 0.0h;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
}
