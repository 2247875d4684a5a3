// What a sub-group shares is scalar, so its row is read as whole vectors.
// options: -cl-std=CL3.0
// local: 64
// width: 16
kernel void k(global float *sums, global const float *matrix, int n) {
    int row = get_group_id(0) * get_num_sub_groups() + get_sub_group_id();
    float sum = 0;
    for (int i = get_sub_group_local_id(); i < n; i += get_sub_group_size())
        sum += matrix[row * n + i]; // remark: contiguous load
    sums[row] = sub_group_reduce_add(sum);
}
