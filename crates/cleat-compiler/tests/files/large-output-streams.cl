// target: sse2, avx2, avx512
// variant: streams
// asm: movntps|movntdq
// asm: sfence

kernel void square(global float *out, global const float *in) {
    out[get_global_id(0)] = in[get_global_id(0)] * in[get_global_id(0)];
}
