__kernel void means(__global float *data, __global float *mean, int samples, int features)
{
    int j = get_global_id(0);
    if (j < features) {
        mean[j] = 0.0f;
        for (int i = 0; i < samples; i++)
            mean[j] += data[i * features + j];
        mean[j] /= (float)samples;
    }
}

__kernel void centre(__global float *data, __global float *mean, int samples, int features)
{
    int j = get_global_id(0), i = get_global_id(1);
    if (i < samples && j < features)
        data[i * features + j] -= mean[j];
}

// A triangular loop: early work-items have much more to do than late ones.
__kernel void products(__global float *data, __global float *matrix, int samples, int features)
{
    int j = get_global_id(0);
    if (j < features) {
        for (int k = j; k < features; k++) {
            float sum = 0.0f;
            for (int i = 0; i < samples; i++)
                sum += data[i * features + j] * data[i * features + k];
            matrix[j * features + k] = sum / (samples - 1);
            matrix[k * features + j] = sum / (samples - 1);
        }
    }
}
