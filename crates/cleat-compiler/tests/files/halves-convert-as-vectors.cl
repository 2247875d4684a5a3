// target: avx2, avx512, neon
// asm(avx2): vcvtps2ph.*%ymm
// asm(avx512): vcvtps2ph.*%zmm
// no-asm: hf2|hfsf|hfdf
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global half *y, global const half *x, half a) {
    size_t i = get_global_id(0);
    y[i] = fmax(a * x[i] + y[i], 0.0h) / exp(x[i]); // remark: contiguous load
}
