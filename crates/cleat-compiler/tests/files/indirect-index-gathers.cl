// asm(avx2): vgatherdps|vpgatherdd
// asm(avx512): (vgatherdps|vpgatherdd).*%zmm

// Offsets stay in 32 bits, so one instruction serves a whole register.
kernel void look_up(global float *dst, global const float *table, global const int *keys) {
    size_t i = get_global_id(0);
    dst[i] = table[keys[i]]; // remark: scattered load
}
