__kernel void sub_group_matvec(__global const float *a, __global const float *x,
                               __global float *y, int rows, int columns)
{
    int lane = get_sub_group_local_id(), lanes = get_max_sub_group_size();
    int first = get_group_id(0) * get_num_sub_groups() + get_sub_group_id();
    for (int row = first; row < rows; row += get_num_groups(0) * get_num_sub_groups()) {
        float sum = 0.0f;
        for (int column = lane; column < columns; column += lanes)
            sum += a[row * columns + column] * x[column];
        for (int step = lanes / 2; step > 0; step /= 2)
            sum += sub_group_shuffle_xor(sum, step);
        if (lane == 0)
            y[row] = sum;
    }
}
