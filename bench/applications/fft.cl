#define N 256
#define ITEMS (N / 4)

inline float2 multiply(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

inline float2 turn(float angle) { return (float2)(cos(angle), sin(angle)); }

inline void butterfly(float2 *v)
{
    float2 even = v[0] + v[2], odd = v[1] + v[3], a = v[0] - v[2], b = v[1] - v[3];
    b = (float2)(b.y, -b.x);
    v[0] = even + odd;
    v[1] = a + b;
    v[2] = even - odd;
    v[3] = a - b;
}

// A radix-4 Stockham transform for each group, four points to a work-item.
__kernel void fft(__global const float2 *in, __global float2 *out)
{
    __local float2 exchange[N];
    int id = get_local_id(0), base = get_group_id(0) * N;
    float2 v[4];

    for (int r = 0; r < 4; r++)
        v[r] = in[base + id + r * ITEMS];

    for (int span = 1; span < N; span *= 4) {
        int k = id & (span - 1);
        float2 step = turn(-2.0f * M_PI_F * k / (4 * span)), twiddle = step;
        for (int r = 1; r < 4; r++) {
            v[r] = multiply(v[r], twiddle);
            twiddle = multiply(twiddle, step);
        }
        butterfly(v);

        for (int r = 0; r < 4; r++)
            exchange[4 * (id - k) + k + r * span] = v[r];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int r = 0; r < 4; r++)
            v[r] = exchange[id + r * ITEMS];
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    for (int r = 0; r < 4; r++)
        out[base + id + r * ITEMS] = v[r];
}
