// no-asm: \si?div[lq]?\s|\s[su]div\s
// asm(avx2): vdivpd.*%ymm
// asm(neon): fdiv\s+v\d+\.2d

kernel void divide(global int *a, global const int *b) {
    size_t i = get_global_id(0);
    a[i] /= b[i];
}
