// no-ir: masked\.(gather|scatter)

kernel void smooth(global float *data, int n, int size) {
    size_t id = get_global_id(0);
    float window[100];
    for (int i = 0; i < size; i++)
        window[i] = data[id + i * n]; // remark: contiguous store
    for (int i = 1; i < size; i++)
        data[id] += window[i] * window[size - i];
}
