#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Both kernels accumulate in global memory, through pointers that may overlap.
__kernel void times_rows(__global double *a, __global double *x, __global double *tmp, int rows, int cols)
{
    int i = get_global_id(0);
    if (i < rows) {
        tmp[i] = 0.0;
        for (int j = 0; j < cols; j++)
            tmp[i] += a[i * cols + j] * x[j];
    }
}

__kernel void times_columns(__global double *a, __global double *tmp, __global double *y, int rows, int cols)
{
    int j = get_global_id(0);
    if (j < cols) {
        y[j] = 0.0;
        for (int i = 0; i < rows; i++)
            y[j] += a[i * cols + j] * tmp[i];
    }
}
