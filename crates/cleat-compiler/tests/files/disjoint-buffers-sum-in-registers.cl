// target: avx2
// ir: phi <\d+ x float>

kernel void column_sums(global float *sums, global const float *m, int rows, int n) {
    int x = get_global_id(0);
    for (int y = 0; y < rows; y++)
        sums[x] += m[y * n + x];
}
