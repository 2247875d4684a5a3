// dimension: 1

// Dimension 0 picks the row here.
kernel void add(global float *c, global const float *a, int n) {
    int row = get_global_id(0), column = get_global_id(1);
    c[row * n + column] += a[row * n + column]; // remark: contiguous load
}
