// Each line that gets advice ends with its kind.
#include "far.h"

kernel void gathers(global float *out, global const float *in, global const int *at, int n) {
    int i = get_global_id(0);
    float sum = in[i];
    sum += in[i * n]; // gather
    sum += in[at[i]]; // gather
    sum += far(in, i); // gather on CPUs
    sum += in[i * 100]; // strided_access
    sum += in[n - i];
    out[i] = sum;
}

kernel void diverges(global float *data) {
    float x = data[get_global_id(0)];
    while (x < 100.0f) // divergent_loop
        x = x * x + 1.0f;
    data[get_global_id(0)] = x;
}

kernel void strides_over_the_range(global float *data, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        data[i] += 1.0f;
}

kernel void prints(global int *data) {
    printf("%d", data[get_global_id(0)]); // serial_operation on CPUs
}

kernel void banks(global float *data) {
    local float tile[32][32], padded[32][33];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = padded[y][x] = data[x];
    barrier(CLK_LOCAL_MEM_FENCE);
#ifdef ON_GPU
    data[x] = tile[x][y]; // bank_conflict on GPUs
    data[x + 32] = padded[x][y];
#endif
}

kernel void arrays(global float *data, int n) {
    float kept[200]; // private_array
    float dissolved[4];
    for (int i = 0; i < 4; i++)
        dissolved[i] = i * data[get_global_id(0)];
    for (int i = 0; i < n; i++)
        kept[i] = i * dissolved[3];
    data[get_global_id(0)] = kept[n / 2];
}

typedef struct { int cell[100]; } record;

kernel void copies(global record *out, global const record *in) {
    out[get_global_id(0)] = in[get_global_id(0)]; // large_copy
}

kernel void doubles(global float *data, global double *wide) {
    float x = data[get_global_id(0)];
    x = x * 0.1 + 1; // accidental_double
    x = sin(x * M_PI); // accidental_double
    x = x * HALF;
    x = pow(x, 0.1f);
    wide[get_global_id(0)] *= 0.1;
    data[get_global_id(0)] = x;
}
