// target: avx2, avx512, neon
// ir: load <4 x float>

kernel void row_sums(global float *sums, global const float *m, int columns) {
    int i = get_global_id(0);
    float sum = 0;
    for (int j = 0; j < columns; j++)
        sum += m[i * columns + j];
    sums[i] = sum;
}
