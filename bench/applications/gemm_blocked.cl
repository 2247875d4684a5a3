#define MWG 64 // the group's block of C is MWG x NWG
#define NWG 64
#define KWG 16
#define DIM 8 // the group is DIM x DIM
#define MWI (MWG / DIM / 4) // a work-item's block, in vectors and in columns
#define NWI (NWG / DIM)

inline void to_local(__global const float4 *restrict from, __local float4 *to, int step, int id)
{
#pragma unroll
    for (int i = 0; i < KWG * (MWG / 4) / (DIM * DIM); i++) {
        int at = id + i * DIM * DIM;
        to[at] = from[at / (MWG / 4) * step + at % (MWG / 4)];
    }
}

// c[n][m] = alpha * sum of a[k][m] * b[k][n]
__kernel __attribute__((reqd_work_group_size(DIM, DIM, 1)))
void gemm_blocked(const int size_m, const int size_n, const int size_k, const float alpha,
                  __global const float4 *restrict a, __global const float4 *restrict b,
                  __global float4 *c)
{
    __local float4 a_tile[KWG * MWG / 4], b_tile[KWG * NWG / 4];
    const int tm = get_local_id(0), tn = get_local_id(1), id = tm + DIM * tn;

    float4 sums[NWI * MWI];
#pragma unroll
    for (int i = 0; i < NWI * MWI; i++)
        sums[i] = 0.0f;

    for (int first = 0; first < size_k; first += KWG) {
        to_local(a + first * (size_m / 4) + get_group_id(0) * (MWG / 4), a_tile, size_m / 4, id);
        to_local(b + first * (size_n / 4) + get_group_id(1) * (NWG / 4), b_tile, size_n / 4, id);
        barrier(CLK_LOCAL_MEM_FENCE);

        for (int k = 0; k < KWG; k++) {
            float4 av[MWI];
#pragma unroll
            for (int m = 0; m < MWI; m++)
                av[m] = a_tile[k * (MWG / 4) + tm + m * DIM];
#pragma unroll
            for (int n = 0; n < NWI / 4; n++) {
                const float4 bv = b_tile[k * (NWG / 4) + tn * (NWI / 4) + n];
#pragma unroll
                for (int m = 0; m < MWI; m++) {
                    sums[(4 * n + 0) * MWI + m] += av[m] * bv.x;
                    sums[(4 * n + 1) * MWI + m] += av[m] * bv.y;
                    sums[(4 * n + 2) * MWI + m] += av[m] * bv.z;
                    sums[(4 * n + 3) * MWI + m] += av[m] * bv.w;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

#pragma unroll
    for (int n = 0; n < NWI; n++) {
        const int row = get_group_id(1) * NWG + tn * NWI + n;
#pragma unroll
        for (int m = 0; m < MWI; m++)
            c[row * (size_m / 4) + get_group_id(0) * (MWG / 4) + tm + m * DIM] = alpha * sums[n * MWI + m];
    }
}
