// What a sub-group shares is scalar, so its row is read as whole vectors.
// options: -cl-std=CL3.0
// local: 64
// width: 16
kernel void k(global float *sums, global const float *matrix, int rows, int n) {
    int first = get_group_id(0) * get_num_sub_groups() + get_sub_group_id();
    for (int row = first; row < rows; row += get_num_groups(0) * get_num_sub_groups()) {
        float sum = 0;
        for (int i = get_sub_group_local_id(); i < n; i += get_sub_group_size())
            sum += matrix[row * n + i]; // remark: contiguous load
        sum = sub_group_reduce_add(sum);
        if (get_sub_group_local_id() == 0)
            sums[row] = sum;
    }
}
