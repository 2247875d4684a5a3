// width(avx2): 32
// width(avx512): 64
// merges: true
// asm(sse2): mulps
// asm(avx2): vfmadd\d+ps.*%ymm
// asm(avx512): vfmadd\d+ps.*%zmm
// asm(neon): fmla\s+v\d+\.4s
// ir(avx2): load <32 x float>
// no-ir: masked\.gather

// Vectors below n run without a mask.
kernel void scale(global float *y, global const float *x, float a, int n) {
    int i = get_global_id(0);
    if (i < n)
        y[i] += a * x[i]; // remark: contiguous store
}
