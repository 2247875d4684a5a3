// no-ir: masked\.gather

kernel void sum_lists(global float *sums, global const int *starts, global const int *items, global const float *x) {
    int i = get_global_id(0);
    float sum = 0;
    for (int j = starts[i]; j < starts[i + 1]; j++) // remark: take turns
        sum += x[items[j]];
    sums[i] = sum; // remark: contiguous store
}
