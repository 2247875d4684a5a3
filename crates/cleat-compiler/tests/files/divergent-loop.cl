// asm(avx2): vpblendvb|vblendvps
// asm(avx512): \{%k\d\}

kernel void collatz(global uint *values) {
    size_t i = get_global_id(0);
    uint v = values[i], steps = 0;
    for (; v > 1; steps++) // remark: divergent loop
        v = v & 1 ? 3 * v + 1 : v / 2;
    values[i] = steps;
}
