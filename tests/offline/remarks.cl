// Each line that gets advice ends with its kind.
#include "far.h"

kernel void gathers(global float *out, global const float *in, global const int *at, int n) {
    int i = get_global_id(0);
    float sum = in[i];
    sum += in[i * n]; // gather
    sum += in[at[i]]; // gather
    sum += far(in, i); // gather
    out[i] = sum;
}

kernel void diverges(global float *data) {
    float x = data[get_global_id(0)];
    while (x < 100.0f) // divergent_loop
        x = x * x + 1.0f;
    data[get_global_id(0)] = x;
}

kernel void arrays(global float *data, int n) {
    float kept[32] = {0}; // private_array
    float dissolved[4];
    for (int i = 0; i < 4; i++)
        dissolved[i] = i * data[get_global_id(0)];
    kept[n] = dissolved[3];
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
