// options: -cl-std=CL3.0
// local: 64
// width: 32
// asm(avx2): vperm(d|ps)
// asm(avx512): vperm(i2|t2)?(d|ps)
// no-ir(avx2): extractelement
__attribute__((intel_reqd_sub_group_size(32)))
kernel void k(global int *values, global const uint *lanes) {
    size_t i = get_global_id(0);
    values[i] = sub_group_shuffle(values[i], lanes[i]) + sub_group_shuffle_xor(values[i], 1);
}
