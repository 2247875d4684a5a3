// no-ir: masked\.(gather|scatter)
// no-ir: call void @llvm\.mem(set|cpy)

kernel void spread(global float *data, int n, uint size) {
    size_t id = get_global_id(0);
    float window[100], copy[100];
    __builtin_memset(window, 0, size * sizeof(float));
    for (int i = 0; i < size; i++)
        window[i * n % size] += data[id + i * n];
    __builtin_memcpy(copy, window, size * sizeof(float));
    for (int i = 1; i < size; i++)
        data[id] += window[i] * copy[size - i];
}
